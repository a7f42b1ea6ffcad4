import json
import os
import re
import sys
from pathlib import Path

import pytest
from support.fake_models import Fault, flaky
from support.processes import running, wait_until
from support.shell_agent import DONE, OUTPUT, scripts
from support.shop import TARGETS

from aspect_ci.records.run import load_run

FIX = "sed -i 's/return sum(prices)$/return sum(prices) * (1 - discount)/' shop/cart.py"
KB = "Discounts are fractions of one."


def test_an_agents_diff_is_scored_and_kept(shop, models, agent):
    shop.commit({".gitignore": "*.log\n", "shop/old.py": "OLD = 1\n"})
    shop.configure(models=[agent], repo={"env": {"FLAVOUR": "mint"}, "setup": ["touch made.db"]})
    models.reply = scripts(
        f"{FIX}; python -m pytest -q tests; echo $FLAVOUR; git log --oneline | wc -l; "
        "git status --short",
        "rm shop/old.py; echo 'NEW = 1' > shop/new.py; echo x > run.log; echo x > made.db; "
        "echo 'import os' > tests/conftest.py; ln -s /etc/passwd shop/link; mkfifo shop/pipe; "
        "echo more >> AGENTS.md; git add -A; git commit -qm mine",
    )
    assert re.search(r"Total +2 +0 ", shop.cli("plan", env=models.env).out)

    run = shop.run(env=models.env)

    baseline, kb = run.cells
    for cell in run.cells:
        assert (cell.status, cell.fixed, cell.turns, cell.answer) == ("resolved", TARGETS, 3, DONE)
        changed = re.findall(r"^diff --git a/(\S+)", cell.diff, re.MULTILINE)
        assert changed == ["shop/cart.py", "shop/new.py", "shop/old.py"]
        assert cell.dropped == ("tests/conftest.py",)
        assert cell.reason.endswith("no ordinary files: shop/link.")
    calls = [call for call in models.requests if KB in call.prompt]
    assert (len(calls), len(models.requests)) == (3, 6)
    assert re.search(r"4 passed.*\nmint\n1\n M shop/cart.py\n$", calls[1].prompt)
    assert "dummy-anthropic-key" in str(calls[0].headers) and "relay" not in str(calls[0].headers)
    assert kb.tokens.input == sum(call.tokens.input for call in calls)
    assert kb.cost == pytest.approx((kb.tokens.input * 2 + kb.tokens.output * 10) / 1e6)
    assert run.spent == pytest.approx(baseline.cost + kb.cost)
    assert [(c.kb_seen, c.change_seen) for c in run.cells] == [(None, None), (True, True)]
    assert "The KB reached the model in 1 of 1 cell of" in (shop.out / "report.md").read_text()
    transcript = (shop.out / kb.transcript).read_text()
    assert transcript.count(KB) == 1
    assert json.loads(transcript)["calls"][-1]["reply"] == DONE

    shop.write({"AGENTS.md": "Prices are in cents, and discounts are fractions.\n"})
    assert re.search(r"Total +2 +1 ", shop.cli("plan", env=models.env).out)
    (shop.out / baseline.transcript).unlink()
    again = shop.run(env=models.env)
    assert [cell.reused for cell in again.cells] == [True, False]
    assert again.cells[0] == baseline.model_copy(update={"reused": True})
    assert len(models.requests) == 9
    assert (shop.out / baseline.transcript).exists()


def test_keys_hidden_tests_and_the_outer_home_are_out_of_reach(shop, models, agent, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "notes.txt").write_text("marker-in-home")
    shop.commit({"later.txt": "marker-in-history"})
    shop.commit({"later.txt": None, ".env": "ANTHROPIC_API_KEY=dummy-anthropic-key\n"})
    shop.commit({"shop/visible.txt": "marker-in-tree"})
    shop.write({"tools/agent.py": Path(agent["command"][1]).read_text()})  # not in the tree
    shop.configure(models=[agent | {"command": [sys.executable, "tools/agent.py"]}])
    # Split by quotes, so that the search does not find itself.
    secrets = (
        "'dummy-anthropic-''key|test_half_''off|1 - dis''count|marker-''in-[a-z]+|fractions'' of'"
    )
    port = models.url.rpartition(":")[2]
    models.reply = scripts(
        f"(env; git log --all -p; cat /proc/[0-9]*/environ) 2>/dev/null | grep -aoE {secrets}\n"
        f"grep -rIoshE {secrets} . /aspect /home /root /tmp /etc {tmp_path} "
        "--exclude-dir=site-packages --exclude-dir=lib\n"
        "echo home: $(ls -A ~)\n"
        f"python -c \"import socket; socket.create_connection(('127.0.0.1', {port}))\" 2>&1"
        " | tail -1"
    )
    shop.run("--arms", "baseline", env={**models.env, "HOME": str(home)})

    *found, in_home, connection = models.requests[-1].prompt.split(OUTPUT)[1].strip().splitlines()
    assert set(found) == {"marker-in-tree"} and in_home == "home:"
    assert "ConnectionRefusedError" in connection


