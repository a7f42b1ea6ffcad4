"""Runs the real workflows under act, in a network namespace that has only loopback."""

import functools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import filelock
import uv
import yaml
from support import stand_ins

from aspect_ci.common.store import digest

ROOT = Path(__file__).parents[2]
TEMPLATES = ROOT / "src/aspect_ci/templates"
SERVICE = ROOT / ".github/workflows/service.yml"
_MACHINE = "ACT_TESTS_MACHINE"  # set inside the namespace
_PUBLISHED = (
    "action.yml actions src requirements pyproject.toml README.md aspect-ci.yaml examples kb tasks"
)


def for_older_tools(workflow):
    """act and actionlint know neither `uses: $/path` nor `cache-mode`.

    The first becomes what GitHub resolves it to; the second a variable that the stand-ins obey.
    """
    document = yaml.safe_load(workflow.replace("uses: $/", "uses: your_org/aspect-ci/"))
    document["on"] = document.pop(True)
    for job in document["jobs"].values():
        if mode := job.pop("cache-mode", None):
            job.setdefault("env", {})["STAND_IN_CACHE_MODE"] = mode
        for user in (job, *job.get("steps", ())):
            if "@" not in user.get("uses", "@"):
                user["uses"] += "@v0"
    return yaml.safe_dump(document, sort_keys=False)


def _publish(folder):
    """The repository as users get it, and a stand-in for each action that it names."""
    (folder / "aspect-ci/.github/workflows").mkdir(parents=True)
    for name in _PUBLISHED.split():
        if (ROOT / name).is_dir():
            caches = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, folder / "aspect-ci" / name, ignore=caches)
        else:
            shutil.copy(ROOT / name, folder / "aspect-ci")
    service = for_older_tools(SERVICE.read_text())
    (folder / "aspect-ci" / SERVICE.relative_to(ROOT)).write_text(service)
    for name, (inputs, outputs) in stand_ins.ACTIONS.items():
        step = {
            "id": "it",
            "run": f'"{sys.executable}" -ISB "{stand_ins.__file__}" {name}',
            "shell": "bash",
            "env": {stand_ins.variable(key): f"${{{{ inputs.{key} }}}}" for key in inputs},
        }
        action = {
            "inputs": {key: {"default": value} for key, value in inputs.items()},
            "outputs": {key: {"value": f"${{{{ steps.it.outputs.{key} }}}}"} for key in outputs},
            "runs": {"using": "composite", "steps": [step]},
        }
        (folder / name).mkdir(parents=True)
        (folder / name / "action.yml").write_text(yaml.safe_dump(action))


def prepare_machine(folder, kept):
    """Fetches all that the jobs will install, while there is still a network.

    `kept` is a folder that outlives the session, for the wheels.
    """
    with filelock.FileLock(f"{folder}.lock"), filelock.FileLock(kept / "lock"):
        if (folder / "uv.toml").exists():
            return
        shutil.rmtree(folder, ignore_errors=True)
        _publish(folder / "actions")
        locked = folder / "actions/aspect-ci/requirements/runtime.txt"
        place = kept / digest(locked.read_bytes(), sys.version, sys.executable)
        if not (place / "complete").exists():
            seed = [uv.find_uv_bin(), "venv", "-q", "--clear", "--seed", "-p", sys.executable]
            subprocess.run([*seed, place / "python"], check=True)
            pip = [
                place / "python/bin/python",
                "-m",
                "pip",
                "download",
                "-q",
                "-d",
                place / "wheels",
            ]
            subprocess.run([*pip, "--no-deps", "-r", locked], check=True)
            subprocess.run([*pip, "pytest"], check=True)
            (place / "complete").touch()
        for name in ("python", "wheels"):
            (folder / name).symlink_to(place / name)
        wheels = json.dumps(str(folder / "wheels"))
        (folder / "uv.toml").write_text(f"no-index = true\nfind-links = [{wheels}]\n")


