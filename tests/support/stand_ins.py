"""Stand-ins for the third-party actions that the workflows use, run as `stand_ins.py NAME`.

They keep the rules that a workflow could trip over: a checkout is shallow and keeps no token;
cache entries can't change, and are found by path, prefix and branch; artifacts have unique names,
refuse some characters in paths and lose dotfiles and modes; and a lone match is extracted without
its folder.
"""

import base64
import fnmatch
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

# Each action's inputs with their defaults, and its outputs.
ACTIONS = {
    "checkout": (
        {"fetch-depth": "1", "persist-credentials": "", "token": "${{ github.token }}"},
        [],
    ),
    "setup-python": ({"python-version": "", "update-environment": ""}, ["python-path"]),
    "cache/restore": ({"path": "", "key": "", "restore-keys": ""}, []),
    "cache/save": ({"path": "", "key": ""}, []),
    "upload-artifact": ({"name": "", "path": "", "overwrite": "false"}, []),
    "download-artifact": ({"name": "", "pattern": "", "path": ""}, []),
}


def variable(name):
    return f"WITH_{name.upper().replace('-', '_')}"


def given(name):
    return os.environ[variable(name)]


def _store(*parts):
    folder = Path(os.environ["STAND_IN_STORE"], *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def check_out(folder, url, commit, token, depth=1):
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    header = f"http.extraHeader=Authorization: Basic {login}"
    shallow = [f"--depth={depth}"] if int(depth) else []
    for arguments in (
        ["init", "-q", "-b", "main"],
        ["remote", "add", "origin", url],
        ["-c", header, "fetch", "-q", *shallow, "origin", commit],
        ["checkout", "-q", "--detach", commit],
    ):
        subprocess.run(["git", *arguments], cwd=folder, check=True)


def checkout():
    assert given("persist-credentials") == "false"
    env = os.environ
    url = f"{env['GITHUB_SERVER_URL']}/{env['GITHUB_REPOSITORY']}"
    check_out(env["GITHUB_WORKSPACE"], url, env["GITHUB_SHA"], given("token"), given("fetch-depth"))


def setup_python():
    assert given("update-environment") == "false"
    with open(os.environ["GITHUB_OUTPUT"], "a") as outputs:
        print(f"python-path={os.environ['STAND_IN_PYTHON']}", file=outputs)


def _scope(ref):
    assert os.environ.get("STAND_IN_CACHE_MODE") != "none", "this job may not use the cache"
    # act gives each job another temporary folder; hosted runners all have the same.
    path = given("path").replace(os.environ["RUNNER_TEMP"], "")
    return _store("cache", ref, hashlib.sha256(path.encode()).hexdigest()[:8])


def cache_restore():
    for scope in map(_scope, (os.environ["GITHUB_REF"], "refs/heads/main")):
        for prefix in (given("key"), *given("restore-keys").split()):
            if found := list(scope.glob(f"{prefix}*.tar")):
                newest = max(found, key=os.path.getmtime)
                shutil.unpack_archive(newest, given("path"))
                return


def cache_save():
    entry = _scope(os.environ["GITHUB_REF"]) / given("key")
    if Path(given("path")).exists() and not entry.with_suffix(".tar").exists():
        shutil.make_archive(str(entry), "tar", given("path"))


def _artifacts():
    return _store("artifacts", os.environ["GITHUB_RUN_ID"])


def artifact_files(folder):
    """The paths that an upload of `folder` holds."""
    paths = [file.relative_to(folder) for file in Path(folder).rglob("*") if file.is_file()]
    paths = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    assert not any(set(str(path)) & set('":<>|*?\r\n') for path in paths), "not a valid path"
    return paths


def upload_artifact():
    name = given("name")
    assert not set(name) & set('":<>|*?\\/'), "not a valid name"
    assert not fnmatch.fnmatch(name, os.environ.get("STAND_IN_LOSE", "")), "the runner is lost"
    if not (paths := artifact_files(given("path"))):
        return  # only a warning, and an earlier artifact stays
    if given("overwrite") == "true":
        shutil.rmtree(_artifacts() / name, ignore_errors=True)
    (_artifacts() / name).mkdir()
    for path in paths:
        (_artifacts() / name / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(given("path"), path), _artifacts() / name / path)


def download_artifact():
    found = list(_artifacts().glob(given("name") or given("pattern")))
    assert found or not given("name"), "no such artifact"
    for artifact in found:
        place = Path(given("path"), artifact.name if len(found) > 1 else "")
        shutil.copytree(artifact, place, dirs_exist_ok=True)


if __name__ == "__main__":
    globals()[sys.argv[1].replace("/", "_").replace("-", "_")]()
