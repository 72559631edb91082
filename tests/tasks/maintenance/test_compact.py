import shutil
from collections import Counter
from itertools import count

import pytest

from nightcrawl.storage import views
from nightcrawl.storage.backends.local import LocalFiles
from nightcrawl.storage.file_tags import new_path
from nightcrawl.storage.verify.audit import verify
from tests.aged import SECRETS
from tests.aged import aged as aged

pytestmark = pytest.mark.slow


def snapshot(aged, names=views.PUBLIC):
    with aged.store.connect() as con:
        return {name: sorted(map(repr, con.table(name).fetchall())) for name in names}


def on_disk(aged):
    return set(aged.store.files.list("tables") | aged.store.files.list("warc"))


def test_compacting_changes_no_view_and_spares_open_readers(aged):
    before, reader = snapshot(aged), aged.store.connect()
    leftovers = {
        new_path(aged.store.files, "tables/pages/", ".parquet"),
        new_path(aged.store.files, "warc/2020-01-01/20200101000000-", ".warc.gz"),
    }
    for path in leftovers:
        aged.store.files.put(path, b"half a file")
    links = "SELECT (SELECT count(*) FROM stored.links) - (SELECT count(*) FROM links)"
    assert aged.crawler.column(links) == [4]  # three earlier /news, one earlier /secret

    assert aged.run("compact")[0] == 0

    assert snapshot(aged) == before
    assert aged.crawler.column(links) == [0]
    parts = aged.store.manifest().parts
    assert set(Counter(p.table for p in parts if p.table != "pending").values()) == {1}
    assert not leftovers & on_disk(aged)
    assert sorted(map(repr, reader.table("pages").fetchall())) == before["pages"]

    assert aged.run("compact", "--now")[0] == 0

    assert aged.store.manifest().parts == parts
    archive = aged.crawler.column("SELECT path FROM stored.warcs")
    assert on_disk(aged) == {part.path for part in parts} | set(archive)
    assert len(aged.store.files.list("manifests")) == 1
    aged.assert_sound()


def test_retention_keeps_what_the_present_rests_on(aged):
    present = "pages", "links", "frontier", "stored.pending"
    before = snapshot(aged, present)

    code, said = aged.run("compact", "--retention", "150d", "--now")

    assert (code, "2 versions" in said) == (0, True)
    assert snapshot(aged, present) == before
    ages = (
        "SELECT round(epoch(now() - fetched_at) / 86400), outcome FROM fetches "
        "WHERE url = ? ORDER BY fetched_at"
    )
    assert aged.crawler.sql(ages, f"{aged.origin}/still") == [
        (300, "ok"),  # what the revisit records repeat
        (100, "not_modified"),
        (0, "not_modified"),
    ]
    # News 1 is how the page stood 150 days ago.
    news = "SELECT title FROM versions WHERE url LIKE '%/news' ORDER BY 1"
    assert aged.crawler.column(news) == ["News 1", "News 2"]
    assert aged.holding(SECRETS[0]) == aged.holding("News 0") == []
    aged.assert_sound()


def test_the_shortest_retention_spares_pending_captures(aged, prefect):
    aged.run("compact", "--retention", "1s", "--now")
    aged.assert_sound()

    aged.crawler(kind="reprocess")

    news = "SELECT title FROM versions WHERE url LIKE '%/news' ORDER BY 1"
    assert aged.crawler.column(news) == ["News 2", "News 3"]


def test_damage_is_not_merged_into_a_file_that_looks_sound(aged):
    path = aged.folder / aged.store.manifest().of("texts")[0].path
    data = bytearray(path.read_bytes())
    data[60] ^= 1
    path.write_bytes(data)

    code, said = aged.run("compact", "--now")

    assert (code, path.name in said) == (1, True)
    assert [aged.folder / damage.place for damage in verify(aged.store).damage] == [path]


def test_dying_at_any_step_loses_nothing(aged, monkeypatch, tmp_path):
    command = "compact", "--retention", "150d", "--now"
    present = "pages", "links", "frontier", "stored.pending"
    before, pristine = snapshot(aged, present), shutil.copytree(aged.folder, tmp_path / "pristine")
    aged.run(*command)
    finished = snapshot(aged, ("versions", "changes"))["changes"]

    def dying(method, steps, last):
        def step(files, path, *args):
            if path.startswith(("tables/", "warc/", "manifests/")) and next(steps) == last:
                raise KeyboardInterrupt
            return method(files, path, *args)

        return step

    for name, stride in ("create", 9), ("put_if_absent", 4), ("delete", 70):
        for last in count(0, stride):
            shutil.rmtree(aged.folder)
            shutil.copytree(pristine, aged.folder)
            with monkeypatch.context() as patch:
                patch.setattr(LocalFiles, name, dying(getattr(LocalFiles, name), count(), last))
                if aged.run(*command)[0] == 0:
                    assert last
                    break
            assert (verify(aged.store).damage, snapshot(aged, present)) == ([], before)
            assert aged.run(*command)[0] == 0
            assert snapshot(aged, ["changes"])["changes"] == finished
