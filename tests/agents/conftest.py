import pytest
from support import shell_agent
from support.tool_models import CallingModels


@pytest.fixture
def models():
    with CallingModels() as server:
        yield server


@pytest.fixture
def agent():
    """An entry of `models`."""
    command = ["python", shell_agent.__file__]
    return {"agent": "command", "command": command, "model": "claude-sonnet-5-6", "name": "shell"}
