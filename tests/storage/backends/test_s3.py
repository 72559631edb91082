"""A store on a real S3 server."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from nightcrawl.cli import main
from nightcrawl.storage import manifest
from nightcrawl.storage.backends import open_files
from nightcrawl.storage.errors import InputError, StoreError, from_duckdb_error
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.locks import lock
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.storage.tables.revisit import ESTIMATES
from nightcrawl.storage.writer import Writer
from tests.crawler import wait_until
from tests.services import BUCKET, aws_variables, free_ports, seaweedfs
from tests.tasks.maintenance import test_foreign_files as foreign

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")):
        yield


@pytest.fixture
def place(server):
    return f"s3://{BUCKET}/a [b] é/{new_id()}"


@pytest.fixture
def short_term(monkeypatch):
    monkeypatch.setattr("nightcrawl.storage.backends.s3_lock.LIFETIME", 3.0)


def seed(url):
    return {SEEDS: SEEDS.rows([{"url": url}])}


def seeds(place):
    with Store(place).connect() as con:
        return sorted(url for (url,) in con.sql("SELECT url FROM stored.seeds").fetchall())


@pytest.mark.parametrize("location", ["gs://b/p", "s3://", "s3://key:secret@b/p", "s3://b/../p"])
def test_a_bad_location_is_refused_without_repeating_a_secret(location):
    with pytest.raises(InputError, match="s3://") as caught:
        open_files(location)
    assert "secret" not in str(caught.value)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore", None)
    with pytest.raises(InputError, match=r"extra \[s3\]"):
        open_files("s3://b/p")


@slow
def test_files_behave_as_in_a_folder(place):
    files = open_files(place)
    with files.create("warc/1/big") as file:
        file.write(b"0123456789" * 1_200_000)
    with pytest.raises(ZeroDivisionError), files.create("warc/1/broken") as file:
        file.write(b"half")
        raise ZeroDivisionError
    files.put("warcs/note", b"old")
    files.put("warcs/note", b"new")

    assert {path: info.size for path, info in files.list("warc").items()} == {
        "warc/1/big": 12_000_000
    }
    assert files.read("warc/1/big", 11_999_993, 4) == b"3456"
    assert files.read("warc/1/big", 11_999_998) == b"89"
    assert files.read("warcs/note") == b"new"
    assert files.exists("warcs/note") and not files.exists("warcs/no")
    files.delete("warcs/note")
    files.delete("warcs/note")
    with pytest.raises(FileNotFoundError):
        files.read("warcs/note")


@slow
def test_of_many_who_create_a_file_one_succeeds(place):
    files = open_files(place)
    with ThreadPoolExecutor(8) as threads:
        for name in "abcde":
            tries = [threads.submit(files.put_if_absent, name, b"%d" % n) for n in range(8)]
            assert [n for n, won in enumerate(tries) if won.result()] == [int(files.read(name))]


@slow
def test_sql_reads_small_and_large_files_with_no_extension(place, capsys):
    with Writer.open(Store(place)) as writer:
        writer.commit({SEEDS: SEEDS.rows({"url": os.urandom(40).hex()} for _ in range(20_000))})
        writer.commit(seed("one more"))
        large = writer.manifest.parts[0]
    assert large.size > 500_000

    query = "SELECT count(DISTINCT url) AS urls FROM stored.seeds"
    assert main(["sql", query, "--store", place, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out) == [{"urls": 20_001}]
    with Store(place).connect() as con:
        loaded = con.sql("SELECT install_mode FROM duckdb_extensions() WHERE loaded").fetchall()
    assert set(loaded) == {("STATICALLY_LINKED",)}

    open_files(place).delete(large.path)
    with pytest.raises(StoreError, match=large.path):
        seeds(place)


@slow
def test_a_live_writer_keeps_its_lock_and_a_dead_ones_frees_itself(place, short_term):
    script = (
        "import sys, nightcrawl.storage.backends.s3_lock as lock; lock.LIFETIME = 3.0;"
        "from nightcrawl.storage.writer import Store, Writer;"
        "writer = Writer.open(Store(sys.argv[1])); print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, place]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        time.sleep(5)
        assert Writer.try_open(Store(place)) is None
        holder.kill()
    with wait_until(lambda: Writer.try_open(Store(place))) as writer:
        writer.commit(seed("after"))
    Writer.open(Store(place)).close()  # one that was released is free at once
    assert seeds(place) == ["after"]


@slow
def test_a_writer_that_stalled_cannot_commit_or_delete(place, short_term, monkeypatch):
    stalled = Writer.open(Store(place))
    stalled.commit(seed("before"))
    with stalled._lock._renewing:  # its renewals hang
        successor = wait_until(lambda: Writer.try_open(Store(place)))

    # Even a commit that was already on its way finds its number taken.
    assert not open_files(place).put_if_absent(manifest.path_of(stalled.manifest.number + 1), b"")
    with pytest.raises(StoreError, match="taken over"):
        stalled.commit(seed("late"))
    with pytest.raises(StoreError, match="taken over"):
        stalled.store.files.delete(stalled.manifest.parts[0].path)
    stalled.close()
    assert Writer.try_open(Store(place)) is None
    with successor:
        successor.commit(seed("after"))
    assert seeds(place) == ["after", "before"]


@slow
def test_a_named_lock_has_one_holder_and_lapses_with_no_commit(place, short_term):
    files = open_files(place)
    with lock(files, "a") as first, lock(files, "a") as second, lock(files, "b") as other:
        assert (first, second, other) == (True, False, True)
        assert files.is_locked("a") and not files.is_locked()
    assert not files.is_locked("a")
    files.try_lock("a").abandon()
    assert files.try_lock("a") is None
    wait_until(lambda: files.try_lock("a")).release()
    assert manifest.numbers(files) == []


@slow
def test_mistakes_are_explained(place, monkeypatch):
    with pytest.raises(InputError, match="There is no store at s3://"):
        Store(place).require()
    with pytest.raises(InputError, match="There is no bucket absent"):
        Writer.open(Store("s3://absent/crawl"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(StoreError, match=r"refused\. Check AWS_ACCESS_KEY_ID"):
        Writer.open(Store(place))
    with aws_variables(*free_ports(1)), pytest.raises(StoreError, match="Check AWS_ENDPOINT_URL"):
        Writer.open(Store(place))


@slow
def test_a_failure_within_a_query_keeps_its_explanation(place, monkeypatch):
    with Writer.open(Store(place)) as writer:
        writer.commit(seed("one"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(duckdb.Error) as caught:
        Store(place).connect(writer.manifest)
    assert str(from_duckdb_error(caught.value)).startswith("Access to the bucket crawls")


@slow
def test_threads_that_share_a_file_each_read_their_own_rows(place):
    keys = [new_id() for _ in range(200_000)]
    with Writer.open(Store(place)) as writer:
        writer.commit(fresh={ESTIMATES: ESTIMATES.rows({"key": key} for key in keys)})
    for _ in range(5):
        with Store(place).connect() as con:
            con.execute("SET threads = 8")
            found = con.sql("SELECT count(DISTINCT key), max(key) FROM stored.estimates")
            assert found.fetchall() == [(len(keys), max(keys))]


@slow
def test_compact_deletes_leftovers_and_no_foreign_file(place, tmp_path, capsys):
    with Writer.open(store := Store(place)) as writer:
        writer.commit(seed("one"))
    left, planted = foreign.leftovers_of_a_kill(store), foreign.plant(store, Store(tmp_path))

    assert main(["compact", "--now", "--store", place]) == 0

    assert not left & foreign.data_files(store)
    foreign.assert_named_and_whole(store, planted, capsys)
