"""A plug-in's handler, through a real entry point and real parser processes."""

import json

import pytest

from tests.crawler import Crawler, article, run_command
from tests.mockserver import Page

pytestmark = pytest.mark.slow


PLUGIN = """
import os, time
from nightcrawl.plugins import Content

class Moody:
    media_types = ("application/x-moody",)

    def __call__(self, capture):
        if capture.body == b"hang":
            time.sleep(600)
        if capture.body == b"crash":
            os._exit(1)
        return Content(f"It says {1 / len(capture.body.strip())}")
"""


def test_a_page_that_hangs_or_kills_its_parser_loses_only_its_text(site, tmp_path, monkeypatch):
    (plugins := tmp_path / "plugins" / "moody-1.dist-info").mkdir(parents=True)
    (plugins / "METADATA").write_text("Metadata-Version: 2.1\nName: moody\nVersion: 1\n")
    (plugins / "entry_points.txt").write_text("[nightcrawl.handlers]\nmoody = moody:Moody\n")
    (plugins.parent / "moody.py").write_text(PLUGIN)
    monkeypatch.setenv("PYTHONPATH", str(plugins.parent))
    monkeypatch.setenv("NIGHTCRAWL_EXTRACT_TIMEOUT", "8")
    # The user's own modules of these names must not be mistaken for the crawler's.
    for name in ("tasks.py", "storage.py", "flows/__init__.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    bodies = {"/hang": "hang", "/crash": "crash", "/raise": " ", "/fine": "fine"}
    site.routes |= {p: Page(b, content_type="application/x-moody") for p, b in bodies.items()}
    site.routes["/"] = article("Home", *bodies)

    result = run_command("crawl", site.url("/"), "--delay", 0, "--json", cwd=tmp_path)

    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["new"] == 2  # The others are no documents.
    store = Crawler(tmp_path / "crawl")
    problems = dict(store.sql("SELECT url, metadata ->> 'problem' FROM pages WHERE text = ''"))
    assert "took over 8 s; a longer extract_timeout" in problems.pop(site.url("/hang"))
    assert "code 1" in problems.pop(site.url("/crash"))
    assert "ZeroDivisionError" in problems.pop(site.url("/raise"))
    assert store.column("SELECT text FROM documents WHERE url LIKE '%fine'") == ["It says 0.25"]


def test_a_table_of_20_mb_is_extracted_whole_within_the_default_memory(site, tmp_path, monkeypatch):
    rows = [[str(n), f"name {n * 7919 % 10**6}", "12.50", "yes", "no"] for n in range(250_000)]
    cells = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>\n" for row in rows)
    site.routes["/"] = Page(f"<title>Prices</title><table>{cells}</table>")
    assert len(cells) > 20e6
    monkeypatch.setenv("NIGHTCRAWL_MAX_HTML_SIZE", "30MB")
    monkeypatch.setenv("NIGHTCRAWL_EXTRACT_TIMEOUT", "280")
    assert run_command("crawl", site.url("/"), "--delay", 0, cwd=tmp_path).returncode == 0
    texts = Crawler(tmp_path / "crawl").column("SELECT text FROM documents")
    assert [text.splitlines() for text in texts] == [list(map("\t".join, rows))]
