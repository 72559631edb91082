"""A page's row is its latest capture, and each version is of its own. With real crawls."""

import io
import time
import uuid
from contextlib import redirect_stdout
from datetime import UTC, datetime
from itertools import count
from unicodedata import normalize

import pytest

import nightcrawl
from nightcrawl.cli import main
from tests.crawler import Crawler, prose
from tests.mockserver import Page, Server

pytestmark = pytest.mark.slow
CHANGED = "SELECT parse_filename(url) FROM changes WHERE kind <> 'new' ORDER BY ALL"
VERSIONS = "SELECT parse_filename(url), count(*) FROM versions GROUP BY ALL"
SETTINGS = {
    "markdown_links": True,
    "ignore_text": [r"^Visitors: \d+$", r" ?\(\d+ unread\)", r"^Updated .*"],
    "max_depth": 0,
}
YAML = "port:\n  name: Leith\n{}depth: 7\n"


def html(name, body="", head="", title="Harbour"):
    return Page(
        f"<html><head><title>{title}</title>{head}</head><body><main><p>{prose(name)}</p>"
        f"{body}<p>{prose(name * 2)}</p></main></body></html>"
    )


def meta(name):
    return lambda value: {"head": f'<meta name="{name}" content="{value}">'}


def body(markup):
    return lambda value: {"body": markup.format(value)}


def file(text, content_type):
    return lambda value: Page(text.format(value), content_type=content_type)


def page(name, form, value):
    made = form(value)
    return made if isinstance(made, Page) else html(name, **made)


# How a page is made, its value on each night, the column that shows it, and what `diff` prints.
EDITS = {
    "title": (lambda v: {"title": v}, "Quay", "Zeppelin", "title", "Title: [-Quay-]{+Zeppelin+}"),
    "summary": (meta("description"), "Old", "New", "description", "Description: [-Old-]{+New+}"),
    "author": (meta("author"), "Ann Lee", "Bo Lee", "author", "Author: [-Ann-]{+Bo+} Lee"),
    "date": (
        meta("article:published_time"), "2020-03-09", "2020-03-19", "published_at", "{+2020-03-19",
    ),
    "code": (body("<pre>if a:\n  b()\n{}c()</pre>"), "  ", "", "text", "[-··-]c()"),
    "string": (body("<pre>sep = '-{}-'</pre>"), " ", "  ", "text", "[-·-]{+··+}"),
    "heading": (body("<h{0}>Tides</h{0}>"), "2", "3", "markdown", "{+#+}"),
    "quotation": (body("<{0}>Time and tide wait.</{0}>"), "p", "blockquote", "markdown", "{+>+}"),
    "link": (body('<p>See <a href="/{}">the list</a> of tides.'), "a", "b", "markdown", "{+b+}"),
    "video": (
        body('<p>See <a href="/watch?v={}">the film</a> of it.'),
        *("dQw4w9WgXcQ", "9bZkp7q19f0", "markdown", "{+9bZkp7q19f0+}"),
    ),
    "yaml": (file(YAML, "text/plain"), "  ", "", "markdown", "[-··-]depth"),
    "list": (file("- ropes\n{}- chains\n", "text/markdown"), "", "  ", "markdown", "{+··+}"),
    "both": (
        lambda v: {"body": f"<h{v}>Tides</h{v}><p>{prose(0, 9)} There are {v} a day."},
        *("2", "3", "markdown", "{+#+}"),
    ),
}  # fmt: skip
ACCENTED = "Café de l’été à Noël"
NO_EDITS = {
    "markup": (body('<div class="{0}"><p><b>Tides</b> turn.</div><!--{0}-->'), "a", "b"),
    "spaces": (body("<p>The tide{}turns at noon."), " ", " \n&nbsp;"),
    "break": (body("<blockquote>The tide{}turns at noon.</blockquote>"), " ", "<br>"),
    "wrapped": (file("The tide turns{}- at noon.", "text/plain"), " ", "\n"),
    "unicode": (
        lambda v: {"title": v, "body": f"<h2>{v}</h2><pre>{v}</pre>"} | meta("description")(v),
        *(ACCENTED, normalize("NFD", ACCENTED)),
    ),
    "counter": (body("<h2>Visitors: {0}</h2><ol><li>Visitors: <code>{0}</code></ol>"), 1, 812),
    "unread": (lambda v: {"title": f"Inbox{v}", "body": f"<h2>Post{v}</h2>"}, "", " (3 unread)"),
    "banner": (body("{}"), "", '<blockquote><a href="/stats">Visitors: 7</a></blockquote>'),
    "updated": (
        lambda v: {"body": f"<p>Updated {v}"} | meta("article:modified_time")(v),
        *("2020-03-09", "2020-03-19"),
    ),
}


