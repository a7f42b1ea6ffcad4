"""Keeps text from users, models and tests inert in a terminal and in a GitHub Actions log."""

import re

_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
# The runner obeys `::name::` at the start of a line, and `##[name]` anywhere in one.
_COMMAND = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)


def log_text(text: str) -> str:
    visible = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
    return _COMMAND.sub(r"\1\\:", visible).replace("##[", "#\\#[")
