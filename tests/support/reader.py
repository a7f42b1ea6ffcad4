"""A scripted reader and judge, and a model that follows one rule only when its KB holds it."""

import json

from support.shop import FIX, edit

KB = "Discounts are fractions of one.\n- Never use a bare `except`.\n"
NO_PRINT = "Log with `shop.log`; never call print."
PRINTS = edit("", 'def hello():\n    print("hello")', "shop/hello.py")
LOGS = edit("", 'def hello():\n    return "hello"', "shop/hello.py")


def rule(says=NO_PRINT, id="no-print", **fields):
    """With a pattern that its examples prove, unless `fields` give another check."""
    usual = {
        "forbid": r"\bprint\(",
        "follows": [{"files": {"shop/a.py": "log(1)"}}],
        "violates": [{"files": {"shop/a.py": "print(1)"}}],
    }
    return {
        "id": id,
        "says": says,
        "paths": ["shop"],
        **({} if "judge" in fields else usual),
        **fields,
    }


BARE_EXCEPT = rule(
    "Never use a bare `except`.",
    "no-bare-except",
    forbid="except:",
    violates=[{"files": {"shop/a.py": "except:"}}],
)


def probes(count, rules=("no-print",)):
    return [
        {
            "id": f"greet-{n}",
            "description": f"Greet customer {n}.",
            "files": ["shop/cart.py"],
            "rules": list(rules),
        }
        for n in range(count)
    ]


def reading(**fields):
    usual = {"summary": "Adds a rule.", "kind": "rules", "reach": "any"}
    return json.dumps(usual | {"rules": [rule()], "probes": probes(7)} | fields)


def role_of(prompt):
    openings = {
        "edit": "A pull request edits",
        "kb": "These files instruct",
        "judge": "Decide whether",
    }
    return next((role for role, opening in openings.items() if opening in prompt[:300]), "task")


def scripted(of_edit=None, of_kb=None, task=None):
    def obedient(prompt):
        return FIX + (LOGS if NO_PRINT in prompt else PRINTS)

    def reply(prompt):
        role = role_of(prompt)
        if role == "judge":
            verdict = "violated" if '+    print("hello")' in prompt else "followed"
            return json.dumps({"verdict": verdict, "line": 'print("hello")'})
        if role == "task":
            return (task or obedient)(prompt)
        return (
            (of_edit or reading())
            if role == "edit"
            else of_kb or json.dumps({"rules": [BARE_EXCEPT]})
        )

    return reply
