"""No answer is paid for twice, and none is used that would make a comparison unfair."""

import asyncio
import json
import os
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from support.asking import (
    CLAUDE,
    ask_all,
    changed,
    interrupt,
    requests_for,
    stored_files,
    until,
)
from support.fake_models import Fault

from aspect_ci.answers import cache, estimate
from aspect_ci.common.errors import Unavailable
from aspect_ci.records.answer import Turn

SCRIPT = """
import asyncio, json, pathlib, sys
from support.asking import ask_all, requests_for, settings_for
folder, env, options = json.loads(sys.argv[1])
asyncio.run(ask_all(requests_for(tasks=6), settings_for(pathlib.Path(folder), env, **options)))
print(sorted({"anthropic", "openai"} & sys.modules.keys()))
"""


def start_process(folder, env, **options):
    command = [sys.executable, "-c", SCRIPT, json.dumps([str(folder), env, options])]
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE)


def test_three_samples_are_three_calls_and_then_none(server, run):
    server.reply = lambda _: f"answer {len(server.requests)}"
    first, second = run(requests_for(samples=3)), run(requests_for(samples=3))
    assert len(server.requests) == len({answer.text for answer in first.answers}) == 3
    assert second.answers == [a.model_copy(update={"reused": True}) for a in first.answers]
    assert first.spent > 0 and second.spent == 0


def test_identical_requests_are_asked_and_paid_once(server, run):
    [request] = requests_for()
    outcome = run([request, replace(request, cell=request.cell._replace(arm="head"))])
    assert len(server.requests) == 1
    assert sum(a.cost for a in outcome.answers if not a.reused) == outcome.spent


def test_the_key_holds_what_shapes_an_answer_and_nothing_else(server, run, settings):
    [request] = requests_for()
    run([request])

    def calls(env=None, **changes):
        return estimate([replace(request, **changes)], settings(server.env | (env or {}))).calls

    assert calls(cell=request.cell._replace(arm="base", task="renamed")) == 0
    assert calls(model=changed(CLAUDE, name="mine", concurrency=2)) == 0
    assert calls({"ANTHROPIC_API_KEY": "rotated", "ANTHROPIC_BASE_URL": server.url + "/"}) == 0
    assert calls(cell=request.cell._replace(sample=2)) == 1
    assert calls(prompt=request.prompt.model_copy(update={"rest": "other"})) == 1
    assert calls(history=(Turn(answer="a", feedback="b"),)) == 1
    assert calls({"ANTHROPIC_BASE_URL": server.url + "/other"}) == 1
    for field in ({"model": "claude-haiku-5-5"}, {"effort": "low"}, {"max_tokens": 99}):
        assert calls(model=changed(CLAUDE, **field)) == 1


@pytest.mark.parametrize("fresh", [False, True])
def test_a_killed_run_pays_for_no_answer_twice(server, run, tmp_path, fresh):
    server.reply = lambda _: "fine" if len(server.requests) <= 3 else Fault.STALL
    with start_process(tmp_path, server.env, fresh=fresh) as process:
        try:
            asyncio.run(
                until(lambda: (len(stored_files(tmp_path)), len(server.requests)) == (3, 6))
            )
        finally:
            process.kill()
    server.reply = lambda _: "fine"
    assert sum(answer.reused for answer in run(requests_for(tasks=6), fresh=fresh).answers) == 3
    assert len(server.requests) == 9


def test_a_stored_run_needs_neither_sdk_nor_key(server, run, tmp_path):
    run(requests_for(tasks=6))
    with start_process(tmp_path, {"ANTHROPIC_BASE_URL": server.url}) as process:
        assert process.communicate()[0].strip() == b"[]"


def test_each_finished_fresh_run_asks_again_and_serves_later_runs(server, run):
    server.reply = lambda _: f"answer {len(server.requests)}"
    texts = [run(requests_for(), fresh=fresh).answers[0].text for fresh in (0, 1, 1, 0)]
    assert texts == ["answer 1", "answer 2", "answer 3", "answer 3"]


