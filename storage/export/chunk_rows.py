"""The table `chunks`, made from the documents of an export."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import duckdb

from nightcrawl.storage.export.chunks import chunks_of
from nightcrawl.storage.export.shape import CHUNKS

_SOURCES = """
    SELECT page_id, d.url, d.title, coalesce(d.markdown, d.text) AS markdown, anchors
    FROM selected d JOIN (SELECT version_id, anchors FROM stored.texts) USING (version_id)
"""
_PAGES_AT_ONCE = 64


def create(con: duckdb.DuckDBPyConnection, size: int) -> None:
    con.from_arrow(CHUNKS.rows([])).create(CHUNKS.name)
    with con.cursor() as writer:
        for pages in con.sql(_SOURCES).to_arrow_reader(_PAGES_AT_ONCE):
            rows = (row for page in pages.to_pylist() for row in _rows(page, size))
            writer.from_arrow(CHUNKS.rows(rows)).insert_into(CHUNKS.name)


def _rows(page: dict[str, Any], size: int) -> Iterator[dict[str, Any]]:
    url, seen = page["url"], Counter[tuple[object, ...]]()
    chunks = chunks_of(page["markdown"], size, page["anchors"] or ())
    for position, (headings, text, fragment) in enumerate(chunks):
        seen[headings, text] += 1
        named = json.dumps([page["page_id"], headings, text, seen[headings, text]]).encode()
        yield page | {
            "chunk_id": hashlib.md5(named, usedforsecurity=False).hexdigest(),
            "url": _with_fragment(url, fragment),
            "headings": headings,
            "text": text,
            "position": position,
        }


def _with_fragment(url: str, fragment: str) -> str:
    return f"{url}#{quote(fragment, '%/:@!$&*+,;=')}" if fragment and "#" not in url else url
