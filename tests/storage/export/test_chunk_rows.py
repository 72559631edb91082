"""Chunks with their position and their document's columns, whole and through a cursor."""

import csv
import hashlib
import json
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nightcrawl
from nightcrawl.cli import main
from nightcrawl.storage.export.documents import Documents
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.export.shape import Shape
from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.storage.tables.text import TEXTS
from tests.corpus import SEED, START, Corpus

OWN = ["chunk_id", "page_id", "url", "title", "headings", "text", "position"]


def sections(names):
    return "\n\n".join(f"# {name}\n\nAbout {name}." for name in names)


def tag(corpus, *tags):
    corpus.writer.commit({SEEDS: SEEDS.rows([{"url": SEED, "state": "active", "tags": tags}])})


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Corpus(tmp_path / "crawl") as corpus:
        corpus.publish({"a": sections("xy")}, language="en", fields='{"team": "=ops"}')
        corpus.publish({"b": sections("z")}, language="de")
        tag(corpus, "news")
        yield corpus


def chunks(**options):
    rows = nightcrawl.export("crawl", chunks=True, **options)
    return sorted(rows, key=lambda row: row.get("text") or "")


@pytest.mark.parametrize("format", ["jsonl", "json", "parquet", "csv"])
def test_every_format_has_the_position_and_the_added_columns(corpus, format):
    path = Path(f"chunks.{format}")
    assert main(["export", "--chunks", "--columns", "language,tags,fields", "-o", str(path)]) == 0
    if format == "parquet":
        rows = pq.read_table(path).to_pylist()
    else:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        read = {"csv": csv.DictReader, "jsonl": lambda lines: map(json.loads, lines)}
        rows = list(read[format](lines)) if format in read else json.loads("".join(lines))

    def decoded(value):
        return json.loads(value or "null") if isinstance(value, str) else value

    assert list(rows[0]) == [*OWN, "language", "tags", "fields"]
    assert {
        row["text"][-2]: (
            row["language"],
            *(decoded(row[n]) for n in ("position", "tags", "fields")),
        )
        for row in rows
    } == {
        "x": ("en", 0, ["news"], {"team": "=ops"}),
        "y": ("en", 1, ["news"], {"team": "=ops"}),
        "z": ("de", 0, ["news"], None),
    }


def test_a_name_that_both_have_means_the_chunks(corpus):
    assert chunks(columns=["text", "language", "language"]) == [
        row | {"language": language}
        for row, language in zip(chunks(), ("en", "en", "de"), strict=True)
    ]


def test_naming_only_a_chunks_own_columns_selects_them(corpus):
    assert list(chunks(columns=["text", "url"])[0]) == ["chunk_id", "page_id", "text", "url"]


@pytest.mark.parametrize(
    ("args", "remedy"),
    [
        ("--chunks --columns langauge", "no column 'langauge'. Its columns are url"),
        ("--chunks --columns postion", "A chunk's own are chunk_id"),
        ("--columns url,position", "Add --chunks"),
    ],
)
def test_a_wrong_column_is_named(corpus, capsys, args, remedy):
    assert main(["export", *args.split()]) == 2
    assert remedy in capsys.readouterr().err


@pytest.mark.parametrize("content_only", [False, True])
def test_a_chunk_that_only_moves_or_is_only_retagged_is_sent_under_its_id(corpus, content_only):
    options = {"cursor": "cursor", "columns": ["tags"], "content_only": content_only}
    x, y, _ = chunks(**options)
    corpus.publish({"a": sections("xwy")})
    new, moved = chunks(**options)
    assert (new["position"], moved) == (1, y | {"position": 2})
    corpus.mark("a", fetched_at=START.replace(day=2))
    assert chunks(**options) == []
    tag(corpus, "old")
    retagged = chunks(**options)
    assert len(retagged) == 4 and x | {"tags": ["old"]} in retagged


def test_a_cursor_from_before_there_was_a_position_goes_on(corpus):
    def md5(value):
        return hashlib.md5(json.dumps(value, separators=(",", ":")).encode()).hexdigest()

    rows = [{name: row[name] for name in OWN[:-1]} for row in chunks()]
    saved = [
        {"chunk_id": row["chunk_id"], "page_id": row["page_id"]}
        | {"digest": md5(row), "content": md5(list(row.values()))}
        for row in rows
    ]
    for name in ("one", "two"):
        pq.write_table(pa.Table.from_pylist(saved), name)
    corpus.mark("b", gone=True)

    assert [row["op"] for row in chunks(cursor="one", columns=OWN[2:-1])] == ["delete"]
    sent = [(row["op"], row["position"]) for row in chunks(cursor="two")]
    assert sent == [("delete", None), ("upsert", 0), ("upsert", 1)]


NIGHTS = st.tuples(st.text("wxy", min_size=1, max_size=4), st.sampled_from(["en", "de", None]))
ONE_DOCUMENT = """CREATE TABLE documents AS SELECT 'p' AS page_id, 'v' AS version_id, 'u' AS url,
    'h' AS host, 't' AS title, '' AS text, ? AS markdown, ?::VARCHAR AS language,
    []::VARCHAR[] AS tags"""


def export_of(markdown, language, cursor):
    """The rows since the cursor, and all rows, of one document in a database with no store."""
    with duckdb.connect() as con:
        con.execute(ONE_DOCUMENT, [markdown, language])
        con.execute("CREATE SCHEMA stored")
        con.from_arrow(TEXTS.rows([{"version_id": "v"}])).create("stored.texts")
        chosen = Documents(con, None, None, Selection(), Shape(("language",), chunks=True))
        relations = chosen.since_cursor(cursor), chosen.whole()
        chosen.save_cursor(cursor)
        return [relation.to_arrow_table().to_pylist() for relation in relations]


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.lists(NIGHTS, min_size=2, max_size=3))
def test_an_index_that_follows_a_cursor_equals_a_whole_export(nights):
    index = {}
    with tempfile.TemporaryDirectory() as folder:
        for names, language in nights:
            changes, whole = export_of(sections(names), language, Path(folder, "cursor"))
            for row in changes:
                if row.pop("op") == "delete":
                    del index[row["chunk_id"]]
                else:
                    assert index.get(row["chunk_id"]) != row
                    index[row["chunk_id"]] = row
            assert index == {row["chunk_id"]: row for row in whole}
            assert sorted(row["position"] for row in whole) == list(range(len(names)))
