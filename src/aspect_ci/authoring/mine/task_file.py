"""Writes a task.yaml that reads well and is easy to edit."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import yaml

from aspect_ci.common.text import read_text
from aspect_ci.suite.yaml_file import find_entry

SKIP_FILE = "skip.txt"
_ID_WORDS = 5


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, style="|" if "\n" in text else None
    ),
)


def task_yaml(fields: Mapping[str, object], header: str) -> bytes:
    body = yaml.dump(dict(fields), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    return (header + body).encode()


def task_id(name: str, commit: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    words = re.findall(r"[a-z0-9]{1,20}", re.sub(r"^\w+(\(.*?\))?!?: ", "", plain))
    return "-".join([*words[:_ID_WORDS], commit[:7]])


def skipped_commits(tasks: Path) -> list[str]:
    """The first task id or commit on each line, so that a task that was removed stays away."""
    file = find_entry(tasks, SKIP_FILE)
    text = read_text(file).lower() if file else ""
    return re.findall(
        r"^[^\w#\n]*(?:\d+[.)] \W*)?(?:\S*[-/])?([0-9a-f]{7,64})(?![\w-])", text, re.M
    )
