"""What a repo's workers are started with: their sandbox, variables and paths."""

import os
import posixpath
import shlex
from dataclasses import dataclass
from pathlib import Path
from string import Template

from aspect_ci.common.errors import InputError
from aspect_ci.records.suite import RunnerSpec
from aspect_ci.sandbox import toolchains
from aspect_ci.sandbox.bubblewrap import (
    INSIDE,
    INSIDE_MOUNT,
    SYSTEM_PATH,
    Isolation,
    sandbox_command,
    toolchain,
)
from aspect_ci.sandbox.inside.isolate import DATA, HOME
from aspect_ci.sandbox.layout import Environment
from aspect_ci.sandbox.services import find_service
from aspect_ci.sandbox.toolchains import Tools

_REPORTERS = Path(__file__).with_name("reporters")
_REPORTERS_MOUNT = "/aspect/reporters"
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
    services: tuple[str, ...]  # those of them that start a service, which no answer can affect


def _node_bins(root: Path, runner: RunnerSpec) -> list[Path]:
    """A workspace keeps its tools at its root."""
    workdir = Path(runner.workdir)
    return [root / folder / "node_modules/.bin" for folder in (workdir, *workdir.parents)]


def _tools(environment: Environment, runner: RunnerSpec) -> Tools:
    """The toolchains, and other programs that the commands start from outside the environment."""
    folders = [environment.venv / "bin", *_node_bins(environment.modules, runner)]
    own = {path.name for folder in (*folders, *environment.tools.path) for path in folder.glob("*")}
    names = toolchains.command_names("\n".join([runner.test_command or "", *runner.setup]))
    found = [environment.tools, toolchains.programs_named(n for n in names if n not in own)]
    if any(environment.modules.iterdir()) and "node" not in own:
        found.append(toolchains.installed("node"))
    for root in environment.packages.glob("go/golang.org/toolchain@*"):  # go.mod asked for it
        found = [Tools(path=(root / "bin",)), *found, Tools(env={"GOROOT": str(root)})]
    return toolchains.joined(found)


def _compiled_libraries(packages: Path) -> list[str]:
    """Shell commands that start a cell's build cache from what the install compiled."""
    go, cargo = (shlex.quote(str(packages / name)) for name in ("go-build", "target"))
    commands = {
        "go-build": f"mkdir -p ~/.cache && cp -rs {go} ~/.cache && "
        "date +%s > ~/.cache/go-build/trim.txt",
        # If an answer broke Cargo.toml, the tests are the ones to say so.
        "target": "manifest=$(cargo locate-project --workspace --message-format plain) || exit 0; "
        f'cp -a {cargo} "$(dirname "$manifest")"',
    }
    return [command for name, command in commands.items() if (packages / name).is_dir()]


class NeedsSandbox(InputError):
    """A fault of the command line, which no second try can mend."""


def workplace(
    environment: Environment, runner: RunnerSpec, cache: Path, scratch: Path, isolation: Isolation
) -> Workplace:
    if runner.services and isolation == "none":
        raise NeedsSandbox(
            f"repos.{environment.repo}.services: each cell's servers need the sandbox's private "
            "network. Run without --no-sandbox."
        )
    services = [find_service(name, cache, scratch) for name in runner.services]
    own = (environment.venv / "bin", *_node_bins(environment.project, runner))
    servers = toolchains.programs(service.program for service in services)
    tools = toolchains.joined([_tools(environment, runner), servers])
    path = [*own, *tools.path, *SYSTEM_PATH]
    env = {
        "PATH": os.pathsep.join(dict.fromkeys(map(str, path))),
        "HOME": HOME,
        "USER": "tester",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",  # or the ids of tests parametrized by a set would vary
        "VIRTUAL_ENV": str(environment.venv),
        **tools.env,
    }
    if environment.tools.versions:
        env |= toolchains.package_settings(environment.packages)
        env |= {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CARGO_NET_OFFLINE": "true"}
    for service in services:
        env |= service.env
    if "jest-junit" in (runner.test_command or ""):
        env |= _JEST_JUNIT
    if runner.test_command:
        env["NODE_JUNIT"] = f"{INSIDE if isolation == 'none' else INSIDE_MOUNT}/node_junit.mjs"
        reporters = _REPORTERS if isolation == "none" else _REPORTERS_MOUNT
        env["TO_JUNIT"] = f"{reporters}/to_junit.py"
        env["UNITTEST_JUNIT"] = f"{reporters}/unittest_junit.py"
    known = {**env, "REPO": str(environment.project)}
    env |= {name: Template(value).safe_substitute(known) for name, value in runner.env.items()}
    if "PYTHONPATH" in env:
        workdir = environment.project / runner.workdir
        entries = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(os.path.normpath(workdir / entry) for entry in entries)
    read = [environment.venv, environment.modules, environment.packages, *tools.read]
    read += toolchain(Path(environment.installed.python))
    mounts = {target: source for service in services for target, source in service.mounts.items()}
    before = [service.start for service in services] + _compiled_libraries(environment.packages)
    if environment.rewritten.exists():
        read.append(environment.rewritten)
        root = posixpath.relpath("/", f"/{runner.workdir}")
        before.insert(0, f"cp -R {shlex.quote(str(environment.rewritten))}/. {root}")
    return Workplace(
        environment,
        env,
        tuple(dict.fromkeys(read)),
        {_REPORTERS_MOUNT: _REPORTERS, **mounts},
        (*before, *runner.setup),
        tuple(service.start for service in services),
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
