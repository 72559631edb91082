"""`diff` with no URL, and `--at` on the commands."""

import json

import pytest

import nightcrawl
from nightcrawl.cli import main
from tests.corpus import SEED, url
from tests.dated import Dated, day, night
from tests.storage.export.test_documents import erase

LONG = "word " * 100


@pytest.fixture
def dated(tmp_path):
    with Dated(tmp_path / "store") as dated:
        names = ("fee", "back", "moved", "hidden", "twin", "copy")
        dated.see(0, dict.fromkeys(names, "It costs 10 pounds."))
        dated.see(1, {"back": "Closed.", "brief": "Here today."})
        dated.see(2, {"fee": "It costs 12 pounds.", "back": "It costs 10 pounds."})
        dated.see(2, {"fresh": ("Fresh\x1b[2J", f"one\ngone {SEED}\n{LONG}")})
        dated.lose(2, "brief")
        dated.lose(2, "moved", url("fresh"))
        dated.mark("hidden", noindex=True)
        dated.copies("copy", "twin")
        dated.exclude("hidden", "noindex", night(2))
        dated.exclude("copy", "duplicate", night(2))
        dated.run(2)
        yield dated


@pytest.fixture
def run(dated, capsys):
    def run(*args, code=0):
        assert main([*map(str, args), "--store", dated.store.location]) == code
        return [text.replace(SEED, "/") for text in capsys.readouterr()]

    return run


def test_every_page_that_differs_is_listed_with_its_words(run):
    out, err = run("diff", "--from", day(0))
    assert [line for line in out.splitlines() if line] == [
        "changed /fee",
        "[-2026-03-01 00:00:00 UTC-] {+2026-03-03 00:00:00 UTC+}",
        "    It costs [-10-]{+12+} pounds.",
        "new /fresh",
        "    Title: {+Fresh\\x1b[2J+}",
        "    {+one",
        "    gone /",
        f"    {'word ' * 25}…+}}",
        "gone /hidden (noindex)",
        "    [-It costs 10 pounds.-]",
        "gone /moved (moved to /fresh)",
        "    [-It costs 10 pounds.-]",
    ]
    assert err == "4 pages differ: 1 new, 1 changed, 2 gone.\n"


@pytest.mark.slow
def test_json_an_end_and_a_site(run, dated):
    out, _ = run("diff", "--from", dated.run(0), "--to", day(1), "--site", url("ba"), "--json")
    [row] = map(json.loads, out.splitlines())
    assert (row["kind"], row["url"]) == ("changed", "/back")
    assert row["after"]["since"] == "2026-03-02T00:00:00+00:00"
    assert row["passages"][0][:2] == [
        {"kind": "removed", "text": "It costs 10 pounds"},
        {"kind": "added", "text": "Closed"},
    ]


@pytest.mark.slow
def test_commands_take_a_run(run, dated):
    first = dated.run(0)
    query = "SELECT count(*) AS n FROM documents WHERE text LIKE '%10%'"
    assert run("sql", query, "--at", first, "--format", "jsonl")[0] == '{"n": 6}\n'
    assert "10 pounds" in run("show", url("fee"), "--at", first)[0]
    assert "[-10-]{+12+}" in run("diff", url("fee"), "--from", first)[0]
    assert "12 pounds" not in (chunks := run("export", "--chunks", "--at", first)[0])
    assert chunks.count("10 pounds") == 6


@pytest.mark.slow
def test_a_cursor_brings_its_copy_to_any_time(dated, tmp_path):
    store, copy = dated.store.location, {}
    for number in 1, 2, 0:
        for row in nightcrawl.export(store, at=day(number), cursor=tmp_path / "cursor"):
            copy[row["page_id"]] = row["text"]
        whole = {row["page_id"]: row["text"] for row in nightcrawl.export(store, at=day(number))}
        assert {page: text for page, text in copy.items() if text} == whole
    assert list(whole.values()) == ["It costs 10 pounds."] * 6


@pytest.mark.slow
def test_a_purged_page_is_absent_at_every_time(run, dated):
    erase(dated, "fee")
    for args in ("export", "--at"), ("search", "pounds", "--at"), ("diff", "--from"):
        out, _ = run(*args, day(0))
        assert "/moved" in out
        assert "/fee" not in out


@pytest.mark.slow
def test_a_mistake_is_refused_with_its_remedy(run):
    for *args, said in (
        ("diff", "--from WHEN"),
        ("diff", "--to", day(1), "--from WHEN"),
        ("diff", url("fee"), "--site", "a.test", "Leave out the URL"),
        ("diff", "--from", day(2), "--to", day(1), "Swap"),
        ("diff", "--from", day(-1), "earliest"),
        ("diff", "--from", day(0), "--tag", "none", "No site has the tag"),
        ("export", "--at", day(1), "--since", day(0), "--save-cursor"),
        ("export", "--at", day(1), "--until", day(1), "--format", "cdxj", "one of them"),
        ("export", "--until", day(1), "give --at"),
        ("export", "--format", "warc", "site.warc.gz"),
        ("export", "-o", "site.warc", "Name it site.warc.gz"),
    ):
        assert said in run(*args, code=2)[1], args
