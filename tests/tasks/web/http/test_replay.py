import gzip
import io
from contextlib import closing

import brotli
import pytest
from warcio.warcwriter import WARCWriter

from nightcrawl.storage.archive.warc import Place
from nightcrawl.storage.store import Store
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.replay import replay
from nightcrawl.tasks.web.http.settings import HttpSettings
from tests.mockserver import Server

TEXT = b"The long pound will be drained for three weeks. " * 9
CODINGS = {"identity": bytes, "gzip": gzip.compress, "br": brotli.compress}
ENDINGS = {
    "none": b"0\r\n\r\n",
    "trailers": b"0\r\nServer-Timing: db;dur=53\r\nDigest: x\r\n\r\n",
    "extension": b"000;" + b"a" * 99 + b"\r\nDigest: x\n\n",
}


def replayed(folder, message):
    warc = io.BytesIO()
    writer = WARCWriter(warc)
    writer.write_record(writer.create_warc_record("urn:x", "resource", io.BytesIO(message)))
    files = Store(folder).files
    files.put("a.warc.gz", warc.getvalue())
    return replay(files, Place("a.warc.gz", 0, warc.tell())).body


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("coding", CODINGS)
def test_a_chunked_body_is_the_same_live_and_from_the_archive(coding, ending, tmp_path):
    data = CODINGS[coding](TEXT)
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (data[:20], data[20:]))
    headers = {"Transfer-Encoding": "chunked", "Content-Encoding": coding}
    client = Client(HttpSettings(allow_private=True), user_agent="test")
    with Server() as site, closing(client):
        site.fallback = lambda asked: asked.write(
            asked.head(200, headers) + chunks + ENDINGS[ending]
        )
        first, second = client.get(site.url()), client.get(site.url())
    assert first.body == second.body == replayed(tmp_path, first.head + first.wire_body) == TEXT


def test_a_body_that_was_cut_within_a_chunk_is_read_that_far(tmp_path):
    message = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n9\r\ncd"
    assert replayed(tmp_path, message) == b"abcd"
