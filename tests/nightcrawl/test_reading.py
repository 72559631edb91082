"""`show`, `diff`, `why` and the filters of `search`, from Python."""

import pytest

import nightcrawl
from nightcrawl.api.corpus import Corpus
from nightcrawl.explore.words import Piece
from nightcrawl.storage.store import Store
from tests.corpus import url
from tests.dated import Dated, day, night
from tests.large_store import as_if_large


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Dated(folder := tmp_path_factory.mktemp("store")) as dated:
        dated.see(0, {"fee": ("Fees", "It is ten."), "same": "An otter.", "copy": "An otter."})
        dated.see(1, {"fee": ("Fees", "It is twelve.")}, language="en")
        dated.see(2, {"fee": ("Fees", "It is fifteen."), "new": "A heron."}, language="en")
        dated.copies("copy", "same")
    return folder


def test_show_gives_a_page_now_or_then(store):
    page = nightcrawl.show("example.test/fee", store=store)
    assert isinstance(page, nightcrawl.Page)
    assert (page.url, page.title, page.text) == (url("fee"), "Fees", "It is fifteen.")
    then = nightcrawl.show(url("fee"), store=store, at=day(1))
    assert (then.markdown, then.seen_at, then.language) == ("It is twelve.", night(1), "en")
    with pytest.raises(nightcrawl.NightcrawlError, match="first seen 2026-03-03"):
        nightcrawl.show(url("new"), store=store, at=day(1))


def test_diff_gives_the_pages_that_differ(store):
    [last] = nightcrawl.diff(url("fee"), store=store)
    assert last.words() == "It is [-twelve-]{+fifteen+}."
    [first] = nightcrawl.diff(url("fee"), store=store, since=day(0), until=day(1))
    assert Piece("removed", "ten") in first.body and first.after.since == night(1)
    assert nightcrawl.diff(url("same"), store=store) == []

    every = nightcrawl.diff(store=store, since=day(0), site=None)
    assert [(page.kind, page.url) for page in every] == [
        ("changed", url("fee")),
        ("new", url("new")),
    ]
    assert nightcrawl.diff(store=store, since=day(0), site="elsewhere.test") == []
    for given in {}, {"url": url("fee"), "site": "example.test"}:
        with pytest.raises(nightcrawl.InputError, match="URL"):
            nightcrawl.diff(store=store, **given)


def test_why_says_whether_a_url_is_a_document(store):
    answers = [nightcrawl.why(url(name), store=store) for name in ("same", "copy", "none")]
    assert [(one.is_document, one.reason) for one in answers] == [
        (True, None),
        (False, "duplicate"),
        (False, None),
    ]
    assert "no crawled page, sitemap or feed names it" in str(answers[-1])


def test_none_is_no_filter(store):
    nothing = dict.fromkeys(("site", "tag", "like", "language", "since", "until"))
    assert nightcrawl.search("otter", store=store, **nothing).total == 1
    assert nightcrawl.search("otter", store=store, language="en").total == 0
    assert len(list(nightcrawl.export(store, site=None, tag=None, columns=None))) == 3


def test_a_corpus_answers_from_one_commit_while_a_crawl_goes_on(tmp_path, monkeypatch):
    as_if_large(monkeypatch)
    with Dated(tmp_path) as dated, Corpus(Store(tmp_path)) as corpus:
        dated.see(0, {"old": "An otter."})
        assert corpus.show(url("old")).text == "An otter."
        dated.see(1, {"new": "A heron."})
        assert [(group.reason, group.urls) for group in corpus.groups("example.test")] == [
            ("document", 1)
        ]
