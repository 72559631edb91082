import compileall
import os
from pathlib import Path

import pytest

from nightcrawl.flows.runtime.embedded import NO_ANALYTICS, prefect_server
from tests.crawler import Crawler
from tests.mockserver import Server


def pytest_configure():
    """Tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile all."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        for folder in "nightcrawl", "flows", "tasks", "storage":
            compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=2)


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test sees the developer's settings, proxy or Prefect profile."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("NIGHTCRAWL_", "PREFECT_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        for name, value in NO_ANALYTICS.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def prefect(_own_environment):
    with prefect_server():
        yield


@pytest.fixture
def crawler(prefect, tmp_path):
    return Crawler(tmp_path / "store")


@pytest.fixture
def site():
    with Server() as server:
        yield server
