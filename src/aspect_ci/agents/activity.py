"""The shell commands and the skills that an agent's model asked for, read from its tool calls."""

import json
import re
import shlex
from collections.abc import Iterator

from aspect_ci.agents.calls import Json
from aspect_ci.agents.code_mode import commands_in
from aspect_ci.records.answer import Exchange, ToolCall

_SHELL_TOOL = re.compile(
    r"(local_|run_|execute_|exec_)?(bash|shell|terminal|command)(_command|_cmd|_\d{8})?|exec",
    re.IGNORECASE,
)
_READING_TOOL = re.compile(r"read|view|open", re.IGNORECASE)
_SKILL_FILE = re.compile(r"([^/\s\"'`*\\]+)/SKILL\.md")
# Aider has no tools. Its model proposes commands in blocks like these.
_SHELL_BLOCK = re.compile(r"^```(?:bash|sh|shell|zsh)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


class Activity:
    """One cell's. `commands` and `skills` are None unless all of them are known."""

    def __init__(self, agent: str | None) -> None:
        self._is_aider = agent == "aider"
        self._commands: list[str] = []
        self._skills: dict[str, None] = {}
        self._has_shell = False
        self._unreadable = False

    @property
    def commands(self) -> tuple[str, ...] | None:
        known = (self._has_shell or self._is_aider) and not self._unreadable
        return tuple(self._commands) if known else None

    @property
    def skills(self) -> tuple[str, ...] | None:
        return tuple(self._skills) if self._has_shell else None

    def add(self, body: Json, exchange: Exchange) -> None:
        self._has_shell = self._has_shell or any(map(_SHELL_TOOL.fullmatch, _tools_offered(body)))
        if self._is_aider:
            blocks = _SHELL_BLOCK.findall(exchange.text)
            self._commands += [block.strip() for block in blocks if "<<<<<<< SEARCH" not in block]
        for call in exchange.tool_calls:
            self._read(call)

    def _read(self, call: ToolCall) -> None:
        arguments = _arguments(call)
        names: list[str] = []
        if call.name.lower() == "skill":
            names = [str(arguments.get("skill") or arguments.get("name") or "").lstrip("/")]
        elif _SHELL_TOOL.fullmatch(call.name):
            is_script = call.name == "exec" and not arguments
            commands = commands_in(call.input) if is_script else _commands(arguments)
            self._unreadable |= commands is None
            self._commands += commands or ()
            names = _SKILL_FILE.findall(call.input if commands is None else "\n".join(commands))
        elif _READING_TOOL.search(call.name):
            names = _SKILL_FILE.findall(call.input)
        self._skills |= dict.fromkeys(filter(None, names))


def _tools_offered(body: Json) -> Iterator[str]:
    """Their names. Tools may be grouped, and Codex lists them in the conversation."""
    pending = [body.get("tools"), body.get("input")]
    while pending:
        match pending.pop():
            case list(items):
                pending += items
            case {"tools": group}:
                pending.append(group)
            case {"function": {"name": str(name)}} | {"name": str(name)} | {"type": str(name)}:
                yield name


def _arguments(call: ToolCall) -> Json:
    try:
        arguments = json.loads(call.input)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def _commands(arguments: Json) -> list[str] | None:
    match arguments:
        case {"command": str(text)} | {"cmd": str(text)}:
            return [text]
        case {"command": [str(shell), "-c" | "-lc", str(text)]} if shell.endswith("sh"):
            return [text]
        case {"command": list(words)}:
            return [shlex.join(map(str, words))]
        case {"commands": list(texts)}:
            return list(map(str, texts))
    return None if arguments else []  # a call that is cut off or malformed runs nothing
