import asyncio

import pytest
from support.asking import MODELS, ask_all, settings_for
from support.fake_models import FakeModels


@pytest.fixture
def server():
    with FakeModels(lambda prompt: f"Done: {prompt[:8]} {prompt[-20:]}") as models:
        yield models


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


@pytest.fixture
def settings(server, tmp_path):
    def make(env=None, cache=tmp_path, **options):
        return settings_for(cache, server.env if env is None else env, **options)

    return make


@pytest.fixture
def run(settings):
    return lambda requests, **options: asyncio.run(ask_all(requests, settings(**options)))
