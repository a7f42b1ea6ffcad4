"""Installs the programs that tests need from conda-forge, into the folder given."""

import asyncio
import sys
from pathlib import Path

import rattler

PROGRAMS = ["act ==0.2.87", "actionlint ==1.7.12", "go-nocgo ==1.26.3"]


async def main(folder):
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], PROGRAMS, virtual_packages=machine)
    await rattler.install(packages, folder, show_progress=False)


asyncio.run(main(Path(sys.argv[1]).resolve()))
