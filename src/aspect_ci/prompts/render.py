"""Renders an arm's template for a task. A template is data: it is strict and sandboxed."""

import difflib
import functools
import re
import traceback
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import jinja2
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from aspect_ci.common.errors import InputError
from aspect_ci.common.text import code_block, without_surrogates
from aspect_ci.records.answer import Prompt
from aspect_ci.records.suite import Task, Template

MAX_PROMPT = 16 << 20
_STAND_IN = "\0"


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [
            abs(side) if isinstance(side, int | float) else len(side) for side in (left, right)
        ]
        if operator == "**" or sizes[0] * sizes[1] > MAX_PROMPT:
            raise SecurityError(f"`{operator}` would give too large a value")
        return super().call_binop(context, operator, left, right)


_JINJA = _Environment(
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_JINJA.globals.pop("lipsum")  # a prompt has to be the same every time
del _JINJA.filters["random"]
_compile = functools.lru_cache(_JINJA.from_string)


@functools.cache
def default_template() -> Template:
    text = resources.files("aspect_ci.prompts").joinpath("default.md").read_text("utf-8")
    return Template("the packaged template", text)


def _file(path: str, text: str) -> dict[str, str]:
    return {"path": path, "text": text, "fenced": code_block(text)}


def _render(template: Template, values: Mapping[str, object]) -> str:
    pieces, size = [], 0
    try:
        for piece in _compile(template.text).generate(values):
            if (size := size + len(piece)) > MAX_PROMPT:
                raise SecurityError(f"the prompt is larger than the limit of {MAX_PROMPT >> 20} MB")
            pieces.append(piece)
    except Exception as error:  # an expression in a template can raise anything
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
        line = getattr(error, "lineno", None) or (lines[-1] if lines else None)
        unknown = re.match(r"'(\w+)' is undefined", str(error))
        close = unknown and difflib.get_close_matches(unknown[1], list(values), 1)
        hint = (
            f'Did you mean "{close[0]}"?' if close else f"A template can use: {', '.join(values)}."
        )
        place = f"{template.name}, line {line}" if line else template.name
        raise InputError(f"{place}: {str(error).rstrip('.') or 'out of memory'}. {hint}") from None
    # File names that are not UTF-8 hold surrogates, which no provider accepts.
    return without_surrogates("".join(pieces))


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
