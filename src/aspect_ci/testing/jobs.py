"""Splits a task's tests into the jobs that every answer faces."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from aspect_ci.common.file_roles import is_test_file, is_test_module
from aspect_ci.records.suite import RunnerSpec, Task
from aspect_ci.testing.ids import file_of, lies_in, without_parameters
from aspect_ci.testing.runner import Job

# hidden: the task's test files. own: the repo's suite with no hidden file, which has no targets.
# overlaid: the repo's suite with the hidden files laid over it, where they can affect it.
Role = Literal["hidden", "own", "overlaid"]


def _is_module(task: Task, path: str) -> bool:
    return is_test_module(path) and bool(task.runner.test_command or path.endswith(".py"))


def hidden_modules(task: Task) -> tuple[str, ...]:
    """A file such as `test_settings.py` is harmless among them: it just holds no test."""
    kept = (path for path, data in sorted(task.hidden.items()) if data is not None)
    return tuple(path for path in kept if _is_module(task, path))


def replaced_modules(task: Task) -> tuple[str, ...]:
    """The repo's test modules that the task's hidden files replace or delete."""
    paths = sorted(task.hidden.keys() & task.tree.blobs.keys())
    return tuple(path for path in paths if _is_module(task, path))


def has_hidden_helpers(task: Task) -> bool:
    return not all(_is_module(task, path) for path in task.hidden)


def own_job(task: Task) -> Job | None:
    tests = task.runner.tests
    return None if tests == () else Job(task.tree, tests or (), traceable=True)


def _may_have_tests(task: Task) -> bool:
    runner = task.runner
    configured = runner.tests or runner.test_command or runner.pytest_args
    return bool(configured) or any(
        path.endswith(".py") and is_test_file(path) for path in task.tree.blobs
    )


def _affects_other_tests(task: Task) -> bool:
    """Whether the hidden files replace a helper, or a test module that another file imports."""
    replaced = replaced_modules(task)
    if len(replaced) < len(task.hidden.keys() & task.tree.blobs.keys()):
        return True
    if not replaced:
        return False
    names = (re.escape(posixpath.basename(path)[:-3]) for path in replaced)
    mention = re.compile(rf"\b({'|'.join(names)})\b".encode())
    others = (p for p in task.tree.blobs if p.endswith(".py") and p not in task.hidden)
    files = (task.tree.path / path for path in others if is_test_file(path))
    return any(mention.search(file.read_bytes()) for file in files if not file.is_symlink())


def jobs_for(task: Task) -> dict[Role, Job]:
    tests, modules, own = task.runner.tests, hidden_modules(task), own_job(task)
    if task.is_probe:
        return {"own": own} if own and _may_have_tests(task) else {}
    if task.runner.test_command:  # it has no way to leave files out, so it is one run
        outside = [path for path in modules if not any(lies_in(path, t) for t in tests or ())]
        paths = () if tests is None else (*tests, *outside)
        return {"overlaid": Job(task.tree, paths, hidden=task.hidden)}
    jobs: dict[Role, Job] = {}
    if modules:
        jobs["hidden"] = Job(task.tree, modules, hidden=task.hidden)
    if own is None:
        return jobs
    if modules and not _affects_other_tests(task):
        jobs["own"] = replace(own, muted=replaced_modules(task))
        return jobs
    paths = tuple(path for path in own.paths if task.hidden.get(path, b"") is not None)
    if paths or tests is None:
        new = tuple(path for path in modules if path not in task.tree.blobs)
        jobs["overlaid"] = Job(task.tree, paths, new, task.hidden, muted=modules, traceable=True)
    return jobs


def narrowed(job: Job, spec: RunnerSpec, tests: Collection[str]) -> Job:
    """A job for little more than these tests, or `job` itself if the runner can't be told so."""
    files = tuple(sorted(set(map(file_of, tests))))
    if not files or not all(path in job.tree.blobs or job.hidden.get(path) for path in files):
        return job
    if spec.test_command:
        return replace(job, paths=files) if "{tests}" in spec.test_command else job
    return replace(job, paths=files, only=tuple(sorted(set(map(without_parameters, tests)))))
