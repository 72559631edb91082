"""Pages go through extraction, `compare`, the search for copies and the gate, night after night."""

from datetime import UTC, datetime, timedelta

import pytest

from nightcrawl.storage import host_groups
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.text import EXCLUSIONS, EXTRACTED, FINGERPRINTS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.compare import compare
from nightcrawl.tasks.dedup.gate import update_exclusions
from nightcrawl.tasks.dedup.judge import newly_refused, rejudge
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.dedup.task import dedup
from nightcrawl.tasks.dedup.views import find_views
from nightcrawl.tasks.extract import parser
from nightcrawl.tasks.extract.config import ExtractorConfig
from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from tests.crawler import WORDS
from tests.crawler import prose as words

pytestmark = pytest.mark.slow
SITE = "http://a.test"
NAMES = WORDS[:6]
GONE = None


class Nights:
    def __init__(self, writer):
        self.writer, self.now, self.settings = (
            writer,
            datetime(2025, 1, 1, tzinfo=UTC),
            DedupSettings(),
        )

    def __call__(self, *batches):
        """Each batch is one commit. Returns the night's rows of `changes`."""
        writer = self.writer
        self.now = began = self.now + timedelta(days=1)
        for batch in batches:
            text = compare(writer, EXTRACTED.rows(self._seen(began, *one) for one in batch.items()))
            verdicts = dedup.fn(writer, text.for_dedup, self.settings)
            writer.commit(text.rows | {FINGERPRINTS: verdicts}, fresh=text.fresh)
        views = find_views(writer, began, self.settings)
        rows = update_exclusions(writer, [str(began)], began, self.now + timedelta(hours=1), views)
        writer.commit({EXCLUSIONS: rows})
        self.left = sorted(rows.filter(rows["has_left"])["reason"].to_pylist())
        return self.ask(f"SELECT url, kind FROM stored.reported WHERE run_id = '{began}'")

    def ask(self, sql):
        rows = self.writer.con.sql(sql).fetchall()
        return {url.removeprefix(SITE): value for url, value in rows}

    @property
    def excluded(self):
        return self.ask("SELECT url, excluded FROM stored.gate WHERE excluded NOTNULL")

    def _seen(self, began, path, markup):
        self.now += timedelta(seconds=1)
        url = path if "://" in path else SITE + path
        media_type, host = "text/plain" if path.endswith(".txt") else "text/html", url.split("/")[2]
        row = {"key": url, "url": url, "host": host, "seed": f"{SITE}/", "run_id": str(began)}
        row |= {"fetch_id": str(self.now), "fetched_at": self.now, "role": "page", "sight": "gone"}
        if markup is GONE:
            return row
        content = read(Capture(url, media_type, f"{media_type}; charset=utf-8", markup.encode()))
        flags = {"sight": "body", "noindex": "noindex" in markup, "noai": False, "ai_barred": False}
        return row | parser.columns(content, ExtractorConfig()) | flags


@pytest.fixture
def night(tmp_path, monkeypatch):
    class Admitted:  # Outages have tests of their own.
        def __init__(self, _reader, extracted, *_):
            self.admitted, self.held = extracted.to_pylist(), extracted[:0]

    monkeypatch.setattr("nightcrawl.tasks.changes.compare.screen", Admitted)
    with Writer.open(Store(tmp_path)) as writer:
        yield Nights(writer)


def prose(name):
    return f"{words(name)[:150]}. It is about the {name}. {words(name)[150:]}"


def page(title, body, head=""):
    return f"<title>{title}</title>{head}<main><h1>{title}</h1>{body}</main>"


def post(name, more="", head=""):
    return page(f"All about the {name}", f"<p>{prose(name)}</p>{more}", head)


def link(name):
    return f"<a href=/{name}>All about the {name}</a>"


def table(names, cell="open", title="Tickets"):
    rows = "".join(f"<tr><td>{link(name)}<td>{cell}" for name in names)
    return page(title, f"<table><tr><th>Subject<th>State{rows}</table>")


