"""sql, status, show and diff, on one crawled store."""

import io
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from nightcrawl.explore.statements import is_complete
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.writer import Writer
from tests.crawler import COMMAND
from tests.explored import FIRST, KOREAN, SECOND, THIRD, explored  # noqa: F401

# ruff: noqa: F811


def hours_ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).isoformat()


def test_sql_takes_its_format_from_the_file_name(explored, tmp_path):
    query = "SET VARIABLE t = 'Twin'; SELECT count(*) n FROM pages WHERE title = getvariable('t')"
    assert explored.run("sql", query, "--output", tmp_path / "a.JSONL")[0] == 0
    assert (tmp_path / "a.JSONL").read_text() == '{"n": 2}\n'


def test_sql_reads_a_piped_query(explored, monkeypatch):
    query = "\ufeff-- runs\r\nSELECT count(*) AS 밤 FROM runs;\r\n".encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(query)))
    assert explored.text("sql", "--format", "csv") == "밤\n3"


def test_sql_sees_the_comments_on_views(explored):
    query = "SELECT comment FROM duckdb_views() WHERE view_name = 'runs' AND comment NOTNULL"
    assert explored.text("sql", query).endswith("One row per run.")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["sql", "SELEC 1 FROM"], "Parser Error"),
        (["sql", "FROM page"], "The views are"),
        (["sql", "SELECT title::INT FROM pages"], "Conversion Error"),
        (["sql", " -- nothing"], "empty"),
        (["sql", "FROM pages", "--output", "a.xlsx"], "--format"),
        (["show", "~/story", "--at", "1/2/26"], "2026-03-01"),
        (["why", "ftp://a.test/"], "http://"),
        (["diff", "~/story", "--from", "2026-02-01", "--to", "2026-01-01"], "Swap"),
    ],
)
def test_a_mistake_exits_2_and_says_what_to_do(explored, args, said):
    code, out, err = explored.run(*args)
    assert (code, out) == (2, b"") and said in err.decode()


def test_a_statement_ends_only_at_a_real_semicolon():
    assert all(map(is_complete, ["SELECT 1;", "SELECT '바다'\n; -- done"]))
    assert not any(map(is_complete, ["SELECT 1", "SELECT ';", "SELECT 1 -- ;", "SELECT 1; FROM"]))


def test_the_prompt_survives_errors_and_keeps_history(explored, tmp_path):
    keyboard, terminal = pty.openpty()
    typed = ".views\n.describe runs\nFROM nope;\nSELECT 40 +\ncount(*) AS n FROM runs;\n.quit\n"
    with subprocess.Popen(
        [*COMMAND, "sql", "--store", explored.store],
        stdin=terminal,
        stdout=terminal,
        stderr=subprocess.PIPE,
        env=os.environ | {"XDG_STATE_HOME": str(tmp_path), "TERM": "dumb"},
    ) as prompt:
        os.close(terminal)
        os.write(keyboard, typed.encode())
        screen = b""
        with os.fdopen(keyboard, "rb", buffering=0) as output, suppress(OSError):  # at hang-up
            while chunk := output.read(4096):
                screen += chunk
        assert b"nope does not exist" in prompt.stderr.read()
    assert prompt.returncode == 0
    for expected in (b"One row per run.", b"When it began.", b"\n43\r\n(1 row)"):
        assert expected in screen
    assert "nope;" in (tmp_path / "nightcrawl" / "sql_history").read_text()


def test_reading_loads_no_crawler(explored):
    script = """if True:
        import sys
        from nightcrawl.cli import main
        assert not {"duckdb", "pyarrow"} & set(sys.modules)
        for command in (["status"], ["sql", "FROM pages"], ["why", sys.argv[2]]):
            assert main([*command, "--store", sys.argv[1]]) == 0
        assert not {"prefect", "pydantic", "requests", "trafilatura", "pandas"} & set(sys.modules)
    """
    command = [sys.executable, "-c", script, explored.store, explored.origin]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=120)


