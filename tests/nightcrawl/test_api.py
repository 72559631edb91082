import json
import subprocess
import sys

import pytest

import nightcrawl
from nightcrawl.api.options import Options
from nightcrawl.cli import main
from nightcrawl.flows.settings.model import Settings
from tests.crawler import prose
from tests.mockserver import Page

SCRIPT = """
import os, sys, nightcrawl
assert not {"prefect", "duckdb", "pydantic"} & set(sys.modules)
before = {name for name in os.environ if name.startswith(("PREFECT", "no_proxy"))}
print([nightcrawl.crawl(sys.argv[1], store="s", delay=0, refresh=True).outcomes for _ in "ab"])
assert before == {name for name in os.environ if name.startswith(("PREFECT", "no_proxy"))}
"""


def test_every_setting_is_a_typed_keyword():
    assert set(Options.__annotations__) | {"store"} == set(Settings.model_fields)


def test_mistakes_are_public_exceptions(tmp_path):
    with pytest.raises(nightcrawl.InputError, match="Did you mean max_pages"):
        nightcrawl.crawl("http://127.0.0.1:1/", store=tmp_path, max_page=1)
    with pytest.raises(nightcrawl.NightcrawlError, match="nothing"):
        nightcrawl.search("word", store=tmp_path / "nothing")


@pytest.mark.slow
def test_a_script_with_no_guard_crawls_twice(site, tmp_path):
    site.routes["/"] = Page("<p>Hello</p>")
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py", site.url("/")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("[{'ok': 1}, {'not_modified': 1}]\n", "")


def manual(team, second="b"):
    return Page(
        f"<title>Manual</title><nav><b class=team>{team}</b></nav><main><h1>Manual</h1>"
        f"<p>{prose(team[0])}</p><section id=one><h2>One</h2><p>{prose(second)}</p></section>"
        f'<h2><a name="t w o"></a>Two</h2><p>{prose("c")}</p></main>'
    )


@pytest.mark.slow
def test_fields_chunks_and_search_follow_a_site(crawler, site, tmp_path, capsys):
    site.routes = {"/a": manual("Ada"), "/b": manual("Bo", "other")}
    sites = [{"seeds": site.url("/a"), "tags": ["first"]}, {"seeds": site.url("/b")}]
    crawler(site=sites)

    def changes(name, **options):
        return list(
            nightcrawl.export(crawler.store, cursor=tmp_path / name, tag="first", **options)
        )

    first = changes("chunks", chunks=True)
    assert [(row["op"], row["url"], row["headings"]) for row in first] == [
        ("upsert", site.url("/a"), ["Manual"]),
        ("upsert", site.url("/a#one"), ["Manual", "One"]),
        ("upsert", site.url("/a#t%20w%20o"), ["Manual", "Two"]),
    ]
    hits = nightcrawl.search("manual", store=crawler.store, tag="first")
    assert ([hit.url for hit in hits], hits.total) == ([site.url("/a")], 1)

    assert main(["show", site.url("/a"), "--select", ".team", "--store", str(crawler.store)]) == 0
    assert capsys.readouterr().out == "Ada\n"
    sites[0]["fields"] = {"team": ".team", "typo": ".teem"}
    site.log.clear()
    summary = crawler(kind="reprocess", refresh=True, site=sites)
    assert (summary.unmatched_fields, site.log) == ({site.url("/a"): ["typo"]}, [])
    [page] = changes("pages", content_only=True)
    assert json.loads(page["fields"]) == {"team": "Ada", "typo": None}

    crawler(site=sites, refresh=True)
    assert changes("pages", content_only=True) == changes("chunks", chunks=True) == []

    site.routes["/a"] = manual("Alan", second="edited")
    crawler(site=sites, refresh=True)
    assert crawler.column("SELECT fields->>'team' FROM pages WHERE fields NOTNULL") == ["Alan"]
    for _ in nightcrawl.export(crawler.store, cursor=tmp_path / "chunks", chunks=True, tag="first"):
        break  # so the same rows come again
    upsert, delete = sorted(changes("chunks", chunks=True), key=lambda row: row["op"], reverse=True)
    assert (prose("edited") in upsert["text"], delete["chunk_id"]) == (True, first[1]["chunk_id"])
    with pytest.raises(nightcrawl.InputError, match="cursor for chunks"):
        changes("chunks")
