"""A rendered page's text is also in the responses that its scripts loaded, under other URLs.

Such a response is purged with the page if no other page is known to use it, or if it holds a
passage that no other page has. A response that stays loses the `Referer` that names the page.
"""

import html
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from nightcrawl.storage.archive.records import Record, WarcFile
from nightcrawl.storage.archive.warc import Place, sha1_digest
from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.http.exchange import FetchError
from nightcrawl.tasks.web.http.replay import replay

Row = dict[str, Any]
Passage = tuple[str, ...]

_PASSAGE_WORDS = 6  # at most
_PASSAGE_BYTES = 30  # at least; a shorter one may be in any script
_REFERER = re.compile(rb"\r\nreferer: *([^\r\n]*)", re.IGNORECASE)
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]{0,500}>|\]\([^()\s]*\)")  # a tag, or a Markdown link's URL
_NAMES = Table("names", {"name": TEXT})
# A request to another origin names only its page's origin, and none names a route after a #.
_PURGED_REFERERS = """
    SELECT name, NOT EXISTS (
        FROM stored.pages WHERE NOT purged_key(key)
            AND starts_with(url, if(regexp_matches(name, '^https?://[^/]+/$'), name, name || '#'))
    ) FROM names WHERE purged_url(name)"""
_TEXTS = "SELECT concat_ws(chr(10), title, text) FROM stored.texts WHERE "
_NEIGHBOURS = "regexp_matches(key, getvariable('host_pattern')) AND NOT purged_key(key)"


def select_subresources(writer: Writer) -> tuple[list[str], dict[str, bytes]]:
    """Add the responses to purge to the table `to_remove`, and return their URLs.

    Also returns new request records for the responses that stay, by `fetch_id`.
    """
    con, files = writer.con, writer.store.files
    if not (rows := query(con, load(__file__, "subresources"), {}).to_pylist()):
        return [], {}
    archived = [row for row in rows if row["warc_file"]]
    for row, request in _requests(files, archived):
        found = _REFERER.search(request.block.partition(b"\r\n\r\n")[0])
        row["referer"] = found and found[1].decode("latin-1")
    referers = _NAMES.rows({"name": name} for name in {row["referer"] for row in archived})
    found = query(con, _PURGED_REFERERS, {"names": referers}).to_pydict().values()
    is_only_target = dict(zip(*found, strict=True))

    asked = [row for row in rows if is_only_target.get(row.get("referer"))]
    used = {row["key"] for row in asked} | {row["key"] for row in rows if row["target_uses"]}
    purged = {row["fetch_id"] for row in rows if row["key"] in used and not row["others_use"]}
    purged |= {row["fetch_id"] for row in asked if row["posted"] is not None}  # to a shared URL
    purged |= _holding_text(writer, [row for row in archived if row["fetch_id"] not in purged])
    con.from_arrow(_NAMES.rows({"name": name} for name in purged)).insert_into("to_remove")

    kept = [r for r in archived if r["referer"] in is_only_target and r["fetch_id"] not in purged]
    return (
        sorted({row["url"] for row in rows if row["fetch_id"] in purged}),
        {row["fetch_id"]: _without_referer(request) for row, request in _requests(files, kept)},
    )


def _requests(files: Files, rows: list[Row]) -> Iterator[tuple[Row, Record]]:
    for path, in_file in groupby(rows, itemgetter("warc_file")):
        warc = WarcFile(files, path)
        for row in in_file:
            yield row, warc.record(row["warc_offset"] + row["warc_length"])


def _without_referer(request: Record) -> bytes:
    block = _REFERER.sub(b"", request.block, 1)
    measures = {"Content-Length": str(len(block)), "WARC-Block-Digest": sha1_digest(block)}
    head = "".join(f"{name}: {value}\r\n" for name, value in (request.headers | measures).items())
    return zlib.compress(f"WARC/1.1\r\n{head}\r\n".encode() + block + b"\r\n\r\n", wbits=31)


def _holding_text(writer: Writer, rows: list[Row]) -> set[str]:
    """The ids of the responses that hold a passage which only the target has."""
    if not rows:
        return set()
    passages = {one for text in _texts(writer, "purged_key(key)") for one in _passages(text)}
    bodies = {row["payload_digest"]: row for row in rows} if passages else {}
    held = {
        digest: _found_in(_body(writer.store.files, row), passages)
        for digest, row in bodies.items()
    }
    own = set[Passage]().union(*held.values())
    for text in _texts(writer, _NEIGHBOURS) if own else ():
        own -= _found_in(text, own)
    return {
        row["fetch_id"] for row in rows if own.intersection(held.get(row["payload_digest"], ()))
    }


def _texts(writer: Writer, where: str) -> Iterator[str]:
    for batch in writer.con.sql(_TEXTS + where).to_arrow_reader(256):
        yield from batch[0].to_pylist()


def _body(files: Files, row: Row) -> str:
    """Its text, with the escapes and the markup of JSON, JavaScript and HTML undone."""
    try:
        response = replay(files, Place.of(row))
    except FetchError:  # the browser could not read it either
        return ""
    text = decode(response.body, response.headers.get("content-type"))[0]
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    return html.unescape(_MARKUP.sub(" ", text))


def _passages(text: str) -> Iterator[Passage]:
    for words in map(_words, text.splitlines()):
        for start in range(0, len(words), _PASSAGE_WORDS):
            passage = tuple(words[start : start + _PASSAGE_WORDS])
            if len(" ".join(passage).encode()) >= _PASSAGE_BYTES:
                yield passage


def _found_in(text: str, passages: set[Passage]) -> set[Passage]:
    words = _words(text)
    runs: Iterable[Iterable[Passage]] = (
        zip(*(words[start:] for start in range(length)), strict=False)
        for length in range(1, _PASSAGE_WORDS + 1)
    )
    return set[Passage]().union(*map(passages.intersection, runs))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