def test_status_agrees_with_the_views_and_the_disk(explored):
    status = json.loads(explored.text("status", "--json"))

    def answer(query):
        return json.loads(explored.text("sql", query, "--format", "json"))

    assert status["pages"]["total"] == answer("SELECT count(*) n FROM pages")[0]["n"] == 11
    assert status["pages"]["documents"] == answer("SELECT count(*) n FROM documents")[0]["n"] == 8
    assert status["reasons"]["skipped"] == {"excluded": 1, "nofollow": 1, "robots": 1, "trap": 1}
    assert (status["running"], status["due"]["now"], len(status["runs"])) == (False, 0, 3)
    sizes = [path.stat().st_size for path in sorted(explored.store.glob("warc/*/*"))]
    assert status["disk"]["archive_bytes"] == sum(sizes)
    nights = [sum(f.stat().st_size for f in day.iterdir()) for day in explored.store.glob("warc/*")]
    assert min(nights) <= status["disk"]["archive_bytes_per_day"] < max(nights)
    assert "pages 11 (8 documents, 1 duplicate, 1 gone, 1 noindex)" in explored.text("status")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a dead run shows only after a while")
def test_status_tells_a_live_run_from_a_dead_one(explored, tmp_path):
    explored.store = tmp_path / "store"
    run = {"run_id": "r", "kind": "nightly", "outcome": "running", "seconds": 1, "counts": "{}"}
    with Writer.open(Store(explored.store)) as writer:
        assert "running nothing" in explored.text("status")
        writer.commit({RUNS: RUNS.rows([run | {"started_at": datetime.now(UTC)}])})
        assert "running nightly, begun" in explored.text("status")
    after = explored.text("status")
    assert "running nothing" in after and after.endswith("interrupted")


def test_show_follows_redirects_to_the_text_of_a_date(explored):
    assert explored.text("show", "~/story") == f"Story\n\n{THIRD}"
    assert explored.text("show", "~/old", "--at", hours_ago(12)) == f"Story\n\n{SECOND}"
    assert FIRST in explored.text("show", "~/old", "--raw", "--at", hours_ago(36))
    code, _, err = explored.run("show", "~/story", "--at", "2001-01-01")
    assert code == 1 and b"first seen" in err
    code, out, err = explored.run("show", "~/gone")
    assert code == 0 and out.startswith(b"Going") and b"gone since" in err
    assert b"Did you mean" in explored.run("show", "~/story/")[2]


def test_raw_is_exact_when_piped_and_harmless_on_a_terminal(explored, monkeypatch):
    assert "not_modified" in explored.text("why", "~/ko")  # so the latest record has no body
    assert explored.run("show", "~/ko", "--raw")[1] == KOREAN
    assert "Content-Encoding: gzip" in explored.text("show", "~/ko", "--headers")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert "똠방각하가 바다에 갔다.\\x1b]0;owned\\x07" in explored.text("show", "~/ko", "--raw")


def test_a_missing_archive_file_is_named(explored, tmp_path):
    ignore = shutil.ignore_patterns("warc")
    explored.store = shutil.copytree(explored.store, tmp_path / "copy", ignore=ignore)
    code, _, err = explored.run("show", "~/story", "--raw")
    assert code == 1 and b".warc.gz is missing or damaged" in err


def test_diff_compares_the_chosen_versions(explored):
    assert explored.text("diff", "~/old").endswith("The fee is [-12-]{+15+} pounds.")
    assert "[-10-]{+12+}" in explored.text("diff", "~/story", "--to", hours_ago(12))
    whole = explored.text("diff", "~/story", "--from", "2001-01-01", "--full")
    assert whole.endswith(FIRST.replace("10", "[-10-]{+15+}"))
    assert "has not changed" in explored.text("diff", "~/gone")
