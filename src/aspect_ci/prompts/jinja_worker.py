"""Renders Jinja templates. Run as a script, it does so within limits of time and memory.

It imports nothing of aspect-ci, so that it starts quickly.
"""

import functools
import json
import resource
import signal
import sys
import traceback
from collections.abc import Mapping

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

MAX_PROMPT = 16 << 20
MAX_MEMORY = 1 << 30
MAX_SECONDS = 2  # of CPU, for one prompt

_JINJA = ImmutableSandboxedEnvironment(
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_JINJA.globals.pop("lipsum")  # a prompt has to be the same every time
del _JINJA.filters["random"]
_compile = functools.lru_cache(_JINJA.from_string)


def render(template: str, values: Mapping[str, object]) -> tuple[str, str, int | None]:
    """The text; or else the error, and its line if that is known."""
    pieces, size = [], 0
    try:
        for piece in _compile(template).generate(values):
            if (size := size + len(piece)) > MAX_PROMPT:
                return "", f"the prompt is larger than the limit of {MAX_PROMPT >> 20} MB", None
            pieces.append(piece)
    except Exception as error:  # an expression in a template can raise anything
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
        line = getattr(error, "lineno", None) or (lines[-1] if lines else None)
        return "", str(error) or f"a value is too large for {MAX_MEMORY >> 20} MB of memory", line
    return "".join(pieces), "", None


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its input does
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, resource.getrlimit(resource.RLIMIT_AS)[1]))
    for request in sys.stdin:
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)  # whose signal ends the process
        print(json.dumps(render(*json.loads(request))), flush=True)
