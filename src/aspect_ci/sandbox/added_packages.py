"""Installs the dependencies that an answer adds, beside the environment that others share.

This has the network, so nothing of the answer or of the packages may run: only wheels are taken,
and npm's install scripts are skipped.
"""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from aspect_ci.common.errors import Unavailable
from aspect_ci.sandbox import toolchains
from aspect_ci.sandbox.build import as_of_settings
from aspect_ci.sandbox.installer import Installer, InstallFailed, Steps
from aspect_ci.sandbox.layout import Environment
from aspect_ci.sandbox.recipe.changes import Changes

# The package may well be right, but we can't have it.
_NOT_FOR_US = re.compile(
    r"no usable\s+wheels|no\s+wheels|Wheels are required|lack of valid\s+authentication|\bE40[13]\b"
)


async def _first_that_works(installer: Installer, choices: Sequence[Steps]) -> None:
    for steps in choices:
        try:
            return await installer.run(steps)
        except InstallFailed as error:
            failure = error
    raise Unavailable(str(failure)) if _NOT_FOR_US.search(str(failure)) else failure


async def install_wheels(
    installer: Installer,
    environment: Environment,
    changes: Changes,
    tree: Path,
    workdir: str,
    as_of: str,
    folder: Path,
) -> None:
    """Into `folder`/site. Other packages keep their versions, unless the new ones can't agree."""
    files = {
        "same": environment.pins(changes.python),
        "declared": "\n".join(changes.declared),
        "own": "\n".join(environment.own_packages()),  # a copy would hide the answer's edits
    }
    for name, text in files.items():
        (folder / f"{name}.txt").write_text(text)
    python = Path(environment.installed.python)
    tools = toolchains.programs([python])
    tools = replace(tools, read=(*tools.read, tree))  # for the repo's own index settings

    def steps(constraints: str, date: str) -> Steps:
        command = ["uv", "pip", "install", "--only-binary=:all:", "--no-sources"]
        command += [f"--python={python}", f"--target={folder / 'site'}", *changes.index_options]
        command += ["-c", f"{folder}/{constraints}.txt", "--excludes", f"{folder}/own.txt"]
        command += ["--", *changes.python]
        env = as_of_settings(date)
        return Steps(environment.session, [command], tree / workdir, [folder], tools, env)

    tries = dict.fromkeys([("same", as_of), ("same", ""), ("declared", "")])
    await _first_that_works(installer, [steps(*choice) for choice in tries])


async def install_npm(
    installer: Installer,
    environment: Environment,
    ranges: Mapping[str, str],
    as_of: str,
    folder: Path,
) -> None:
    """Into `folder`/npm/node_modules. Their peer dependencies are the environment's."""
    (folder / "npm").mkdir(exist_ok=True)
    command = ["npm", "install", "--ignore-scripts", "--legacy-peer-deps", "--no-audit"]
    command += ["--prefix=.", "--", *(f"{name}@{wanted}" for name, wanted in ranges.items())]
    tools = toolchains.joined([environment.tools, toolchains.installed("node")])
    steps = Steps(environment.session, [command], folder / "npm", [folder / "npm"], tools, {})
    dates = dict.fromkeys([as_of, ""])
    await _first_that_works(installer, [replace(steps, env=as_of_settings(d)) for d in dates])


def link_command(package: Path, link: str) -> str:
    """Puts a package in a cell's node_modules, where a scope's folder may be a read-only link."""
    above, name = shlex.quote(link.rpartition("/")[0]), shlex.quote(link)
    return (
        f'if shared=$(readlink {above}); then rm {above} && mkdir {above} && ln -s "$shared"/* '
        f"{above}; fi; mkdir -p {above} && ln -sfn {shlex.quote(str(package))} {name}"
    )
