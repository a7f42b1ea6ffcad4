"""The skills of a workspace. Claude Code's commands count, as its model loads them the same way."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from aspect_ci.common.agent_setup import from_agent_folder, is_setup, split_front_matter
from aspect_ci.common.store import digest

_SKILL = re.compile(r"[^/]+/skills/(?:.+/)?([^/]+)/SKILL\.md|[^/]+/commands/(.+)\.md", re.DOTALL)
_NAME = re.compile(r"^name: *[\"']?([^\"'\n]+?)[\"']? *$", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    names: tuple[str, ...]  # its folder's, and any other that it declares
    digest: str  # of all its files


def skills_in(files: Mapping[str, str]) -> dict[str, Skill]:
    """By the folder's name."""
    found = {}
    for path, text in sorted(files.items()):
        if is_setup(path) and (skill := _SKILL.fullmatch(from_agent_folder(path))):
            name = skill[1] or skill[2].replace("/", ":")
            start = path.removesuffix("SKILL.md")
            own = {p.removeprefix(start): t for p, t in files.items() if p.startswith(start)}
            declared = _NAME.findall(split_front_matter(text)[0])
            found[name] = Skill(tuple(dict.fromkeys([name, *declared])), digest(own))
    return found


def loaded(asked: Iterable[str] | None, skills: Mapping[str, Skill]) -> tuple[str, ...] | None:
    """Every name of those that were asked for and are there."""
    if asked is None:
        return None
    names = (
        n for one in asked for skill in skills.values() if one in skill.names for n in skill.names
    )
    return tuple(dict.fromkeys(names))
