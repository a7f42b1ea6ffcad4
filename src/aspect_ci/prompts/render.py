"""Renders an arm's template for a task. A template is data: it is strict and sandboxed."""

import atexit
import difflib
import functools
import json
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from importlib import resources

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.text import code_block, without_surrogates
from aspect_ci.prompts import jinja_worker
from aspect_ci.records.answer import Prompt
from aspect_ci.records.suite import Task, Template

_STAND_IN = "\0"
_ONE_AT_A_TIME = threading.Lock()


@functools.cache
def default_template() -> Template:
    text = resources.files("aspect_ci.prompts").joinpath("default.md").read_text("utf-8")
    return Template("the packaged template", text)


def _file(path: str, text: str) -> dict[str, str]:
    return {"path": path, "text": text, "fenced": code_block(text)}


@functools.cache
def _worker() -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", jinja_worker.__file__]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(process.__exit__, None, None, None)
    return process


def _render_within_limits(text: str, values: Mapping[str, object]) -> tuple[str, str, int | None]:
    """In another process, as nothing else can stop every loop and every huge value."""
    with _ONE_AT_A_TIME:
        worker = _worker()
        assert worker.stdin and worker.stdout
        worker.stdin.write(json.dumps([text, values]).encode() + b"\n")
        worker.stdin.flush()
        if reply := worker.stdout.readline():
            rendered, error, line = json.loads(reply)
            return rendered, error, line
        _worker.cache_clear()
    if worker.wait() != -signal.SIGPROF:
        raise Unavailable(f"The template renderer ended with code {worker.returncode}.")
    return "", f"it runs longer than the limit of {jinja_worker.MAX_SECONDS} seconds", None


def _render(template: Template, values: Mapping[str, object]) -> str:
    render = jinja_worker.render if template is default_template() else _render_within_limits
    text, error, line = render(template.text, values)
    if not error:
        return without_surrogates(text)  # of file names that are not UTF-8; no provider takes them
    hint = "Simplify it."
    if "limit" not in error and "memory" not in error:
        unknown = re.match(r"'(\w+)' is undefined", error)
        close = unknown and difflib.get_close_matches(unknown[1], list(values), 1)
        hint = (
            f'Did you mean "{close[0]}"?' if close else f"A template can use: {', '.join(values)}."
        )
    place = f"{template.name}, line {line}" if line else template.name
    raise InputError(f"{place}: {error.rstrip('.')}. {hint}")


def _about(
    name: str, description: str, expectations: Sequence[str], files: object
) -> dict[str, object]:
    task = {"description": description, "expectations": expectations, "files": files}
    return {**task, "task": {**task, "id": name, "name": name}}


class Renderer:
    """The prompts of one arm on one tree."""

    def __init__(
        self, template: Template | None, repo: str, layout: str, kb: Mapping[str, str]
    ) -> None:
        self._template = template or default_template()
        kb_files = [_file(path, text) for path, text in kb.items() if text.strip()]
        joined = "\n\n".join(
            f'<kb file="{f["path"]}">\n{f["text"].strip()}\n</kb>' for f in kb_files
        )
        self._shared = {"repo": repo, "layout": layout, "kb": joined, "kb_files": kb_files}
        self._opening: str | None = None

    def prompt(self, task: Task, files: Mapping[str, str]) -> Prompt:
        shown = [_file(path, text) for path, text in files.items()]
        about = _about(task.name or task.id, task.description.strip(), task.expectations, shown)
        text = _render(self._template, self._shared | about)
        if "description" not in self._template.text:
            raise InputError(
                f"{self._template.name}: never shows the task. Add {{{{ description }}}}."
            )
        if self._opening is None:
            self._opening = self._for_no_task()
        shared = self._opening if text.startswith(self._opening) else ""
        return Prompt(shared=shared, rest=text[len(shared) :])

    def _for_no_task(self) -> str:
        """What comes before anything of a task, so that no task's prompt depends on another's."""
        about = _about(_STAND_IN, _STAND_IN, [_STAND_IN], [_file(_STAND_IN, _STAND_IN)])
        try:
            before = _render(self._template, self._shared | about).partition(_STAND_IN)[0]
        except InputError:  # it relies on something that real tasks have
            return ""
        return before[: before.rfind("\n") + 1]
