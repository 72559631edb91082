import shutil

import pytest

from tests.crawler import Crawler
from tests.outside import need


@pytest.fixture(scope="module")
def shared_crawler(prefect, tmp_path_factory):
    """For tests that look at the same crawls."""
    need(shutil.which("chromium"), "chromium")
    return Crawler(tmp_path_factory.mktemp("rendered") / "store")
