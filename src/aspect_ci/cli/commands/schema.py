from pathlib import Path
from typing import Annotated

import typer


def command(
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")],
) -> None:
    """Write the JSON Schemas of aspect-ci.yaml and task.yaml, for editors."""
    from typing import get_args

    from aspect_ci.common.store import write_atomically
    from aspect_ci.suite.json_schema import Kind, json_schema

    for kind in get_args(Kind):
        write_atomically(out / f"{kind}.json", json_schema(kind).encode())
