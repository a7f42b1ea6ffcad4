"""The workflows that users copy, with the real action.yml and service.yml, job by job."""

import re
from pathlib import Path

from support import reader, shell_agent
from support.act import offline
from support.hosted import BAD_HINT, HINT
from support.shop import OWNERSHIP, TARGETS

from aspect_ci.records.run import load_run

PASSED = dict.fromkeys(("ask", "test", "report"), "success")
TRIED = dict.fromkeys(("try", "answer"), "success")  # until a stored run vouches for the tasks


def outcome(ran):
    return tuple(ran.outputs[name] for name in ("verdict", "net-tests", "regressions"))


@offline
def test_the_action_keeps_one_correct_comment(act, hosted):
    hub, calls = hosted.hub, hosted.models.requests
    base = hosted.push().sha

    unrelated = act.run("one-job.yml", hosted.pull({"notes.txt": "Hello\n"}))
    assert unrelated.jobs == {"aspect-ci": "success"}
    assert outcome(unrelated) == ("unchanged", "", "0")
    assert not {"Ask", "Test", "Restore test outcomes"} & set(unrelated.steps)
    assert (calls, hub.writes()) == ([], [])

    first = act.run("one-job.yml", hosted.pull({"AGENTS.md": BAD_HINT}))
    assert first.jobs == {"aspect-ci": "success"}
    assert outcome(first) == ("inconclusive", "0", "0")
    run = load_run(first.artifacts / "aspect-ci")
    assert run.base == base
    assert [(c.arm, c.fixed, c.broken) for c in run.cells] == [
        ("base", (), ()),
        ("head", TARGETS, OWNERSHIP),
    ]
    assert float(first.outputs["cost"]) == round(run.spent, 4) > 0
    [comment] = hub.bodies()
    assert all(test in comment and test in first.summary for test in OWNERSHIP)
    assert len(calls) == 2

    second = act.run("one-job.yml", hosted.pull({"AGENTS.md": HINT}))
    assert outcome(second) == ("inconclusive", "2", "0")
    [comment] = hub.bodies()
    assert "+2 net tests" in comment and OWNERSHIP[0] not in comment
    assert hub.writes() == ["POST", "PATCH"]
    assert len(calls) == 3  # the base's answer came from the cache


@offline
def test_a_pull_request_passes_through_shards(act, hosted):
    shop, hub, calls = hosted.shop, hosted.hub, hosted.models.requests
    for number in range(5):
        shop.task(f"more-{number}")
    hosted.push({"AGENTS.md": HINT})
    event = hosted.pull({"AGENTS.md": "Be brief.\n"})

    lost = act.run("pull-request.yml", event, inputs={"shards": "2"}, lose="*-result-2")
    assert (lost.jobs["ask"], lost.jobs["test-2"], lost.jobs["report"]) == (
        "success",
        "failure",
        "failure",
    )
    [comment] = hub.bodies()
    assert "No verdict" in comment and "6 of 12 cells missing" in comment
    assert len(calls) == 12

    again = act.run("pull-request.yml", event, inputs={"shards": "2"})
    assert again.jobs == {"ask": "success", "test-1": "success", "test-2": "success"} | {
        "report": "failure"
    }
    assert outcome(again) == ("worse", "-12", "0")
    assert "The check fails: the verdict is worse." in again.log
    [comment] = hub.bodies()
    assert "Worse" in comment and "missing" not in comment
    assert len(calls) == 12
    cells = load_run(again.artifacts / "aspect-ci").cells
    assert [cell.status for cell in cells] == ["resolved", "no_edit"] * 6


@offline
def test_a_fork_runs_once_a_maintainer_has_reviewed_it(act, hosted):
    hub, calls = hosted.hub, hosted.models.requests
    hosted.push()
    theirs = {
        "AGENTS.md": HINT,
        "shop/cart.py": "raise SystemExit('from the fork')\n",
        "tasks/shop/discount/task.yaml": "description: from the fork\n",
    }
    fork = act.run("pull-request.yml", hosted.pull(theirs, fork=True))
    assert fork.jobs == {"ask": "success", "report": "success"}
    assert fork.outputs["verdict"] == "not_run" and "Not run" in fork.summary
    assert (calls, hub.writes()) == ([], []) and not fork.artifacts.exists()
    assert "tokens to every request" in fork.summary

    advice = re.search(
        r'"aspect-ci reviewed" with pr (?P<pr>\d+) and commit (?P<commit>\w+)', fork.summary
    )
    reviewed = act.run(
        "reviewed.yml", hosted.on_main("workflow_dispatch", inputs=advice.groupdict())
    )
    assert reviewed.jobs == PASSED | TRIED
    assert outcome(reviewed) == ("inconclusive", "2", "0")
    [comment] = hub.bodies()
    assert advice["commit"][:12] in comment
    assert len(calls) == 2 and not any("from the fork" in call.prompt for call in calls)


