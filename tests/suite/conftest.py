import pytest
from support.plans import open_plan


@pytest.fixture
def load(shop, monkeypatch):
    """Loads the shop's suite in this process. Its trees are gone by the time it returns."""
    monkeypatch.setenv("ASPECT_CI_CACHE", str(shop.cache))

    def load(config=None, **selection):
        with open_plan(config or shop.root, **selection) as plan:
            return plan

    return load
