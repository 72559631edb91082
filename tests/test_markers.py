"""Every marker word that was written on a page of WordPress is in that page's text."""

import re
from pathlib import Path

import pytest

from tests.applications import WordPress
from tests.outside import need

pytestmark = pytest.mark.slow
BLOCKS = (Path(__file__).parent / "applications/blocks.html").read_text()


def test_every_block_of_the_wordpress_editor_stays_and_an_edit_to_a_table_is_a_change(
    crawler, tmp_path
):
    need(WordPress.is_installed(), "WordPress")
    table = BLOCKS.splitlines()[0]
    with WordPress(tmp_path / "application") as blog:
        titles = blog.titles[:5]
        bodies = [BLOCKS, "{}" + BLOCKS, BLOCKS + "{}", "{}" + table, table]
        for title, body in zip(titles, bodies, strict=True):
            blog.write(title, body.replace("{}", blog.source(title)))
        urls = list(map(blog.url, titles))
        crawler(*urls, max_depth=0)
        texts = dict(crawler.sql("SELECT url, text FROM pages"))
        for url, body in zip(urls, bodies, strict=True):
            marks = re.findall(r"\bx[A-Z]\w+", body)
            assert [mark for mark in marks if mark not in texts[url]] == [], url
            assert "Leave a comment" not in texts[url]

        blog.write(titles[3], blog.source(titles[3]) + table.replace("North", "South"))
        crawler(*urls, max_depth=0, refresh=True)
    assert crawler.column("SELECT url FROM changes WHERE kind = 'changed'") == [urls[3]]
