import pytest

from aspect_ci.pipeline.work import open_work
from aspect_ci.suite import Selection


@pytest.fixture
def load(shop, monkeypatch):
    """Loads the shop's suite in this process. Its trees are gone by the time it returns."""
    monkeypatch.setenv("ASPECT_CI_CACHE", str(shop.cache))

    def load(config=None, **selection):
        with open_work(config or shop.root, Selection(**selection)) as work:
            return work

    return load
