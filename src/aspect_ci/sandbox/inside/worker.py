"""A worker: loads third-party imports once, then forks for each job.

The fork comes before the job is read, so this process never holds anything of any cell.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import traceback
from typing import Any, NoReturn

from . import cell, imports
from .channel import Channel
from .isolate import exit_code

_GONE = 3
_START = dict(os.environ)


def _warm_up(channel: Channel, plan: dict[str, list[str]]) -> set[str]:
    gc.disable()
    from . import run_pytest

    refused, variables = imports.preload(plan)
    if refused:
        # A failed import can leave a library half set up, so start again without it.
        channel.send({"refused": refused})
        for handle in channel.handles:
            os.set_inheritable(handle, True)
        os.execve(
            sys.executable, [sys.executable, *sys.argv[:2], json.dumps(channel.handles)], _START
        )
    run_pytest.warm_up()
    gc.freeze()  # the collector would otherwise copy every page into every cell
    gc.enable()
    return variables - set(plan["changed"])


def _serve(config: dict[str, Any], channel: Channel, preloaded: set[str] | None) -> NoReturn:
    try:
        cell.serve_one(config, channel, preloaded)
    except (EOFError, BrokenPipeError):
        os._exit(_GONE)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def main() -> None:
    channel = Channel(json.loads(sys.argv[2]) if sys.argv[2:] else None)
    config = channel.receive()
    preloaded = _warm_up(channel, config["imports"]) if config["imports"] else None
    channel.send({"ready": True})
    if config["isolation"] == "single":
        _serve(config, channel, None)
    while True:
        process = os.fork()
        if not process:
            _serve(config, channel, preloaded)
        if code := exit_code(os.waitpid(process, 0)[1]):
            os._exit(0 if code == _GONE else code)
