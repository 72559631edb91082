"""Whatever happens to a store, replaying its changes onto a copy gives `documents`."""

import csv
import hashlib
import json
import tempfile
import threading
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nightcrawl.cli import main
from nightcrawl.storage.export.documents import Documents
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.export.shape import Shape
from nightcrawl.storage.tables.crawl import MILESTONES, SEEDS
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.maintenance.compact import compact
from nightcrawl.tasks.maintenance.purge import purge
from nightcrawl.tasks.maintenance.target import Reach, Target
from tests.corpus import SEED, START, Corpus, url

LATER = START + timedelta(days=1)


def erase(corpus, name):
    purge(corpus.writer, Target(url(name), Reach.PAGE), DedupSettings(), START)
    corpus.writer.close()
    corpus.writer = type(corpus.writer).open(corpus.store)
    del corpus.pages[name]


def tag(corpus, *tags):
    corpus.writer.commit({SEEDS: SEEDS.rows([{"url": SEED, "state": "active", "tags": tags}])})


def end_run(corpus, time):
    row = {"number": corpus.writer.manifest.number, "reached_at": time}
    corpus.writer.commit({MILESTONES: MILESTONES.rows([row])})


EVENTS = {
    "change": lambda corpus, name: corpus.publish({name: f"{corpus.writer.manifest.number}"}),
    "revisit": lambda corpus, name: corpus.mark(name, fetched_at=LATER),
    "go": lambda corpus, name: corpus.mark(name, gone=not corpus.pages[name]["gone"]),
    "noindex": lambda corpus, name: corpus.mark(name, noindex=not corpus.pages[name]["noindex"]),
    "reprocess": lambda corpus, name: corpus.reprocess(name, f"{corpus.writer.manifest.number}"),
    "copy": lambda corpus, name: corpus.copies(name, "elsewhere"),
    "differ": lambda corpus, name: corpus.copies(name, None),
    "retag": lambda corpus, name: tag(corpus, name),
    "purge": erase,
    "compact": lambda corpus, _: compact(
        corpus.writer, START, retention=None, grace=timedelta(0), stop=threading.Event()
    ),
}
NIGHT = st.lists(st.tuples(st.sampled_from(list(EVENTS)), st.sampled_from("abc")), max_size=4)


def exported(corpus, choose):
    """The rows of an export, and `documents` by id."""
    commit = corpus.store.manifest()
    with corpus.store.connect(commit) as con:
        relation = choose(Documents(con, corpus.store.files, commit, Selection(), Shape()))
        documents = con.table("documents").to_arrow_table().to_pylist()
        return relation.to_arrow_table().to_pylist(), {row["page_id"]: row for row in documents}


def replayed(copy, changes):
    assert len({change["page_id"] for change in changes}) == len(changes)
    copy = dict(copy)
    for change in map(dict, changes):
        if change.pop("op") == "delete":
            copy.pop(change["page_id"], None)
        else:
            copy[change["page_id"]] = change
    return copy


def check_replay(nights):
    with tempfile.TemporaryDirectory() as folder, Corpus(Path(folder, "store")) as corpus:
        cursor = Path(folder, "cursor")
        corpus.publish({"a": "first", "b": "first", "c": "first"})
        end_run(corpus, START)
        copies = [exported(corpus, lambda chosen: chosen.save_cursor(cursor) or chosen.whole())[1]]

        def advance(chosen):
            changes = chosen.since_cursor(cursor)
            chosen.save_cursor(cursor)
            return changes

        for night, events in enumerate(nights, 1):
            for event, name in events:
                EVENTS[event if name in corpus.pages else "change"](corpus, name)
            end_run(corpus, START + timedelta(days=night))
            before, (changes, now) = copies[-1], exported(corpus, advance)
            assert replayed(before, changes) == now
            assert len(changes) == sum(before.get(id) != now.get(id) for id in before | now)
            copies.append(now)

        for night, copy in enumerate(copies[:-1]):
            time = START + timedelta(days=night, hours=1)
            changes, _ = exported(corpus, lambda chosen, time=time: chosen.since_time(time))
            assert all(replayed(later, changes) == now for later in (copy, copies[night + 1]))


