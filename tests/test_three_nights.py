"""Trac, Redmine and Oscar, crawled with default settings for three nights."""

import pytest

from tests.applications.nights import BUDGET, application, three_nights
from tests.outside import SHARED, need

pytestmark = pytest.mark.slow
# By application: a labelled value that each item of its first type shows, and words of its menus.
EXPECTED = {
    "trac": ("Priority:\tmajor", ["Roadmap", "Preferences", "Help/Guide"]),
    "redmine": (
        "ステータス:\nNew",
        ["ガントチャート", "登録する", "全プロジェクト", "カスタムクエリ"],
    ),
    "oscar": ("Produkttyp\tHaushalt", ["Anmelden oder Registrieren"]),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_nothing_is_lost_little_is_junk_and_only_edits_are_changes(crawler, name):
    need((SHARED / "applications").exists(), "../shared/applications")

    def crawl(refresh):
        crawler(f"{app.url}/", max_pages=BUDGET, refresh=refresh)
        if not refresh:
            check_texts(app, dict(crawler.sql("SELECT url, text FROM pages")))

    with application(name) as app:
        nights = three_nights(app, crawler.store, crawl)
    assert nights.shortfalls() == [], nights


def check_texts(app, texts):
    """Descriptions, replies and labelled values stay in an item's text, and menus go."""
    value, menus = EXPECTED[app.name]
    for item in app.articles:
        assert item.type != app.types[0] or value in texts[app.url + app.path(item)]
        for path in app.paths(item):
            # A further page, such as an empty list of reviews, need not have been fetched.
            if path == app.path(item) or app.url + path in texts:
                text, body = texts[app.url + path], app.get(path)[1].partition("</head>")[2]
                assert [m for m in item.marks if m in body and m not in text] == [], path
                assert [word for word in menus if word in text] == [], path