def teasers(names, text=prose):
    return "".join(f"<article><h2>{link(n)}</h2><p>{text(n)}</p></article>" for n in names)


FORM = "<form><label>Your name <input></label><button>Send</button></form>"
POSTS = {f"/{name}": post(name, FORM * (name == NAMES[-1])) for name in NAMES}
VIEWS = {
    "/tickets?sort=subject": table(sorted(NAMES)),
    "/tickets?owner=kim": table(NAMES[:3], title="Tickets of kim"),
    "/tag/sea": page("Tag: sea", teasers(NAMES[:3])),
    "/page/2": page("Page 2", teasers(NAMES[:1], lambda name: prose(name)[:90] + " […]")),
    f"/{NAMES[2]}?tab=notes": post(NAMES[2], FORM),
    f"/{NAMES[3]}?tab=notes": post(NAMES[3], "<p>#1</p>"),
    "/search": page("Search", FORM),
    f"/{NAMES[0]}/review/add": post(NAMES[0], FORM),
    f"/{NAMES[1]}/quote/1": page(
        f"All about the {NAMES[1]}", f"<p>{prose(NAMES[1]).split('. ')[1]}.</p>"
    ),
}


def test_views_and_forms_are_no_documents_whatever_came_first(night):
    changes = night(VIEWS, {"/tickets": table(NAMES)}, POSTS)
    assert night.excluded.keys() == VIEWS.keys()
    assert changes == dict.fromkeys([*POSTS, "/tickets"], "new")
    assert night.left == []


def test_hosts_that_are_searched_for_views_in_separate_groups_each_get_theirs(night, monkeypatch):
    monkeypatch.setattr(host_groups, "_PAGES_AT_ONCE", 1)
    hosts = ["http://b.test", "http://c.test"]
    for host, names in zip(hosts, (NAMES[:3], NAMES[3:]), strict=True):
        night({f"{host}/{name}": post(name) for name in names})
    tags = {f"{hosts[0]}/tag": NAMES[:3], f"{hosts[1]}/tag": NAMES[3:]}
    night({url: page("Tag", teasers(names)) for url, names in tags.items()})
    assert night.excluded == dict.fromkeys(tags, "view")


def test_a_manuals_sources_are_views(night):
    source = f"Tides\n=====\n\n.. note:: See :ref:`charts`.\n\n{prose('tide')}"
    night(
        {
            "/_sources/tide.rst.txt": source,
            "/_sources/lone.rst.txt": "Alone.",
            "/tide.html": post("tide"),
        }
    )
    assert night.excluded.keys() == {"/_sources/tide.rst.txt"}


