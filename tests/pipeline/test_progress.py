import sys

import pytest

from aspect_ci.common.progress import progress_display


@pytest.mark.parametrize(("in_workflow", "shown"), [("true", "Answers: 0/12"), ("", " 0/12")])
def test_progress_on_a_terminal(capsys, monkeypatch, in_workflow, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("GITHUB_ACTIONS", in_workflow)
    with progress_display() as progress:
        progress("Answers", 0, 12)
    text = capsys.readouterr().err
    assert shown in text and "/100" not in text
    assert ("\x1b" in text) != bool(in_workflow)
