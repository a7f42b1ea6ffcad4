"""The steps' dealings with history: they read recent nights, and add one."""

import os
import sys
from urllib.parse import quote

from aspect_ci.ci.actions import add_summary
from aspect_ci.ci.folder import JobFolder, Manifest
from aspect_ci.common.errors import Unavailable
from aspect_ci.common.json_files import load, save
from aspect_ci.common.log_text import log_text
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.common.store import digest
from aspect_ci.github.workflow import repository_url, workflow_run
from aspect_ci.history.branch import BRANCH, Branch
from aspect_ci.history.condense import Settings, entry_of
from aspect_ci.history.entry import Entry, History
from aspect_ci.history.noise import RECENT, noise_of
from aspect_ci.history.trend import trend_of
from aspect_ci.pipeline.aiming.nights import input_digests, model_digest
from aspect_ci.pipeline.plan import Plan
from aspect_ci.records.base import Record
from aspect_ci.records.run import Run
from aspect_ci.suite.source import TOKEN, Remote


class _Nights(Record):
    entries: tuple[Entry, ...]


def _remote(plan: Plan) -> Remote:
    token = {TOKEN: os.environ.get("GITHUB_TOKEN", "")}
    return Remote.open(repository_url(os.environ), plan.project.cache, token)


def fetch_history(folder: JobFolder, plan: Plan) -> History:
    """Keeps recent nights for later steps. A run is worth more than they are, so it never fails."""
    with scratch_folder(plan.project.cache) as scratch:
        try:
            entries = Branch(_remote(plan), plan.suite.name, scratch).read().entries[-RECENT:]
        except Unavailable as error:
            print(log_text(f"Earlier nights are not used. {error}"), file=sys.stderr)
            entries = ()
    save(folder.job / "nights.json", _Nights(entries=entries))
    return History(entries)


def saved_history(folder: JobFolder) -> History:
    return History(load(folder.job / "nights.json", _Nights).entries)


def _entry(run: Run, plan: Plan, manifest: Manifest) -> Entry:
    runners = [task.runner.model_dump(exclude_defaults=True) for task in plan.tasks.values()]
    settings = Settings(
        models={model.label: model_digest(model) for model in plan.suite.models},
        runners=digest(sorted(set(map(digest, runners)))),
        inputs=input_digests(plan, plan.suite.gate.b) if plan.suite.gate else {},
        pool=manifest.pool,
        setup=manifest.setup,
    )
    workflow = workflow_run(os.environ)
    return entry_of(run, settings, str(workflow.id or run.created), workflow.url)


def with_noise(run: Run, plan: Plan, folder: JobFolder, manifest: Manifest) -> Run:
    noise = noise_of(saved_history(folder).entries, _entry(run, plan, manifest))
    return run.model_copy(update={"noise": noise})


def record(run: Run, plan: Plan, manifest: Manifest) -> None:
    from aspect_ci import github
    from aspect_ci.github.issues import keep_issue
    from aspect_ci.report.history import drop_issue, trend_markdown, trend_pages, trend_text

    entry = _entry(run, plan, manifest)
    with scratch_folder(plan.project.cache) as scratch:
        branch = Branch(_remote(plan), run.suite, scratch)
        history = branch.append(entry, lambda found: trend_pages(trend_of(found)))
    trend = trend_of(history)
    print(trend_text(trend))
    add_summary(trend_markdown(trend))
    drops = {f"{s.model} {s.drop.latest.entry.workflow}" for s in trend.series if s.drop}
    page = f"{repository_url(os.environ)}/tree/{BRANCH}/{quote(run.suite)}"
    title, text = drop_issue(trend, run.suite, page)
    kept = keep_issue(github.connect(os.environ), run.suite, drops, title, text)
    print(f"The issue about a drop: {kept}.")