def offline(test):
    """Runs a test, which takes `act`, again in a process that has only loopback."""
    if _MACHINE in os.environ:
        return test

    @functools.wraps(test, assigned=("__name__", "__module__"), updated=())
    def outside(request, tmp_path, act_machine):
        wall = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net"]
        inner = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        inner += [f"--basetemp={tmp_path / 'inside'}", f"{request.path}::{request.node.name}"]
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        done = subprocess.run(
            [*wall, "--die-with-parent", *inner],
            env=env | {_MACHINE: str(act_machine)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1500,
        )
        assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout

    del outside.__wrapped__  # pytest is to see this function's own fixtures
    return outside


@dataclass
class Ran:
    jobs: dict  # name to "success" or "failure"; a skipped job is absent
    steps: list  # the names of those that ran
    outputs: dict  # of any step
    summary: str
    log: str
    artifacts: Path


class Act:
    def __init__(self, hosted):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "act would call home"
        self._hosted, self._machine = hosted, Path(os.environ[_MACHINE])
        self._home = hosted.shop.folder / "runner"
        (self._home / "empty").mkdir(parents=True)
        # One tool cache for all tests: the first job installs, as every hosted job would.
        (self._home / ".cache/act").mkdir(parents=True)
        (self._machine / "tools").mkdir(exist_ok=True)
        (self._home / ".cache/act/tool_cache").symlink_to(self._machine / "tools")
        self.store = self._home / "store"

    def _local_repositories(self):
        texts = [file.read_text() for file in (SERVICE, ROOT / "action.yml")]
        pins = re.findall(r"uses: actions/([\w-]+)[\w/]*@(\w{40})", "\n".join(texts))
        places = {f"actions/{name}@{commit}": name for name, commit in pins}
        places["your_org/aspect-ci@v0"] = "aspect-ci"
        folder = self._machine / "actions"
        return [f"--local-repository={name}={folder / place}" for name, place in places.items()]

    def run(self, template, event, *, inputs=None, lose=""):
        """Runs a workflow that users copy, with `inputs` added to its `with`."""
        hosted, machine, workflow = self._hosted, self._machine, TEMPLATES / template
        if inputs:
            text = f"{workflow.read_text()}    with: {json.dumps(inputs)}\n"
            (workflow := self._home / template).write_text(text)
        variables = hosted.variables(event) | {
            "SHA_REF": event.sha,
            "ANTHROPIC_BASE_URL": hosted.models.url,
            "PIP_NO_INDEX": "1",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_FIND_LINKS": machine / "wheels",
            "UV_CONFIG_FILE": machine / "uv.toml",
            "UV_CACHE_DIR": machine / "uv",
            "STAND_IN_PYTHON": machine / "python/bin/python",
            "STAND_IN_STORE": self.store,
            "STAND_IN_LOSE": lose,
        }
        command = [shutil.which("act") or "act", event.name, "--json", "-W", workflow]
        command += ["-e", variables.pop("GITHUB_EVENT_PATH"), "-s", f"GITHUB_TOKEN={event.token}"]
        command += ["-P", "ubuntu-24.04=-self-hosted", "--container-daemon-socket", "-"]
        command += ["--action-offline-mode", "--no-cache-server", "--no-skip-checkout"]
        command += [f"--env={name}={value}" for name, value in variables.items()]
        command += ["-s", "ANTHROPIC_API_KEY=dummy-anthropic-key"] if event.trusted else []
        done = subprocess.run(
            [*command, *self._local_repositories()],
            cwd=self._home / "empty",
            env={"HOME": self._home, "PATH": os.environ["PATH"], "ACT_DISABLE_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        lines = [json.loads(x) if x[:1] == "{" else {"msg": x} for x in done.stdout.splitlines()]
        log = "\n".join(f"{line.get('jobID', '')}: {line['msg'].rstrip()}" for line in lines)
        print(log)
        assert "Traceback (most recent call last)" not in log or lose
        results = [
            (x["job"].strip().rpartition("/")[2], x.get("jobResult")) for x in lines if "job" in x
        ]
        return Ran(
            jobs={job: result for job, result in results if result in ("success", "failure")},
            steps=re.findall(r"⭐ Run Main (.*)", log),
            outputs={x["name"]: x["arg"] for x in lines if x.get("command") == "set-output"},
            summary="".join(x["content"] for x in lines if x.get("command") == "summary"),
            log=log,
            artifacts=self.store / "artifacts" / str(event.run),
        )
