"""The pages of a real crawl, in a real browser."""

from urllib.parse import urlencode

import pytest

from tests.browsed import browsed
from tests.explored import HOSTILE, explored  # noqa: F401
from tests.replay import sealed_chromium

pytestmark = pytest.mark.slow
# ruff: noqa: F811
_BRIGHTNESS = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] / 255"


@pytest.fixture
def visit(explored):
    with browsed(explored.store) as client, sealed_chromium() as browser:
        client.open("/search", q="a")
        yield browser, str(client.base_url).rstrip("/")


def test_a_keyboard_is_enough_to_find_a_page_and_compare_its_versions(visit):
    browser, origin = visit
    tab = browser.new_page()

    def tab_to(selector):
        for _ in range(40):
            if tab.evaluate("s => document.activeElement.matches(s)", selector):
                return
            tab.keyboard.press("Tab")
        pytest.fail(f"Tab never reached {selector}")

    def enter():
        with tab.expect_navigation():
            tab.keyboard.press("Enter")

    tab.goto(origin)
    tab_to("[name=q]")
    tab.keyboard.type("fee pounds")
    enter()
    tab_to(".results a")
    enter()
    assert "The fee is 15 pounds" in tab.inner_text("article")
    tab_to("[name=from]")
    tab.keyboard.press("ArrowDown")
    enter()
    assert tab.locator("section del, section ins").all_inner_texts() == ["10", "15"]


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1280, "light")])
def test_every_page_fits_and_loads_and_runs_nothing(explored, visit, width, scheme):
    browser, origin = visit
    site, hostile = explored.origin, HOSTILE.replace("\u202e", "\\u202e")
    pages = [
        ("/", {}, "8 documents on 1 site"),
        ("/search", {"q": "alert"}, hostile),
        ("/page", {"url": f"{site}/hostile"}, hostile),
        ("/page", {"url": f"{site}/ko"}, "똠방각하"),
        ("/page", {"url": f"{site}/old"}, "/old redirects to this page"),
        ("/page", {"url": f"{site}/gone"}, "not a document: gone"),
        ("/page", {"url": f"{site}/private/x"}, "Disallow: /private/"),
        ("/page", {"url": f"{site}/{'long' * 99}"}, "no crawled page, sitemap or feed names it"),
        ("/diff", {"url": f"{site}/hostile"}, hostile),
        ("/changes", {}, hostile),
        ("/site", {"host": "127.0.0.1"}, "edit exclude"),
        ("/site", {"host": "127.0.0.1", "reason": "robots"}, "Disallow: /private/"),
    ]
    tab = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    requested, surprises = [], []
    tab.on("request", lambda request: requested.append(request.url))
    for event in "dialog", "console", "pageerror":
        tab.on(event, lambda what: surprises.append(what))
    for path, query, said in pages:
        requested.clear()
        assert tab.goto(f"{origin}{path}?{urlencode(query)}").status == 200
        assert said in tab.inner_text("main"), (path, query)
        assert requested == [tab.url] and not surprises
        assert not tab.locator("script, img, iframe").count()
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, (path, query)
        assert (tab.evaluate(_BRIGHTNESS) < 0.5) == (scheme == "dark")
