"""The first step: what to compare, and whether there is anything to do."""

import os
from dataclasses import replace

from aspect_ci.ci.actions import set_outputs
from aspect_ci.ci.event import Occasion, occasion_of, read_event
from aspect_ci.ci.folder import JobFolder, Manifest
from aspect_ci.ci.inputs import Inputs, read_inputs
from aspect_ci.common.errors import InputError
from aspect_ci.pipeline.free_findings import with_free_findings
from aspect_ci.pipeline.options import RunOptions
from aspect_ci.pipeline.record import empty_run
from aspect_ci.records.suite import Suite
from aspect_ci.suite import Project, Selection, load_suite, open_project
from aspect_ci.suite.source import TOKEN, is_url

_IDLE = "Nothing has changed for a week of nights, so this suite now runs once a week."
_HELPER = '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'


def _read_own_server(project: Project) -> None:
    """Lets git fetch the commits of tasks. The workflow's token goes to no other server.

    git asks a helper only when it has no login. A header would be sent beside any other, and
    GitHub refuses a request with two.
    """
    server = os.environ.get("GITHUB_SERVER_URL", "")
    if server and not project.env.get(TOKEN):
        for helper in ("", _HELPER):  # the empty one drops the machine's own, which may keep a copy
            index = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
            os.environ["GIT_CONFIG_COUNT"] = str(index + 1)
            os.environ[f"GIT_CONFIG_KEY_{index}"] = f"credential.{server}.helper"
            os.environ[f"GIT_CONFIG_VALUE_{index}"] = helper


def _refuse_to_publish(project: Project, suite: Suite, inputs: Inputs) -> None:
    public = (read_event(os.environ).get("repository") or {}).get("private") is False
    remote = [repo.name for repo in suite.repos if is_url(project.config.repos[repo.name].source)]
    if public and remote and project.env.get(TOKEN):
        held = "a copy of the code" if inputs.service else "the prompts, which quote the code"
        raise InputError(
            f"{project.name}: repos.{remote[0]}.source: is fetched with a token, but this "
            f"repository is public, and so are its runs' artifacts. They hold {held}. Keep the "
            "suite in a private repository; or, if the source is public, pass no git token."
        )


def _suite(folder: JobFolder, project: Project, inputs: Inputs, occasion: Occasion) -> Suite | None:
    """None if a private source is out of reach, as it is on a pull request with no secrets."""
    selection = Selection(base=occasion.base, head=occasion.head, full=inputs.full)
    try:
        return with_free_findings(project, selection, load_suite(project, selection, folder.job))
    except InputError as error:
        if occasion.without_key and TOKEN in str(error):
            return None
        raise


def _with_plan(
    manifest: Manifest, folder: JobFolder, project: Project, suite: Suite, occasion: Occasion
) -> Manifest:
    from aspect_ci.ci.handoff import save_plan
    from aspect_ci.ci.nightly import fetch_history
    from aspect_ci.pipeline.aiming.nights import is_idle, pool_digest, setup_digest
    from aspect_ci.pipeline.plan import make_plan

    inputs = manifest.inputs
    _refuse_to_publish(project, suite, inputs)
    options = RunOptions(
        max_cost=inputs.max_cost,
        fresh=inputs.nightly,
        batch=inputs.batch,
        notes=occasion.notes,
        night=suite.loaded.toordinal() if inputs.nightly else None,
    )
    plan = make_plan(project, suite, options)
    if not plan.suite.repos:
        return manifest.model_copy(update={"run": empty_run(plan.suite, "unchanged")})
    save_plan(plan, folder.job)
    history = fetch_history(folder, plan)
    found: dict[str, object] = {
        "run": empty_run(plan.suite, "ran"),
        "live": any(model.interactive for model in plan.suite.arm_models.values()),
    }
    if occasion.recorded:
        found |= {"pool": pool_digest(plan), "setup": setup_digest(plan)}
        if os.environ.get("GITHUB_EVENT_NAME") == "schedule" and is_idle(plan, history.entries):
            found["run"] = empty_run(plan.suite, "not_run", [_IDLE])
    return manifest.model_copy(update=found)


def main(folder: JobFolder) -> None:
    inputs = read_inputs(os.environ)
    folder.reset()
    project = replace(open_project(inputs.config), cache=folder.cache)
    occasion = occasion_of(project, inputs, os.environ)
    _read_own_server(project)
    if suite := _suite(folder, project, inputs, occasion):
        run = empty_run(suite, "unchanged")
    else:
        unread = Suite(
            project.name, os.environ.get("GITHUB_SHA", ""), occasion.base or "", (), 0, ()
        )
        run = empty_run(unread, "not_run", [occasion.without_key])
    manifest = Manifest(
        run=run,
        inputs=inputs,
        gates=project.config.fail_above,
        pr=occasion.pr,
        recorded=occasion.recorded,
        without_key=occasion.without_key,
        branch=str(occasion.pr or os.environ.get("GITHUB_REF")),
    )
    if suite and suite.repos:
        manifest = _with_plan(manifest, folder, project, suite, occasion)
    folder.save_manifest(manifest)
    work = manifest.run.outcome == "ran"
    set_outputs(work=work, suite=manifest.suite_key, **manifest.answers_entry())
    print("The arms differ, so they will be compared." if work else "There is nothing to run.")
