"""The step that has the write token. It runs nothing of the target, and needs no checkout."""

import os
import re
import secrets

from aspect_ci import github, report
from aspect_ci.ci.actions import add_summary, annotate, set_outputs
from aspect_ci.ci.folder import JobFolder, Manifest
from aspect_ci.common.errors import Unavailable
from aspect_ci.common.store import digest, write_atomically
from aspect_ci.common.text import encode
from aspect_ci.compare.gates import enforce
from aspect_ci.records.run import Run
from aspect_ci.records.suite import Gates


def _artifact_name(suite: str) -> str:
    if suite == "aspect-ci.yaml":
        return "aspect-ci"
    return f"aspect-ci-{re.sub(r'[^a-zA-Z0-9]+', '-', suite)[-60:]}-{digest(suite)[:4]}"


def _publish(folder: JobFolder, manifest: Manifest, run: Run) -> None:
    if run.outcome == "ran":
        report.write_run(run, folder.out)
        set_outputs(artifact=_artifact_name(run.suite), run=str(folder.out))
    figures, workflow = report.headline(run), github.workflow_run(os.environ)
    set_outputs(
        verdict=figures.verdict,
        net_tests=None if figures.net_tests is None else f"{figures.net_tests:.10g}",
        regressions=figures.regressions,
        cost=None if figures.cost is None else f"{figures.cost:.4f}",
    )
    print(report.terminal(run))
    for found in run.stale:
        annotate(
            found.file, found.line, f"This names `{found.name}`, but this change {found.fate}."
        )
    add_summary(report.summary(run, workflow.url))
    if manifest.pr:
        text = report.comment(run, workflow.url)
        posted = github.keep_comment(
            github.connect(os.environ), manifest.pr, run, text, workflow.id
        )
        print(f"The comment on pull request {manifest.pr}: {posted}.")
        if posted == "forbidden" and not manifest.without_key:
            add_summary("The token may not comment. Give the job `pull-requests: write`.")


def _report_cells(folder: JobFolder, manifest: Manifest) -> Run:
    from aspect_ci.ci import nightly
    from aspect_ci.ci.cache import add_entries, keep_outcomes
    from aspect_ci.ci.handoff import load_plan
    from aspect_ci.ci.results import gather, paid_answers
    from aspect_ci.pipeline.record import build_run

    plan = load_plan(folder.job, folder.cache)
    found = gather(folder, manifest, plan)
    keep_outcomes(folder, found.outcomes, plan, found.tasks)
    set_outputs(outcomes_key=f"{manifest.suite_key}-outcomes-{secrets.token_hex(8)}")
    if manifest.live:
        add_entries(folder.answer_store, paid_answers(folder, manifest))
        set_outputs(**manifest.answers_entry())
    run = nightly.with_noise(build_run(plan, found.tasks, found.bills), plan, folder, manifest)
    for path, text in found.transcripts.items():
        write_atomically(folder.out / path, encode(text))
    _publish(folder, manifest, run)
    if manifest.recorded:
        nightly.record(run, plan, manifest)
    return run


def main(folder: JobFolder) -> None:
    manifest = folder.manifest(trees=False)
    if manifest.run.outcome != "ran":
        _publish(folder, manifest, manifest.run)
        return
    if manifest.trying:
        raise Unavailable("The job `try` or `answer` failed or was cancelled. Its log says why.")
    run = _report_cells(folder, manifest)
    try:
        if manifest.inputs.nightly:  # a bad night opens an issue; only missing cells fail it
            enforce(run, Gates(), fail_on_worse=False)
        else:
            enforce(run, manifest.gates, manifest.inputs.fail_on == "worse")
    except Unavailable as error:
        raise Unavailable(f"{error} To ask for missing answers, re-run all jobs.") from None
