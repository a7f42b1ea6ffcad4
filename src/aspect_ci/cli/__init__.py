"""The `aspect-ci` command: finds the commands, and turns failures into messages and exit codes."""

import importlib
import pkgutil
import signal
import sys
from typing import Annotated

import typer

from aspect_ci import __version__
from aspect_ci.cli import commands
from aspect_ci.common.errors import AspectError, Unavailable
from aspect_ci.common.log_text import log_text

_TAKE_MANY = ("--tasks", "-t", "--arms", "--modes")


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


def _spread(arguments: list[str]) -> list[str]:
    """`--tasks a b` and `--tasks a,b` become `--tasks a --tasks b`, which Typer understands."""
    spread: list[str] = []
    option = ""
    for argument in arguments:
        if argument.startswith("-") or not option:
            option = argument if argument in _TAKE_MANY else ""
            spread.append(argument)
            continue
        for value in filter(None, argument.split(",")):
            spread += [value] if spread[-1] == option else [option, value]
    return spread


def main() -> None:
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
