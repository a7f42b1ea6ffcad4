import json
import re
import sys
from pathlib import Path

import pytest
from support.shell_agent import DONE, OUTPUT, scripts
from support.shop import TARGETS

FIX = "sed -i 's/return sum(prices)/return sum(prices) * (1 - discount)/' shop/cart.py"
KB = "Discounts are fractions of one."


def by_task(**replies):
    return lambda prompt: replies[re.search(r"discount \((\w+)\)", prompt)[1]](prompt)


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
        assert cell.dropped == ("shop/link", "tests/conftest.py")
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
    secrets = "'dummy-anthropic-''key|test_half_''off|1 - dis''count|marker-''in-|fractions'' of'"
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
    assert set(found) == {"marker-in-"} and in_home == "home:"
    assert "ConnectionRefusedError" in connection
