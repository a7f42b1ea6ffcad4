import pytest
from support.fake_github import FakeGitHub


@pytest.fixture
def hub():
    with FakeGitHub() as server:
        yield server
