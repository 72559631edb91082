"""Endless spaces are cut, and long archives are not."""

import calendar
import gzip
import json
import random
import re
import string
import uuid
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest

from nightcrawl.tasks.entry import Entry
from nightcrawl.tasks.frontier.patterns.endless import trap_pattern
from nightcrawl.tasks.frontier.patterns.learner import Patterns, Sample
from nightcrawl.tasks.web.links.page import extract_links
from tests.outside import need, shared_data
from tests.tasks.frontier.in_memory import NOW
from tests.tasks.frontier.patterns.sites import SITE, WORDS, Crawl, number, sentence

TODAY = date(2026, 3, 1)
DOCS = Path("/usr/share/doc")
FACETS = {name: [f"{name}{w}" for w in WORDS[:4]] for name in ("tint", "fit", "make", "cut", "age")}


def series(write, *, last=10**9, name="/view?id="):
    def site(path):
        n = number(path)
        return write(n, random.Random(n)), [f"{name}{m}" for m in range(n, min(n + 1, last) + 1)]

    return site


def month(n, cells=False):
    text = calendar.month(2026 + n // 12, n % 12 + 1)
    return "\n".join(text.split()) if cells else text


def dated_calendar(path):
    year, index, *day = map(int, re.findall(r"\d+", path))
    if day:
        return f"{date(year, index, day[0]):%A %d %B %Y}\nNo events", []
    n = (year - 2026) * 12 + index - 1
    days = [f"{path}/{day}" for day in range(1, 29)]
    return month(n), [*days, *(f"/cal/{2026 + m // 12}/{m % 12 + 1}" for m in (n - 1, n + 1))]


def faceted(path, joiner="\n"):
    chosen = dict(parse_qsl(path.partition("?")[2]))
    items = [f"{sentence(n)} ${n * 7}.99" for n in random.Random(path).sample(range(60), 12)]
    links = ["/shop?" + urlencode(chosen | {k: v}) for k, values in FACETS.items() for v in values]
    return f"Filtered by {' '.join(chosen.values())}\n" + joiner.join(items), links


def growing(path):
    return f"You are in {path}", [f"{path}{word}/" for word in WORDS[:5]]


def tokens(path):
    source = random.Random(path)
    return f"Page {path}", [f"/t/{source.getrandbits(64):x}" for _ in range(3)]


def blank_tree(path):
    return "", [f"/view?id={number(path) * 2 + n}" for n in (0, 1)]


def stamp(n):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=n * 4001.7)


TRAPS = {
    "echo": series(lambda n, r: f"Item {n}\nPages {n - 2} {n - 1} {n} {n + 1} {n + 2}"),
    "timestamp": series(lambda n, r: f"Item {n} at {stamp(n):%c}, {stamp(n).isoformat()}"),
    "token": series(lambda n, r: f"Request {uuid.UUID(int=r.getrandbits(128))} in {r.random()} s"),
    "letters": series(lambda n, r: "Token " + "".join(r.choices(string.ascii_letters, k=12))),
    "counter": series(lambda n, r: f"You are visitor {48_000 + n}"),
    "timer": series(lambda n, r: f"Seite in {r.random():.3f} Sekunden erzeugt"),
    "blank": series(lambda n, r: ""),
    "calendar": series(lambda n, r: month(n)),
    "calendar cells": series(lambda n, r: month(n, cells=True)),
}


@pytest.mark.parametrize(
    ("site", "start"),
    [
        *(pytest.param(site, "/view?id=1", id=name) for name, site in TRAPS.items()),
        pytest.param(dated_calendar, "/cal/2026/3", id="months and days"),
        pytest.param(tokens, "/t/a1", id="token paths"),
        pytest.param(blank_tree, "/view?id=1", id="blank tree"),
        pytest.param(growing, "/a/", id="growing"),
    ],
)
@pytest.mark.parametrize("lease", [7, 500])
def test_a_trap_is_cut(site, start, lease):
    assert 100 < len(Crawl(site, start, lease=lease, limit=600).requested) <= 200


@pytest.mark.parametrize("joiner", ["\n", ", "])
@pytest.mark.parametrize("lease", [7, 500])
def test_facets_are_cut_sooner(joiner, lease):
    assert len(Crawl(partial(faceted, joiner=joiner), "/shop", lease=lease).requested) <= 100


ARCHIVES = {
    "one sentence": lambda n, r: sentence(n),
    "numbers": lambda n, r: "\n".join(f"{r.randrange(99)} {r.randrange(99)}" for _ in range(4)),
    "labelled numbers": lambda n, r: "\n".join(f"{w} {r.randrange(50)}" for w in WORDS[:6]),
    "numbered titles": lambda n, r: "\n".join(f"Post {n * 20 + i}" for i in range(20)),
    "korean": lambda n, r: sentence(n, ["바다", "하늘", "등대", "항구", "새벽", "시장", "바람"]),
    "chinese": lambda n, r: sentence(n, "山水风雨花鸟鱼虫云海", ""),
    "missing runs": lambda n, r: "" if n % 500 > 420 else sentence(n),
    "deleted runs": lambda n, r: "This post was deleted" if n % 500 > 340 else sentence(n),
    "mostly deleted": lambda n, r: "This post was deleted" if n % 4 else sentence(n),
}


