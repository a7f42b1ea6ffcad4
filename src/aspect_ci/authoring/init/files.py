"""The text of the files that `init` writes."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import yaml

from aspect_ci.common.origin import origin, with_origin

_WORKFLOWS = {
    "aspect-ci.yml": "pull-request.yml",
    "aspect-ci-nightly.yml": "nightly.yml",
    "aspect-ci-reviewed.yml": "reviewed.yml",
}
_WHY = {
    "kb": "The files whose changes are measured.",
    "timeout": "Seconds for one cell's tests.",
    "services": "Each cell has its own, on 127.0.0.1. `setup` can run migrations.",
}


def _line(key: str, value: object, indent: str) -> str:
    flow = None if isinstance(value, list) else False
    text = yaml.safe_dump({key: value}, default_flow_style=flow, allow_unicode=True, width=1 << 20)
    why = f"# {_WHY[key]}\n" if key in _WHY else ""
    return "".join(indent + line for line in (why + text).splitlines(keepends=True))


def config_text(header: str, model: str, repo: str, settings: Mapping[str, object]) -> str:
    name = yaml.safe_dump({repo: None}, allow_unicode=True).removesuffix(" null\n")
    entry = "".join(_line(key, value, "    ") for key, value in settings.items())
    return f"{header}{_line('models', [model], '')}repos:\n  {name}\n{entry}"


def workflows(top: Path) -> dict[Path, str]:
    """By where each belongs. One that is there under `.yaml` keeps that name."""
    found = {}
    for name, template in _WORKFLOWS.items():
        path = top / ".github/workflows" / name
        other = path.with_suffix(".yaml")
        text = files("aspect_ci").joinpath("templates", template).read_text("utf-8")
        found[other if other.exists() else path] = with_origin(text, origin())
    return found


def create(path: Path, text: str) -> bool:
    """False, with nothing written, if the name is taken."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
