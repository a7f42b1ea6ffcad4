"""Rules through the command line, with the real SDK against a scripted reader, model and judge."""

import json
import shutil
from collections import Counter

import pytest
import yaml
from support.fake_models import FakeModels
from support.gfm import Rendered
from support.reader import (
    BARE_EXCEPT,
    KB,
    LOGS,
    NO_PRINT,
    PRINTS,
    probes,
    reading,
    role_of,
    rule,
    scripted,
)
from support.shop import FIX, edit

from aspect_ci import report


@pytest.fixture
def base(shop):
    """The commit before a pull request that adds one rule."""
    del shop.config["reader"], shop.config["samples"]
    shop.configure()
    commit = shop.commit({"AGENTS.md": KB})
    shop.commit({"AGENTS.md": f"{KB}- {NO_PRINT}\n"})
    return commit


def roles(models):
    return Counter(role_of(call.prompt) for call in models.requests)


def findings(run):
    return {found.id: found.finding for found in run.rules}


def test_a_new_rule_is_found_with_no_configuration_and_a_later_push_gets_the_same(shop, base):
    with FakeModels(scripted()) as models:
        run = shop.run("--base", base, env=models.env)
        assert roles(models) == {"edit": 1, "kb": 1, "task": 16}
        assert not any(
            "test_half_off" in c.prompt or "(1 - discount)" in c.prompt for c in models.requests
        )
        assert (run.verdict, run.comparisons[0].because) == ("better", ("rule",))
        assert findings(run) == {"no-print": "now_followed", "no-bare-except": "already_followed"}
        assert {(c.arm, c.rules["no-print"]) for c in run.cells} == {
            ("base", "violated"),
            ("head", "followed"),
        }
        assert run.spent > sum(cell.cost for cell in run.cells)
        page = Rendered(report.comment(run))
        assert "Better: the model now follows this edit's rule." in page.text
        assert "adds about 15 tokens to every request" in page.text
        assert list(page.rows("A violation")[0].values())[1:] == [
            "now followed",
            'in base: shop/hello.py: print("hello")',
            "0 of 8",
            "8 of 8",
        ]

        shop.commit({"shop/later.py": "x = 1\n"})
        models.reply = scripted(of_edit="{}")
        planned = shop.cli("plan", "--base", base, env=models.env).out
        assert "7 probes and 1 of 1 tasks to exercise the changed rules" in planned
        assert roles(models)["edit"] == 1


def test_the_judge_sees_no_arm_and_a_rule_left_alone_can_slip(shop, base):
    careless = edit("", "try:\n    pass\nexcept:\n    pass", "shop/more.py")

    def task(prompt):
        return FIX + (LOGS + careless if NO_PRINT in prompt else PRINTS)

    with FakeModels(scripted(reading(rules=[rule(judge=True)]), task=task)) as models:
        run = shop.run("--base", base, env=models.env, code=1)
    assert findings(run) == {"no-print": "now_followed", "no-bare-except": "no_longer_followed"}
    assert (run.verdict, run.comparisons[0].because) == ("worse", ("rule",))
    asked = [call.prompt for call in models.requests if role_of(call.prompt) == "judge"]
    assert len(asked) == 16
    assert not any(word in text for text in asked for word in ("fractions", "head", "AGENTS"))
    assert "shop/more.py: except:" in report.comment(run)


def test_a_removed_rule_is_reported_and_a_repo_needs_no_tasks_or_tests(shop, base):
    shutil.rmtree(shop.root / "tasks")
    shop.configure(repo={"tests": []})
    with_rule = shop.commit({"tests/test_cart.py": None})
    shop.commit({"AGENTS.md": KB})
    with FakeModels(scripted()) as models:
        run = shop.run("--base", with_rule, env=models.env)
    assert (run.verdict, findings(run)["no-print"]) == ("inconclusive", "no_longer_followed")
    comment = report.comment(run)
    assert "(removed)" in comment and "Can't tell: the probes faced no tests" in comment
    assert "net tests" not in comment.lower() and report.headline(run).net_tests is None


def test_an_edit_that_no_task_reaches_costs_one_call(shop, base):
    shop.configure(repo={"install": ["exit 1"]})
    unreached = reading(kind="facts", reach="none", rules=[], probes=[], summary="Fixes a typo.")
    with FakeModels(scripted(unreached)) as models:
        run = shop.run("--base", base, env=models.env)
        assert (run.outcome, roles(models)) == ("not_run", {"edit": 1}) and run.spent > 0
        assert "Nothing to measure" in report.comment(run) and "a typo" in report.comment(run)
        assert (
            "Tasks: 1. Samples: 3."
            in shop.cli("plan", "--base", base, "--full", env=models.env).out
        )


