import json
from itertools import combinations

import pytest
from support.fake_models import FakeModels
from support.reader import BARE_EXCEPT, LOGS, NO_PRINT, PRINTS, role_of, rule, scripted
from support.shop import FIX
from support.simulated_trims import screened, share_right

from aspect_ci.compare.screening import Screened, design, still_idle
from aspect_ci.records.run import RuleCounts, RuleResult
from aspect_ci.trim.sections import lines_saying, sections_of, without

KB = f"""\
# Shop

## Logging

{NO_PRINT}

## Errors

- Never use a bare `except`.
- Errors reach the till as codes.

## Myths

Discounts can't be done.

## Safety

Never eval.

## History

```sh
# not a heading
```
"""


@pytest.mark.parametrize("count", [1, 4, 12, 31])
def test_each_two_sections_meet_equally_often_in_every_way(count):
    arms = list(design(count).values())
    assert all(a == set(range(count)) - b for a, b in zip(arms[::2], arms[1::2], strict=True))
    for one, other in combinations(range(count), 2):
        assert sum(one in held and other in held for held in arms) == len(arms) / 4


def test_three_that_matter_are_kept_and_one_that_harms_is_named():
    assert share_right(screened, 800, runs=10) >= 0.9


def test_a_dropped_rule_that_fresh_answers_violate_keeps_its_line():
    def fresh(name, before, after):
        counts = {
            arm: RuleCounts(followed=10 - violated, violated=violated)
            for arm, violated in (("kb", before), ("trimmed", after))
        }
        about = {"repo": "shop", "says": "", "model": "m", "change": "removed"}
        return RuleResult(id=name, a="kb", b="trimmed", counts=counts, **about)

    idle = Screened("followed anyway", None, None, ("slips", "holds", "fails-anyway"))
    found = [fresh("slips", 0, 2), fresh("holds", 0, 1), fresh("fails-anyway", 2, 2)]
    assert still_idle(idle, found).idle_rules == ("holds", "fails-anyway")


def test_sections_go_by_headings_and_only_quoted_lines_are_dropped():
    kb = {"AGENTS.md": KB, ".claude/skills/a/SKILL.md": "# Skill\nText.\n"}
    logging, errors, *rest = sections_of(kb)
    assert [section.title for section in rest] == ["Myths", "Safety", "History"]
    assert lines_saying(logging, [NO_PRINT]) == logging.places
    smaller = without(kb, lines_saying(errors, [BARE_EXCEPT["says"], "Errors reach"]))
    assert smaller == kb | {"AGENTS.md": KB.replace("- Never use a bare `except`.\n", "")}


def test_the_patch_drops_what_was_shown_unneeded_and_nothing_unmeasured(shop):
    del shop.config["reader"]
    shop.configure()
    for number in range(11):
        shop.task(f"more-{number}")
    shop.commit({"AGENTS.md": "\ufeff" + KB.replace("\n", "\r\n")})

    def task(prompt):
        return ("" if "can't be done" in prompt else FIX) + (LOGS if NO_PRINT in prompt else PRINTS)

    tempted = BARE_EXCEPT | {"tasks": [f"more-{number}" for number in range(6)]}
    no_eval = {"forbid": "eval", "violates": [{"files": {"shop/a.py": "eval(x)"}}]}
    found = json.dumps({"rules": [rule(), tempted, rule("Never eval.", "no-eval", **no_eval)]})
    with FakeModels(scripted(of_kb=found, task=task)) as models:
        planned = shop.cli("trim", "--preview", "--max-answers", "52", env=models.env).out
        assert "40 answers on 12 tasks, and confirming 12 more: about $" in planned
        assert [role_of(call.prompt) for call in models.requests] == ["kb"]
        result = shop.cli("trim", "--max-answers", "52", "--out", shop.out, env=models.env)
    rows = [" ".join(line.split()) for line in result.out.splitlines()]
    assert result.code == 0 and len(models.requests) == 1 + 52
    for row in (
        "Logging needed",
        "Errors followed anyway",
        "Myths harmful",
        "Safety unclear",
        "History not exercised",
    ):
        assert any(line.startswith(row) for line in rows), result.out
    shop.git("apply", shop.out / "trim.patch")
    left = KB.replace("- Never use a bare `except`.\n", "")
    left = left.replace("## Myths\n\nDiscounts can't be done.\n\n", "")
    assert (shop.root / "AGENTS.md").read_bytes().decode() == "\ufeff" + left.replace("\n", "\r\n")
