"""Reads `presets.toml`, and fills in an agent's arguments and variables."""

import functools
import tomllib
from collections.abc import Iterable
from importlib import resources
from string import Template

from aspect_ci.records.base import Record
from aspect_ci.records.model import ModelSpec

RELAY_PORT = 20471  # on the sandbox's own loopback
RELAY = f"http://127.0.0.1:{RELAY_PORT}"
STAND_IN_KEY = "relay-has-the-key"


class Preset(Record):
    packages: tuple[str, ...] = ()
    python: str = ""
    program: str = ""
    instructions: str
    arguments: tuple[str, ...] = ()
    effort: tuple[str, ...] = ()
    each_kb: tuple[str, ...] = ()
    each_file: tuple[str, ...] = ()
    with_settings: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cloud_env: dict[str, str] = {}
    files: dict[str, str] = {}


@functools.cache
def preset_of(model: ModelSpec) -> Preset:
    """An entry's own `packages` take the place of the preset's, to choose another version."""
    text = resources.files("aspect_ci.agents").joinpath("presets.toml").read_text("utf-8")
    own = {"packages": model.packages} if model.packages else {}
    return Preset.model_validate(tomllib.loads(text)[model.agent or ""] | own)


def _filled(text: str, model: ModelSpec, file: str = "") -> str:
    return Template(text).substitute(
        MODEL=model.model,
        PROVIDER=model.sdk,
        RELAY=RELAY,
        MAX_TOKENS=model.max_tokens,
        EFFORT=model.effort,
        FILE=file,
    )


def arguments_of(
    model: ModelSpec, kb: Iterable[str], files: Iterable[str], has_settings: bool
) -> list[str]:
    preset = preset_of(model)
    return [
        *(_filled(word, model) for word in preset.arguments),
        *(_filled(word, model) for word in preset.effort if model.effort),
        *(_filled(word, model, file) for file in kb for word in preset.each_kb),
        *(_filled(word, model, file) for file in files for word in preset.each_file),
        *(preset.with_settings if has_settings else ()),
        *model.args,
    ]


def files_of(model: ModelSpec) -> dict[str, bytes]:
    return {path: _filled(text, model).encode() for path, text in preset_of(model).files.items()}


def variables_of(model: ModelSpec) -> dict[str, str]:
    preset, prefix = preset_of(model), model.sdk.upper()
    env = preset.env | (preset.cloud_env if model.provider in ("bedrock", "vertex") else {})
    url = RELAY if model.sdk == "anthropic" else f"{RELAY}/v1"
    return {
        f"{prefix}_API_KEY": STAND_IN_KEY,
        f"{prefix}_BASE_URL": url,
        f"{prefix}_API_BASE": url,  # LiteLLM's name for it
        f"{prefix}_MODEL": model.model,
        **{name: _filled(value, model) for name, value in env.items()},
    }
