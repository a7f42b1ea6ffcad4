import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from aspect_ci.records.rules import ActiveRule, Rule
from aspect_ci.rules import patterns
from aspect_ci.rules.checks import check
from aspect_ci.rules.evidence import Evidence, added_blocks
from aspect_ci.rules.judge import judgement
from aspect_ci.rules.quotes import as_written, change_of

PRINT = {"paths": ["src/**"], "forbid": r"\bprint\("}


def result(fields, files, **process):
    evidence = Evidence({path: (text,) for path, text in files.items()}, **process)
    return check(Rule(id="r", says="A rule.", **fields), evidence)


@pytest.mark.parametrize(
    ("fields", "files", "compliance"),
    [
        (PRINT, {"src/a.py": "x = 1\nprint(x)"}, "violated"),
        (PRINT, {"src/a.py": "log(x)", "tests/t.py": "print(x)"}, "followed"),
        (PRINT, {"docs/a.md": "print(x)"}, "not_exercised"),
        (PRINT | {"paths": ["src", "!src/cli"]}, {"src/cli/a.py": "print(x)"}, "not_exercised"),
        (PRINT | {"paths": ["*.{py,pyi}"]}, {"a/b/c.pyi": "print(x)"}, "violated"),
        ({"forbid": r"^\s+import "}, {"a.py": "\n\nimport os"}, "followed"),
        ({"forbid": r"except:\n\s+pass"}, {"a.py": "except:\n    pass"}, "violated"),
        ({"when": "def ", "require": '"""'}, {"a.py": "x = 1"}, "not_exercised"),
        ({"when": "def ", "require": '"""'}, {"a.py": "def f(): ..."}, "violated"),
        ({"paths": "src", "require": "def test_"}, {"src/a": "", "t.py": "def test_a"}, "followed"),
        ({"paths": "src", "changes": "CHANGES.md"}, {"src/a.py": ""}, "violated"),
        ({"paths": "src", "changes": "CHANGES.md"}, {"src/a": "", "CHANGES.md": ""}, "followed"),
        ({"ran": "^uv run"}, {"a.py": "x"}, "not_exercised"),
        ({"skill": "tests"}, {"a.py": "x"}, "not_exercised"),
    ],
)
def test_a_plain_models_change(fields, files, compliance):
    assert result(fields, files).compliance == compliance


@pytest.mark.parametrize(
    ("fields", "commands", "compliance"),
    [
        ({"ran": "^uv run pytest"}, ("ls", "cd app && uv run pytest -q"), "followed"),
        ({"ran": "^uv run pytest"}, ("pytest", "echo uv run pytest"), "violated"),
        ({"never_ran": "^git push"}, ("git add .; git push",), "violated"),
        ({"never_ran": "^git push"}, (), "followed"),
        ({"skill": "tests"}, (), "followed"),
        ({"skill": "release"}, (), "violated"),
    ],
)
def test_an_agents_process(fields, commands, compliance):
    assert result(fields, {}, commands=commands, skills=("tests",)).compliance == compliance


def test_a_violation_shows_its_line():
    assert result(PRINT, {"src/a.py": "x = 1\n  print(x)"}).line == "src/a.py: print(x)"


def test_a_line_that_only_moved_or_was_indented_is_not_added():
    files = {"a.py": ("print(1)\r\nx\r\n", "if x:\n    print(1)\nprint(2)\n"), "b.py": ("", "x\n")}
    assert added_blocks(files) == {"a.py": ("if x:", "print(2)"), "b.py": ()}


@settings(derandomize=True, database=None, deadline=None)
@given(*[st.lists(st.sampled_from(["a", "b", " c", "d"]), max_size=8)] * 2)
def test_the_added_lines_are_those_that_the_file_has_more_of(old, new):
    blocks = added_blocks({"f": ("\n".join(old), "\n".join(new))})["f"]
    added = [line for block in blocks for line in block.split("\n") if line]
    assert all(added.count(line) == max(0, new.count(line) - old.count(line)) for line in new)


def test_a_pattern_that_would_run_for_ever_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    with pytest.raises(patterns.BadPattern):
        result({"forbid": r"(a|aa|a?)+\1$"}, {"a.py": "a" * 5000 + "!"})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "has no check"),
        ({"forbid": "("}, "not a regular expression"),
        ({"forbid": "(a{9999}){9999}"}, "repeat counts"),
        ({"forbid": "x", "judge": True}, "keep one"),
    ],
)
def test_a_faulty_rule_is_explained(fields, message):
    with pytest.raises(ValidationError, match=message):
        Rule(id="r", says="A rule.", **fields)


DIFF = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n"
DIFF += "@@ -1 +1,2 @@\n old = round(x)\n+new = round(y, 2)\n"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            '{"verdict": "violated", "line": "+new =  round(y, 2)"}',
            ("violated", "a.py: new = round(y, 2)"),
        ),
        (
            'Hm. {"verdict": "violated"} No:\n```json\n{"verdict": "Followed"}\n```',
            ("followed", ""),
        ),
        ('{"verdict": "violated", "line": "old = round(x)"}', None),
        ('{"verdict": "violated", "line": "total = round(z)"}', None),
        ('{"verdict": "violated", "line": ""}', None),
        ("It is violated.", None),
    ],
)
def test_the_judge_has_to_quote_a_line_that_the_answer_wrote(reply, expected):
    assert judgement(reply, DIFF, Evidence({})) == expected


def test_a_quote_is_given_as_the_kb_spells_it():
    kb = ["- **Never** call\n  `print()` here.\n"]
    assert as_written(kb, "never call print() here") == "**Never** call `print()` here."
    assert as_written(kb, "never call print anywhere") is None


@pytest.mark.parametrize(
    ("says", "change"),
    [
        ("Never call print.", "added"),
        ("Do not call print", "added"),
        ("Use tabs everywhere", "removed"),
        ("Write short tests", "kept"),
        ("Mind the gap", "unknown"),
    ],
)
def test_what_an_edit_did_to_a_rule(says, change):
    before, after = (
        "Use tabs everywhere.\nWrite short tests.",
        "Write short tests.\nNever call print.",
    )
    assert change_of(ActiveRule(id="r", says=says, judge=True), [before], [after]) == change
