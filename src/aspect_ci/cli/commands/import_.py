from pathlib import Path
from typing import Annotated

import typer

from aspect_ci.cli import options as o
from aspect_ci.common.errors import InputError


def _by_repo(option: str, values: list[str] | None) -> dict[str, str]:
    pairs = [value.partition("=") for value in values or ()]
    for name, _, value in pairs:
        if not value or value.startswith("-"):
            raise InputError(f'{option}: write REPO=VALUE, not "{name}".')
    return {name: value for name, _, value in pairs}


def command(
    checkout: Annotated[Path, typer.Argument(metavar="DIR", help="An Aspect-Bench checkout.")],
    out: o.Out = Path(),
    repo: o.Repos = None,
    source: Annotated[
        list[str] | None,
        typer.Option(metavar="REPO=PATH", help="A clone or git URL of a target. Repeatable."),
    ] = None,
    ref: Annotated[
        list[str] | None,
        typer.Option(metavar="REPO=COMMIT", help="The commit that its tasks start at. Repeatable."),
    ] = None,
    with_regression: Annotated[
        bool, typer.Option("--with-regression", help="Add its regression tests to every task.")
    ] = False,
) -> None:
    """Convert an Aspect-Bench checkout into a suite. Runs none of it, and overwrites nothing."""
    from aspect_ci.authoring.importer import Choices, convert, write_new
    from aspect_ci.common.log_text import log_text
    from aspect_ci.common.store import cache_dir

    choices = Choices(
        tuple(repo or ()), _by_repo("--source", source), _by_repo("--ref", ref), with_regression
    )
    converted = convert(checkout, out, choices, cache_dir())
    written = write_new(out, converted.files)
    print(log_text("\n".join([*converted.summary, f"Wrote {written} files in {out.resolve()}."])))
    print("Next, in that folder: aspect-ci validate")
