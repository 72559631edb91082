"""Three nights of a real wiki, as wget archived them and as nightcrawl crawled them."""

import subprocess
import time

import pytest

from tests.applications import DokuWiki, MediaWiki
from tests.applications.trial import ADDITION, change
from tests.crawler import Crawler
from tests.outside import need

pytestmark = pytest.mark.slow
# What an archivist leaves out, since wget would never finish a wiki otherwise.
ENDLESS = r"[?&](action|oldid|do|rev|idx|diff|returnto|printable)=|Special(:|%3A)|feed|/lib/"
VERSIONS = "SELECT url, list(text ORDER BY fetched_at) FROM versions GROUP BY url"
CHANGES = """
    SELECT c.url, list([kind, text, moved_to] ORDER BY seen_at) FROM changes c
    JOIN versions USING (version_id) GROUP BY ALL
"""


def wget(wiki, name):
    """The known pages are given too, since a crawler goes on asking for one that is gone."""
    command = ["wget", "--no-config", "--no-proxy", "--no-hsts", "-q", "-r", "-l", "inf"]
    command += ["--reject-regex", ENDLESS, "-P", name, "--warc-file", name]
    subprocess.run([*command, wiki.seed, *wiki.pages.values()], timeout=300)
    time.sleep(1)
    return name.with_suffix(".warc.gz")


@pytest.mark.parametrize("application", [MediaWiki, DokuWiki])
def test_imports_in_any_order_give_the_history_of_a_crawl(crawler, tmp_path, application):
    need(application.is_installed(), application.__name__)
    with application(tmp_path / "wiki") as wiki:

        def later():
            for title in wiki.titles[3:5] + wiki.titles[20:22]:
                wiki.edit(title, ADDITION.replace("spring", "autumn"))
            wiki.edit(wiki.titles[0], "")
            wiki.settle()

        nights = []
        for night, edit in enumerate([lambda: None, lambda: change(wiki), later]):
            edit()
            crawler(wiki.seed, refresh=True)
            nights.append(wget(wiki, tmp_path / f"night{night}"))
    together, apart = Crawler(tmp_path / "together"), Crawler(tmp_path / "apart")
    together.import_warc(*(nights[night] for night in (2, 0, 1)))
    for night in 1, 2, 0:
        apart.import_warc(nights[night])

    real = set(wiki.pages.values())
    for query in VERSIONS, CHANGES:
        own, *imported = (
            {url: rows for url, rows in store.sql(query) if url in real}
            for store in (crawler, together, apart)
        )
        assert sum(map(len, own.values())) >= len(real) + 8
        assert imported[0] == own
        assert imported[1] == own
