"""Talks to the Actions runner: a step's outputs, its summary, and secrets to hide."""

import json
import os
import re

from aspect_ci.common.errors import InputError

# The runner drops a job output that holds a hidden value, so "1" or "true" must not be one.
_SHORTEST_SECRET = 8


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)


def set_outputs(**values: object) -> None:
    """None is the empty text; anything else but text is JSON. Underscores become hyphens."""
    for name, value in values.items():
        text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
        assert "\n" not in text and "\r" not in text
        _append("GITHUB_OUTPUT", f"{name.replace('_', '-')}={text}\n")


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def load_model_env() -> None:
    """Sets the variables of the one secret that holds several, and hides each value by itself."""
    for number, line in enumerate(os.environ.pop("ASPECT_CI_MODEL_ENV", "").splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        found = re.fullmatch(r"""(?:export +)?(\w+) *= *(["']?)(.*)\2""", line.strip(), re.ASCII)
        if not found:
            raise InputError(f"Line {number} of MODEL_ENV (model-env) is not NAME=value.")
        os.environ[found[1]] = value = found[3]
        if len(value) >= _SHORTEST_SECRET:
            print(f"::add-mask::{value.replace('%', '%25')}", flush=True)
