"""A consumer that crashes catches up, and a cursor serves only the export that it was made for."""

import json
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import nightcrawl
from nightcrawl.cli import main
from tests.corpus import Corpus
from tests.storage.export.test_documents import EVENTS, LATER, erase, tag

TEXTS = {"x": "# One\n\nfirst\n\n# Two\n\nsecond", "y": "# Two\n\nsecond\n\n# Three\n\nthird"}


def apply(copy, rows):
    for row in rows:
        name = row.get("chunk_id") or row["page_id"]
        if row.pop("op", "upsert") == "delete":
            copy.pop(name, None)
        else:
            copy[name] = row
    return copy


class InPython:
    def __init__(self, folder, chunks):
        self.options, self.cursor = {"store": folder / "store", "chunks": chunks}, folder / "cursor"

    def whole(self):
        return nightcrawl.export(**self.options)

    def sync(self, copy, crash_after):
        apply(copy, islice(nightcrawl.export(**self.options, cursor=self.cursor), crash_after))


class InAShell:
    """The loop of docs/export.md."""

    def __init__(self, folder, chunks):
        self.folder, self.chunks = folder, ["--chunks"] * chunks

    def whole(self, *args):
        files = ["--store", self.folder / "store", "-o", output := self.folder / "rows.jsonl"]
        assert main(["export", *map(str, [*files, *self.chunks, *args])]) == 0
        return [json.loads(line) for line in output.read_text().splitlines()]

    def sync(self, copy, crash_after):
        cursor, new = self.folder / "cursor", self.folder / "cursor.new"
        if not cursor.exists():
            apply(copy, self.whole("--save-cursor", cursor))
            return
        apply(copy, self.whole("--since", cursor, "--save-cursor", new)[:crash_after])
        if crash_after is None:
            new.replace(cursor)


EVENT = st.tuples(st.sampled_from([*TEXTS, "go", "purge", "compact"]), st.sampled_from("abc"))
NIGHT = st.tuples(st.lists(EVENT, min_size=1, max_size=2), st.sampled_from([1, 2, 3, None]))
# Two crashes in a row: an edit is undone, a page goes and returns, and another comes and is purged.
UNDONE = [
    ([("x", "a")], None),
    ([("y", "a"), ("go", "b"), ("x", "c")], 3),
    ([("purge", "c")], 1),
    ([("x", "a"), ("go", "b"), ("compact", "a")], None),
]


@pytest.mark.slow
@pytest.mark.parametrize("consumer", [InPython, InAShell])
@settings(derandomize=True, deadline=None, max_examples=4)
@given(nights=st.lists(NIGHT, min_size=2, max_size=4), chunks=st.booleans())
@example(nights=UNDONE, chunks=True)
@example(nights=UNDONE, chunks=False)
def test_a_copy_equals_the_store_after_any_history_of_crashes(consumer, nights, chunks):
    with tempfile.TemporaryDirectory() as folder, Corpus(Path(folder, "store")) as corpus:
        corpus.publish({"a": TEXTS["x"], "b": TEXTS["x"]})
        copy, reader = {}, consumer(Path(folder), chunks)
        for events, crash_after in nights:
            for event, name in events:
                if event in TEXTS or name not in corpus.pages:
                    corpus.publish({name: TEXTS.get(event, "new")})
                else:
                    EVENTS[event](corpus, name)
            reader.sync(copy, crash_after)
        if crash_after:
            reader.sync(copy, None)
        assert copy == apply({}, reader.whole())


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Corpus(tmp_path / "crawl") as corpus:
        corpus.publish({"a": "first", "docs/b": "second"})
        tag(corpus, "news")
        yield corpus


def changes(**options):
    return list(nightcrawl.export(cursor="cursor", **options))


def test_a_consumer_that_is_killed_in_its_first_export_catches_up(corpus):
    code = "import os, nightcrawl as n\nfor _ in n.export(cursor='cursor'): os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    erase(corpus, "a")

    assert sorted(row["op"] for row in changes()) == ["delete", "upsert"]
    assert changes() == []
    assert sorted(path.name for path in Path().iterdir()) == ["crawl", "cursor"]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"site": "exmaple.test"}, "site was example.test and is now exmaple.test"),
        ({"site": ()}, "site was example.test and is now not given"),
        ({"tag": "new"}, "tag was not given and is now new"),
        ({"chunk_size": 100}, "chunk size was 2000 and is now 100"),
        ({"columns": "text"}, "columns was not given and is now text"),
        ({"chunks": False}, "cursor for chunks"),
        ({"store": "other"}, "cursor of another store"),
    ],
)
@pytest.mark.slow
def test_another_export_is_refused_and_the_cursor_stays(corpus, other, cause):
    with Corpus(Path("other")) as second:
        second.publish({"c": "third"})
    options = {"site": "example.test", "chunks": True}
    changes(**options)
    before = Path("cursor").read_bytes()

    with pytest.raises(nightcrawl.InputError, match=f"{cause}.* start a new cursor"):
        changes(**options | other)

    assert Path("cursor").read_bytes() == before


def test_the_same_export_may_be_spelled_otherwise(corpus):
    names = [name for name in changes(site=["a.test", "example.test"])[0] if name != "op"]
    assert changes(site=["Example.test", "a.test"], columns=names) == []


def test_a_cursor_that_recorded_no_options_is_judged_by_its_pages(corpus):
    changes(site="example.test")
    pq.write_table(pq.read_table("cursor").replace_schema_metadata(), "cursor")

    for wrong in {"site": "exmaple.test"}, {"site": "example.test/docs/"}, {"tag": "new"}:
        with pytest.raises(nightcrawl.InputError, match=r"it has https://example\.test/a, which"):
            changes(**wrong)
    assert changes(site="example.test") == []


def test_a_revisit_that_was_held_back_is_sent_once_it_is_wanted(corpus):
    changes()
    corpus.mark("a", fetched_at=LATER)

    assert changes(content_only=True) == []
    assert [row["fetched_at"] for row in changes()] == [LATER]
