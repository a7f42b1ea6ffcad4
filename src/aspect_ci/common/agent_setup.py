"""An agent's set-up: the skills, subagents, commands, hooks, settings and MCP servers of a KB.

A plain model is given none of it.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from aspect_ci.common.file_roles import agent_file, is_instructions

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_DECLARES_CODE = re.compile(r"hooks|mcpServers|\\[xuU]")  # YAML can spell a key with escapes
_INLINE_SHELL = re.compile(r"!`[^`]+`|```!.*?```", re.DOTALL)
_REPO_ROOT = re.compile(r"\$\{?CLAUDE_PROJECT_DIR[^/\s]*/|\$\(git rev-parse --show-toplevel\)/")
_PATH = re.compile(r"(?<![\w/.$~-])(?:\./)?((?:[\w.-]+/)*[\w.-]+)")


def is_setup(path: str) -> bool:
    return agent_file(path) is not None and not is_instructions(path)


def from_agent_folder(path: str) -> str:
    """The part of a set-up file's path that agents look for, such as `.claude/skills/a/b.md`."""
    entry = agent_file(path)
    assert entry
    return path[f"/{path}".index(f"/{entry.pattern.partition('*')[0]}") :]


def split_front_matter(text: str) -> tuple[str, str]:
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def code_in(text: str) -> list[str]:
    """What a skill, subagent or command makes the agent run with no word from its model."""
    front, _ = split_front_matter(text)
    return [*([front] if _DECLARES_CODE.search(front) else []), *_INLINE_SHELL.findall(text)]


def settings_in(path: str, text: str) -> dict[str, Any]:
    """Empty for any other file, and for one that the agent could not read either."""
    entry = agent_file(path)
    if not (entry and entry.kind in ("settings", "hook", "mcp")):
        return {}
    try:
        found = tomllib.loads(text) if path.endswith(".toml") else json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def hook_lists(settings: dict[str, Any]) -> Iterator[list[Any]]:
    """Each list of hooks, which the caller may change. Claude Code and Codex nest them alike."""
    events = settings.get("hooks")
    for groups in events.values() if isinstance(events, dict) else ():
        for group in groups if isinstance(groups, list) else ():
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                yield group["hooks"]


def command_of(entry: object) -> str:
    """Of a hook or an MCP server."""
    match entry:
        case {"command": str(command), "args": list(args)}:
            return " ".join([command, *map(str, args)])
        case {"command": str(command)}:
            return command
    return ""


def paths_in(command: str) -> list[str]:
    """The words that may be paths from the repo's root."""
    return _PATH.findall(_REPO_ROOT.sub("", re.sub("[\"']", "", command)))