def test_replay_covers_what_has_no_row_in_changes():
    check_replay([[("copy", "a"), ("reprocess", "b"), ("purge", "c")]])


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.lists(NIGHT, min_size=1, max_size=3))
@example([[("copy", "a"), ("go", "b")], [("differ", "a"), ("retag", "a"), ("compact", "a")]])
def test_replay_equals_documents_after_any_history(nights):
    check_replay(nights)


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Corpus(tmp_path / "crawl") as corpus:
        corpus.publish({"a": ("=1+1", '한글, "quoted"\nline'), "docs/b": "second"})
        yield corpus


@pytest.fixture
def export(corpus, capsys):
    def run(*args, code=0):
        assert main(["export", *args]) == code
        out, err = capsys.readouterr()
        return err if code else [json.loads(line) for line in out.splitlines()]

    return run


def page_id(name):
    return hashlib.md5(url(name).encode()).hexdigest()


def test_the_format_follows_the_name(corpus, export):
    export("-o", "all.parquet")
    export("-o", "all.csv", "--columns", "title,text")

    assert {row["page_id"] for row in pq.read_table("all.parquet").to_pylist()} == {
        page_id("a"),
        page_id("docs/b"),
    }
    with Path("all.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [page_id("a"), "'=1+1", '한글, "quoted"\nline'] in list(csv.reader(file))


def test_a_long_text_is_whole_in_csv(corpus, export):
    corpus.publish({"a": "word " * 10_000})
    export("-o", "all.csv", "--columns", "text")
    assert "word " * 10_000 in Path("all.csv").read_text(encoding="utf-8")


def test_sites_and_tags_select(corpus, export):
    corpus.publish({"c": "third"}, host="www.example.test", seed=None)
    corpus.publish({"d": "fourth"}, host="notexample.test", seed=None)
    tag(corpus, "news")

    def chosen(*args):
        return sorted(row["url"].removeprefix(SEED) for row in export(*args))

    assert chosen("--site", "Example.test") == ["a", "c", "docs/b"]
    assert chosen("--site", "http://example.test/docs/", "--site", "notexample.test") == [
        "d",
        "docs/b",
    ]
    assert chosen("--tag", "news", "--save-cursor", "cursor") == ["a", "docs/b"]
    assert "The tags are news" in export("--tag", "new", code=2)
    tag(corpus)
    assert [row["op"] for row in export("--tag", "news", "--since", "cursor")] == ["delete"] * 2


def test_only_the_chosen_columns_count_as_changes(corpus, export):
    export("--columns", "text", "--save-cursor", "cursor")
    corpus.mark("a", fetched_at=LATER)
    corpus.reprocess("docs/b", "better")

    assert export("--columns", "text", "--since", "cursor") == [
        {"op": "upsert", "page_id": page_id("docs/b"), "text": "better"}
    ]


def test_a_date_leaves_out_what_earlier_runs_wrote(corpus, export):
    end_run(corpus, START + timedelta(hours=3))
    corpus.mark("a", gone=True)
    end_run(corpus, LATER + timedelta(hours=3))
    corpus.publish({"c": "crawled by a clock that was set back"})
    end_run(corpus, START + timedelta(hours=4))

    assert {(row["op"], row["page_id"]) for row in export("--since", "2026-03-02")} == {
        ("delete", page_id("a")),
        ("upsert", page_id("c")),
    }
    assert export("--since", "2026-03-02T03:00") == []


def test_a_failed_export_keeps_the_cursor(corpus, export):
    export("--save-cursor", "cursor")
    corpus.mark("a", gone=True)
    again = ("--since", "cursor", "--save-cursor", "cursor")

    assert "Cannot write" in export(*again, "-o", "absent/changes.jsonl", code=2)

    assert [row["op"] for row in export(*again)] == ["delete"]
    assert export(*again) == []


@pytest.mark.parametrize(
    ("args", "remedy"),
    [
        ("--since absent", "neither a cursor file nor a date"),
        ("--since crawl/writer.lock", "is not a cursor"),
        ("--columns tittle", "Its columns are url"),
        ("-o out.txt", "Add --format"),
        ("--format wacz", "Name it with --output"),
        ("-o empty.wacz", "No capture matches"),
        ("--until 2026-03-01", "is for archives"),
        ("-o x.jsonl --save-cursor x.jsonl", "Name two files"),
    ],
)
def test_mistakes_are_named(export, args, remedy):
    assert remedy in export(*args.split(), code=2)
    assert [path.name for path in Path().iterdir()] == ["crawl"]
