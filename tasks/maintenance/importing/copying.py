"""What runs in a worker: write captures to the store's archive, and read them as a fetch would."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import pyarrow as pa

from nightcrawl.storage.archive.posts import as_query
from nightcrawl.storage.archive.warc import Archive, Message, Original, Place, read_block
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FETCHES, FOUND, LINKS, WARCS
from nightcrawl.storage.tables.imports import COPIED, DONE, IMPORTS, WAITING
from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.fetch.context import software
from nightcrawl.tasks.fetch.outcomes import Outcome, fault_of, validator
from nightcrawl.tasks.fetch.response import ParsedResponse, body_digest, read_body, withheld_by
from nightcrawl.tasks.maintenance.importing.captures import Capture, Row, status_of
from nightcrawl.tasks.maintenance.importing.exchanges import exchange_of, role_of
from nightcrawl.tasks.maintenance.importing.links import ImportedLinks
from nightcrawl.tasks.maintenance.importing.settings import ImportSettings
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.http.head import parse_headers, split_message
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import host_of, identity

_NO_LOCATION = Refusal(Reason.BAD_RESPONSE, "it redirects to no http or https URL")
_PARTIAL = Refusal(Reason.BAD_RESPONSE, "it is only a part of the body")
_OF_BODY = "digest", "etag", "last_modified", "canonical", "noindex", "noai", "seed"


@dataclass(frozen=True, slots=True)
class Copied:
    parts: list[Part]  # which no reader sees until they are committed
    imports: pa.Table
    counts: Counter[str]


def copy(store: Store, run_id: str, settings: ImportSettings, captures: list[Capture]) -> Copied:
    batch = _Batch(store, run_id, settings)
    for capture in captures:
        batch.add(capture)
    return batch.close()


class _Batch:
    def __init__(self, store: Store, run_id: str, settings: ImportSettings) -> None:
        self._store, self._run_id, self._settings = store, run_id, settings
        info = {"software": software(), "description": "Imported captures", "isPartOf": run_id}
        self._archive, self._links = Archive(store.files, info), ImportedLinks()
        self._fetches: list[Row] = []
        self._imports: list[Row] = []
        self._counts = Counter[str]()

    def add(self, capture: Capture) -> None:
        original = capture.original
        if not capture.is_revisit:
            self._add_response(capture)
        elif original is None:
            kept = {name: getattr(capture, name) for name in ("url", "address", "request", "head")}
            self._imports.append(capture.row | kept | {"state": WAITING})
        elif original["key"] == capture.row["key"] and original["outcome"] == Outcome.OK:
            self._add_revisit(capture, original)
        else:
            self._add_response(self._with_body(capture, original))

    def close(self) -> Copied:
        links, found = self._links.hand_over()
        tables = {
            WARCS: WARCS.rows(self._archive.close()),
            FETCHES: FETCHES.rows(self._fetches),
            LINKS: links,
            FOUND: found,
        }
        parts = [self._store.write_part(table, rows) for table, rows in tables.items() if len(rows)]
        return Copied(parts, IMPORTS.rows(self._imports), self._counts)

    def _add_response(self, capture: Capture) -> None:
        settings, exchange = self._settings, exchange_of(capture, self._settings)
        role, own = role_of(exchange), settings.owns(capture.url)
        fetch: Row = {"role": role, "content_type": exchange.media_type or None}
        fetch["bytes"] = len(capture.body)
        fault, location, page = _fault(exchange), exchange.location, ParsedResponse()
        if not (fault or location) and role in (Role.PAGE, Role.REQUISITE):
            page = read_body(exchange, Role(role), settings, requisites=True, own=own)
            if page.refresh and identity(page.refresh) != capture.row["key"]:
                location = page.refresh
        outcome = Outcome.REDIRECT if location else Outcome.FAILED if fault else Outcome.OK
        if outcome is Outcome.OK and (fault := withheld_by(page.directives, settings)):
            outcome, capture = Outcome.WITHHELD, replace(capture, body=b"", truncated="unspecified")
        if fault and not location:
            fetch |= {"reason": fault.reason, "error": fault.detail}
            if (exchange.status or 0) < 300:
                self._counts["withheld" if outcome is Outcome.WITHHELD else "incomplete"] += 1
        if exchange.request.startswith(b"POST "):
            asked, posted = split_message(exchange.request)
            fetch["posted"] = as_query(posted, parse_headers(asked).get("content-type") or "")
        seen: Row = {
            "canonical": page.canonical,
            "noindex": "noindex" in page.directives and not own,
            "noai": "noai" in page.directives,
            "seed": self._seed_for(capture.url),
        }
        if outcome is Outcome.OK:
            seen |= _validators(exchange) | {"digest": body_digest(exchange, own=own)}
        self._write(capture, fetch | {"outcome": outcome, "location": location}, seen)
        links = [Link(location, role=role)] if location and role in set(Role) else page.links
        self._links.add(self._fetches[-1], links)

    def _add_revisit(self, capture: Capture, original: Row) -> None:
        if not capture.head:  # WARC 1.1 6.7: then the original's headers stand
            capture = replace(capture, head=self._message_of(original)[0])
        is_304 = status_of(capture.head) == 304
        fetch = {name: original[name] for name in ("role", "content_type")} | {
            "outcome": Outcome.NOT_MODIFIED
            if capture.row.get("not_modified")
            else Outcome.UNCHANGED,
            "bytes": 0 if is_304 else original["bytes"],
            "refers_to": original["fetch_id"],
        }
        seen = {name: original[name] for name in _OF_BODY}
        if not capture.row.get(
            "not_modified"
        ):  # only the same digest proves them to be this body's
            newer = _validators(Exchange(capture.url, headers=parse_headers(capture.head)))
            seen |= {name: value for name, value in newer.items() if value}
        names = "fetch_id", "url", "fetched_at", "payload_digest"
        self._write(capture, fetch, seen, Original(*(original[name] for name in names)))

    def _with_body(self, capture: Capture, original: Row) -> Capture:
        """A revisit as a whole response, so that no page's history depends on another URL's."""
        head, body = self._message_of(original)
        framing = re.compile(rb"^(?:content|transfer)-encoding:.*", re.IGNORECASE | re.MULTILINE)
        if status_of(capture.head) == 200 and framing.findall(capture.head) == framing.findall(
            head
        ):
            head = capture.head
        is_whole = original["outcome"] in (Outcome.OK, Outcome.REDIRECT)
        truncated = None if is_whole else "length"
        return replace(capture, head=head, body=body, truncated=truncated, is_revisit=False)

    def _message_of(self, original: Row) -> tuple[bytes, bytes]:
        return split_message(read_block(self._store.files, Place.of(original)))

    def _write(
        self, capture: Capture, fetch: Row, seen: Row, repeats: Original | None = None
    ) -> None:
        row, url, role = capture.row, capture.url, fetch["role"]
        message = Message(
            *(row["fetch_id"], url.partition("#")[0], row["fetched_at"], capture.address),
            *(capture.request, capture.head, capture.body),
            truncated=capture.truncated,
            repeats=repeats,
            not_modified=fetch["outcome"] is Outcome.NOT_MODIFIED,
            role=None if role in (Role.PAGE, "robots") else role,
        )
        place, digest = self._archive.write(message)
        self._fetches.append(
            row
            | fetch
            | {"run_id": self._run_id, "url": url, "host": host_of(url), "address": capture.address}
            | {"status": status_of(capture.head), "payload_digest": digest}
            | {"warc_file": place.file, "warc_offset": place.offset, "warc_length": place.length}
        )
        state = COPIED if role == Role.PAGE else DONE
        self._imports.append(row | dict.fromkeys(_OF_BODY) | seen | {"state": state})
        self._counts.update(["captures", *["pages"] * (role == Role.PAGE)])
        self._counts["revisits"] += capture.original is not None

    def _seed_for(self, url: str) -> str | None:
        """The nearest seed of a `[[site]]` on its host, whose selectors then apply."""
        seeds = (seed for site in self._settings.sites_at(host_of(url)) for seed in site.seeds)
        return max(seeds, key=lambda seed: _shared_length(seed, url), default=None)


def _shared_length(seed: str, url: str) -> int:
    """Of the seed's folder, if the URL is in it."""
    folder = seed.rpartition("/")[0]
    return len(folder) if url.startswith(f"{folder}/") else 0


def _fault(exchange: Exchange) -> Refusal | None:
    if exchange.is_redirect:
        return None if exchange.location else _NO_LOCATION
    is_partial = exchange.status == 206 or (exchange.status or 0) < 200
    return fault_of(exchange) or (_PARTIAL if is_partial else None)


def _validators(exchange: Exchange) -> Row:
    names = {"etag": "etag", "last_modified": "last-modified"}
    return {name: validator(exchange.headers.get(header)) for name, header in names.items()}
