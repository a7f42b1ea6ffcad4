"""Talks to the Actions runner: a step's outputs, its summary, and secrets to hide."""

import io
import json
import os

from dotenv.parser import parse_stream

from aspect_ci.common.errors import InputError
from aspect_ci.common.text import encode

# The runner drops a job output that holds a hidden value, so "1" or "true" must not be one.
_SHORTEST_SECRET = 8


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "ab") as file:
            file.write(encode(text))


def set_outputs(**values: object) -> None:
    """None is the empty text; anything else but text is JSON. Underscores become hyphens."""
    for name, value in values.items():
        text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
        assert "\n" not in text and "\r" not in text
        _append("GITHUB_OUTPUT", f"{name.replace('_', '-')}={text}\n")


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(c):02X}" if c in f"%\r\n{also}" else c for c in text)


def annotate(file: str, line: int, message: str) -> None:
    """A warning on a line of the pull request. It fails nothing."""
    print(
        f"::warning file={_escaped(file, ':,')},line={line},title=Stale name::{_escaped(message)}"
    )


def load_model_env() -> None:
    """Sets the variables of the one secret that holds several, and hides each value by itself."""
    text = os.environ.pop("ASPECT_CI_MODEL_ENV", "").removeprefix("\ufeff")
    for name, value, (source, start), error in parse_stream(io.StringIO(text)):
        if error or (name and (value is None or not name.isidentifier())):
            line = start + source[: -len(source.lstrip())].count("\n")
            raise InputError(f"Line {line} of MODEL_ENV (model-env) is not NAME=value.")
        if name and value is not None:
            os.environ[name] = value
            for part in value.splitlines():
                if len(part) >= _SHORTEST_SECRET:
                    print(f"::add-mask::{part.replace('%', '%25')}", flush=True)
