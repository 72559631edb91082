"""Requests go to content, `documents` holds it, and `changes` holds its edits."""

import json

import pytest

import nightcrawl
from nightcrawl.explore.output.progress import describe
from tests.crawler import WORDS, article, prose, run_command
from tests.mockserver import Page, Redirect

NOINDEX = '<meta name="robots" content="noindex">'
NAMES = WORDS[:20]
CHANGES = "SELECT url, kind, moved_to FROM changes WHERE kind <> 'new' ORDER BY url"


def titles(crawler):
    return sorted(crawler.column("SELECT title FROM documents"))


def listing(title, names, note=""):
    items = "".join(f'<li><a href="/{name}">All about the {name}</a> {note}</li>' for name in names)
    return Page(f"<title>{title}</title><main><h1>{title}</h1><ul>{items}</ul></main>")


@pytest.mark.slow
def test_listings_are_followed_and_only_a_shops_is_a_document(crawler, site):
    site.routes |= {f"/{name}": article(name) for name in NAMES}
    site.routes["/tag/seed/"] = listing("seed", ["tag/sea/", "tag/sale/", "all", *NAMES[:3]])
    site.routes["/tag/sea/"] = listing("sea", NAMES[3:9])
    site.routes["/tag/sale/"] = listing("sale", NAMES[9:15], "£12.50")
    site.routes["/all"] = article("all", *(f"/{name}" for name in NAMES[15:]))
    policy = {"seeds": site.url("/tag/seed/"), "follow_only": ["/all$"]}
    crawler(site=policy)
    assert titles(crawler) == sorted(["seed", "sale", *NAMES])

    site.routes["/tag/sea/"] = listing("sea", NAMES[2:9])
    site.routes["/all"] = article("all", text=prose("other"))
    crawler(site=policy, refresh=True)
    assert len(crawler.sql("FROM changes")) == len(NAMES) + 2


@pytest.mark.slow
def test_the_summary_why_exports_and_search_all_read_the_gate(crawler, site):
    pages = [f"/{version}/{name}" for version in ("2.0", "1.0") for name in NAMES[:4]]
    site.routes |= {path: article(path[5:]) for path in pages}
    site.routes["/"] = article("home", *pages, "/wiki", "/oat", "/peanut")
    site.routes["/wiki"] = article("wiki")
    for name, note in {"oat": "Free from nuts.", "peanut": "Contains peanuts."}.items():
        site.routes[f"/{name}"] = article("Bar", text=f"{prose('bar', 300)} {note}")
    assert crawler(site.url("/"), prefer=["/2.0/"]).new == 8
    assert crawler.sql(
        "SELECT url, similar_to FROM documents WHERE similar_to NOTNULL ORDER BY 1"
    ) == [
        (site.url("/oat"), site.url("/peanut")),
        (site.url("/peanut"), site.url("/oat")),
    ]
    old = {"site": site.url("/1.0/"), "store": crawler.store}
    assert {row["url"] for row in nightcrawl.export(**old)} == set(map(site.url, pages[4:]))
    assert {row["url"] for row in nightcrawl.export(**old, chunks=True)} == set(
        map(site.url, pages[4:])
    )
    assert {hit.url for hit in nightcrawl.search(NAMES[0], **old)} <= set(map(site.url, pages[4:]))
    assert nightcrawl.search(NAMES[0], **old)[0].url == site.url(pages[4])
    assert not any("/1.0/" in hit.url for hit in nightcrawl.search(NAMES[0], store=crawler.store))

    site.routes["/wiki"] = article("wiki", text=prose("wiki") + " Edited.", head=NOINDEX)
    summary = crawler(prefer=["/2.0/"], refresh=True)
    assert (summary.changed, summary.left_documents) == (1, {"noindex": 1})
    assert "1 page left `documents`: each says noindex; it returns" in describe(summary)
    why = run_command("why", site.url(pages[4]), "--store", crawler.store).stdout
    assert f"is a duplicate of {site.url(pages[0])} (duplicate)" in " ".join(why.split())

    assert crawler(deduplicate=False).left_documents == {}
    assert len(crawler.sql("FROM documents")) == 11


@pytest.mark.slow
def test_a_moved_page_and_a_deleted_one_that_answers_200_are_gone(crawler, site):
    site.routes["/"] = article("home", *(f"/{name}" for name in NAMES))
    site.routes |= {f"/{name}": article(name) for name in NAMES}
    crawler(site.url("/"))
    site.routes |= {"/new": site.routes["/ferry"], "/ferry": Redirect("/new", 301)}
    site.routes["/harbour"] = article("Not found", text="Sorry, this page does not exist.")
    crawler(refresh=True)
    crawler.days = 1
    crawler()
    assert crawler.sql(CHANGES) == [
        (site.url("/ferry"), "gone", site.url("/new")),
        (site.url("/harbour"), "gone", None),
    ]
    assert crawler.column("SELECT url FROM documents WHERE title = 'ferry'") == [site.url("/new")]


@pytest.mark.slow
def test_a_closed_site_is_obeyed_and_explained_unless_it_is_ones_own(crawler, site):
    closed = '<meta name="robots" content="noindex, nofollow">'
    site.routes["/robots.txt"] = Page("User-agent: *\nDisallow: /b", content_type="text/plain")
    site.routes["/"] = article("home", "/a", "/b", head=closed)
    site.routes |= {"/a": article("a", head=closed), "/b": article("b")}
    summary = crawler(site.url("/"))
    assert (titles(crawler), "/a" in site.paths()) == ([], False)
    assert "noindex and nofollow" in summary.model_dump_json()

    crawler(site={"seeds": site.url("/"), "own_site": True}, refresh=True)
    assert titles(crawler) == ["a", "b", "home"]


@pytest.mark.slow
def test_newer_opt_outs_are_flagged_and_under_purpose_ai_obeyed(crawler, site):
    signal = "User-agent: *\nContent-Signal: /signal search=yes, ai-train=no\nAllow: /"
    reserved = [{"location": "/file/*", "tdm-reservation": 1}]
    site.routes = {
        "/robots.txt": Page(signal, content_type="text/plain"),
        "/.well-known/tdmrep.json": Page(json.dumps(reserved), content_type="application/json"),
        "/": article("home", "/signal", "/file/a", "/header", "/meta"),
        "/signal": article("signal"),
        "/file/a": article("file"),
        "/header": article("header", headers={"TDM-Reservation": "1"}),
        "/meta": article("meta", head='<meta name="tdm-reservation" content="1">'),
    }
    crawler(site.url("/"), purpose="ai")
    assert titles(crawler) == ["home"]
    assert not {"/signal", "/file/a"} & set(site.paths())

    crawler(refresh=True)
    flagged = crawler.column("SELECT title FROM documents WHERE ai_opt_out ORDER BY title")
    assert flagged == ["file", "header", "meta", "signal"]


@pytest.mark.slow
def test_a_budget_is_spent_on_pages_that_are_not_due_yet(crawler, site):
    site.routes["/"] = article("home", *(f"/{name}" for name in NAMES))
    site.routes |= {f"/{name}": article(name) for name in NAMES}
    for crawler.days in (0, 30):
        crawler(site.url("/"))
    crawler.days = 31
    assert crawler(max_pages=15).requests == 15
