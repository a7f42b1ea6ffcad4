"""Setting up a runner. apt-get, sudo and sysctl are scripts here, which leave the machine alone."""

import os
import shutil
import subprocess

import pytest
from support.act import ROOT

from aspect_ci.ci import machine
from aspect_ci.common.errors import Unavailable


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A PATH without bubblewrap and Redis. Returns a function that lists apt-get's commands."""
    folder, log = tmp_path / "bin", tmp_path / "log"
    folder.mkdir()
    log.touch()
    for name in ("env", "ln"):
        (folder / name).symlink_to(shutil.which(name))
    scripts = {
        "sudo": 'shift; exec "$@"',
        "apt-get": f"""
            for last; do :; done
            echo "$last" >>{log}
            case $last in
              bubblewrap) ln -s {shutil.which("bwrap")} {folder} ;;
              redis-server) ln -s {shutil.which("redis-server")} {folder} ;;
            esac""",
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    machine._update_lists.cache_clear()
    return lambda: log.read_text().split()


def test_only_what_is_asked_for_and_absent_is_installed(bare, tmp_path):
    machine.equip([], tmp_path)
    assert bare() == ["update", "bubblewrap"]
    for _ in range(2):
        machine.equip(["redis", "redis"], tmp_path)
        assert bare() == ["update", "bubblewrap", "redis-server"]


def test_user_namespaces_are_allowed_only_where_they_are_refused(bare, tmp_path, monkeypatch):
    """As on Ubuntu 24.04, bubblewrap fails until AppArmor's switch is off."""
    switch = tmp_path / "apparmor_restrict_unprivileged_userns"
    switch.write_text("1\n")
    real = shutil.which("bwrap", path=os.defpath)
    scripts = {
        "bwrap": f'read on <{switch}; [ "$on" = 0 ] && exec {real} "$@"',
        "sysctl": f'echo "$2" >>{tmp_path}/log; echo "${{2#*=}}" >{switch}',
    }
    for name, script in scripts.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setattr(machine, "_KERNEL", tmp_path)
    for _ in range(2):
        machine.equip([], tmp_path)
        assert bare() == [f"kernel.{switch.name}=0"]


def test_a_python_that_needs_its_library_path_is_explained(tmp_path):
    """setup-python's builds do, anywhere but in a hosted runner's tool cache."""
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\n[ -n "$LD_LIBRARY_PATH" ] || exit 127\n')
    python.chmod(0o755)
    env = {"PATH": os.defpath, "ASPECT_CI_PYTHON": python, "LD_LIBRARY_PATH": tmp_path}
    done = subprocess.run(["bash", ROOT / "actions/setup/install.sh"], env=env, capture_output=True)
    assert done.returncode == 2 and b"set AGENT_TOOLSDIRECTORY=" in done.stdout


def test_a_runner_without_apt_is_told_what_to_install(bare, tmp_path):
    (tmp_path / "bin/apt-get").unlink()
    with pytest.raises(Unavailable, match="Could not install bubblewrap"):
        machine.equip([], tmp_path)
