import threading
from dataclasses import replace

import pytest

from nightcrawl.storage.rewrite.merge import rewrite
from nightcrawl.storage.rewrite.revise import Revision, revise
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.table import INT
from nightcrawl.storage.tables.watch import RULES
from nightcrawl.storage.verify.audit import verify
from nightcrawl.storage.writer import Writer

WIDER = replace(RULES, columns={**RULES.columns, "rank": INT}, added=("rank",))


@pytest.fixture
def writer(tmp_path, monkeypatch):
    with Writer.open(Store(tmp_path)) as writer:
        writer.commit({RULES: RULES.rows([{"rule": "a"}, {"rule": "b"}])})
    monkeypatch.setitem(TABLES, RULES.name, WIDER)
    with Writer.open(Store(tmp_path)) as writer:
        yield writer


def ranks(writer):
    return dict(writer.con.sql("SELECT rule, rank FROM stored.rules").fetchall())


def test_older_files_read_as_null_alone_beside_newer_ones_and_once_merged(writer):
    assert ranks(writer) == {"a": None, "b": None}
    assert writer.store.read_part(writer.manifest.parts[0])["rank"].to_pylist() == [None, None]
    writer.commit({WIDER: WIDER.rows([{"rule": "b", "rank": 2}])})
    assert ranks(writer) == {"a": None, "b": 2}
    assert not verify(writer.store, threading.Event()).damage
    writer.commit(add=rewrite(writer, WIDER, writer.manifest.parts), drop=writer.manifest.parts)
    assert ranks(writer) == {"a": None, "b": 2}


def test_older_files_can_be_revised(writer):
    writer.commit({WIDER: WIDER.rows([{"rule": "c", "rank": 3}])})
    swap = revise(writer, [Revision(WIDER, drop="rule = 'a'")])
    writer.commit(add=swap.add, drop=swap.drop)
    assert ranks(writer) == {"b": None, "c": 3}
