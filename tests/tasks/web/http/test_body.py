import gzip
import tracemalloc
import zlib
from collections.abc import Callable

import brotli
import pytest
import zstandard

from nightcrawl.tasks.web.content_type import declared_type, sniff
from nightcrawl.tasks.web.http.body import decode
from nightcrawl.tasks.web.http.exchange import FetchError

TEXT = b"".join(b"<p>Paragraph %d</p>" % number for number in range(9000))
ROOM = 2**20
Compress = Callable[[bytes], bytes]
each_coding = pytest.mark.parametrize(
    ("coding", "compress"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", lambda data: zlib.compress(data, wbits=-15)),
        ("br", lambda data: brotli.compress(data, quality=2)),
        ("zstd", zstandard.compress),
    ],
)


@each_coding
def test_whole_cut_and_never_applied(coding: str, compress: Compress) -> None:
    assert decode(compress(TEXT), [coding], ROOM) == TEXT
    assert decode(TEXT, [coding], ROOM) == TEXT
    with pytest.raises(FetchError, match="cut off"):
        decode(compress(TEXT)[:-20], [coding], ROOM)
    beginning = decode(compress(TEXT)[:-20], [coding], ROOM, cut=True)
    assert beginning and TEXT.startswith(beginning)


@each_coding
def test_a_bomb_is_not_inflated(coding: str, compress: Compress) -> None:
    bomb = compress(bytes(48 * 2**20))
    tracemalloc.start()
    size = len(decode(bomb, [coding], ROOM))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size > ROOM
    assert peak < 32 * 2**20


def test_layers_members_and_trailing_junk() -> None:
    assert decode(zstandard.compress(gzip.compress(TEXT)), ["gzip", "none", "zstd"], ROOM) == TEXT
    assert decode(gzip.compress(b"a") + gzip.compress(b"b") + b"\n", ["gzip"], ROOM) == b"ab"
    assert decode(zstandard.compress(b"a") * 2, ["zstd"], ROOM) == b"aa"


def test_a_wrong_checksum_is_refused() -> None:
    with pytest.raises(FetchError, match="corrupt"):
        decode(gzip.compress(TEXT)[:-8] + bytes(8), ["gzip"], ROOM)


def test_declared_type() -> None:
    assert declared_type(["text/plain", "Text/HTML ;charset=x", "*/*"]) == "text/html"
    assert declared_type(["", "charset=utf-8"]) == ""


@pytest.mark.parametrize(
    ("body", "media_type"),
    [
        (b"\xef\xbb\xbf\n<!DOCTYPE HTML>", "text/html"),
        ("<p>hi".encode("utf-16"), "text/html"),
        (b"<?xml version='1.0'?><html>", "text/html"),
        (b"\n<?xml version='1.0'?><urlset>", "application/xml"),
        (b"%PDF-1.7", "application/pdf"),
        (b"User-agent: *", "text/plain"),
        (b"\0\1", "application/octet-stream"),
    ],
)
def test_sniff(body: bytes, media_type: str) -> None:
    assert sniff(body) == media_type
