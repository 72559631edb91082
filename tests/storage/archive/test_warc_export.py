from datetime import UTC, datetime

import duckdb
import pyarrow as pa

from nightcrawl.storage.archive import warc_export
from nightcrawl.storage.archive.records import records
from nightcrawl.storage.archive.warc import Archive, Message, Original
from nightcrawl.storage.backends.local import LocalFiles
from nightcrawl.storage.ids import new_id

HEAD, URL = b"HTTP/1.1 200 OK\r\n\r\n", "http://a.test/"


def test_an_original_comes_before_its_revisit_though_its_file_sorts_later(tmp_path):
    files, rows = LocalFiles(tmp_path), []

    def store(year, *messages):
        archive, date = Archive(files, {}), datetime(year, 1, 1, tzinfo=UTC)
        for fetch_id, repeats in messages:
            place, _ = archive.write(Message(fetch_id, URL, date, None, b"", HEAD, repeats=repeats))
            row = {"fetch_id": fetch_id, "warc_file": place.file, "warc_offset": place.offset}
            rows.append(row | {"refers_to": repeats and repeats.record_id, "head_misleads": False})
        archive.close()

    first, original, revisit = new_id(), new_id(), new_id()
    store(2021, (original, None))
    store(2020, (first, None), (revisit, Original(original, URL, datetime.now(UTC), "sha1:A")))
    with duckdb.connect() as con:
        con.from_arrow(pa.Table.from_pylist(rows)).create("captures")
        warc_export.write(con, files, tmp_path / "all.warc.gz")

    found = [record.headers for record in records([(tmp_path / "all.warc.gz").read_bytes()])]
    ids = [record["WARC-Record-ID"][len("<urn:uuid:") : -1] for record in found]
    assert [record["WARC-Type"] for record in found[::3]] == ["warcinfo"] * 3
    assert ids[1::3] == [first, original, revisit]
    assert len(set(ids)) == 9
