"""Builders of `Run` records. Their cells are made up; no model or test was run."""

import itertools
import random
from datetime import UTC, datetime

from aspect_ci.compare.verdicts import overall_verdict
from aspect_ci.records.answer import Usage
from aspect_ci.records.run import ArmRecord, Cell, Comparison, Contrast, Run, TaskEffect, TaskRecord

MODEL = "anthropic:claude-sonnet-5-6"
CREATED = datetime(2027, 1, 2, 12, tzinfo=UTC)
TARGETS = tuple(f"tests/test_feature.py::test_case_{n}" for n in range(4))


def cell(task="t1", arm="head", sample=1, **fields):
    """A cell. `fixed` and `broken` may be counts, and the status follows from them."""
    if isinstance(fields.get("fixed"), int):
        fields["fixed"] = TARGETS[: fields["fixed"]]
    if isinstance(fields.get("broken"), int):
        fields["broken"] = [f"tests/test_old.py::test_{n}" for n in range(fields["broken"])]
    solved = len(fields.get("fixed", ())) == len(TARGETS) and not fields.get("broken")
    defaults = {"repo": "shop", "model": MODEL, "status": "resolved" if solved else "unresolved"}
    return Cell(task=task, arm=arm, sample=sample, **defaults | fields)


def comparison(verdict="inconclusive", **fields):
    defaults = {"model": MODEL, "a": "base", "b": "head", "tasks": 8, "differing": 7}
    defaults |= {"effect": 0.125, "interval": (-0.05, 0.3), "p": 0.25}
    return Comparison(verdict=verdict, **defaults | fields)


def run(cells=(), **fields):
    """A run whose tasks and arms are those of its cells, with arms in order of appearance.

    Each is compared with the first, and the second gates.
    """
    defaults = {
        "version": "0.1.0",
        "created": CREATED,
        "suite": "aspect-ci.yaml",
        "tasks": [
            TaskRecord(repo=repo, id=task, targets=TARGETS, passing=50, failing=len(TARGETS))
            for repo, task in dict.fromkeys((c.repo, c.task) for c in cells)
        ],
        "arms": [
            ArmRecord(repo=repo, name=arm)
            for repo, arm in dict.fromkeys((c.repo, c.arm) for c in cells)
        ],
    }
    made = Run(cells=cells, **defaults | fields)
    first, *later = dict.fromkeys(arm.name for arm in made.arms) or [""]
    contrasts = made.contrasts or tuple(Contrast(a=first, b=b, gates=b == later[0]) for b in later)
    verdict = overall_verdict(made.comparisons, contrasts)
    return made.model_copy(update={"contrasts": contrasts, "verdict": verdict})


_NAMES = ("paginate-orders", "export-csv", "soft-delete", "rate-limit", "search-items", "audit-log")
_KB_DIFF = """\
--- a/AGENTS.md
+++ b/AGENTS.md
@@ -3,3 +3,5 @@
 ## Conventions
-Put queries wherever they are needed.
+Queries live in `app/crud.py`. Routes never touch the session.
+Every item route checks ownership with `require_owner`.
 Run `pytest` before you finish.
"""


def _diff(rng, task):
    added = [
        f"+    {rng.choice(['items', 'rows', 'page'])} = crud.fetch(session, limit={n})"
        for n in rng.sample(range(10_000), rng.randint(5, 40))
    ]
    head = ["--- a/app/routes.py", "+++ b/app/routes.py", f"@@ -10,3 +10,{len(added) + 2} @@"]
    opening = [f" def {task.replace('-', '_')}(session, user):", "-    items = session.all(Item)"]
    return "\n".join([*head, *opening, *added, "     return items", ""]), len(added)


def _made_up_cell(rng, repo, task, model, arm, sample, skill):
    diff, added = _diff(rng, task)
    tokens = Usage(input=int(9000 + 4000 * skill + rng.randint(0, 900)), output=25 * added)
    cost = tokens.input * 2e-6 + tokens.output * 1e-5
    fields = {"tokens": tokens, "cost": cost / 2, "uncached_cost": cost, "prompt": (arm, task)}
    edit = {"diff": diff, "lines_added": added, "lines_removed": 1, "files_changed": 1}
    edit["answer"] = f"Here is the change.\n\n```diff\n{diff}```"
    luck = rng.random()
    if luck < 0.01:
        fields = {"status": "missing", "reason": "The provider answered 529 four times."}
    elif luck < 0.04:
        fields |= {"status": "no_edit", "answer": "Should deleted items be included?"}
    elif luck < 0.06:
        reason = "app/routes.py:14: SyntaxError: '(' was never closed"
        fields |= edit | {"status": "catastrophic", "broken": 50, "reason": reason}
    else:
        fixed = len(TARGETS) if rng.random() < skill else rng.randint(0, 3)
        broken = ("tests/test_items.py::test_only_owner_reads",) * (luck > 0.85 + skill / 7)
        failures = dict.fromkeys(TARGETS[fixed:], "KeyError: 'next_page'")
        failures |= dict.fromkeys(broken, "AssertionError: assert 200 == 403")
        fields |= edit | {"fixed": fixed, "broken": broken, "failures": failures}
    return cell(task, arm, sample, repo=repo, model=model, **fields)


def busy_run(repos=2, tasks=5, models=1, samples=3, arms=("base", "head"), seed=1, **fields):
    """Cells of every usual kind, with diffs, answers and prompts. Later arms do better."""
    rng = random.Random(seed)
    repo_names = ["shop", "blog", *(f"repo-{n}" for n in range(2, repos))][:repos]
    task_names = [f"{_NAMES[n % len(_NAMES)]}-{n + 1}" for n in range(tasks)]
    model_names = [MODEL, *(f"openai:model-{n}" for n in range(1, models))]
    grid = itertools.product(repo_names, task_names, model_names, arms, range(1, samples + 1))
    cells = [_made_up_cell(rng, *key, skill=0.3 if key[3] == arms[0] else 0.75) for key in grid]
    texts = {arm: f"# Knowledge base ({arm})\n" + "Routes call crud.\n" * 1500 for arm in arms}
    texts |= {task: f"\n# Task\nImplement {task}.\n" for task in task_names}
    records = [
        ArmRecord(repo=repo, name=arm, diff=_KB_DIFF if arm != arms[0] else "")
        for repo in repo_names
        for arm in arms
    ]
    defaults = {"texts": texts, "arms": records, "spent": sum(c.cost or 0 for c in cells)}
    return run(cells, **defaults | {"commit": "4f2a9c1" * 5, "base": "b81d03e" * 5} | fields)


def run_saying(text):
    """A run with `text` in every field that a user, a model or a test can write."""
    shared = {"repo": text, "model": text, "reason": text, "answer": text, "prompt": (text,)}
    edit = {"broken": (text,), "failures": {text: text}, "dropped": (text,), "diff": text}
    cells = [
        cell(text, "base", **shared, status="no_edit"),
        cell(text, "base", 2, **shared, broken=("other",)),
        cell(text, text, **shared, **edit, served_by=text, transcript=text),
        cell(text, text, 2, **shared, status="missing"),
    ]
    effect = TaskEffect(repo=text, task=text, a=0, b=-1)
    return run(
        cells,
        tasks=[TaskRecord(repo=text, id=text, name=text, targets=TARGETS, flaky=(text,))],
        arms=[ArmRecord(repo=text, name="base"), ArmRecord(repo=text, name=text, diff=text)],
        comparisons=[comparison("worse", model=text, b=text, per_task=[effect])],
        notes=[text],
        texts={text: text},
        **dict.fromkeys(("suite", "version", "commit", "base"), text),
    )
