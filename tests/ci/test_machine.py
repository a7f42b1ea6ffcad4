"""Setting up a runner. apt-get and sudo are scripts here, which put real programs on the PATH."""

import shutil

import pytest

from aspect_ci.ci import machine
from aspect_ci.errors import Unavailable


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


def test_a_runner_without_apt_is_told_what_to_install(bare, tmp_path):
    (tmp_path / "bin/apt-get").unlink()
    with pytest.raises(Unavailable, match="Could not install bubblewrap"):
        machine.equip([], tmp_path)
