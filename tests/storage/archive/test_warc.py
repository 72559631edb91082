import hashlib
import random
from datetime import UTC, datetime

import pytest
from warcio.archiveiterator import ArchiveIterator

from nightcrawl.storage.archive.records import WarcFile
from nightcrawl.storage.archive.warc import Archive, Message, Original, read_block
from nightcrawl.storage.backends.local import LocalFiles
from nightcrawl.storage.ids import new_id

HEAD = b"HTTP/1.1 200 OK\r\n\r\n"


def test_an_archive_starts_a_new_file_at_its_size_limit(tmp_path):
    files, now = LocalFiles(tmp_path), datetime.now(UTC)
    archive = Archive(files, {"software": "test"}, max_size=10_000)
    bodies = [random.Random(n).randbytes(size) for n, size in enumerate([3000] * 3 + [20_000, 10])]
    places = [
        archive.write(Message(new_id(), "http://a.test/", now, None, b"GET /", HEAD, body))[0]
        for body in bodies
    ]

    rows = archive.close()

    paths = [row["path"] for row in rows]
    assert [paths.index(place.file) for place in places] == [0, 0, 1, 2, 3]
    # Only a record that is itself too large passes the limit, in a file of its own.
    assert [row["size"] > 10_000 for row in rows] == [False, False, True, False]
    assert [read_block(files, place) for place in places] == [HEAD + body for body in bodies]
    for row in rows:
        assert hashlib.sha256(files.read(row["path"])).hexdigest() == row["sha256"]
        with (tmp_path / row["path"]).open("rb") as file:
            assert next(ArchiveIterator(file)).rec_type == "warcinfo"


@pytest.mark.parametrize(("not_modified", "truncated"), [(False, "length"), (True, None)])
def test_a_revisit_record_holds_the_head_of_its_response(tmp_path, not_modified, truncated):
    files, now, url = LocalFiles(tmp_path), datetime.now(UTC), "http://a.test/"
    archive = Archive(files, {})
    original = Original(new_id(), url, now, "sha1:A")
    revisit = {"repeats": original, "not_modified": not_modified}
    place, _ = archive.write(Message(new_id(), url, now, None, b"GET /", HEAD, **revisit))
    archive.close()

    assert read_block(files, place) == HEAD
    record = WarcFile(files, place.file).record(place.offset)
    assert record.headers.get("WARC-Truncated") == truncated
