"""Every marker word that was written on a page of a real application is in that page's text."""

import importlib
import re
import sys
from pathlib import Path

import pytest

from tests.applications import WordPress
from tests.outside import SHARED, need

pytestmark = pytest.mark.slow
BLOCKS = (Path(__file__).parent / "applications/blocks.html").read_text()
# By application: a labelled value that each item of its first type shows, and words of its menus.
EXPECTED = {
    "trac": ("Priority:\tmajor", ["Roadmap", "Preferences", "Help/Guide"]),
    "redmine": (
        "ステータス:\nNew",
        ["ガントチャート", "登録する", "全プロジェクト", "カスタムクエリ"],
    ),
    "oscar": ("Produkttyp\tHaushalt", ["Anmelden oder Registrieren"]),
}


@pytest.fixture
def stock(request, monkeypatch):
    """An application of ../shared/applications, which installs itself and listens on loopback."""
    if not SHARED.exists():
        pytest.skip("needs ../shared/applications")
    monkeypatch.syspath_prepend(SHARED / "applications")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    with importlib.import_module(request.param).APP() as application:
        yield application


@pytest.mark.parametrize("stock", EXPECTED, indirect=True)
def test_descriptions_replies_and_values_stay_and_menus_go(crawler, stock):
    paths = {path: item for item in stock.articles for path in stock.paths(item)}
    crawler(*(stock.url + path for path in paths), max_depth=0)
    texts = dict(crawler.sql("SELECT url, text FROM pages"))
    value, menus = EXPECTED[stock.name]
    found = set()
    for path, item in paths.items():
        text, (_, markup) = texts[stock.url + path], stock.get(path)
        shown = {mark for mark in item.marks if mark in markup.partition("</head>")[2]}
        assert [mark for mark in shown if mark not in text] == [], path
        assert [word for word in menus if word in text] == [], path
        if item.type == stock.types[0] and path == stock.path(item):
            assert value in text, path
        found |= shown
    assert found == {mark for item in stock.articles for mark in item.marks}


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