@offline
def test_two_nights_make_a_history_that_serves_the_next_pull_request(act, hosted):
    calls = hosted.models.requests
    hosted.push({"AGENTS.md": HINT})

    assert act.run("nightly.yml", hosted.on_main("schedule")).jobs == PASSED | TRIED
    first = {name: text for name, text in hosted.history().items() if "/runs/" in name}
    second = act.run("nightly.yml", hosted.on_main("schedule"))
    assert second.jobs == PASSED
    assert len(calls) == 4  # each night asks afresh
    files = hosted.history()
    assert len(first) == 1 and first.items() <= files.items() and len(files) == 5
    assert "+100 points" in files["aspect-ci.yaml/badge.svg"]
    assert "From 2 nightly runs" in files["aspect-ci.yaml/README.md"]
    assert "Nightly trend" in second.summary

    pull = act.run("pull-request.yml", hosted.pull({"AGENTS.md": HINT + BAD_HINT}))
    assert pull.jobs == PASSED
    assert len(calls) == 5 and BAD_HINT in calls[-1].prompt
    [comment] = hosted.hub.bodies()
    assert "(from 2 nightly runs)" in comment


@offline
def test_agents_have_a_job_of_their_own(act, hosted):
    agent = {"agent": "command", "command": ["python", "agent.py"], "model": "claude-sonnet-5-6"}
    hosted.shop.configure(models=[agent])
    hosted.push({"agent.py": Path(shell_agent.__file__).read_text(), "AGENTS.md": HINT})
    fixing = shell_agent.scripts("sed -i 's/sum(prices)/& * (1 - discount)/' shop/cart.py")
    hosted.models.reply = lambda prompt: fixing(prompt) if HINT in prompt else shell_agent.DONE

    night = act.run("nightly.yml", hosted.on_main("schedule"))
    assert night.jobs == dict.fromkeys(("ask", "agents", "report"), "success")
    cell = load_run(night.artifacts / "aspect-ci").cells[1]
    assert cell.status == "resolved"
    assert HINT.strip() in (night.artifacts / "aspect-ci" / cell.transcript).read_text()
    assert len(hosted.models.requests) == 3

    pull = act.run("one-job.yml", hosted.pull({"AGENTS.md": "Be brief, and change little.\n"}))
    assert pull.jobs == {"aspect-ci": "success"}
    assert outcome(pull) == ("inconclusive", "-2", "0")
    assert len(hosted.models.requests) == 4  # the night's work serves as the base arm


@offline
def test_a_pull_request_that_adds_a_rule_gets_its_finding(act, hosted):
    """The judge runs in the job that has the key, and its verdicts reach the shard."""
    del hosted.shop.config["reader"]
    hosted.shop.configure()
    hosted.push({"AGENTS.md": reader.KB})
    judged = reader.reading(rules=[reader.rule(judge=True)], probes=reader.probes(5))
    hosted.models.reply = reader.scripted(judged)

    ran = act.run("pull-request.yml", hosted.pull({"AGENTS.md": reader.KB + reader.NO_PRINT}))
    assert (ran.jobs, ran.outputs["verdict"]) == (PASSED | TRIED, "better")
    [comment] = hosted.hub.bodies()
    assert "the model now follows this edit's rule" in comment and "| 0 of 6 | 6 of 6 |" in comment


@offline
def test_trim_is_dispatched_and_leaves_its_table(act, hosted):
    del hosted.shop.config["reader"]
    hosted.shop.configure()
    hosted.push({"AGENTS.md": f"## Logging\n\n{reader.NO_PRINT}\n\n## Prices\n\n{HINT}"})
    hosted.models.reply = reader.scripted(of_kb=reader.reading(probes=reader.probes(5)))

    ran = act.run("trim.yml", hosted.on_main("workflow_dispatch", inputs={"preview": False}))
    assert ran.jobs == {"trim": "success"}
    assert re.search(r"\| Logging \| needed \|", ran.summary)
    assert (ran.artifacts / "aspect-ci-trim/trim.md").read_text().strip() in ran.summary
