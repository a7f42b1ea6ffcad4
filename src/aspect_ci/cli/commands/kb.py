"""`aspect-ci kb`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from aspect_ci.common.errors import CheckFailed, InputError
from aspect_ci.common.log_text import log_text
from aspect_ci.kb import DEFAULT_BUDGET

MOST_DIFF_LINES = 20


def command(
    path: Annotated[Path, typer.Argument(help="The folder of code to describe.")] = Path(),
    out: Annotated[
        Path | None, typer.Option(help="The folder for the three files. [default: PATH/kb]")
    ] = None,
    budget: Annotated[int, typer.Option(help="The KB's size, in tokens.")] = DEFAULT_BUDGET,
    check: Annotated[
        bool, typer.Option("--check", help="Leave the KB as it is, and exit 1 if it is stale.")
    ] = False,
    graph: Annotated[
        Path | None, typer.Option(help="Also write every direct import to this JSON file.")
    ] = None,
    instructions: Annotated[
        bool,
        typer.Option(
            "--instructions",
            help="Also keep a section about the KB in AGENTS.md, CLAUDE.md, and Copilot's and "
            "Cursor's rules.",
        ),
    ] = False,
    refresh_history: Annotated[
        bool,
        typer.Option("--refresh-history", help="Read again from git which files change together."),
    ] = False,
) -> None:
    """Generate a knowledge base from a repo's code: architecture.md, map.md and context.md."""
    from aspect_ci.kb import checkout
    from aspect_ci.kb.instructions import changes

    if check and refresh_history:
        raise InputError("--check reads no history. Drop --check or --refresh-history.")
    out = out or path / "kb"
    built = checkout.build(path, out, budget, check=check, refresh=refresh_history)
    for note in built.notes:
        print(log_text(note), file=sys.stderr)
    stale = checkout.differences(out, built.pages)
    writes = changes(path, out) if instructions else {}
    if graph:
        _write(graph, json.dumps({"edges": built.edges}).encode() + b"\n")
    if check and (stale or writes):
        for file, lines in stale.items():
            print(log_text("\n".join([f"{file}:", *lines[:MOST_DIFF_LINES]])))
        names = ", ".join(map(str, [*stale, *writes]))
        raise CheckFailed(
            f"Stale or missing: {names}. Run this command without --check, and commit the result."
        )
    checkout.refuse_to_overwrite(out, built.pages)
    writes |= {file: built.pages[file.name].encode() for file in stale}
    for file, content in writes.items():
        _write(file, content)
        print(log_text(f"Wrote {os.path.relpath(file)}"))
    if not writes:
        print(log_text(f"The KB in {out} is up to date."))


def _write(file: Path, content: bytes) -> None:
    """In one step, and keeping the permissions of a file that is already there."""
    from aspect_ci.common.store import write_atomically

    mode = file.stat().st_mode if file.exists() else None
    if mode is not None and not file.is_file():
        file.write_bytes(content)
        return
    write_atomically(file, content)
    if mode is not None:
        file.chmod(mode)
