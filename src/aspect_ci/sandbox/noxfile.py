"""One nox session per repo. It starts the repo's sandboxed installer, or one of its workers.

aspect-ci describes the session in ASPECT_CI_SESSION, and starts nox without any key or token.
"""

import json
import os
import signal
import sys
import threading

import nox

SESSION = json.loads(os.environ["ASPECT_CI_SESSION"])


def _end_with_coordinator() -> None:
    """The coordinator holds our input open for as long as it lives."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=wait, daemon=True).start()


@nox.session(name=SESSION["name"], venv_backend="none")
def tests(session: nox.Session) -> None:
    session.chdir(SESSION["folder"])
    if "installer" in SESSION:
        _end_with_coordinator()
    session.run(
        *SESSION.get("installer") or SESSION["worker"],
        env=SESSION["env"],
        include_outer_env=False,
        external=True,
        log=False,
        stderr=sys.stderr,
    )
