"""One nox session per repo. It builds the repo's environment, and starts its sandboxed workers.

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


@nox.session(
    name=SESSION["name"],
    python=SESSION.get("python"),
    venv_backend="uv" if "install" in SESSION else "none",
    venv_params=SESSION.get("venv_params", []),
    reuse_venv=True,
)
def tests(session: nox.Session) -> None:
    session.chdir(SESSION["folder"])
    if "install" in SESSION:
        _end_with_coordinator()
        venv = session.virtualenv.location
        for command in SESSION["install"]:
            session.run(
                *command, env={"UV_PROJECT_ENVIRONMENT": venv, "UV_PYTHON": venv}, external=True
            )
    else:
        session.run(
            *SESSION["worker"],
            env=SESSION["env"],
            include_outer_env=False,
            external=True,
            log=False,
            stderr=sys.stderr,
        )
