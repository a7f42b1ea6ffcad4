"""Results that pass between jobs: whole, lost or forged."""

import json
import os
import shutil
import signal
import socket
import time

import pytest
from support import shell_agent
from support.big_merge import big_merge
from support.fake_github import READ_TOKEN
from support.fake_models import Fault
from support.hosted import BAD_HINT, HINT
from support.jobs import Job, comparable, first_job, one_job
from support.processes import wait_until
from support.shop import CART, HIDDEN_TESTS, OWN_TESTS, OWNERSHIP
from support.stand_ins import artifact_files

from aspect_ci.ci.cache import recorded_times
from aspect_ci.ci.folder import JobFolder
from aspect_ci.ci.handoff import load_plan
from aspect_ci.ci.results import gather
from aspect_ci.github.client import ATTEMPTS

ODD_FILES = """
import os

def test_odd_files():
    assert os.access("run.sh", os.X_OK) and os.readlink(".link") == "run.sh"
    assert open(b"tests/caf\\xe9", "rb").read() == bytes(range(256))
"""


def _two_repos(hosted):
    """One is a private URL. Their files are of the kinds that an artifact would not keep."""
    shop = hosted.shop
    shop.write({"run.sh": ""})
    (shop.root / "run.sh").chmod(0o755)
    (shop.root / ".link").symlink_to("run.sh")
    hidden = {"tests/test_discount.py": HIDDEN_TESTS + ODD_FILES}
    shop.task("odd", hidden | {os.fsdecode(b"tests/caf\xe9"): bytes(range(256))})
    shutil.copytree(shop.root / "tasks/shop", shop.root / "tasks/remote")
    shop.task("unsound", hidden="def test_nothing():\n    pass\n")
    remote = {"source": f"{hosted.git.url}/acme/shop", "kb": ["AGENTS.md"], "tests": ["tests"]}
    shop.configure(repos=shop.config["repos"] | {"remote": remote})
    hosted.push()


def test_shards_give_the_record_of_one_job_and_are_not_trusted(hosted):
    _two_repos(hosted)
    shop, event = hosted.shop, hosted.pull({"AGENTS.md": BAD_HINT})
    git_token = {"ASPECT_CI_GIT_TOKEN": READ_TOKEN}
    first = first_job(hosted, event)
    first.plan(service=True, shards=2, env=git_token)
    first.ask()
    fetches, shards = len(hosted.git.tokens), first.shards()
    for job in shards:
        job.step("test")
    assert len(shards) == 2 and len(hosted.git.tokens) == fetches
    last = first.later(*shards)
    last.step("report")

    shop.git("checkout", "-q", event.sha)
    alone = shop.run("--base", "main", env=hosted.models.env | git_token)
    assert comparable(last.run) == comparable(alone)
    assert len(alone.cells) == 8 and "Left out shop/unsound" in alone.notes[0]
    assert {task.passing for task in alone.tasks if task.id == "odd"} == {5}
    folder = JobFolder(last.folder)
    assert len(recorded_times(folder)) == 4 and len(list(folder.outcome_store.glob("*/*"))) > 8
    assert not (folder.job / "trees").exists()

    [file] = (last.folder / "results/1").iterdir()
    honest = file.read_text()
    plan, work = folder.manifest(), load_plan(folder.job, folder.cache)

    def forge(change):
        data = json.loads(honest)
        change(data, data["tasks"][0]["cells"])
        file.write_text(json.dumps(data))

    def lost():
        cells = (cell for task in gather(folder, plan, work).tasks for cell in task.cells)
        [reason] = {cell.reason for cell in cells if cell.status == "missing"}
        return reason

    for change, reason in [
        (lambda data, cells: data["tasks"].pop(), "other tasks"),
        (lambda data, cells: cells.pop(), "other cells"),
        (lambda data, cells: cells[0].update(repo="shop", task="odd"), "other cells"),
        (lambda data, cells: cells[0].update(fixed=["made-up"]), "no target"),
        (lambda data, cells: cells[0].update(transcript="../x.json"), "outside its task's folder"),
        (lambda data, cells: cells[0].update(status="perfect"), "not valid"),
        (lambda data, cells: data["outcomes"].update({"../../job/plan.json": ""}), "not valid"),
    ]:
        forge(change)
        assert reason in lost()
    file.write_text("[" * 100_000)
    assert "not JSON" in lost()

    forge(lambda data, cells: cells[0].update(cost=0, answer="Forged"))
    last.step("report")
    assert comparable(last.run) == comparable(alone) and all(c.cost for c in last.run.cells)

    shutil.copy(file, last.folder / "results/0")
    assert "4 of 8 cells are missing" in last.step("report", code=3).err
    assert last.run.comparisons[0].withheld == "missing"
    assert "several artifacts claim" in hosted.hub.bodies()[0]
    full = (last.folder / "run/report.md").read_text()
    assert "1 target" not in full + last.summary + hosted.hub.bodies()[0]
    assert full.count("| untouched |") == 2  # only the tasks whose tests ran

    changed = first.later()
    (changed.folder / "plan/plan.tar.gz").unlink()
    assert "is gone" in changed.step("report", code=3).err
    (changed.folder / "plan/plan.tar.gz").write_bytes(b"another job's")
    assert "has changed" in changed.step("report", code=3).err
    assert "`ask` failed" in Job(hosted, event).step("report", code=3).err


