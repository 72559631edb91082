import re

import pytest
from markdown_it import MarkdownIt

from nightcrawl.flows.ui import artifacts
from nightcrawl.storage.store import Store
from tests.crawler import article, prose

pytestmark = pytest.mark.slow


def test_the_artifacts_tell_of_this_run_and_keep_crawled_text_as_text(crawler, site):
    site.routes["/"] = article("Home", "/a", "/dead")
    site.routes["/a"] = article("A")
    crawler(site.url())
    site.routes["/a"] = article("x` | &lt;img src=y> ![z](/z) `\\", text=prose("A") + " Edited.")
    summary = crawler(site.url(), refresh=True)
    with Store(crawler.store).connect() as con:
        pages = artifacts.pages(con, summary, [])
    html = {name: MarkdownIt("js-default").render(text) for name, text in pages.items()}
    cells = {name: re.findall("<td>(?:<code>)?(.*?)</", text) for name, text in html.items()}
    assert cells["changes"] == ["changed", "xˋ ∣ &lt;img src=y&gt; ![z](/z) ˋ\\", site.url("/a")]
    assert cells["failures"][:5] == ["not_found", "page", "1", "1", site.url("/dead")]
    assert cells["hosts"][:5] == ["127.0.0.1", "3", "1", "0", "1"]
    assert cells["summary"] == ["3", "1", "0", "1", "0", "0", "1", "0"]
