from datetime import UTC, datetime

import pytest

from nightcrawl.api.running import checked
from nightcrawl.flows.run.ending import Seed, judge
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.flows.settings.model import Settings
from tests.crawler import article
from tests.mockserver import Page, Redirect

URL = "http://a.test/"
SOUND, NEW = Seed(URL), Seed(URL, new=True)
BARRED = Seed(f"{URL}?key=1", "robots.txt says Disallow: /", captured=False)
DEAD = Seed(URL, "the server answered 404")
DOWN = {"http://a.test": "down since noon"}
NOTHING = "It got no page."


@pytest.mark.parametrize(
    ("kind", "seeds", "counts", "outcome", "words"),
    [
        ("nightly", [SOUND], {}, "finished", "0 page requests; done. No page was due."),
        ("nightly", [DEAD], {}, "finished", "No page was due. The seed"),
        ("nightly", [SOUND], {"skipped": {"robots": 50}}, "finished", "No page was due."),
        ("nightly", [SOUND], {"failures": {"not_found": 2}}, "finished", "2 page requests"),
        ("nightly", [SOUND], {"ok": 11, "failures": {"timeout": 89}}, "finished", "100 page"),
        ("adhoc", [SOUND, BARRED], {"ok": 1}, "finished", f"The seed {URL} was not fetched: rob"),
        ("nightly", [], {"skipped": {"other_shard": 1}}, "finished", "No page was due."),
        ("reprocess", [BARRED], {}, "finished", "0 page requests"),
        (
            "nightly",
            [SOUND],
            {"ok": 10, "failures": {"timeout": 80, "dns": 10}},
            "failed",
            "90 of 100 pages failed, most often with timeout.",
        ),
        ("nightly", [SOUND], {"ok": 1, "unreachable": 19}, "failed", "with robots_unreachable."),
        ("nightly", [BARRED], {}, "failed", f"{NOTHING} The seed {URL} was not fetched: robots"),
        ("nightly", [DEAD], {"failures": {"not_found": 1}}, "failed", "the server answered 404."),
        ("adhoc", [BARRED, DEAD], {}, "failed", f"{NOTHING} 2 seeds were not fetched, such as"),
        ("crawl", [NEW], {"skipped": {"out_of_scope": 7}}, "failed", "Skipped: 7 out_of_scope."),
        ("nightly", [SOUND], {"queued": 3, "stop_reason": "deferred"}, "failed", "a long pause"),
        ("nightly", [SOUND], {"ok": 9, "hosts": 2, "collapsed": DOWN}, "finished", "is down since"),
        ("nightly", [SOUND], {"ok": 9, "hosts": 1, "collapsed": DOWN}, "failed", "is down since"),
        ("nightly", [SOUND], {"ok": 5, "error": "Full."}, "failed", "Full."),
        ("adhoc", [BARRED], {"stop_reason": "interrupted"}, "interrupted", "Stopped on request."),
    ],
)
def test_how_a_run_ends(kind, seeds, counts, outcome, words):
    ok, failed = counts.get("ok", 0), sum(counts.get("failures", {}).values())
    totals = {"requests": ok + failed, "failed": failed, "outcomes": {"ok": ok}}
    fields = {"stop_reason": "done"} | totals | counts
    summary = Summary(run_id="r", started_at=datetime.now(UTC), **fields)
    ending = judge(Request(settings=Settings(), kind=kind), summary, seeds)
    assert (ending.outcome, words in ending.explanation) == (outcome, True), ending


@pytest.mark.slow
def test_an_adhoc_crawl_asks_for_its_seed_again_and_says_why_it_got_nothing(crawler, site):
    def ask(path):
        summary = crawler(site.url(path), kind="adhoc", once=True, sitemaps=False)
        row = crawler.sql("SELECT outcome, explanation FROM runs WHERE run_id = ?", summary.run_id)
        assert row == [(summary.outcome, summary.explanation)]
        assert checked(summary) is summary
        return summary.outcome, summary.requests, summary.explanation

    site.routes = {
        "/robots.txt": Page("User-agent: *\nDisallow: /private"),
        "/": Redirect("/home"),
        "/home": Page("No.", status=403),
    }
    outcome, requests, why = ask("/private")
    assert (outcome, requests, "robots.txt says Disallow: /private" in why) == ("failed", 0, True)
    outcome, requests, why = ask("/")
    assert (outcome, requests, "answered 403" in why) == ("failed", 2, True)
    site.routes |= {"/home": article("Home", "/a"), "/a": article("A")}
    assert ask("/") == ("finished", 3, "3 page requests; done.")
    assert ask("/") == ("finished", 2, "2 page requests; done.")
