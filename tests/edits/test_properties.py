import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aspect_ci.common.align import changed_spans
from aspect_ci.common.errors import InputError
from aspect_ci.edits import Scope, describe, read_answer, read_patch
from aspect_ci.records.answer import Answer, Unusable

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
PIECES = [
    *["```", "```python", "````", "```diff", "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE"],
    *["a.py", "new.py", "../x.py", "conftest.py", "# filepath: a.py", "# ... existing code ..."],
    *["--- a/a.py", "+++ b/a.py", "--- /dev/null", "@@ -1 +1 @@", "diff --git a/a.py b/a.py"],
    *["x", "-x", "+z", " y", "", "\\ No newline at end of file", "rename to b.py"],
]
lines = st.lists(st.sampled_from("abcd"), max_size=25)
contents = st.lists(st.sampled_from(["a\n", "b\n", "b\r\n", "\n", "-- x\n", "++ y\n", "@@\n", "c"]))


def rebuild(old, new):
    result = list(old)
    for span in reversed(changed_spans(old, new)):
        result[span.old_start : span.old_end] = new[span.new_start : span.new_end]
    return result


@seeded
@given(lines, lines)
def test_alignment_is_right_and_shortest(old, new):
    common = [0] * (len(new) + 1)
    for line in old:
        above, common = common, [0]
        for index, other in enumerate(new):
            common.append(above[index] + 1 if line == other else max(common[-1], above[index + 1]))
    assert rebuild(old, new) == new
    assert sum(s.old_end - s.old_start for s in changed_spans(old, new)) == len(old) - common[-1]


def test_alignment_is_right_when_it_gives_up_on_shortest(monkeypatch):
    monkeypatch.setattr("aspect_ci.common.align._EFFORT", 1)
    old = list(range(500))
    new = random.Random(0).sample(old, len(old))
    assert rebuild(old, new) == new


@seeded
@given(contents, contents)
def test_a_diff_reads_back_as_its_change(repo, before, after):
    root = repo({"f.txt": "".join(before)})
    change = describe({"f.txt": "".join(after).encode(), "other": b"x\n"}, root)
    assert read_patch(change.diff.encode(), root) == change.files


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("\n".join))
def test_any_text_has_an_outcome(repo, text):
    root = repo({"a.py": "x\ny\n"})
    result = read_answer(Answer(text=text), Scope(root, shown=("a.py",)))
    if isinstance(result, Unusable):
        assert result.reason
    else:
        assert not {"../x.py", "conftest.py"}.intersection(result.files)
    try:
        assert "../x.py" not in read_patch(text.encode(), root)
    except InputError as error:
        assert "git diff" in str(error)


@pytest.mark.parametrize(
    "body",
    [
        "a.py\n```python\n<<<<<<< SEARCH\nx\n=======\nz\n>>>>>>> REPLACE\n```",
        "```python\n# filepath: a.py\nz\ny\n```",
        "```diff\n--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n-x\n+z\n y\n```",
    ],
)
def test_no_cut_gives_part_of_an_edit(answer, body):
    results = [answer(body[:cut], {"a.py": "x\ny\n"}) for cut in range(len(body) + 1)]
    assert all(isinstance(result, Unusable) for result in results[:-1])
    assert results[-1].files == {"a.py": b"z\ny\n"}
