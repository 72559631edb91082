"""The cookbook's queries, its example and the exports, on three nights of the demo web."""

import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import nightcrawl
from nightcrawl.cli import main
from nightcrawl.demo.web import DemoWeb
from tests.crawler import Crawler, article
from tests.mockserver import Redirect, Server

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
RECIPES = dict(
    re.findall(
        r"^## ([^\n]+)\n(?:(?!^## ).)*?```sql\n(.*?)```",
        (ROOT / "docs/cookbook.md").read_text(encoding="utf-8"),
        re.MULTILINE | re.DOTALL,
    )
)
SEA_WALL, REGATTA = "news/council/sea-wall-repair", "news/harbour/regatta-entries"


@pytest.fixture(scope="module")
def nights(prefect, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    crawler, ends = Crawler(folder / "store"), []
    # The demo's sites have no redirect and no broken link, so an untidy one joins them.
    with DemoWeb() as web, Server() as untidy:
        untidy.routes["/"] = article("Untidy", "/old", "/missing", "/ping")
        untidy.routes["/new"] = article("New", "/missing", head='<meta name=robots content="noai">')
        for source, target in {
            "old": "older",
            "older": "new",
            "ping": "pong",
            "pong": "ping",
        }.items():
            untidy.routes[f"/{source}"] = Redirect(f"/{target}", 301)
        for night in range(3):
            web.night = crawler.days = night
            crawler(*web.seeds, untidy.url("/"), refresh=True, allow_private=True, workers=1)
            ends += crawler.column("SELECT max(ended_at) + INTERVAL 1 HOUR FROM runs")
            since = ["--since", str(folder / "cursor")] if night else []
            files = ["-o", f"{folder}/{night}.jsonl", "--save-cursor", str(folder / "cursor")]
            assert main(["export", "--store", str(crawler.store), *since, *files]) == 0

    def short(value):
        if isinstance(value, list | tuple):
            return type(value)(map(short, value))
        if not isinstance(value, str):
            return value
        value = value.replace(untidy.url("/"), "untidy/")
        return re.sub(r"http://(\w+)\.localhost:\d+", r"\1", value)

    with nightcrawl.connect(crawler.store) as con:
        yield SimpleNamespace(store=crawler.store, con=con, ends=ends, short=short, folder=folder)


CHECKS = {}


def answers(question):
    return lambda check: CHECKS.setdefault(question, check)


@pytest.mark.parametrize("question", RECIPES)
def test_recipe(nights, question):
    first_night = nights.ends[0].isoformat()
    query = RECIPES[question].replace("2026-03-01 12:00:00+00", first_night)
    CHECKS[question](nights.short(nights.con.sql(query).fetchall()))


def test_every_check_has_its_recipe():
    assert CHECKS.keys() == RECIPES.keys()


@answers("What changed last night?")
def _(rows):
    assert [row[:2] for row in rows] == [
        ("changed", "blog/"),
        ("changed", "mirror/"),
        ("changed", "news/"),
        ("changed", "shop/catalogue"),
        ("changed", "shop/products/oilskin-jacket"),
        ("gone", REGATTA),
        ("new", "blog/post?no=6"),
        ("new", "news/harbour/wreck-timbers"),
    ]


@answers("Which words did each edit add and remove?")
def _(rows):
    assert [row[2:] for row in rows if row[0] == SEA_WALL] == [(["£4.2"], ["£2.4"])]


@answers("Which links are broken, and who links to them?")
def _(rows):
    assert rows == [("untidy/missing", 404, "not_found", ["untidy/", "untidy/new"])]


@answers("Where do redirects lead?")
def _(rows):
    assert rows == [
        ("untidy/old", 2, ["untidy/old", "untidy/older", "untidy/new"]),
        ("untidy/ping", 2, ["untidy/ping", "untidy/pong", "untidy/ping"]),
        ("untidy/pong", 2, ["untidy/pong", "untidy/ping", "untidy/pong"]),
        ("untidy/older", 1, ["untidy/older", "untidy/new"]),
    ]


@answers("Which pages are copies of each other?")
def _(rows):
    syndicated = (
        "harbour/electric-ferry-trials",
        "harbour/lighthouse-lens",
        "harbour/wreck-timbers",
        "nature/oysters-return",
    )
    assert sorted(sorted([kept, *urls]) for kept, _, urls in rows if "tides" not in kept) == [
        [f"mirror/{path}", f"news/{path}"] for path in syndicated
    ]


@answers("What did the corpus say on a given date?")
def _(rows):
    texts = {url: text for url, _, text in rows}
    assert len(texts) == len(rows)
    assert "£4.2 million" in texts[SEA_WALL] and REGATTA in texts
    assert "news/nature/humpback-in-the-sound" not in texts


@answers("Which pages have gone, and what did they say?")
def _(rows):
    ((url, title, _, text),) = rows
    assert (url, title) == (REGATTA, "Last call for regatta entries")
    assert "Crews have until midnight" in text


@answers("Which pages change most?")
def _(rows):
    edits = {url: count for url, count, _ in rows}
    assert (edits["news/"], edits[SEA_WALL], rows[0][1]) == (2, 1, 2)
    assert "news/nature/terns-record-season" not in edits  # only its advert changes


@answers("Which pages are linked to most?")
def _(rows):
    assert rows[0][:2] == ("news/", "Latest news")
    assert {url: count for url, _, count in rows}["blog/"] == 6  # from each post


@answers("What was left out, and why?")
def _(rows):
    assert ("news.localhost", "robots", 1, "news/subscribers/") in rows


@answers("How much text is there for training, by language?")
def _(rows):
    assert [row[:2] for row in rows] == [("en", 33), ("ko", 7)]


def test_the_example_prints_a_digest(nights):
    command = [sys.executable, ROOT / "examples/morning_digest.py", nights.store]

    digest = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout

    assert f"  gone    'Last call for regatta entries'  {REGATTA}\n" in nights.short(digest)
    assert re.search(r"oilskin-jacket\n +'in stock.' -> 'sold out.'", digest)
    assert "sea-wall" not in digest


def test_nightly_exports_replay_to_documents(nights, capsys):
    def rows(text):
        return [json.loads(line) for line in text.split("\n") if line]

    def export(*args):
        assert main(["export", "--store", str(nights.store), *args]) == 0
        return rows(capsys.readouterr().out)

    def replayed(*exports):
        latest = {row["page_id"]: dict(row) for rows in exports for row in rows}
        return {id: row for id, row in latest.items() if row.pop("op", "upsert") == "upsert"}

    first, second, third = (rows((nights.folder / f"{n}.jsonl").read_text()) for n in range(3))
    by_date = export("--since", nights.ends[1].isoformat())

    assert replayed(first, second, third) == replayed(first, second, by_date) == replayed(export())
    (regatta,) = (row["page_id"] for row in first if row["url"].endswith("regatta-entries"))
    assert {row["page_id"]: row["op"] for row in third}[regatta] == "delete"
    assert export("--since", nights.ends[2].isoformat()) == []
