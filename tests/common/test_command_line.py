import os
import subprocess
import sys
from pathlib import Path

import pytest

from aspect_ci.authoring.mine.task_file import skipped_commits
from aspect_ci.ci.actions import load_model_env
from aspect_ci.cli import _spread
from aspect_ci.common.errors import InputError

STORED_RUN = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.mark.parametrize("given", [["--tasks=a,b"], ["--tasks", "a, b"], ["--tasks=a", "b"]])
def test_every_way_of_listing_tasks(given):
    assert _spread([*given, "--out=x,y"]) == ["--tasks", "a", "--tasks", "b", "--out=x,y"]


def test_a_report_on_output_that_is_not_utf8(tmp_path):
    def report(encoding):
        command = [sys.executable, "-m", "aspect_ci", "report", STORED_RUN, "--out", tmp_path]
        env = {**os.environ, "PYTHONIOENCODING": encoding}
        return subprocess.run(command, env=env, capture_output=True, check=True).stdout

    full = report("utf-8").decode()
    assert "−" in full
    for encoding in ("ascii", "latin-1"):
        plain = report(encoding).decode(encoding)
        assert plain.count("\n") == full.count("\n")
        assert all(word.replace("−", "-") in plain for word in full.split() if word[0] == "−")


def test_model_env_is_read_as_a_dotenv_file(monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", {})
    os.environ["ASPECT_CI_MODEL_ENV"] = "KEY=sk-12345#6 # ours\r\nURL='http://a/${B}'  # local\n"
    load_model_env()
    assert os.environ == {"KEY": "sk-12345#6", "URL": "http://a/${B}"}
    assert capsys.readouterr().out == "::add-mask::sk-12345#6\n::add-mask::http://a/${B}\n"
    os.environ["ASPECT_CI_MODEL_ENV"] = "A=1\n\n\nB='unclosed"
    with pytest.raises(InputError, match="Line 4 "):
        load_model_env()


def test_every_way_of_listing_a_task_to_skip(tmp_path):
    forms = ["{}", "- fix-it-{}", "* `{}`", "1. {} # unfair", "tasks/shop/fix-{}/", '"{}",']
    ids = [f"abcdef{number}" for number in range(len(forms))]
    lines = [*map(str.format, forms, ids), "# 1234567", "see 7654321"]
    (tmp_path / "Skip.txt").write_text("\ufeff" + "\r\n".join(lines))
    assert skipped_commits(tmp_path) == ids
