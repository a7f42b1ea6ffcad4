"""A worker's report comes from a process that ran the answer, so it may hold anything."""

import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspect_ci.testing import WorkerFailed
from aspect_ci.testing.outcome import Outcome, Report, read_report

FINISH = {"event": "finish", "code": 0}


def read(*events, ending=0, junit=None):
    lines = [event if isinstance(event, str) else json.dumps(event) for event in events]
    files = [] if junit is None else [base64.b64encode(junit).decode()]
    report = Report(
        ending=ending, seconds=1, root="/r", output="", events="\n".join(lines), junit=files
    )
    return read_report(report, junit=junit is not None)


def result(name, state):
    return {"event": "test", "id": name, "state": state, "message": ""}


def test_exit_code_0_without_the_finish_marker_is_a_crash():
    outcome = read(result("a", "passed"), {"event": "start", "id": "b"})
    assert (outcome.ending, "in b" in outcome.reason) == ("crashed", True)


def test_a_failure_wins_over_a_pass_of_the_same_id():
    for states in (["passed", "failed"], ["failed", "passed"]):
        assert read(*(result("a", state) for state in states), FINISH).tests == {"a": "failed"}


def test_a_service_that_does_not_start_is_no_result():
    with pytest.raises(WorkerFailed):
        read({"event": "no_service"}, ending=1)


def test_a_limit_wins_over_a_finish_marker():
    assert read(FINISH, ending="time").ending == "timeout"


def test_deep_or_broken_lines_are_passed_over():
    assert read("[" * 100_000, '{"event": "test"', result("a", "passed"), FINISH).tests == {
        "a": "passed"
    }


values = (
    st.sampled_from(["test", "start", "finish", "passed", "failed", 0, 1, None, []]) | st.text()
)
events = st.dictionaries(st.sampled_from(["event", "id", "state", "message", "code"]), values)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(events | st.text()), st.none() | st.binary())
def test_any_report_gives_an_outcome_that_can_be_stored(lines, junit):
    outcome = read(*lines, junit=junit)
    assert Outcome.model_validate_json(outcome.model_dump_json()) == outcome
    assert outcome.ending != "finished" or junit or "finish" in json.dumps(lines)