@pytest.mark.parametrize("kind", ARCHIVES)
@pytest.mark.slow
def test_a_real_archive_is_crawled_whole(kind):
    assert len(Crawl(series(ARCHIVES[kind], last=2000), "/view?id=1").requested) == 2000


@pytest.mark.parametrize("gone", ["", "This post was deleted"])
def test_an_index_may_list_any_number_of_deleted_ids(gone):
    def site(path):
        if path == "/":
            return "Index", [f"/view?id={n}" for n in range(2000)]
        return gone if number(path) < 700 else sentence(path), []

    assert len(Crawl(site, "/").requested) == 2001


def test_a_bare_listing_lives_on_the_pages_it_leads_to():
    def site(path):
        n = number(path)
        if path.startswith("/post"):
            return sentence(n), []
        return "Read more", [f"/list?page={min(n + 1, 2000)}", f"/post/{n}"]

    assert len(Crawl(site, "/list?page=1").requested) == 4000


def test_an_archive_outlives_the_facets_on_its_own_path():
    archive = series(lambda n, r: sentence(n), last=1000, name="/shop?view=all&page=")
    requested = Crawl(
        lambda path: archive(path) if "page" in path else faceted(path),
        "/shop",
        "/shop?view=all&page=1",
    ).requested
    assert sum("page" in path for path in requested) == 1000
    assert len(requested) < 1250


def test_an_archive_that_runs_on_past_its_end_is_cut_there():
    requested = Crawl(
        series(lambda n, r: sentence(n) if n <= 500 else "None"), "/view?id=1"
    ).requested
    assert 500 < len(requested) <= 720


def test_productive_pages_are_read_only_by_sample():
    assert Crawl(series(lambda n, r: sentence(n), last=20), "/view?id=1").read == 0
    assert Crawl(series(lambda n, r: sentence(n), last=800), "/view?id=1").read < 125


def test_the_state_is_bounded():
    patterns = Patterns()
    for n in range(1500):
        name, text = sentence(n, joiner="-"), ". ".join(sentence(n * 20 + i) for i in range(20))
        url = f"{SITE}/{name}/x?{name}={n}"
        patterns.observe(Entry(url, url), Sample(text=partial(str, text)), NOW)
    assert len(patterns.dump()) < 128 * 1024


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("/www.site.test" * 4 + "/", "repeats 'www.site.test' 4 times"),
        ("/x" + "/a/b" * 3, "repeats 'a/b'"),
        ("".join(f"/d{n}" for n in range(50)), "50 levels"),
        ("/?s=1&s=1&s=1", "repeats 's=1'"),
        ("/?a=1&amp;amp;b=2", "escaped again"),
        ("/?" + "&".join(f"filter_{w}=1" for w in WORDS[:6]), "6 filters"),
        ("/events/2040/01/", "calendar page for 2040"),
        ("/calendar.php?month=1&year=2040", "calendar page for 2040"),
    ],
)
def test_patterns(path, named):
    assert named in trap_pattern(SITE + path, today=TODAY)


@pytest.mark.parametrize(
    "path",
    [
        "/events/2040",
        "/events/2040/12345",
        "/events/2040/10-years-on",
        "/events/2027/05/",
        "/events/2569/05/",
        "/product/2040/01",
        "/2001/01/01/01/",
        "/black/black/tree/main/src/black",
        "/?tag=a&tag=b&tag=c",
    ],
)
def test_real_urls_match_no_pattern(path):
    assert trap_pattern(SITE + path, today=TODAY) is None


def test_no_link_on_a_real_page_matches_a_pattern():
    articles, urls = shared_data("articles"), set()
    for name, truth in json.loads((articles / "truth.json").read_text()).items():
        body = gzip.decompress((articles / f"{name}.html.gz").read_bytes())
        page = extract_links(body, None, truth["url"], max_links=9999, requisites=True)
        urls.update(link.url for link in page.links)
    assert len(urls) > 10_000
    assert [url for url in urls if trap_pattern(url, today=TODAY)] == []


@pytest.mark.slow
def test_the_debian_documentation_passes():
    roots = ("python3.11/html", "postgresql-doc-15/html", "debian-handbook/html")
    need(all((DOCS / root).exists() for root in roots), f"Debian's documentation in {roots}")
    patterns = Patterns()
    files = [file for root in roots for file in sorted((DOCS / root).rglob("*.html"))]
    assert len(files) > 4900
    for file in files:
        url = f"{SITE}{file}"
        entry = Entry(url, url, discovered_from=f"{SITE}{file.parent}/index.html")
        assert (trap_pattern(url, today=TODAY), patterns.refusal(entry, NOW, NOW)) == (None, None)
        page = extract_links(file.read_bytes(), None, url, max_links=0, requisites=False)
        patterns.observe(entry, Sample(None, page.title, page.text, page.pictures), NOW)