def test_an_unfinished_fresh_run_is_resumed_once_and_not_the_next_night(
    server, run, settings, monkeypatch, tmp_path
):
    requests = requests_for(tasks=2)

    def reused(fault):
        server.reply = lambda prompt: fault if fault and "task 1" in prompt else "fine"
        return run(requests, fresh=True).answers[0].reused

    server.reply = lambda prompt: Fault.STALL if "task 1" in prompt else "fine"
    asyncio.run(interrupt(requests, settings(fresh=True), lambda: stored_files(tmp_path)))
    assert [reused(Fault.TOO_LONG), reused(None), reused(Fault.TOO_LONG)] == [True, True, False]
    monkeypatch.setattr(cache, "RESUME_WITHIN", timedelta(0))
    assert not reused(None)


def test_an_answer_expires(server, run, settings):
    run(requests_for())
    assert not run(requests_for(), max_age=timedelta(0)).answers[0].reused
    assert timedelta(days=1) < settings().max_age < timedelta(days=2)


def test_long_expired_answers_are_deleted(run, tmp_path):
    run(requests_for(arms=("old",)))
    [old] = stored_files(tmp_path)
    os.utime(old, (0, 0))
    run(requests_for(arms=("new",)))
    assert len(stored_files(tmp_path)) == 1 and not old.exists()


@pytest.mark.parametrize("batch", [False, True])
def test_a_model_is_never_compared_with_its_old_self(server, run, model, batch):
    server.served_by = "june"
    run(requests_for(model, tasks=3, arms=("base",)))
    server.served_by = "july"
    outcome = run(requests_for(model, tasks=3, arms=("base", "head")), batch=batch)
    assert {(a.served_by, a.reused) for a in outcome.answers} == {("july", False)}
    assert "now served by july" in outcome.notes[0]


def test_stored_answers_of_two_models_are_not_compared_either(server, run, settings):
    for arm, server.served_by in (("base", "june"), ("head", "july")):
        run(requests_for(arms=(arm,)))
    both = requests_for(arms=("base", "head"))
    assert estimate(both, settings()).calls == 1
    assert [answer.served_by for answer in run(both).answers] == ["july", "july"]


def test_a_change_of_model_in_mid_run_is_not_compared_with_stored_answers(server, run):
    def reply(_):
        server.served_by = "june" if len(server.requests) <= 3 else "july"
        return "fine"

    server.reply, model = reply, changed(CLAUDE, concurrency=1)
    run(requests_for(model, tasks=2, arms=("base",)))
    both = requests_for(model, tasks=2, arms=("base", "head"))
    assert run(both).endings == ["complete", "complete", "complete", "missing"]
    assert {answer.served_by for answer in run(both).answers} == {"july"}
    assert len(server.requests) == 7  # the first answer from the new model was kept


def test_stored_answers_are_compared_at_todays_prices(run):
    old, new = (changed(CLAUDE, price={"input": p, "output": p}) for p in (1, 3))
    [then], [now] = run(requests_for(old)).answers, run(requests_for(new)).answers
    assert now.reused and now.cost == then.cost
    assert now.uncached_cost == pytest.approx(3 * then.uncached_cost)


def test_damaged_entries_are_asked_again(server, run, tmp_path):
    first = run(requests_for(tasks=3))
    cut, altered, _ = stored_files(tmp_path)
    cut.write_bytes(b"")
    altered.write_bytes(altered.read_bytes().replace(b"Done", b"Gone"))
    assert [a.text for a in run(requests_for(tasks=3)).answers] == [a.text for a in first.answers]
    assert len(server.requests) == 5


def test_nothing_is_paid_for_that_cannot_be_stored(server, run, tmp_path):
    (tmp_path / "answers").write_text("a file in the folder's place")
    with pytest.raises(Unavailable, match="ASPECT_CI_CACHE"):
        run(requests_for())
    assert not server.requests


def test_a_disk_that_fills_stops_the_run(server, run, monkeypatch):
    def fill(_):
        monkeypatch.setattr(Path, "write_bytes", lambda _, data: write(Path("/dev/full"), data))
        return "fine"

    write, server.reply = Path.write_bytes, fill
    with pytest.raises(Unavailable, match="No space left"):
        run(requests_for(changed(CLAUDE, concurrency=1), tasks=20))
    assert len(server.requests) <= 2


def test_two_runs_share_a_cache(server, run, settings):
    requests = requests_for(tasks=10)

    async def both():
        return await asyncio.gather(ask_all(requests, settings()), ask_all(requests, settings()))

    one, two = asyncio.run(both())
    assert one.endings == two.endings == ["complete"] * 10
    assert all(answer.reused for answer in run(requests).answers)
