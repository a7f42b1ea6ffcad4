"""The files that `init` writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import yaml

from aspect_ci.common.origin import origin, with_origin
from aspect_ci.common.store import write_atomically

NIGHTLY = "aspect-ci-nightly.yml"
_WORKFLOWS = {
    "aspect-ci.yml": "pull-request.yml",
    NIGHTLY: "nightly.yml",
    "aspect-ci-reviewed.yml": "reviewed.yml",
}
_WHY = {
    "kb": "The files whose changes are measured.",
    "python": "Used on every machine, in the workflows too.",
    "node": "Used on every machine, in the workflows too.",
    "packages": "Tests need these, beside what is installed by default.",
    "timeout": "Seconds for one cell's tests.",
    "services": "Each cell has its own, on 127.0.0.1. `setup` can run migrations.",
}


def settings_text(settings: Mapping[str, object], indent: str = "", why: bool = True) -> str:
    """As YAML, without those that are None."""
    text = ""
    for key, value in settings.items():
        if value is not None:
            flow = None if isinstance(value, list) else False
            text += f"# {_WHY[key]}\n" if why and key in _WHY else ""
            text += yaml.safe_dump(
                {key: value}, default_flow_style=flow, allow_unicode=True, width=1 << 20
            )
    return "".join(indent + line for line in text.splitlines(keepends=True))


@dataclass
class ConfigFile:
    path: Path
    header: str
    model: str
    repo: str
    _written: bytes | None = None

    def text(self, settings: Mapping[str, object]) -> str:
        name = yaml.safe_dump({self.repo: None}, allow_unicode=True).removesuffix(" null\n")
        models = settings_text({"models": [self.model]})
        return f"{self.header}{models}repos:\n  {name}\n{settings_text(settings, '    ')}"

    def write(self, settings: Mapping[str, object]) -> bool:
        """False, with nothing written, if someone else has written the file."""
        if self.path.exists() and self.path.read_bytes() != self._written:
            return False
        self._written = self.text(settings).encode()
        write_atomically(self.path, self._written)
        return True


def workflow_path(top: Path, name: str) -> Path:
    """One that is there under `.yaml` keeps that name."""
    path = top / ".github/workflows" / name
    return path.with_suffix(".yaml") if path.with_suffix(".yaml").exists() else path


def workflows(top: Path, nightly: bool) -> dict[Path, str]:
    templates = files("aspect_ci").joinpath("templates")
    return {
        workflow_path(top, name): with_origin((templates / template).read_text("utf-8"), origin())
        for name, template in _WORKFLOWS.items()
        if nightly or name != NIGHTLY
    }


def create(path: Path, text: str) -> bool:
    """False, with nothing written, if the name is taken."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
