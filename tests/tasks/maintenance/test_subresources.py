"""A purge of a page that a real Chromium has rendered."""

import json
import shutil

import pytest

from tests.aged import Aged
from tests.crawler import prose
from tests.mockserver import Page
from tests.outside import need

APP = """
const name = location.pathname.split('/')[1];
const get = (url, how) => fetch(url, how).then(answer => answer.json());
const post = {method: 'POST', body: name};
Promise.all([get('/config'), get('/all'), get(`/api/${name}`), get('/ask', post)])
  .then(([_, all, own, asked]) => m.innerHTML = `<p>${own}</p><p>${asked}</p>${all[name]}`);
"""


def data(value):
    return Page(json.dumps(value), content_type="application/json")


@pytest.mark.slow
def test_its_text_and_path_leave_the_responses_that_its_scripts_loaded(crawler, site, capsys):
    need(shutil.which("chromium"), "chromium")
    names = "hushed", "public"
    texts = {name: f"<p>Café <b>{name}word</b> {prose(name)}</p>" for name in names}
    site.routes = {
        "/app.js": Page(APP, content_type="text/javascript"),
        "/config": data("sharedconfig"),
        "/all": data(texts),
        "/ask": lambda request: data(f"{request.body.decode()}answer")(request),
        "/": Page('<a href="/public/page">two</a>'),
    }
    for name in names:
        site.routes[f"/{name}/page"] = Page('<main id=m></main><script src="/app.js"></script>')
        site.routes[f"/api/{name}"] = data(f"{name}data")
    crawler(site.url("/hushed/page"), render="auto", scope="prefix")
    crawler(site.url("/"), render="auto")
    store = Aged(crawler, site.url(""), "", capsys)
    before = crawler.sql("FROM pages WHERE url LIKE '%public%'")
    assert len(crawler.sql("FROM pages WHERE text LIKE '%data%answer%word%'")) == 2
    assert store.run("search", "hushedword")[0] == 0

    code, said = store.run("purge", site.url("/hushed/"), "--prefix", "--yes")

    assert (code, f"  {site.url('/all')}\n" in said) == (0, True)
    assert store.holding("hushed") == []
    assert all(map(store.holding, ('"publicdata"', '"publicanswer"', "sharedconfig", "Promise")))
    scripts = crawler.column("SELECT count(*) FROM fetches WHERE url LIKE '%/app.js'")
    assert (scripts, crawler.sql("FROM pages WHERE url LIKE '%public%'")) == ([2], before)
    store.assert_sound()