def test_a_reader_that_fails_is_named_and_the_tasks_still_run(shop, base):
    with FakeModels(scripted("Sorry.", "Sorry.")) as models:
        run = shop.run("--base", base, env=models.env)
    assert (len(run.cells), run.rules) == (6, ())
    assert "The rules of this edit were not checked" in run.notes[0]


WRITTEN = [
    {"id": "tested", "says": "Add a test.", "paths": ["shop/**"], "changes": ["tests/**"]},
    {"id": "no-todo", "says": "Leave no TODO.", "command": "! grep -Hn TODO {changed}"},
    {"id": "lost", "says": "Use the linter.", "command": "no-such-linter {changed}"},
    {"id": "with-uv", "says": "Run tests with uv.", "ran": "^uv run pytest"},
]


def test_written_rules_see_edits_to_tests_and_excuse_what_failed_untouched(shop):
    shop.write({"tasks/shop/Rules.yml": "\ufeff" + yaml.safe_dump(WRITTEN).replace("\n", "\r\n")})
    shop.commit({"shop/cart.py": (shop.root / "shop/cart.py").read_text() + "# TODO: tax\n"})
    cells = shop.score(
        good=FIX + edit("", "def test_new():\n    pass", "tests/test_new.py"),
        bad=FIX + edit("# TODO: tax", "# TODO: tax\n# TODO: more"),
        idle="Which?",
    )
    assert cells["good"].rules == {
        "tested": "followed",
        "no-todo": "followed",
        "with-uv": "not_exercised",
    }
    assert cells["bad"].rules == {
        "tested": "violated",
        "no-todo": "violated",
        "with-uv": "not_exercised",
    }
    assert cells["bad"].violations["no-todo"].endswith("# TODO: more")
    assert set(cells["idle"].rules.values()) == {"not_exercised"}
    assert any("rule lost: its command could not run" in note for note in shop.last.notes)


def test_rules_are_listed_saved_and_proven(shop, base):
    whole = json.dumps({"rules": [rule(), BARE_EXCEPT], "probes": probes(1)})
    shop.write({"tasks/shop/rules.yaml": "# Ours.\n" + yaml.safe_dump(WRITTEN[:1])})
    with FakeModels(scripted(of_kb=whole)) as models:
        listed = shop.cli("rules", env=models.env).out
        assert "shop/no-print" in listed and r"\bprint\(" in listed and "shop/tested" in listed
        assert "Added 2 rules" in shop.cli("rules", "--write", env=models.env).out
        assert roles(models) == {"kb": 1}
    saved = shop.root / "tasks/shop/rules.yaml"
    assert saved.read_text().startswith("# Ours.\n")
    proof = shop.cli("validate", "--tasks", "probe-greet-0")
    rows = [line.split()[:2] for line in proof.out.splitlines()]
    assert proof.code == 0 and ["shop/probe-greet-0", "sound"] in rows
    assert ["shop/no-print", "sound"] in rows and ["shop/tested", "unproven"] in rows

    saved.write_text(saved.read_text().replace(r"\bprint\(", "puts"))
    proof = shop.cli("validate", "--tasks", "probe-greet-0")
    assert proof.code == 1 and "does not catch example 1" in proof.out
    saved.write_text("- id: no-print\n  says: No.\n  forbids: x\n")
    assert 'Did you mean "forbid"?' in shop.cli("plan").err


def test_prompts_and_answers_cover_the_reader_and_the_judge(shop, base):
    prompts, answers = shop.folder / "prompts", shop.folder / "answers"
    answers.mkdir()
    reply, stages = scripted(reading(rules=[rule(judge=True)], probes=probes(5))), []
    for _ in range(3):
        shop.cli("prompts", "--base", base, "--answers", answers, "--out", prompts)
        new = [f for f in prompts.rglob("*.md") if not (answers / f.relative_to(prompts)).exists()]
        stages.append({role_of(file.read_text()) for file in new})
        for file in new:
            (answers / file.relative_to(prompts)).parent.mkdir(parents=True, exist_ok=True)
            (answers / file.relative_to(prompts)).write_text(reply(file.read_text()))
    assert stages == [{"edit", "kb", "task"}, {"task", "judge"}, {"judge"}]
    run = shop.run("--base", base, "--answers", answers)
    assert (run.verdict, findings(run)["no-print"], run.spent) == ("better", "now_followed", None)
