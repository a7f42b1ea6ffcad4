import pytest

from aspect_ci.edits import Scope, read_answer
from aspect_ci.records.answer import Answer


@pytest.fixture
def repo(tmp_path):
    """Writes files, given as text or bytes, and returns their root."""

    def write(files):
        for path, content in files.items():
            file = tmp_path / "repo" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "repo"

    (tmp_path / "repo").mkdir()
    return write


@pytest.fixture
def answer(repo):
    """Reads an answer's text against a repo of the given files."""
    return lambda text, files, **scope: read_answer(Answer(text=text), Scope(repo(files), **scope))
