"""The `aspect-ci` command: finds the commands, and turns failures into messages and exit codes."""

import atexit
import codecs
import gc
import importlib
import io
import itertools
import pkgutil
import re
import signal
import sys
from typing import Annotated

import typer

from aspect_ci import __version__
from aspect_ci.cli import commands
from aspect_ci.common.errors import AspectError, Unavailable
from aspect_ci.common.log_text import log_text

_COLLECT_AFTER = 100_000  # new objects
_TAKE_MANY = ("--tasks", "-t", "--arms", "--modes")
# For output that can't hold them. A lost minus sign would change a number.
_IN_ASCII = str.maketrans(
    {"−": "-", "–": "-", "—": "-", "─": "-", "±": "+/-", "×": "x", "→": "->", "…": "...", "·": "|"}
    | {"≥": ">=", "≤": "<=", "≈": "~", "’": "'", "“": '"', "”": '"'}
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"aspect-ci {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Measure whether a change to AGENTS.md, a knowledge base or a prompt template helps."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        name = found.name.rstrip("_").replace("_", "-")
        app.command(name, **getattr(module, "SETTINGS", {}))(module.command)
    return app


def _split_option(argument: str) -> list[str]:
    """`--tasks=a,b` and `-ta,b` become two arguments."""
    found = re.fullmatch(r"(--\w+)=(.+)|(-t)=?(.+)", argument, re.DOTALL)
    parts = [part for part in found.groups() if part] if found else []
    return parts if parts and parts[0] in _TAKE_MANY else [argument]


def _spread(arguments: list[str]) -> list[str]:
    """`--tasks a b` and `--tasks a,b` become `--tasks a --tasks b`, which Typer understands."""
    spread: list[str] = []
    option = ""
    for argument in itertools.chain.from_iterable(map(_split_option, arguments)):
        if argument.startswith("-") or not option:
            option = argument if argument in _TAKE_MANY else ""
            spread.append(argument)
            continue
        for value in filter(None, map(str.strip, argument.split(","))):
            spread += [value] if spread[-1] == option else [option, value]
    return spread


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def main() -> None:
    # Nearly all that a command makes lasts until its end, so frequent collections find nothing:
    # they took a third of its start, and walked every waiting call again and again.
    gc.set_threshold(_COLLECT_AFTER)
    atexit.register(gc.freeze)
    codecs.register_error("spell", _spell_in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell")
    # A cancelled CI job gets SIGTERM, and has to clean up as Ctrl-C does.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        build_app()(_spread(sys.argv[1:]), prog_name="aspect-ci")
    except AspectError as error:
        print(log_text(f"error: {error}"), file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(log_text(f"error: {place}{error.strerror or error}."), file=sys.stderr)
        sys.exit(Unavailable.exit_code)
