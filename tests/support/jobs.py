"""Runs the workflow's steps through the command line, each job in folders of its own."""

import json
import shutil
import tempfile
from pathlib import Path

from support.stand_ins import check_out

from aspect_ci.records.run import load_run


class Job:
    def __init__(self, hosted, event, checkout=None, **env):
        """`checkout` is the commit to check out, at depth 1."""
        self.hosted, self.event = hosted, event
        home = Path(tempfile.mkdtemp(dir=hosted.shop.folder))
        self.workspace, self.folder = home / "workspace", home / "aspect-ci"
        self._outputs, self._summary = home / "outputs", home / "summary"
        self.workspace.mkdir()
        self._outputs.touch()
        self.env = hosted.variables(event) | env
        self.env |= {"RUNNER_TEMP": str(home), "GITHUB_OUTPUT": str(self._outputs)}
        self.env["GITHUB_STEP_SUMMARY"] = str(self._summary)
        if checkout:
            url = f"{hosted.git.url}/{hosted.hub.repository}"
            check_out(self.workspace, url, checkout, event.token)

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in self._outputs.read_text().splitlines())

    @property
    def summary(self):
        return self._summary.read_text()

    @property
    def run(self):
        return load_run(self.folder / "run")

    def forget(self):
        """Empties the outputs and the summary, which on a runner each step has for itself."""
        for file in (self._outputs, self._summary):
            file.write_text("")

    def _how(self, name, env):
        powers = {}
        if name in ("plan", "report"):
            powers = {"GITHUB_TOKEN": self.event.token}
        elif name in ("ask", "answer", "agents") and self.event.trusted:
            powers = self.hosted.models.env
        elif name in ("try", "test", "prepare") and not (self.folder / "cache/envs").exists():
            (self.folder / "cache").mkdir(parents=True, exist_ok=True)
            (self.folder / "cache/envs").symlink_to(self.hosted.shop.cache / "envs")
        return {"cwd": self.workspace, "env": self.env | powers | env}

    def start(self, name, **env):
        return self.hosted.shop.start("ci", name, **self._how(name, env))

    def step(self, name, code=0, **env):
        result = self.hosted.shop.cli("ci", name, **self._how(name, env))
        assert result.code == code, result.err
        return result

    def plan(self, code=0, env=None, **inputs):
        given = {f"ASPECT_CI_INPUT_{name.upper()}": str(value) for name, value in inputs.items()}
        return self.step("plan", code, **given | (env or {}))

    def ask(self):
        """With the steps that try the tasks first, if the plan calls for them."""
        self.step("ask")
        if self.outputs["next"] == "try":
            for number in json.loads(self.outputs["shards"]):
                self.step("try", ASPECT_CI_SHARD=str(number))
            self.step("answer")

    def later(self, *earlier, checkout=None, **env):
        """A job that has this one's plan, and the results of the `earlier` jobs."""
        job = Job(self.hosted, self.event, checkout, ASPECT_CI_PLAN=self.outputs["plan"], **env)
        if (self.folder / "plan").exists():
            shutil.copytree(self.folder / "plan", job.folder / "plan")
        for number, other in enumerate(earlier):
            shutil.copytree(other.folder / "results", job.folder / "results" / str(number))
        return job

    def shards(self, **how):
        numbers = json.loads(self.outputs["shards"])
        return [self.later(ASPECT_CI_SHARD=str(number), **how) for number in numbers]


def first_job(hosted, event):
    return Job(hosted, event, checkout=event.sha)


def one_job(hosted, event, code=0, **inputs):
    """The steps of the Action."""
    job = first_job(hosted, event)
    job.plan(**inputs)
    job.ask()
    if job.outputs["next"] == "test":
        job.step("test")
    job.step("report", code)
    return job


def comparable(run):
    """Without what no two runs share: times, and what prompt caching happened to save."""
    volatile = {"tasks": {"__all__": {"seconds"}}, "created": True, "spent": True}
    volatile["cells"] = {"__all__": {"cost": True, "tokens": {"cache_read", "cache_write"}}}
    return run.model_dump(exclude=volatile)
