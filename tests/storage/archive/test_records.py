import gzip
import random
from datetime import UTC, datetime
from itertools import accumulate, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.storage.archive.records import WarcFile, records
from nightcrawl.storage.archive.warc import Archive, Message, sha1_digest
from nightcrawl.storage.backends.local import LocalFiles
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.ids import new_id


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.binary(), max_size=5), st.lists(st.integers(0, 300)))
def test_members_are_the_same_however_the_bytes_arrive(blocks, cuts):
    members = [gzip.compress(b"WARC/1.1\r\nA: b\r\n\r\n%s\r\n\r\n" % block) for block in blocks]
    data = b"".join(members)
    chunks = [data[start:stop] for start, stop in pairwise([0, *sorted(cuts), None])]
    offsets = accumulate(map(len, members), initial=0)

    found = [(record.offset, record.member, record.block) for record in records(chunks)]

    assert found == list(zip(offsets, members, blocks, strict=False))


def test_a_capture_is_read_back_as_it_was_given(tmp_path):
    """Also fails if warcio begins to add to the records that it is handed."""
    files, head = LocalFiles(tmp_path), b"HTTP/1.1 404 Non trouv\xe9\nA:b\n\n"
    body = random.Random(0).randbytes(3 * 2**20)  # longer than one read
    message = Message(new_id(), "http://a.test/", datetime.now(UTC), None, b"GET /", head, body)
    archive = Archive(files, {})
    place, _ = archive.write(message)
    archive.close()
    file = WarcFile(files, place.file)

    members = [file.warcinfo(), *file.capture(message.record_id, place.offset)]

    assert b"".join(members) == files.read(place.file)
    _, response, request = records(members)
    assert (response.block, request.block) == (head + body, b"GET /")
    assert [
        (record.headers["WARC-Type"], record.headers.get("WARC-Payload-Digest"))
        for record in records(members)
    ] == [("warcinfo", None), ("response", sha1_digest(body)), ("request", None)]
    for fetch_id, offset in (new_id(), place.offset), (message.record_id, place.offset + 1):
        with pytest.raises(StoreError, match="damaged"):
            file.capture(fetch_id, offset)
