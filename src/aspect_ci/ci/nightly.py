"""The report step's dealings with history: it adds a night, or quotes the noise."""

import os
import sys
from urllib.parse import quote

from aspect_ci import github
from aspect_ci.ci.actions import add_summary
from aspect_ci.common.errors import Unavailable
from aspect_ci.common.log_text import log_text
from aspect_ci.common.scratch import scratch_folder
from aspect_ci.common.store import digest
from aspect_ci.github.issues import keep_issue
from aspect_ci.github.workflow import repository_url
from aspect_ci.history.branch import BRANCH, Branch
from aspect_ci.history.condense import Settings, entry_of
from aspect_ci.history.entry import Entry
from aspect_ci.history.noise import noise_of
from aspect_ci.history.trend import trend_of
from aspect_ci.pipeline.plan import Plan
from aspect_ci.records.run import Run
from aspect_ci.report.history import drop_issue, trend_markdown, trend_pages, trend_text
from aspect_ci.suite.source import TOKEN, Remote

_NO_EFFECT_ON_ANSWERS = {"price", "concurrency", "api_key_env"}


def _remote(plan: Plan) -> Remote:
    token = {TOKEN: os.environ.get("GITHUB_TOKEN", "")}
    return Remote.open(repository_url(os.environ), plan.project.cache, token)


def _entry(run: Run, plan: Plan) -> Entry:
    """Without defaults, so that a release that adds a setting does not look like a change."""
    models = {
        model.label: digest(model.model_dump(exclude=_NO_EFFECT_ON_ANSWERS, exclude_defaults=True))
        for model in plan.suite.models
    }
    runners = [task.runner.model_dump(exclude_defaults=True) for task in plan.tasks.values()]
    settings = Settings(models=models, runners=digest(sorted(set(map(digest, runners)))))
    workflow = github.workflow_run(os.environ)
    return entry_of(run, settings, str(workflow.id or run.created), workflow.url)


def with_noise(run: Run, plan: Plan) -> Run:
    """A comment is worth more than the noise that it would quote, so this never fails."""
    with scratch_folder(plan.project.cache) as scratch:
        try:
            history = Branch(_remote(plan), run.suite, scratch).read()
        except Unavailable as error:
            print(log_text(f"No noise is quoted. {error}"), file=sys.stderr)
            return run
    return run.model_copy(update={"noise": noise_of(history.entries, _entry(run, plan))})


def record(run: Run, plan: Plan) -> None:
    with scratch_folder(plan.project.cache) as scratch:
        branch = Branch(_remote(plan), run.suite, scratch)
        history = branch.append(_entry(run, plan), lambda found: trend_pages(trend_of(found)))
    trend = trend_of(history)
    print(trend_text(trend))
    add_summary(trend_markdown(trend))
    drops = {f"{s.model} {s.drop.latest.entry.workflow}" for s in trend.series if s.drop}
    page = f"{repository_url(os.environ)}/tree/{BRANCH}/{quote(run.suite)}"
    title, text = drop_issue(trend, run.suite, page)
    kept = keep_issue(github.connect(os.environ), run.suite, drops, title, text)
    print(f"The issue about a drop: {kept}.")
