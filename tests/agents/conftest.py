import pytest
from support import shell_agent
from support.fake_models import FakeModels


@pytest.fixture
def models():
    with FakeModels() as server:
        yield server


@pytest.fixture
def agent():
    """An entry of `models`."""
    command = ["python", shell_agent.__file__]
    return {"agent": "command", "command": command, "model": "claude-sonnet-5-6", "name": "shell"}