RELATED = f"<ul>{''.join(f'<li>{link(name)}' for name in NAMES)}</ul>"
GRID = [(one, other) for one in range(3) for other in range(3)]
TOWNS, JOBS = ["Leeds", "York", "Hull"], ["Nurse", "Porter", "Cook"]
KEPT = {
    "figures": {
        f"/bolt?id={a}{b}": page(
            "Bolt", f"<p>Length: {a + 4}0 mm</p><p>Pack of {b + 5}</p>{RELATED}"
        )
        for a, b in GRID
    },
    "combined figures": {
        f"/bolt?id={a}{b}": page(
            "Bolt", f"<table><tr><td>Length<td>{a}<tr><td>Width<td>{b}</table>"
        )
        for a, b in GRID
    }
    | {"/bolt": page("Bolt", "<p>Choose a bolt.</p>")},
    "combined words": {
        f"/job/{a}{b}": page(JOBS[a], f"<p>We are hiring.</p><p>{TOWNS[b]}</p>{FORM}")
        for a, b in GRID
    },
    "combined words above a list": {
        f"/job/{a}{b}": page(JOBS[a], f"<p>We are hiring.</p><p>{TOWNS[b]}</p>{RELATED}")
        for a, b in GRID
    },
    "combined words under a list": {
        f"/jobs/{a}{b}": page(JOBS[a], f"<p>{TOWNS[b]}</p>") for a, b in GRID
    }
    | {"/jobs": page("Jobs", teasers(NAMES, lambda name: f"Mind the {name}."))},
    "numbered items under a list of cards": {
        f"/item{n}": page(f"Item {n}", f"<p>{prose(n)}</p>") for n in range(3)
    }
    | {
        "/all": page(
            "All", "".join(f"<a href=/item{n}>Item {n}</a><p>{prose(n)}</p>" for n in range(3))
        )
    },
    "days": {
        f"/menu{query}": page("Menu", f"<p>2025-03-0{day}</p><p>Soup</p><p>Fish</p>")
        for day, query in enumerate(["", "?day=2", "?day=3"], 1)
    },
    "colours": {
        f"/{thing}{query}": page(thing, f"<p>Our {thing} is made by hand.</p><p>{colour}</p>")
        for thing in ("mug", "jug")
        for query, colour in {"": "White", "?v=1": "Red", "?v=2": "Blue", "/3": "Green"}.items()
    },
    "photographs": {
        f"/photo/{town}": page(
            f"{town} at dawn",
            "<img src=/p.jpg><ul>" + "<li><a href=/a>Next</a>" * 3,
        )
        for town in TOWNS
    },
    "stubs": {
        f"/stub/{town}": page(town, f"<p>This page is a stub.</p>{RELATED}") for town in TOWNS
    },
    "prices in a list": {f"/sale/{n}": table(NAMES, f"£1{n}.50") for n in range(3)},
    "counts in a list": {f"/stock/{n}": table(NAMES[n::2], "7") for n in range(2)},
    "a remark in a list": {
        "/notes": page("Notes", teasers(NAMES, lambda name: f"Mind the {name}."))
    },
    "a list of pages that we lack": {
        "/elsewhere": page("Elsewhere", teasers(WORDS[10:16], lambda _: ""))
    },
    "a seed": {"/": page("Home", teasers(NAMES))},
}


@pytest.mark.parametrize("pages", KEPT.values(), ids=KEPT)
def test_what_no_other_page_says_stays(night, pages):
    night(pages, POSTS)
    assert night.excluded == {}


def test_a_messages_own_page_is_a_view_of_its_thread(night):
    def message(n, title, more=""):
        rows = f"<tr><td>Author<td>kim<tr><td>Date<td>2025-03-0{n} 10:00{more}"
        return page(title, f"<table>{rows}</table><p>Buoy {n} is adrift.</p>").replace("h1>", "h2>")

    thread = page("Buoys", "".join(f"<p>Buoy {n} is adrift.</p>" for n in range(1, 6)))
    messages = {
        f"/m{n}": message(n, "Message").replace("</title>", f" {n}</title>") for n in (1, 2, 3)
    }
    own = {"/m4": message(4, "Urgent"), "/m5": message(5, "Message", "<tr><td>Depth<td>12")}
    night(messages, own, {"/thread": thread})
    assert night.excluded.keys() == {"/m2", "/m3"}  # The first is alone in naming the author.


def test_deduplicate_false_keeps_views_too(night):
    night.settings = DedupSettings(deduplicate=False)
    assert night(VIEWS, POSTS).keys() == VIEWS.keys() | POSTS.keys()


def test_one_edit_is_one_row(night):
    name, more = NAMES[0], "<p>It has moved to the north pier.</p>"

    def site(more):
        shown = teasers(NAMES, lambda one: prose(one) + more * (one == name))
        return (
            {"/mirror": post(name, more), "/latest": page("Latest", shown)},
            {
                "/kim": page("Kim", f"<p>Kim has 12 boats</p>{shown}"),
                f"/{name}?r=1": post(name, more),
            },
        )

    night(POSTS, *site(""))
    assert "/kim" not in night.excluded
    assert night(*site(more), {f"/{name}": post(name, more)}) == {f"/{name}": "changed"}
    assert night.left == []