def command(crawler, *args):
    with redirect_stdout(io.StringIO()) as output:
        assert main([*map(str, args), "--store", str(crawler.store)]) == 0
    return output.getvalue()


@pytest.fixture(scope="module")
def edited(prefect, tmp_path_factory):
    """Two nights of every page above, and what was exported after the first."""
    folder, pages = tmp_path_factory.mktemp("edited"), EDITS | NO_EDITS
    crawler = Crawler(folder / "store")
    with Server() as site:
        crawler.urls = {name: site.url(f"/{name}") for name in pages}
        site.routes |= {f"/{name}": page(name, how[0], how[1]) for name, how in pages.items()}
        crawler(*crawler.urls.values(), **SETTINGS)
        crawler.first_night = datetime.now(UTC).isoformat()
        crawler.cursor = {"cursor": folder / "cursor", "content_only": True}
        crawler.before = {
            row["url"]: row for row in nightcrawl.export(crawler.store, **crawler.cursor)
        }
        assert not nightcrawl.search("Zeppelin", store=crawler.store)
        site.routes |= {f"/{name}": page(name, how[0], how[2]) for name, how in pages.items()}
        crawler(refresh=True, **SETTINGS)
    crawler.sent = {row["url"]: row for row in nightcrawl.export(crawler.store, **crawler.cursor)}
    return crawler


def test_the_edits_and_nothing_else_are_changes_and_versions(edited):
    assert edited.column(CHANGED) == sorted(EDITS)
    assert dict(edited.sql(VERSIONS)) == dict.fromkeys(EDITS, 2) | dict.fromkeys(NO_EDITS, 1)
    assert set(edited.sent) == {edited.urls[name] for name in EDITS}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_reaches_documents_a_cursor_and_diff(edited, name):
    url, (*_, column, shown) = edited.urls[name], EDITS[name]
    [now] = edited.column(f"SELECT {column} FROM documents WHERE url = ?", url)
    assert edited.before[url][column] != now == edited.sent[url][column]
    assert shown in command(edited, "diff", url)


def test_a_new_title_is_searched_and_reported(edited, tmp_path):
    assert [hit.url for hit in nightcrawl.search("Zeppelin", store=edited.store)] == [
        edited.urls["title"]
    ]
    command(edited, "report", "--output", tmp_path / "report.html")
    articles = (tmp_path / "report.html").read_text().split('<article class="item">')[1:]
    assert len(articles) == 6 and all("<ins>" in one or "<del>" in one for one in articles)


def test_show_gives_each_night_its_own_version_also_after_reprocess(edited):
    def shown():
        return [
            command(edited, "show", edited.urls[name], "--markdown", *at)
            for at in (["--at", edited.first_night], [])
            for name in ("title", "heading", "yaml")
        ]

    before = shown()
    wanted = "# Quay", "\n## Tides", YAML.format("  "), "# Zeppelin", "\n### Tides", YAML.format("")
    assert [part in text for part, text in zip(wanted, before, strict=True)] == [True] * 6
    edited(kind="reprocess", refresh=True, **SETTINGS)
    assert shown() == before
    assert edited.column(CHANGED) == sorted(EDITS)
    assert dict(edited.sql(VERSIONS)) == dict.fromkeys(EDITS, 2) | dict.fromkeys(NO_EDITS, 1)


def test_what_is_stamped_on_every_request_is_no_nightly_change(crawler, site):
    days, link = count(1), '<p>See <a href="{}">the list</a> of tides.'.format
    known = {
        "clock": (meta("article:modified_time"), lambda: datetime.now(UTC).isoformat()),
        "printed": (meta("article:published_time"), lambda: datetime.now(UTC).isoformat()),
        "status": (meta("description"), lambda: f"Tides as of {datetime.now(UTC).isoformat()}"),
        "nonce": (body(link("/a?_wpnonce={}")), lambda: next(days)),
        "session": (body(link("/a;jsessionid={}?b=1")), lambda: uuid.uuid4().hex),
        "time": (body(link("/a?at={}")), time.time_ns),
    }
    learned = {
        "opaque": (body(link("/a?r={}")), lambda: uuid.uuid4().hex),
        "path": (body(link("/{}/a")), uuid.uuid4),
        "daily": (lambda v: {"title": f"Tides for {v} March 2020"}, lambda: next(days)),
    }
    unreported = {
        "build": (meta("article:modified_time"), lambda: f"2020-03-{next(days):02}"),
        "ids": (body('<h2 id="h{}">Tides</h2>'), uuid.uuid4),
    }
    pages = known | learned | unreported
    for name, (form, value) in pages.items():
        site.routes[f"/{name}"] = lambda r, n=name, f=form, v=value: page(n, f, v())(r)
    crawler(*(site.url(f"/{name}") for name in pages), **SETTINGS)
    for _ in range(3):
        crawler(refresh=True, **SETTINGS)
    crawler(kind="reprocess", refresh=True, **SETTINGS)
    assert crawler.column(CHANGED) == sorted(learned)
    assert dict(crawler.sql(VERSIONS)) == dict.fromkeys(pages, 2) | dict.fromkeys(known, 1)

    site.routes["/opaque"] = html("opaque", link("/b?r=1"))
    site.routes["/nonce"] = html("nonce", link("/b?_wpnonce=1"))
    assert crawler(refresh=True, **SETTINGS).changed == 2
    latest = (
        "SELECT markdown LIKE '%/b?%' FROM pages WHERE parse_filename(url) IN ('opaque', 'nonce')"
    )
    assert crawler.column(latest) == [True, True]


