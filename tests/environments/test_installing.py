"""What is installed, from where and as of when; and whose fault it is if that fails."""

import asyncio
import hashlib
import itertools
import platform
from datetime import datetime

import pytest
from support import indexes

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.records.suite import RunnerSpec, Tree
from aspect_ci.sandbox.environment import Environments
from aspect_ci.sandbox.index_settings import index_settings
from aspect_ci.sandbox.runtimes import find_node
from aspect_ci.sandbox.slots import Slots

PYTHON = {"test_command": "python check.py", "junit": "out.xml"}  # so that pytest isn't installed


@pytest.fixture
def provide(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("npm_config_fetch_retries", "0")
    (tmp_path / "scratch").mkdir()
    numbers = itertools.count()

    def environment(files, day="2026-03-20", **settings):
        root = tmp_path / f"{next(numbers)}"
        root.mkdir()
        for name, text in files.items():
            (root / name).write_text(text)
        tree = Tree(root, root.name, files, "abc", int(datetime.fromisoformat(day).timestamp()))
        run = Environments(tmp_path / "cache", tmp_path / "scratch", "nested", Slots(1))
        return asyncio.run(run.provide("shop", tree, RunnerSpec(**PYTHON | settings)))

    return environment


def test_what_no_file_locks_is_resolved_as_of_the_commits_month(provide, monkeypatch):
    uploads = {"1": "2026-02-10", "2": "2026-03-15", "3": "2026-03-18", "4": "2026-06-01"}
    with indexes.serve(indexes.python_pages("library", uploads)) as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index.url}/simple")
        first = provide({"requirements.txt": "library"})
        assert provide({"requirements.txt": "library", "a.py": ""}, "2026-03-05") == first
        later = provide({"requirements.txt": "library"}, "2026-07-05")
        raised = provide({"requirements.txt": "library>=2"})
    assert [found.versions()["library"] for found in (first, later, raised)] == ["1", "4", "3"]


@pytest.mark.parametrize(
    ("page", "error", "said"),
    [(503, Unavailable, "503"), (404, InputError, "library was not found")],
)
def test_an_index_that_is_down_is_not_the_repos_fault(provide, monkeypatch, page, error, said):
    with indexes.serve({"/simple/library/": page}) as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index.url.replace('//', '//ann:pw@')}/simple")
        with pytest.raises(error, match=said) as raised:
            provide({"requirements.txt": "library", "Pipfile.lock": "{}"})
    assert "pw@" not in str(raised.value)


def test_a_registry_that_refuses_connections(provide, monkeypatch):
    with indexes.serve({}) as registry:
        monkeypatch.setenv("npm_config_registry", registry.url)
    with pytest.raises(Unavailable, match="ECONNREFUSED"):
        provide({"package.json": '{"dependencies": {"library": "1"}}'}, test_command="node --test")


def test_node_is_downloaded_once_and_checked(tmp_path, monkeypatch):
    machine = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
    pages = {"/index.json": [{"version": v} for v in ("v98.0.0", "v99.2.0", "v99.10.0")]}
    for version in ("v98.0.0", "v99.10.0"):
        name = f"node-{version}-linux-{machine}"
        data = indexes.archive({f"{name}/bin/node": f'#!/bin/sh\necho {version} "$0"'})
        checksum = hashlib.sha256(data if version == "v99.10.0" else b"").hexdigest()
        pages[f"/{version}/{name}.tar.gz"] = data
        pages[f"/{version}/SHASUMS256.txt"] = f"{checksum}  {name}.tar.gz\n".encode()
    with indexes.serve(pages) as mirror:
        monkeypatch.setenv("NODEJS_ORG_MIRROR", mirror.url)
        assert find_node("shop", "99", tmp_path).versions == ("v99.10.0",)
        with pytest.raises(Unavailable, match="checksum"):
            find_node("shop", "98", tmp_path)
        with pytest.raises(InputError, match="no version 97"):
            find_node("shop", "97", tmp_path)
    assert find_node("shop", "v99.10", tmp_path).path == (tmp_path / "nodes/v99.10.0/bin",)


def test_settings_never_bring_in_the_home_or_a_login_for_publishing(tmp_path, monkeypatch):
    (tmp_path / "wheels").mkdir()
    (tmp_path / ".npmrc").write_text(f"cache={tmp_path}/wheels\ncafile={tmp_path}\n")
    variables = {"UV_PUBLISH_TOKEN": "a", "PIP_CACHE_DIR": "a", "PIP_FIND_LINKS": "/"}
    for name, value in {"HOME": str(tmp_path), "GOPROXY": "off", **variables}.items():
        monkeypatch.setenv(name, value)
    found = index_settings(logins=True)
    assert not [path for path in found.read if path.is_relative_to(tmp_path) or len(path.parts) < 2]
    assert found.env.keys() & {"GOPROXY", *variables} == {"GOPROXY", "PIP_FIND_LINKS"}
