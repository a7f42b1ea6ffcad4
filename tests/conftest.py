import gc
import os
import re

import pytest
from support.projects import Bare
from support.shop import Shop

gc.set_threshold(100_000)  # as the command does, which many tests go around

_OUTSIDE = re.compile(
    r"(ANTHROPIC|OPENAI|GITHUB|GH|ASPECT_CI|CLAUDE|AWS|AZURE|GOOGLE|GCE|CLOUD(SDK)?)_.*"
)


@pytest.fixture(scope="session", autouse=True)
def _nothing_from_outside(tmp_path_factory):
    """No test sees a real key, the developer's cache or git settings, or the CI run it is in."""
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(_OUTSIDE.fullmatch, list(os.environ)):
            patch.delenv(name)
        patch.setenv("ASPECT_CI_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")  # no SDK looks for a metadata service
        patch.setenv("NO_GCE_CHECK", "true")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Tests")
            patch.setenv(f"GIT_{role}_EMAIL", "tests@example.com")
        yield


@pytest.fixture(scope="session")
def shared_envs(tmp_path_factory):
    """Environments are slow to build and found by content, so all tests share them."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "envs"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture
def shop(tmp_path, shared_envs):
    return Shop(tmp_path, shared_envs)


@pytest.fixture
def bare(tmp_path, shared_envs):
    return Bare(tmp_path, shared_envs)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI runs every test, but this one was skipped: {report.longrepr}"
    return report
