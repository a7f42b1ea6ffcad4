"""The Python and Node that a repository is developed with, to be recorded in its config."""

import re
from datetime import UTC, datetime

from aspect_ci.sandbox import toolchains
from aspect_ci.sandbox.recipe.folder import Folder, dig
from aspect_ci.sandbox.recipe.python import required_version
from aspect_ci.sandbox.runtimes import nearest_python

_LTS_NAMES = {"fermium": 14, "gallium": 16, "hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}


def _named(folder: Folder, files: tuple[str, ...], tool: str) -> str:
    """What a version manager's file says, in the project or above it."""
    for name in files:
        if file := folder.here_or_above(name):
            return re.sub("#.*", "", folder.text(file)).strip()
    for name in (".tool-versions", "mise.toml", ".mise.toml"):
        text = folder.text(folder.here_or_above(name) or name)
        if found := re.search(rf"^{tool}\b[ =\"'\[]+([^\s\"',]+)", text, re.MULTILINE):
            return found[1]
    return ""


def default_python(folder: Folder) -> str:
    return nearest_python(required_version(folder))


def wanted_python(folder: Folder) -> str:
    """Such as 3.12. Another machine may well have another patch release."""
    named = _named(folder, (".python-version", "runtime.txt"), "python")
    found = re.match(r"(?:c?python[-@]?)?(3\.\d+)", named)
    return found[1] if found else default_python(folder)


def default_node() -> str:
    return "".join(v[1:].partition(".")[0] for v in toolchains.installed("node").versions)


def lts_node(folder: Folder) -> str:
    """The newest at the commit's date. One came each October: 24 in 2025, and 26 in 2026."""
    day = datetime.fromtimestamp(folder.tree.committed, UTC) if folder.tree.committed else None
    day = day or datetime.now(UTC)
    year = day.year - (day.month <= 10)
    return str(min(26, 2 * (year - 2013)))


def wanted_node(folder: Folder) -> str:
    """A major version, or nothing if the repo names none and the machine has none."""
    package = folder.json("package.json")
    named = _named(folder, (".nvmrc", ".node-version"), "node(?:js)?").lower()
    named = named or str(dig(package, "volta", "node") or "")
    if number := re.match(r"v?(\d+)", named):
        return number[1]
    if named:
        return str(_LTS_NAMES.get(named.removeprefix("lts/")) or lts_node(folder))
    allowed = re.findall(r"(?<![\d.<])(\d+)", str(dig(package, "engines", "node")))
    least, at_hand = min(map(int, allowed), default=0), default_node()
    return str(least + least % 2) if least > int(at_hand or 0) else at_hand
