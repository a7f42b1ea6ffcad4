"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from aspect_ci.suite import Selection

DEFAULT_OUT = Path("aspect-ci-out")

ConfigOption = Annotated[
    Path | None, typer.Option("--config", help="Default: aspect-ci.yaml, here or above.")
]
Base = Annotated[
    str | None,
    typer.Option("--base", metavar="REF", help="Compare with the KB and template at this commit."),
]
Repos = Annotated[
    list[str] | None, typer.Option("--repo", "-r", help="Only this repo. Repeatable.")
]
Tasks = Annotated[
    list[str] | None, typer.Option("--tasks", "-t", metavar="ID...", help="Only these.")
]
Arms = Annotated[
    list[str] | None,
    typer.Option("--arms", "--modes", metavar="ARM...", help="These arms, against the first."),
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model", "-m", help="provider:model, in place of the config's models. Repeatable."
    ),
]
ProviderOption = Annotated[
    str | None, typer.Option("--provider", "-p", help="Only its models, such as openai's.")
]
Samples = Annotated[int | None, typer.Option("--samples", min=1, help="Answers for each cell.")]
MaxCost = Annotated[float | None, typer.Option("--max-cost", min=0, help="Dollars for this run.")]
Full = Annotated[bool, typer.Option("--full", help="Run every task, whatever the edit concerns.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Ask again for answers that are stored.")]
Batch = Annotated[bool, typer.Option("--batch", help="Use the batch APIs: half price, slower.")]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Run model-written code with all of your rights.")
]
Jobs = Annotated[
    int | None, typer.Option("--jobs", min=1, help="Test runs at once. Default: one for each core.")
]
Out = Annotated[Path, typer.Option("--out", file_okay=False, help="The folder to write to.")]


def selection(
    base: str | None = None,
    repos: list[str] | None = None,
    tasks: list[str] | None = None,
    arms: list[str] | None = None,
    models: list[str] | None = None,
    provider: str | None = None,
    samples: int | None = None,
    full: bool = False,
) -> "Selection":
    from aspect_ci.suite import Selection

    return Selection(
        base=base,
        repos=tuple(repos or ()),
        tasks=tuple(tasks or ()),
        arms=tuple(arms or ()),
        models=tuple(models or ()),
        provider=provider,
        samples=samples,
        full=full,
    )
