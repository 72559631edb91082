"""A cache of subresources, shared by all the pages that a run renders."""

import re
import threading
from collections import defaultdict

import pyarrow as pa
from cryptography.fernet import Fernet
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from nightcrawl.storage.scratch import pack, unpack
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.host import Subrequest
from nightcrawl.tasks.fetch.jobs import Job
from nightcrawl.tasks.fetch.login.sessions import Sessions
from nightcrawl.tasks.fetch.render.dependencies import UNSENT, Dependency
from nightcrawl.tasks.web.http.cookies import cookies_for
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Refusal
from nightcrawl.tasks.web.render.types import Call, Reply

ROLE = "subresource"
# Request headers that are not forwarded: they describe the browser or its connection.
_UNSENT = re.compile(
    r"host|user-agent|accept-(?:encoding|language)|connection|content-length|range|cache-control"
    r"|pragma|priority|upgrade-insecure-requests|(?:sec|if|proxy)-.*"
)
# The only request headers that are stored. Any other may hold a secret.
_STORED = {"accept", "content-type", "origin", "referer", "x-requested-with"}
_DROPPED = ("content-length", "content-encoding", "transfer-encoding", "connection", "refresh")


class SubresourceCache:
    """A host is in one lease at a time, so only this lease's threads can race.

    The files are encrypted with the run's key, since a response may hold a token.
    """

    def __init__(self, context: FetchContext, sessions: Sessions) -> None:
        self._context, self._files, self._sessions = context, context.run_files, sessions
        self._locks = defaultdict[str, threading.Lock](threading.Lock)

    def get(self, job: Job, call: Call) -> Reply | Refusal:
        with self._locks[name := self._name(call)]:
            return self._stored(call, name) or self._fetch(job, call, name, {})

    def is_current(self, job: Job, stored: Dependency) -> bool:
        if stored.digest == UNSENT:
            return True
        call = Call(stored.url, stored.kind, stored.headers)
        with self._locks[name := self._name(call)]:
            if self._files.has(confirmed := f"{name}-{stored.digest}"):
                return True
            validators = {"if-none-match": stored.etag, "if-modified-since": stored.last_modified}
            given = {header: value for header, value in validators.items() if value}
            reply = self._stored(call, name) or self._fetch(job, call, name, given)
            if isinstance(reply, Reply) and reply.status == 304:
                self._files.put(confirmed, True)
                return True
            return _digest(reply) == stored.digest

    def _name(self, call: Call) -> str:
        """The cache key. Data may depend on any request header, though few servers send Vary."""
        headers = _sent_headers(call)
        headers.pop("referer", None)
        jar = self._sessions.jar_for(call.url)
        session = [cookie.value for cookie in cookies_for(jar, call.url)] if jar else []
        asked = headers.get("origin") if call.is_code else (headers, session)
        return xxh3_128_hexdigest(ascii((call.method, call.url, asked)).encode())

    def _stored(self, call: Call, name: str) -> Reply | None:
        if not (sealed := self._files.get(name)):
            return None
        [row] = unpack(Fernet(self._context.key).decrypt(sealed)).to_pylist()
        reply = Reply(row["status"], list(map(tuple, row["headers"])), row["body"])
        return reply if row["variant"] == _variant(call, reply) else None

    def _fetch(self, job: Job, call: Call, name: str, more: dict[str, str]) -> Reply | Refusal:
        headers = _sent_headers(call) | more
        request = Subrequest(call.url, ROLE, headers, call.body, method=call.method)
        request.cookies = headers.pop("cookie", "")
        request.withheld = call.method in ("HEAD", "OPTIONS")  # or a replay would serve it for GET
        if (response := job.fetch(request)).failure:
            return response.failure
        if _may_be_shared(call, reply := reply_of(response)):
            has_session = self._context.private_site(call.url)
            kept = [list(h) for h in reply.headers if not (has_session and h[0] == "set-cookie")]
            row = {"status": reply.status, "headers": kept, "body": reply.body}
            packed = pack(pa.Table.from_pylist([row | {"variant": _variant(call, reply)}]))
            self._files.put(name, Fernet(self._context.key).encrypt(packed).decode())
        return reply


def reply_of(exchange: Exchange) -> Reply:
    headers = [pair for pair in exchange.headers.items() if pair[0] not in _DROPPED]
    return Reply(exchange.status or 0, headers, exchange.body)


def dependency_of(call: Call, reply: Reply | Refusal) -> Dependency:
    """How a revisit can repeat this request, unless that would mean storing a secret."""
    headers = _sent_headers(call)
    if call.is_code:
        headers.pop("cookie", None)
    if call.method != "GET" or not set(headers) <= _STORED:
        return Dependency(call.url, call.kind, {}, None)
    is_good = isinstance(reply, Reply) and reply.status < 400
    answered = dict(reply.headers) if isinstance(reply, Reply) and is_good else {}
    etag, modified = map(outcomes.validator, (answered.get("etag"), answered.get("last-modified")))
    return Dependency(call.url, call.kind, headers, _digest(reply), etag, modified)


def _sent_headers(call: Call) -> dict[str, str]:
    return {
        name: value for name, value in sorted(call.headers.items()) if not _UNSENT.fullmatch(name)
    }


def _may_be_shared(call: Call, reply: Reply) -> bool:
    is_lasting = reply.status in (200, 204, 301, 308, 404, 410)
    if call.is_code:
        return is_lasting or reply.status == 302
    is_unique = "no-store" in reply.header("cache-control") or "*" in reply.header("vary")
    return is_lasting and not (call.method == "POST" or is_unique or reply.header("set-cookie"))


def _variant(call: Call, reply: Reply) -> str:
    """The request's values of the headers that Vary names (RFC 9111 4.1)."""
    headers, names = _sent_headers(call), reply.header("vary").lower().split(",")
    return ascii([headers.get(name.strip()) for name in names])


def _digest(reply: Reply | Refusal) -> str:
    """The body of an error is left out, since it often has a timestamp or a request id."""
    if isinstance(reply, Refusal):
        return reply.reason
    place = f"{reply.status} {reply.header('location')}"
    return xxh3_64_hexdigest(place.encode() + (reply.body if reply.status < 400 else b""))
