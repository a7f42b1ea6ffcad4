"""What a repo's workers are started with: their sandbox, variables and paths."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from string import Template

from aspect_ci.common.errors import InputError
from aspect_ci.records.suite import RunnerSpec
from aspect_ci.sandbox.bubblewrap import INSIDE, INSIDE_MOUNT, Isolation, sandbox_command, toolchain
from aspect_ci.sandbox.environment import Environment
from aspect_ci.sandbox.inside.isolate import DATA, HOME
from aspect_ci.sandbox.services import find_service

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
_COMMAND_NAME = re.compile(r"(?:^|[;&|(])\s*(?:\w+=\S*\s+)*([\w.+-]+)(?=\s|$)", re.MULTILINE)
# By default jest-junit leaves the file out of a test's id, and omits a file that won't load.
_JEST_JUNIT = {
    "JEST_JUNIT_SUITE_NAME": "{filepath}",
    "JEST_JUNIT_CLASSNAME": "{classname}",
    "JEST_JUNIT_TITLE": "{title}",
    "JEST_JUNIT_ANCESTOR_SEPARATOR": " > ",
    "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS": "true",
    "JEST_JUNIT_NO_STACK_TRACE": "true",
}


@dataclass(frozen=True)
class Workplace:
    """What code needs in order to run in a repo's environment."""

    environment: Environment
    env: dict[str, str]
    read: tuple[Path, ...]  # folders to mount where they are
    read_at: dict[str, Path]
    before: tuple[str, ...]  # shell commands that start the services and set them up


def _node_bins(root: Path, runner: RunnerSpec) -> list[Path]:
    """A workspace keeps its tools at its root."""
    workdir = Path(runner.workdir)
    return [root / folder / "node_modules/.bin" for folder in (workdir, *workdir.parents)]


def _programs(environment: Environment, runner: RunnerSpec) -> list[Path]:
    """Those that the commands start, from outside the environment."""
    commands = "\n".join([runner.test_command or "", *runner.setup])
    names = _COMMAND_NAME.findall(commands)
    if any(environment.modules.iterdir()) or {"npm", "npx"} & set(names):
        names.append("node")
    folders = [environment.venv / "bin", *_node_bins(environment.modules, runner)]
    own = {path.name for folder in folders for path in folder.glob("*")}
    return [Path(found) for name in names if name not in own and (found := shutil.which(name))]


def workplace(
    environment: Environment, runner: RunnerSpec, cache: Path, scratch: Path, isolation: Isolation
) -> Workplace:
    if runner.services and isolation == "none":
        raise InputError(
            f"repos.{environment.repo}.services: each cell's servers need the sandbox's private "
            "network. Run without --no-sandbox."
        )
    services = [find_service(name, cache, scratch) for name in runner.services]
    own = (environment.venv / "bin", *_node_bins(environment.project, runner))
    programs = _programs(environment, runner) + [service.program for service in services]
    path = [*own, *(program.parent for program in programs), *_SYSTEM_PATH]
    env = {
        "PATH": os.pathsep.join(dict.fromkeys(map(str, path))),
        "HOME": HOME,
        "USER": "tester",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",  # or the ids of tests parametrized by a set would vary
        "VIRTUAL_ENV": str(environment.venv),
    }
    for service in services:
        env |= service.env
    if "jest-junit" in (runner.test_command or ""):
        env |= _JEST_JUNIT
    if runner.test_command:
        env["NODE_JUNIT"] = f"{INSIDE if isolation == 'none' else INSIDE_MOUNT}/node_junit.mjs"
    known = {**env, "REPO": str(environment.project)}
    env |= {name: Template(value).safe_substitute(known) for name, value in runner.env.items()}
    if "PYTHONPATH" in env:
        workdir = environment.project / runner.workdir
        entries = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(os.path.normpath(workdir / entry) for entry in entries)
    base = environment.python.parent / environment.python.readlink()
    folders = [folder for program in (base, *programs) for folder in toolchain(program)]
    return Workplace(
        environment,
        env,
        tuple(dict.fromkeys([environment.venv, environment.modules, *folders])),
        {target: source for service in services for target, source in service.mounts.items()},
        (*(service.start for service in services), *runner.setup),
    )


@dataclass(frozen=True)
class Launch:
    session: dict[str, object]  # for the noxfile
    config: dict[str, object]  # for the worker


def worker_launch(place: Workplace, scratch: Path, isolation: Isolation, tree: Path) -> Launch:
    """A sandbox that serves one cell can't hide anything from it, so it gets only that cell's."""
    environment = place.environment
    folders = {"trees": tree.parent, "built": environment.built, "bytecode": environment.bytecode}
    command, code, paths = [], str(INSIDE), {name: str(path) for name, path in folders.items()}
    if isolation != "none":
        nested = isolation == "nested"
        code, paths = INSIDE_MOUNT, {name: f"{DATA}/{name}" for name in folders}
        trees = {paths["trees"]: tree.parent} if nested else {f"{paths['trees']}/{tree.name}": tree}
        command = sandbox_command(
            scratch,
            nested=nested,
            read=place.read,
            read_at={**place.read_at, **trees, paths["built"]: environment.built},
            write_at={paths["bytecode"]: environment.bytecode} if nested else {},
            empty=[environment.project, *([] if nested else [Path(paths["bytecode"])])],
            env=place.env,
        )
    return Launch(
        {
            "name": environment.session,
            "folder": str(environment.project.parent),
            "worker": [*command, str(environment.python), f"{code}/launch.py", "worker"],
            "env": {} if command else place.env,
        },
        {
            **paths,
            "isolation": isolation,
            "project": str(environment.project),
            "editable": environment.installed.editable,
            "mounted": [str(path) for path in place.read],
            "scratch": str(scratch),
        },
    )