def test_agents_share_the_cap_and_are_paid_for_once(hosted):
    shop, models = hosted.shop, hosted.models
    agent = {"agent": "command", "command": ["python", "agent.py"], "model": "claude-sonnet-5-6"}
    shop.task("why: no discount?")
    shop.configure(models=[agent], max_cost=6)
    shutil.copy(shell_agent.__file__, shop.root / "agent.py")
    hosted.push()
    event = hosted.pull({"AGENTS.md": HINT})
    fixing = shell_agent.scripts("sed -i 's/sum(prices)/& * (1 - discount)/' shop/cart.py")

    def reply(prompt):
        return fixing(prompt) if HINT in prompt else shell_agent.DONE

    first = first_job(hosted, event)
    first.plan(service=True, shards=2)
    first.ask()
    assert first.outputs["next"] == "agents" and models.requests == []
    assert [shard.max_cost for shard in JobFolder(first.folder).manifest().shards] == pytest.approx(
        [3, 3]
    )

    stopped, other = first.shards(checkout=event.sha)
    stopped.step("prepare")
    models.reply = lambda prompt: Fault.STALL if HINT in prompt else reply(prompt)
    running = stopped.start("agents")
    wait_until(lambda: list(stopped.folder.glob("cache/answers/texts/*/*.json")))
    running.send_signal(signal.SIGINT)
    running.communicate()

    models.reply = reply
    again = first.later(stopped, checkout=event.sha, ASPECT_CI_SHARD="1")
    for job in (again, other):
        job.step("prepare")
        job.step("agents")
    last = first.later(again, other)
    last.step("report")

    assert sum(HINT not in call.prompt for call in models.requests) == 2  # one for each task
    cells = last.run.cells
    assert [(c.status, c.kb_seen) for c in cells] == [("no_edit", True), ("resolved", True)] * 2
    assert last.run.spent == pytest.approx(sum(cell.cost for cell in cells if not cell.reused))
    assert all(
        "calls" in json.loads((last.folder / "run" / c.transcript).read_text()) for c in cells
    )
    uploaded = set(map(str, artifact_files(last.folder / "run")))
    assert len({cell.transcript for cell in cells} & uploaded) == 4
    saved = last.folder / last.outputs["answers-path"]
    assert len(list(saved.glob("texts/*/*.json"))) == 4


def test_no_answer_is_paid_for_until_its_task_has_been_tried(hosted):
    hosted.shop.task("discount", hidden="def test_nothing():\n    pass\n")
    hosted.push()
    job = first_job(hosted, hosted.pull({"AGENTS.md": HINT}))
    job.plan()
    job.step("ask")
    assert "`try` or `answer` failed" in job.step("report", code=3).err
    job.step("try")
    assert "No task of shop can be scored" in job.step("answer", code=2).err
    assert hosted.models.requests == []


def test_a_shard_whose_index_is_down_fails_the_check_and_shrinks_no_suite(hosted):
    hosted.shop.task("second")
    hosted.push()
    first = first_job(hosted, hosted.pull({"AGENTS.md": HINT}))
    first.plan(service=True, shards=2)
    first.ask()
    sound, cut_off = first.shards()
    sound.step("test")
    (cut_off.folder / "cache/envs").mkdir(parents=True)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{closed.getsockname()[1]}/simple"
        down = {"UV_DEFAULT_INDEX": index, "UV_NO_CONFIG": "1", "UV_HTTP_RETRIES": "0"}
        cut_off.step("test", **down, UV_INDEX="", UV_EXTRA_INDEX_URL="", UV_FIND_LINKS="")
    last = first.later(sound, cut_off)
    assert "2 of 4 cells are missing" in last.step("report", code=3).err
    assert not any("Left out" in note for note in last.run.notes)


def test_a_stale_name_is_an_annotation_and_no_comment(hosted):
    hosted.push({"AGENTS.md": "Ask `can_edit` first.\n"})
    renamed = {"shop/cart.py": CART, "tests/test_cart.py": OWN_TESTS}
    renamed = {path: text.replace("can_edit", "may_edit") for path, text in renamed.items()}
    job = first_job(hosted, hosted.pull(renamed))
    job.plan()
    out = job.step("report").out
    assert "::warning file=AGENTS.md,line=1,title=Stale name::This names `can_edit`" in out
    assert hosted.hub.bodies() == []


def test_the_summary_holds_the_report_whatever_github_answers(hosted):
    hub = hosted.hub
    hosted.push()
    job = one_job(hosted, hosted.pull({"AGENTS.md": BAD_HINT}))
    report, outputs = job.summary, job.outputs
    assert OWNERSHIP[0] in report and outputs["net-tests"] == "0"
    hub.comments.clear()

    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3600}
    for fault, code, said in [
        ((403, "Resource not accessible by integration"), 0, "`pull-requests: write`"),
        ((422, "Validation Failed"), 3, "answered 422"),
        ((503, "Unavailable", {}, ATTEMPTS), 3, "answered 503"),
        ((403, "API rate limit exceeded", spent), 3, "rate limit that lifts"),
        ((429, "Secondary rate limit", {"Retry-After": 600}), 3, "lifts in 600 s"),
    ]:
        hub.fail("POST", "/comments", *fault)
        job.forget()
        job.step("report", code)
        assert job.summary.startswith(report) and said in job.summary.removeprefix(report)
        assert all(job.outputs[name] == outputs[name] for name in ("verdict", "run", "artifact"))
        assert job.outputs["outcomes-key"] and hub.bodies() == []


def test_five_thousand_cells_from_a_hundred_shards_fit_a_comment(hosted):
    job = big_merge(hosted, tasks=250)
    job.step("report")
    [comment] = hosted.hub.bodies()  # the server refuses one that is too long
    assert "Better" in comment and "5,000 cells" in comment and "is lost" not in comment
    assert len(job.summary.encode()) < 1 << 20
