"""Nothing paid for is lost, no wrong number appears, and nothing is left behind."""

import itertools
import shutil
import signal
import subprocess
import sys
import uuid
from collections import Counter

import pytest
from support.fake_models import FakeModels, Fault, flaky
from support.processes import running, wait_until
from support.shop import DROP_OWNERSHIP, FIX, OWNERSHIP, TARGETS, on_import

RIGHT = {("baseline", TARGETS, OWNERSHIP), ("kb", TARGETS, ())}


def reply(prompt):
    return FIX + ("" if "fractions" in prompt else DROP_OWNERSHIP)


def results(run):
    return {(cell.arm, cell.fixed, cell.broken) for cell in run.cells}


def stored_answers(shop):
    return list((shop.cache / "answers").glob("texts/*/*.json"))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])  # SIGTERM raises SIGINT
def test_a_signal_at_each_stage_and_then_the_same_command(shop, how):
    marker = f"waiting-{uuid.uuid4().hex}"
    # Each stage waits in a process that can be seen from outside, and goes on when that ends.
    pause = f"__import__('subprocess').call(['sh', '-c', 'sleep 1; : {marker}-%s'])"
    shop.configure(repo={"install": [f"sleep 1; : {marker}-install"], "tests": []})
    shop.commit({"conftest.py": pause % "untouched"})
    shop.task("discount", solution=None)
    second_waits = True

    def slow_reply(prompt):
        if second_waits and "fractions" in prompt:
            return Fault.STALL
        return FIX + on_import(pause % "answer" + f"  # {len(prompt)}")

    with FakeModels(slow_reply) as models:
        stages = {
            "install": lambda: running(f"sleep 1; : {marker}-install"),
            "untouched": lambda: running(f"{marker}-untouched"),
            "asking": lambda: stored_answers(shop) and any(c.fault for c in models.requests),
            "answer": lambda: len(stored_answers(shop)) == 2 and running(f"{marker}-answer"),
        }
        for stage, reached in stages.items():
            second_waits = stage != "answer"
            process = shop.start("run", "--out", shop.out, env=models.env)
            wait_until(reached)
            process.send_signal(how)
            _, err = process.communicate(timeout=60)
            assert process.returncode != 0
            assert "Traceback" not in err
            wait_until(lambda: not running(marker) and not running(shop.cache), 30)
            assert not (shop.out / "run.json").exists()
            assert how == signal.SIGKILL or not list((shop.cache / "scratch").iterdir())
        run = shop.run(env=models.env)
        paid = Counter(call.prompt for call in models.requests if not call.fault)
    assert [cell.status for cell in run.cells] == ["resolved", "resolved"]
    assert list(paid.values()) == [1, 1]
    assert not list((shop.cache / "scratch").iterdir())


def test_damaged_cache_entries_are_made_again(shop):
    with FakeModels(reply) as models:
        assert results(shop.run(env=models.env)) == RIGHT
        damages = itertools.cycle(
            [
                lambda data: data[: len(data) // 2],
                lambda data: data.replace(b"failed", b"passed").replace(b"1 - ", b"1 + "),
                lambda data: b"\0" * len(data),
            ]
        )
        for file in [*stored_answers(shop), *sorted(shop.cache.glob("outcomes/*/*.json"))]:
            file.write_bytes(next(damages)(file.read_bytes()))
        assert results(shop.run(env=models.env)) == RIGHT


def test_two_runs_share_one_cache(shop):
    shop.configure(repo={"install": [f": {uuid.uuid4()}"]})  # an environment that both must build
    with FakeModels(reply) as models:
        other = shop.start("run", "--out", shop.folder / "other", env=models.env)
        assert results(shop.run(env=models.env)) == RIGHT
        assert (other.communicate(timeout=120)[0].count("Next:"), other.returncode) == (1, 0)
    shutil.rmtree(shop.out)
    (shop.folder / "other").rename(shop.out)
    assert shop.cli("report", shop.out).code == 0
    assert "test_guest_cannot_edit" in (shop.out / "report.md").read_text()


def test_a_provider_that_fails_30_percent_of_calls_gives_the_same_record(shop):
    def record(run):
        about_the_bill = {"cost": True, "tokens": {"cache_read", "cache_write"}}
        return [cell.model_dump(exclude=about_the_bill) for cell in run.cells], run.comparisons

    shop.configure(samples=8, models=["anthropic:claude-sonnet-5-6", "openai:gpt-6.2-sol"])
    with FakeModels(reply) as models:
        clean = shop.run(env=models.env)
        models.reply = flaky(reply)
        rough = shop.run("--fresh", env=models.env)
    assert len({call.fault for call in models.requests}) > 4
    assert record(rough) == record(clean)


@pytest.mark.parametrize("place", ["cache/outcomes", "cache/answers", "out"])
def test_a_full_disk_is_named_and_costs_no_answer_twice(shop, place):
    (shop.folder / place).mkdir()
    full = ["bwrap", "--dev-bind", "/", "/", "--size", "4096", "--tmpfs", shop.folder / place]
    fill = ["sh", "-c", 'head -c 4096 /dev/zero > "$0/filler"; exec "$@"', shop.folder / place]
    with FakeModels(reply) as models:
        env = ["env", f"ASPECT_CI_CACHE={shop.cache}", *map("=".join, models.env.items())]
        run = [sys.executable, "-m", "aspect_ci", "run", "--no-sandbox", "--out", shop.out]
        done = subprocess.run(
            [*full, *fill, *env, *run], cwd=shop.root, capture_output=True, text=True
        )
        assert (done.returncode, done.stdout) == (3, "")
        assert "No space left on device" in done.stderr
        assert "Traceback" not in done.stderr
        assert results(shop.run(env=models.env)) == RIGHT
        assert len(models.requests) == 2