@pytest.mark.parametrize("answer", ["304", "same body", "other markup"])
def test_an_edit_that_was_taken_for_a_stamp_arrives_at_the_next_visit(crawler, site, answer):
    def night(*seeds, value, note=""):
        for name in ("v", "token"):
            link = f'<p>See <a href="/a?{name}={value}">the list</a> of tides.<!--{note}-->'
            site.routes[f"/{name}"] = html(name, link)
            site.routes[f"/{name}"].etag = answer == "304"
        summary = crawler(*seeds, refresh=True, **SETTINGS)
        targets = r"SELECT regexp_extract(markdown, '=(\w+)', 1) FROM documents ORDER BY url DESC"
        return summary.changed, crawler.column(targets)

    night(site.url("/v"), site.url("/token"), value="film0001")
    assert night(value="film0002") == (1, ["film0002", "film0001"])
    assert night(value="film0003") == (0, ["film0002", "film0001"])
    note = "new" * (answer == "other markup")
    assert night(value="film0003", note=note) == (1, ["film0003", "film0003"])
    assert night(value="film0004") == (1, ["film0004", "film0003"])
    command(crawler, "verify")


@pytest.mark.parametrize("kind", ["crawl", "reprocess"])
def test_captures_that_were_one_version_come_apart_with_no_change(crawler, site, kind):
    names, blind = (
        ("unmodified", "restyled", "edited", "gone", "back"),
        {"ignore_text": ["Old|New"]},
    )
    urls = {name: site.url(f"/{name}") for name in names}
    site.routes |= {f"/{name}": html(name, title="Old") for name in names}
    crawler(*urls.values(), **blind)
    first_night = datetime.now(UTC).isoformat()
    site.routes |= {f"/{name}": html(name, title="New") for name in names}
    crawler(refresh=True, **blind)
    site.routes["/gone"] = site.routes["/back"] = Page(status=410)
    crawler(refresh=True, **blind)
    site.routes["/back"] = html("back", title="New")
    crawler(refresh=True, **blind)
    before = crawler.column(CHANGED)
    assert before == ["back", "back", "gone"]

    site.routes["/restyled"] = html("restyled", "<!-- -->", title="New")
    site.routes["/edited"] = html("edited", title="Old")
    crawler(kind=kind, refresh=True)
    crawler(refresh=True)

    assert crawler.column(CHANGED) == sorted([*before, "edited"])
    for name, url in urls.items():
        now = "Old" if name == "edited" or (name, kind) == ("gone", "crawl") else "New"
        assert crawler.column("SELECT title FROM pages WHERE url = ?", url) == [now], name
        assert command(crawler, "show", url).startswith(now), name
        assert command(crawler, "show", url, "--at", first_night).startswith("Old"), name
    command(crawler, "verify")


def test_time_passing_is_no_change_but_an_edit_that_looked_like_it_is_told_later(crawler, site):
    for crawler.days, age, delivery in (0, 13, 3), (1, 14, 2), (4, 17, 2):
        site.routes["/ticket"] = html(
            "ticket", f'<p>Opened <a href="/t?{age}">{age} days</a> ago.</p>'
        )
        site.routes["/parcel"] = html("parcel", f"<p>Delivery in {delivery} days.</p>")
        crawler(site.url("/ticket"), site.url("/parcel"), refresh=True, **SETTINGS)
        assert crawler.column(CHANGED) == (["parcel"] if crawler.days == 4 else [])
    assert dict(crawler.sql(VERSIONS)) == {"ticket": 1, "parcel": 2}
