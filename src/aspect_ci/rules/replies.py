"""Fills in the reader's and the judge's prompts, and finds the JSON in their replies."""

import json
import re
from importlib import resources
from string import Template
from typing import Any

from aspect_ci.common.text import without_surrogates
from aspect_ci.records.answer import Prompt

_OPENING = re.compile(r'\{\s*"')
_MOST_TRIES = 50


def prompt_from(*names: str, **values: str) -> Prompt:
    files = resources.files("aspect_ci.rules") / "prompts"
    text = "\n".join((files / f"{name}.md").read_text("utf-8") for name in names)
    return Prompt(shared="", rest=without_surrogates(Template(text).substitute(values)))


def json_in(reply: str, key: str) -> dict[str, Any] | None:
    """The last JSON object that has `key`. Models put drafts, fences and remarks around it."""
    found, position = None, 0
    for _ in range(_MOST_TRIES):
        if not (opening := _OPENING.search(reply, position)):
            break
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(reply, opening.start())
        except (ValueError, RecursionError):
            position = opening.end()
            continue
        found = value if key in value else found
    return found
