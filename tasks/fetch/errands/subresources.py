"""Answer the requests of the pages that are rendered. A run makes each of them once."""

import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from nightcrawl.storage.scratch import Scratch
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.errands.runner import Errand
from nightcrawl.tasks.fetch.host import SideRequest
from nightcrawl.tasks.http.exchange import Exchange
from nightcrawl.tasks.render.types import Call, Reply
from nightcrawl.tasks.web.reasons import Refusal
from nightcrawl.tasks.web.urls import domain_of, host_of

ROLE = "subresource"
# The browser's own, or those of one connection.
_UNSENT = re.compile(
    r"host|user-agent|accept-(?:encoding|language)|connection|content-length|range|cache-control"
    r"|pragma|priority|upgrade-insecure-requests|(?:sec|if|proxy)-.*"
)
_INCIDENTAL = ("referer", "origin", "cookie")  # an answer is shared whatever these say
_STORED = ("accept", "content-type", "x-requested-with")  # any other may be a secret
_UNPASSED = ("content-length", "content-encoding", "transfer-encoding", "connection", "refresh")
_MAX_NEEDS = 60
_MAX_BYTES = 64 * 2**20  # of one page


class Need(NamedTuple):
    """Something that a rendered page was made from. With no digest, only rendering can check it."""

    url: str
    kind: str
    headers: dict[str, str]
    digest: str | None
    etag: str | None = None
    last_modified: str | None = None


def needs_of(stored: str | None) -> list[Need]:
    return [Need(*fields) for fields in json.loads(stored or "[]")]


def reply_of(exchange: Exchange) -> Reply:
    headers = [pair for pair in exchange.headers.items() if pair[0] not in _UNPASSED]
    return Reply(exchange.status or 0, headers, exchange.body)


class Cache:
    """The run's. A host is in one lease at a time, so only this lease's threads can race."""

    def __init__(self, files: Scratch) -> None:
        self._files = files
        self._locks = defaultdict[str, threading.Lock](threading.Lock)

    def get(self, errand: Errand, call: Call) -> Reply | Refusal:
        with self._locks[name := _name(call)]:
            return self._stored(name) or self._fetch(errand, call, name, {})

    def is_current(self, errand: Errand, need: Need) -> bool:
        call = Call(need.url, need.kind, need.headers)
        with self._locks[name := _name(call)]:
            if self._files.has(confirmed := f"{name}-{need.digest}"):
                return True
            validators = {"if-none-match": need.etag, "if-modified-since": need.last_modified}
            given = {header: value for header, value in validators.items() if value}
            reply = self._stored(name) or self._fetch(errand, call, name, given)
            if isinstance(reply, Reply) and reply.status == 304:
                self._files.put(confirmed, True)
                return True
            return isinstance(reply, Reply) and _digest(reply) == need.digest

    def _stored(self, name: str) -> Reply | None:
        return (
            Reply(**self._files.get_table(name).to_pylist()[0]) if self._files.has(name) else None
        )

    def _fetch(
        self, errand: Errand, call: Call, name: str, more: dict[str, str]
    ) -> Reply | Refusal:
        headers = {n: value for n, value in call.headers.items() if not _UNSENT.fullmatch(n)}
        answer = errand.ask(SideRequest(call.url, ROLE, headers | more, call.body))
        if answer.failure:
            return answer.failure
        reply, is_code = reply_of(answer), call.kind in ("script", "style")
        shared = [pair for pair in reply.headers if pair[0] != "set-cookie"]
        is_lasting = reply.status in (200, 301, 308, 404, 410) or (is_code and reply.status == 302)
        if is_lasting and (is_code or shared == reply.headers):
            row = {"status": reply.status, "headers": list(map(list, shared)), "body": reply.body}
            self._files.put_table(name, pa.Table.from_pylist([row]))
        return reply


@dataclass
class PageRequests:
    """Those of one rendering. `shell` is the page's own answer, if it came with a body."""

    cache: Cache
    errand: Errand
    url: str
    shell: Reply | None
    urls: list[str] = field(default_factory=list)  # that were answered
    faults: dict[str, Refusal] = field(default_factory=dict)  # of its scripts and data
    was_denied: bool = False
    _needs: dict[str, Need] = field(default_factory=dict)
    _bytes: int = 0

    @property
    def needs(self) -> str:
        needs = sorted(self._needs.values(), key=lambda need: (need.kind, need.url))
        many = [need._replace(digest=None) for need in needs[:_MAX_NEEDS]]
        return json.dumps(needs if len(needs) <= _MAX_NEEDS else many, separators=(",", ":"))

    def is_own(self, url: str) -> bool:
        return domain_of(host_of(url)) == domain_of(host_of(self.url))

    def answer(self, call: Call) -> Reply | None:
        is_page = call.kind == "document" and call.url == self.url
        if is_page and self.shell:
            return self.shell
        if self._bytes > _MAX_BYTES or call.url in self.faults:
            return None
        reply = self.cache.get(self.errand, call)
        fault = reply if isinstance(reply, Refusal) else outcomes.fault_of_status(reply.status)
        if fault and call.kind != "style":
            self.faults[call.url] = fault
        if isinstance(reply, Refusal):
            return None
        self.was_denied |= reply.status in (401, 403) and self.is_own(call.url)
        self._bytes += len(reply.body)
        self.urls.append(call.url)
        # Another site's scripts are libraries and trackers, and hold none of this one's words.
        is_source = call.kind == "data" or (call.kind != "style" and self.is_own(call.url))
        if is_source and not is_page and (not fault or reply.status == 404):
            self._needs[_name(call)] = _need(call, reply)
        return reply


def _need(call: Call, reply: Reply) -> Need:
    own, answered = _own_headers(call), dict(reply.headers)
    if call.body is not None or not set(own) <= set(_STORED):
        return Need(call.url, call.kind, {}, None)
    validators = (outcomes.validator(answered.get(name)) for name in ("etag", "last-modified"))
    return Need(call.url, call.kind, own, _digest(reply), *validators)


def _own_headers(call: Call) -> dict[str, str]:
    return {
        name: value
        for name, value in sorted(call.headers.items())
        if not _UNSENT.fullmatch(name) and name not in _INCIDENTAL
        if (name, value) != ("accept", "*/*")
    }


def _name(call: Call) -> str:
    is_code = call.kind in ("script", "style")
    asked = () if is_code else (_own_headers(call), call.body, "cookie" in call.headers)
    return xxh3_128_hexdigest(ascii((call.url, asked)).encode())


def _digest(reply: Reply) -> str:
    place = f"{reply.status} {dict(reply.headers).get('location')}"
    return xxh3_64_hexdigest(place.encode() + reply.body)
