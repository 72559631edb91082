"""A large table in ranged and loose files: it reads like a dictionary, and only where it must."""

import random
import threading
from itertools import pairwise

import pyarrow as pa
import pytest

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.rewrite import merge
from nightcrawl.storage.rewrite.revise import Revision, revise
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.revisit import ESTIMATES
from nightcrawl.storage.views import file_schema
from nightcrawl.storage.writer import Writer
from tests.large_store import as_if_large

LOOKED_UP = "frontier fetches links pages texts changes fingerprints exclusions estimates"
KEYS = [f"http://site{n // 20}.test/it's/{n:03}" for n in range(200)]


@pytest.fixture
def writer(tmp_path, monkeypatch):
    as_if_large(monkeypatch)
    with Writer.open(Store(tmp_path)) as writer:
        yield writer


def rows(keys, score):
    return ESTIMATES.rows({"key": key, "score": score} for key in keys)


def look_up(writer, keys):
    wanted = pa.table({"key": keys})
    sql = "SELECT key, score FROM near.estimates SEMI JOIN wanted USING (key) ORDER BY key"
    found = writer.query(sql, {"wanted": wanted}, near=KeyRanges.of_keys(wanted["key"]))
    return [(row["key"], row["score"]) for row in found.to_pylist()]


def fill(writer):
    writer.commit(fresh={ESTIMATES: rows(KEYS, 0)})
    merge.merge_files(writer, threading.Event())
    return writer.manifest.of(ESTIMATES.name)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))]
)
def test_random_histories_equal_a_model(seed, writer):
    chance, model = random.Random(seed), {}
    # Parquet records no bounds for keys as long as these.
    keys = sorted(KEYS + [key + "x" * 5000 for key in chance.sample(KEYS, 20 * (seed % 2))])
    for step in range(30):
        start = chance.randrange(len(keys) - 30)
        some = chance.sample(chance.choice([keys, keys[start : start + 30]]), 15)
        known = {ESTIMATES: rows((key for key in some if key in model), step)}
        writer.commit(known, fresh={ESTIMATES: rows((k for k in some if k not in model), step)})
        model |= dict.fromkeys(some, step)
        if step % 7 == 6:
            swap = revise(writer, [Revision(ESTIMATES, drop=f"key = $${some[0]}$$")])
            writer.commit(add=swap.add, drop=swap.drop)
            del model[some[0]]
        merge.merge_files(writer, threading.Event())
        stored = writer.con.sql("SELECT key, score FROM stored.estimates ORDER BY key").fetchall()
        assert stored == sorted(model.items()), step
        wanted = chance.sample(keys, 5)
        assert look_up(writer, wanted) == [row for row in stored if row[0] in wanted], step
        if step % 10 == 9:
            whole = writer.look_up(ESTIMATES, keys, "key, score").sort_by("key")
            assert [tuple(row.values()) for row in whole.to_pylist()] == stored
        find = writer.find
        assert [find(ESTIMATES, key).get("score") for key in wanted] == list(map(model.get, wanted))
    ranged = [part for part in writer.manifest.parts if part.ranged]
    held = sorted(writer.store.read_part(part)["key"].to_pylist() for part in ranged)
    assert len(held) > 1 and all(one[-1] < other[0] for one, other in pairwise(held))


def test_a_look_up_and_a_merge_leave_other_ranges_alone(writer, tmp_path):
    first, *others = fill(writer)
    writer.row_groups_of(ESTIMATES)
    for part in others:  # only the footer can still be read
        data = (tmp_path / part.path).read_bytes()
        footer = data[-8 - int.from_bytes(data[-8:-4], "little") :]
        (tmp_path / part.path).write_bytes(footer.rjust(len(data), b"\xff"))
    own = writer.store.read_part(first)["key"].to_pylist()
    assert first.may_hold(own[0]) and not any(part.may_hold(own[0]) for part in others)
    writer.commit({ESTIMATES: rows(own, 1)})
    merge.merge_range(writer, ESTIMATES)
    assert look_up(writer, own[:2]) == [(key, 1) for key in own[:2]]
    assert len(others) > 2 and set(others) < set(writer.manifest.parts)
    assert all(part.ranged for part in writer.manifest.parts)


def test_a_look_up_opens_no_file_of_another_range(writer, tmp_path):
    first, *others = fill(writer)
    own = writer.store.read_part(first)["key"].to_pylist()
    for part in others:
        (tmp_path / part.path).unlink()
    reader = Reader(writer.con, writer.store.files, writer.manifest)
    assert reader.find(ESTIMATES, own[-1], "key, score") == {"key": own[-1], "score": 0}
    assert reader.find(ESTIMATES, own[0] + "/unknown") == {}
    assert look_up(reader, own[:2]) == [(key, 0) for key in own[:2]]


def test_the_key_ranges_of_a_host_hold_its_every_origin_and_no_other_host(writer):
    own = ["http://a.test/", "http://a.test:81/x", "https://a.test/~z", "https://a.test:444/"]
    others = [f"{s}://{h}/{n}" for s in ("http", "https") for h in "Ab" for n in range(40)]
    writer.commit(fresh={ESTIMATES: rows(own + others, 0)})
    found = writer.query("FROM near.estimates", {}, near=KeyRanges.of_hosts(["a.test"]))
    assert set(own) <= set(found["key"].to_pylist()) and found.num_rows <= 16


def _value(kind):
    if pa.types.is_list(kind):
        return [_value(kind.value_type)] * 2
    return pa.scalar(1).cast(pa.string() if pa.types.is_binary(kind) else kind).cast(kind).as_py()


@pytest.mark.parametrize("is_older", [False, True])
@pytest.mark.parametrize("name", LOOKED_UP.split())
def test_a_look_up_in_part_of_a_file_gives_every_column(writer, name, is_older):
    table = TABLES[name]
    lacking = table.added if is_older else ()
    schema = pa.schema(field for field in file_schema(table) if field.name not in lacking)
    row = {field.name: _value(field.type) for field in schema}
    written = [row | {table.lookup_column: key} for key in KEYS]
    writer.commit(add=[writer.store.write_part(table, pa.Table.from_pylist(written, schema))])
    found = writer.look_up(table, [KEYS[3], KEYS[150]]).sort_by(table.lookup_column)
    assert found.to_pylist() == table.rows([written[3], written[150]]).to_pylist()