def test_limits_are_scored_and_outages_are_missing(shop, models, agent):
    linger = f"sleep 987.{os.getpid()}"
    commands = {
        "hangs": (f"{FIX}; setsid {linger} & {linger}", {"timeout": 3}),
        "hogs": (f"{FIX}; dd if=/dev/zero of=/tmp/big bs=1M count=200; {linger}", {"memory": 50}),
        "floods": ("yes", {}),
        "crashes": ("echo no such option; exit 4", {}),
    }
    replies = {
        "talks": (lambda prompt: FIX, {"turns": 2}),
        "spends": (lambda prompt: "true", {"max_cost": 1e-6}),
        "gives-up": (lambda prompt: DONE, {}),
        "overflows": (scripts(FIX, Fault.TOO_LONG), {}),
        "retried": (flaky(scripts(FIX), 0.6, (Fault.OVERLOADED, Fault.RATE_LIMIT), seed=1), {}),
        "down": (scripts(FIX, Fault.OVERLOADED), {}),
        "rejected": (scripts(FIX, Fault.BAD_REQUEST), {}),
    }
    entries = [agent | {"name": n, "command": c} | more for n, (c, more) in commands.items()]
    entries += [agent | {"name": n, "args": [n]} | more for n, (_, more) in replies.items()]
    shop.configure(models=entries, repo={"tests": []})
    models.reply = lambda prompt: replies[prompt.split()[0]][0](prompt)
    models.reject = lambda body: "temperature" in body and "temperature is not supported"

    run = shop.run("--arms", "kb", env=models.env)

    expected = {
        "hangs": ("resolved", 0, "stopped at its limit of 3 seconds"),
        "hogs": ("resolved", 0, "stopped at its limit of memory"),
        "floods": ("no_edit", 0, "stopped at its limit of output"),
        "crashes": ("missing", 0, "exited with 4 before the model had answered: no such option"),
        "talks": ("resolved", 2, "stopped at its limit of 2 turns"),
        "spends": ("no_edit", 1, "stopped at its limit of $1e-06"),
        "gives-up": ("no_edit", 1, "The agent changed no file. Done"),
        "overflows": ("resolved", 1, "The agent exited with 1."),
        "retried": ("resolved", 2, ""),
        "down": ("missing", 1, "Overloaded"),
        "rejected": ("missing", 1, "A value is not valid"),
    }
    for cell in run.cells:
        status, turns, reason = expected.pop(cell.model)
        assert (cell.status, cell.turns) == (status, turns) and reason in cell.reason, cell
        assert (shop.out / cell.transcript).is_file()
    assert not expected and not running(linger)
    retried = [call.fault for call in models.requests if call.prompt.startswith("retried")]
    assert {Fault.OVERLOADED, Fault.RATE_LIMIT} & set(retried)
    assert re.search(r"Total +11 +8 ", shop.cli("plan", "--arms", "kb", env=models.env).out)

    models.requests.clear()
    only = ("--arms", "kb", "--model", "down")
    [cell] = shop.run(*only, "--max-cost", "0.01", env=models.env, code=3).cells
    assert "max_cost ($0.01)" in cell.reason and not models.requests
    models.reply = lambda prompt: Fault.BAD_KEY
    refused = shop.cli("run", "--out", shop.out, *only, env=models.env)
    assert refused.code == 2 and "Check ANTHROPIC_API_KEY" in refused.err


def test_a_change_that_never_arrives_gets_no_verdict(shop, models, agent):
    entries = [agent, agent | {"name": "curious", "args": ["curious"]}]
    shop.configure(models=entries, repo={"kb": ["**/AGENTS.md"], "tests": []})
    base = shop.commit({"shop/AGENTS.md": "Carts are plain lists of prices.\n"})
    shop.commit({"shop/AGENTS.md": "Carts are plain lists of prices.\nNever round a price.\n"})
    curious, plain = scripts("grep -rn . shop/AGENTS.md"), scripts()
    models.reply = lambda prompt: (curious if prompt.startswith("curious") else plain)(prompt)

    result = shop.cli("run", "--base", base, "--out", shop.out, env=models.env)

    run = load_run(shop.out)
    assert [(c.model, c.arm, c.kb_seen, c.change_seen) for c in run.cells] == [
        ("shell", "base", True, None),
        ("shell", "head", True, False),
        ("curious", "base", True, None),
        ("curious", "head", True, True),
    ]
    assert {c.model: c.withheld for c in run.comparisons} == {"shell": "unread", "curious": None}
    assert "the changed text never reached the model" in result.out


def test_a_killed_run_leaves_no_agent_and_no_workspace(shop, models, agent):
    linger = f"sleep 876.{os.getpid()}"
    command = f"touch marker.txt; setsid {linger} & {linger}"
    shop.configure(models=[agent | {"command": command}], repo={"tests": []})
    with shop.start("run", "--out", shop.out, "--arms", "kb", env=models.env) as process:
        wait_until(lambda: len(running(linger)) >= 3)
        process.kill()
    wait_until(lambda: not running(linger))
    assert not [*shop.folder.rglob("marker.txt"), *(shop.cache / "envs").glob("*/*/marker.txt")]
    refused = shop.cli("run", "--out", shop.out, "--no-sandbox", env=models.env)
    assert refused.code == 2 and "never runs outside the sandbox" in refused.err
    assert not list((shop.cache / "scratch").iterdir())
