"""Fits an arm's settings, hooks and MCP servers to a sandbox whose only way out is the relay."""

import json
import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from aspect_ci.common.agent_setup import command_of, hook_lists, paths_in, settings_in

# These choose the provider, the model or the way to them.
_VARIABLES = re.compile(
    r"(ANTHROPIC|API|CLAUDE_CODE_(USE|SKIP|OAUTH|CLIENT))_.*|.*_PROXY"
    r"|CLAUDE_CODE_(SUBAGENT_MODEL|MAX_OUTPUT_TOKENS|EFFORT_LEVEL|EXTRA_BODY|DISABLE_NONESS.*)",
    re.IGNORECASE,
)
_KEYS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    *("forceLoginMethod", "forceLoginOrgUUID", "model", "fallbackModel", "modelOverrides"),
    *("model_provider", "model_providers", "openai_base_url"),
    *("availableModels", "extraKnownMarketplaces", "sandbox"),  # the agent is in one already
)
_STARTS = r"(?:^|[;&|(])[ \t]*(?:(?:sudo|exec|then|do) +)?"
_DOWNLOADS = (
    r"(?:curl|wget|gh|ssh|docker|uvx|pipx|uv tool|(?:pnpm|yarn) dlx|git (?:fetch|pull|push|clone)"
    r"|(?:npm|pnpm|yarn|bun|pip3?|uv pip|apt-get|brew) (?:install|ci|add|audit))(?!\S)"
)
_IN_COMMAND = re.compile(_STARTS + _DOWNLOADS, re.MULTILINE)
_IN_SCRIPT = re.compile(rf"^[ \t]*(?:\w+=\"?\$\()?{_DOWNLOADS}(?! +=)", re.MULTILINE)
_NPX = re.compile(_STARTS + r"(?:npx|bunx)(?: +-\S+)* +(@?[^@\s]+)", re.MULTILINE)


@dataclass
class Fitted:
    files: dict[str, str] = field(default_factory=dict)  # the settings that had to change
    left_out: list[str] = field(default_factory=list)  # in words


class SandboxSettings:
    """`read` gives a file of the workspace, or "". `is_lacking`: only today's code has the file."""

    def __init__(self, read: Callable[[str], str], is_lacking: Callable[[str], bool]) -> None:
        self._read, self._is_lacking = read, is_lacking

    def fit(self, files: dict[str, str]) -> Fitted:
        fitted = Fitted()
        for path, text in files.items():
            settings = settings_in(path, text)
            before = deepcopy(settings)
            fitted.left_out += self._drop_hooks(settings) + self._drop_servers(settings)
            fitted.left_out += _drop_plugins(settings)
            _keep_on_relay(settings)
            if settings != before:
                is_toml = path.endswith(".toml")
                fitted.files[path] = tomlkit.dumps(settings) if is_toml else json.dumps(settings)
        return fitted

    def _drop_hooks(self, settings: dict[str, Any]) -> list[str]:
        dropped = []
        for hooks in hook_lists(settings):
            for hook in list(hooks):
                if why := self._obstacle(hook):
                    hooks.remove(hook)
                    # Not its arguments or address, which may hold a token.
                    words = paths_in(command_of(hook))
                    name = next(filter(self._read, words), words[0] if words else "over HTTP")
                    dropped.append(f"the hook {name} ({why})")
        return dropped

    def _drop_servers(self, settings: dict[str, Any]) -> list[str]:
        servers = settings.get("mcpServers") or settings.get("mcp_servers")
        if not isinstance(servers, dict):
            return []
        dropped = {name: why for name, entry in servers.items() if (why := self._obstacle(entry))}
        for name in dropped:
            del servers[name]
        return [f"the MCP server {name} ({why})" for name, why in dropped.items()]

    def _obstacle(self, entry: object) -> str:
        command = command_of(entry)
        paths = paths_in(command)
        if (
            (isinstance(entry, dict) and "url" in entry)
            or _IN_COMMAND.search(command)
            or any(f'"{name}"' not in self._read("package.json") for name in _NPX.findall(command))
            or any(_IN_SCRIPT.search(self._read(path)) for path in paths if path.endswith("sh"))
        ):
            return "it needs the network"
        lacking = next(filter(self._is_lacking, paths), None)
        return f"some tasks start before {lacking} was written" if lacking else ""


def _drop_plugins(settings: dict[str, Any]) -> list[str]:
    plugins = settings.pop("enabledPlugins", None)
    enabled = [name for name, on in plugins.items() if on] if isinstance(plugins, dict) else []
    return [f"the plugin {name} (it needs the network)" for name in enabled]


def _keep_on_relay(settings: dict[str, Any]) -> None:
    for key in _KEYS:
        settings.pop(key, None)
    if isinstance(env := settings.get("env"), dict):
        settings["env"] = {name: v for name, v in env.items() if not _VARIABLES.fullmatch(name)}
    if isinstance(permissions := settings.get("permissions"), dict):
        permissions.pop("disableBypassPermissionsMode", None)  # nobody could answer its questions
