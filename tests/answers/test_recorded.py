import pytest

from aspect_ci.answers import recorded_answer
from aspect_ci.common.errors import InputError
from aspect_ci.records.answer import MAX_ANSWER, Answer
from aspect_ci.records.base import CellId

CELL = CellId("my shop", "café", "m", "kb", 1)


@pytest.fixture
def task(tmp_path):
    (folder := tmp_path / CELL.repo / CELL.task).mkdir(parents=True)
    return folder


def test_a_samples_own_file_comes_first(tmp_path, task):
    (task / "kb.md").write_text("any")
    (task / "kb.2.md").write_text("second")
    answers = [recorded_answer(tmp_path, CELL._replace(sample=n)) for n in (1, 2, 3)]
    assert answers == [Answer(text="any"), Answer(text="second"), Answer(text="any")]


def test_an_absent_file_is_missing(tmp_path):
    answer = recorded_answer(tmp_path, CELL)
    assert answer.ending == "missing" and "my shop/café/kb.md" in answer.reason


def test_a_file_from_a_windows_editor_reads_clean(tmp_path, task):
    (task / "kb.md").write_bytes("é\r\nx".encode("utf-8-sig"))
    assert recorded_answer(tmp_path, CELL).text == "é\nx"


def test_another_encoding_or_a_wrong_folder_is_named(tmp_path, task):
    (task / "kb.md").write_bytes("x".encode("utf-16"))
    with pytest.raises(InputError, match=r"kb\.md is not UTF-8"):
        recorded_answer(tmp_path, CELL)
    with pytest.raises(InputError, match="typo is not a folder"):
        recorded_answer(tmp_path / "typo", CELL)


def test_an_oversized_file_is_truncated(tmp_path, task):
    (task / "kb.md").write_text("x" * (MAX_ANSWER + 1))
    assert recorded_answer(tmp_path, CELL).ending == "truncated"