def test_an_edit_to_what_only_a_list_says_is_a_row(night):
    night(POSTS, {"/tickets": table(NAMES[:4])})
    assert night({"/tickets": table(NAMES)}) == {}
    assert night({"/tickets": table(NAMES, "closed")}) == {"/tickets": "changed"}
    assert night({"/tickets": GONE}) == {"/tickets": "gone"}


def test_a_view_that_is_not_fetched_again_stays_one(night):
    night(POSTS, {"/tag/sea": VIEWS["/tag/sea"]})
    night({f"/{NAMES[0]}": post("rewritten")})
    assert night.excluded == {"/tag/sea": "view"}
    night({"/tag/sea": VIEWS["/tag/sea"]})  # Now it is known to be alone in saying that.
    assert night.excluded == {}


COPIES = ["/a", "/a?r=1", "/a?r=2", "/mirror"]


@pytest.mark.parametrize("same_night", [True, False])
@pytest.mark.parametrize("order", [COPIES, COPIES[::-1]])
def test_one_deletion_is_one_row(night, order, same_night):
    night(dict.fromkeys(COPIES, post("a")))
    batches = [{path: GONE} for path in order]
    rows = [night(*batches)] if same_night else list(map(night, batches))
    assert [row for some in rows for row in some.items()] == [("/a", "gone")]


def test_a_copy_that_has_outlived_its_original_is_reported_like_any_page(night):
    night({"/a": post("a"), "/mirror": post("a")})
    assert night({"/a": GONE, "/mirror": post("a")}) == {"/a": "gone"}
    assert night({"/mirror": GONE}) == {"/mirror": "gone"}


def test_earlier_rows_stay_when_a_page_becomes_a_copy(night):
    night({"/a?r=1": post("a")})
    night({"/a": post("a")})
    assert night.ask("SELECT url, kind FROM stored.reported") == {"/a?r=1": "new", "/a": "new"}
    assert night.left == ["duplicate"]


def test_pages_that_leave_are_counted_once_by_reason(night):
    night(POSTS, {"/closed": post("closed", head="noindex")})
    night(
        {
            f"/{NAMES[0]}": post(NAMES[0], head="<meta name=robots content=noindex>"),
            f"/{NAMES[1]}": GONE,
        }
    )
    assert night.left == ["gone", "noindex"]
    night(POSTS)
    assert (night.left, night.excluded) == ([], {"/closed": "noindex"})


def test_a_page_that_is_refused_gives_way_to_its_successor(night):
    def answer(state, reason):
        row = {"key": f"{SITE}/old", "host": "a.test", "state": state, "reason": reason}
        night.writer.commit({FRONTIER: FRONTIER.rows([row])})
        night.writer.commit({FINGERPRINTS: newly_refused(night.writer)})
        night.writer.commit({FINGERPRINTS: rejudge(night.writer, night.settings)})
        return night.excluded

    night({"/old": post("a")}, {"/new": post("a")})
    assert answer("failed", "server_error") == {"/new": "duplicate"}
    assert answer("failed", "client_error") == {"/old": "duplicate"}
    assert answer("fetched", None) == {"/new": "duplicate"}


def test_a_selection_is_deduplicated_within_itself(night):
    versions = {f"/{version}{path}": POSTS[path] for version in ("2.0", "1.0") for path in POSTS}
    sources = {f"/{v}/_sources/tide.txt": prose("source") for v in ("2.0", "1.0")}
    night(sources, {"/2.0/tide.html": post("tide")})
    night(versions, {f"/1.0/{NAMES[0]}?print=1": post(NAMES[0])})

    def selected(*prefixes):
        with night.writer.store.connect() as con:
            Selection(prefixes=tuple(f"a.test{one}" for one in prefixes)).show_documents(con)
            return {
                url.removeprefix(SITE) for (url,) in con.sql("SELECT url FROM selected").fetchall()
            }

    assert selected("/1.0/") == {f"/1.0{path}" for path in POSTS}
    assert (
        selected("/1.0/", "/2.0/")
        == selected()
        == {f"/2.0{path}" for path in [*POSTS, "/tide.html"]}
    )
