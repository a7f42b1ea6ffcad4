import pytest
from support.act import Act, prepare_machine
from support.hosted import Hosted


@pytest.fixture
def hosted(shop):
    with Hosted(shop) as found:
        yield found


@pytest.fixture(scope="session")
def act_machine(request, shared_envs):
    """What a hosted runner has before a job starts, and what it can download."""
    folder = shared_envs.with_name("act")
    cache = getattr(request.config, "cache", None)
    prepare_machine(folder, cache.mkdir("act-wheels") if cache else shared_envs.parent)
    return folder


@pytest.fixture
def act(hosted):
    return Act(hosted)
