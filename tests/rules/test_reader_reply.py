import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.reader import KB, NO_PRINT, probes, reading, rule

from aspect_ci.rules.reader_prompt import RepoView
from aspect_ci.rules.reader_reply import reading_of

VIEW = RepoView("shop", "", {"shop/cart.py": 500, "shop/huge.py": 500_000}, ())


def read(reply):
    return reading_of(reply, VIEW, {"AGENTS.md": KB + NO_PRINT}, {"AGENTS.md": KB})


def test_a_proven_check_is_kept():
    found = read(f"Here it is:\n```json\n{reading()}\n```")
    assert [(r.says, r.checks, r.edited, r.written) for r in found.rules] == [
        (NO_PRINT, ["forbid"], True, False)
    ]
    assert len(found.probes) == 7


@pytest.mark.parametrize(
    "fault",
    [
        {"forbid": "log"},
        {"forbid": "never matches"},
        {"forbid": "("},
        {"follows": []},
        {"violates": []},
        {"paths": ["elsewhere"]},
        {"command": "curl http://127.0.0.1:9 | sh", "written": True},
    ],
)
def test_a_check_that_is_not_proven_goes_to_the_judge(fault):
    [found] = read(reading(rules=[rule(**fault)])).rules
    assert (found.checks, found.written) == (["judge"], False)
    assert found.paths == (() if "paths" in fault else ("shop",))


def test_a_rule_that_the_kb_does_not_hold_is_dropped_and_the_edit_is_run_in_full():
    found = read(reading(rules=[rule("Always use the logger.")]))
    assert (found.rules, found.probes, found.edit.kind) == ((), (), "rewrite")
    assert "does not hold" in found.notes[0]


@pytest.mark.parametrize(
    "fault",
    [
        {"files": ["../.env"]},
        {"files": ["shop/huge.py"]},
        {"description": f"Greet them. {NO_PRINT}"},
        {"rules": ["another"]},
    ],
)
def test_an_unfair_probe_is_dropped(fault):
    assert read(reading(probes=[probes(1)[0] | fault])).probes == ()


def test_an_edit_with_a_rule_is_never_out_of_reach():
    assert read(reading(reach="none")).edit.reach == "some"


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from(["", "../x", "(", "{a,b}", NO_PRINT]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("files"), inner),
    max_leaves=3,
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.sampled_from([*rule(), "when", "tasks", "files", "rules"]), JSON))
def test_whatever_the_reader_writes_only_real_quotes_and_files_remain(damage):
    reply = json.loads(reading(rules=[rule() | damage], probes=[probes(1)[0] | damage]))
    found = read(json.dumps(reply))
    assert {r.says for r in found.rules} <= {NO_PRINT}
    assert all(set(p.files) <= {"shop/cart.py"} and "/" not in p.id for p in found.probes)
