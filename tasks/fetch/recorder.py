"""Collect a lease's results: the WARC records, and the rows for its commit."""

from collections import Counter, deque
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import pyarrow as pa

from nightcrawl.storage.archive.posts import as_query
from nightcrawl.storage.archive.warc import DOM_PREFIX, RENDERED, Archive, Message, Original
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.tables.crawl import FETCHES, LINKS, WARCS
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.tasks.entry import BUDGETED, VISITS, Entry, Role, State, to_rows
from nightcrawl.tasks.fetch.context import FetchContext, software
from nightcrawl.tasks.fetch.host import Subrequest
from nightcrawl.tasks.fetch.login.sessions import Sessions
from nightcrawl.tasks.fetch.outcomes import Outcome, fault_of
from nightcrawl.tasks.lease import Batch, Lease
from nightcrawl.tasks.web.bot_checks import is_bot_check
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import host_of, identity

UNSENT = frozenset({Reason.PRIVATE_ADDRESS, Reason.INTERRUPTED})
_FRONTIER_ROLES = frozenset({*Role, "robots"})
_TRUNCATED = {Reason.TOO_LARGE: "length", Reason.TIMEOUT: "time", Reason.BAD_RESPONSE: "disconnect"}

# Subrequests are archived late, since a later request may reveal that a response holds a token.
_WAITING_REQUESTS, _WAITING_BYTES = 200, 16 * 2**20


@dataclass(frozen=True, slots=True)
class Response:
    exchange: Exchange
    started: datetime
    ended: datetime


class Recorder:
    def __init__(self, context: FetchContext, lease: Lease, sessions: Sessions) -> None:
        self._context, self._lease, self._sessions = context, lease, sessions
        self._waiting: deque[tuple[Subrequest, Response]] = deque()
        self._batches = 0
        self._begin()

    def fetch(
        self,
        response: Response,
        role: str,
        outcome: Outcome,
        *,
        fault: Refusal | None = None,
        location: str | None = None,
        repeats: Original | None = None,
        url: str | None = None,
    ) -> dict[str, Any]:
        """Archive an exchange, and return its row of `fetches`. `url` may end in `#/route`."""
        exchange, host = response.exchange, host_of(response.exchange.url)
        url = url or exchange.url
        row: dict[str, Any] = {
            "fetch_id": new_id(),
            "run_id": self._lease.run_id,
            "key": identity(url),
            "url": url,
            "host": host,
            "role": role,
            "fetched_at": response.started,
            "status": exchange.status,
            "outcome": outcome,
            "reason": fault and fault.reason,
            "error": fault and fault.detail,
            "bytes": len(exchange.wire_body),
            "elapsed_ms": round(exchange.elapsed * 1000),
            "address": exchange.address,
            "content_type": exchange.media_type or None,
            "location": location,
            "refers_to": repeats and repeats.record_id,
        }
        if exchange.head or role == RENDERED:
            withheld = outcome is Outcome.WITHHELD
            message = Message(
                row["fetch_id"],
                DOM_PREFIX + url if role == RENDERED else exchange.url,
                response.started,
                exchange.address,
                exchange.request,
                exchange.head,
                b"" if withheld else exchange.wire_body,
                truncated="unspecified" if withheld else _truncation(exchange),
                repeats=repeats,
                not_modified=outcome is Outcome.NOT_MODIFIED,
                role=None if role in _FRONTIER_ROLES else role,
            )
            place, row["payload_digest"] = self._archive.write(message)
            row.update(warc_file=place.file, warc_offset=place.offset, warc_length=place.length)
        self._fetches.append(row)
        if role == RENDERED:
            return row
        self.counts["bytes"] += row["bytes"]
        if is_bot_check(exchange.status, exchange.headers.get, exchange.body):
            self.counts["bot_checks"] += 1
        if role in BUDGETED:
            self.requests[host] += 1
        if role == Role.PAGE:
            self.counts.update(["requests", f"outcome:{outcome}"])
            if outcome is Outcome.FAILED and fault:
                self.counts.update(["failed", f"failed:{fault.reason}"])
        else:
            self.counts[f"role:{role}"] += 1
        return row

    def dom(self, shell: dict[str, Any], markup: bytes) -> dict[str, Any]:
        """Archive a rendered DOM. `shell` is the row of `fetches` for the page's own response."""
        note, now = f"rendered-from: <urn:uuid:{shell['fetch_id']}>\r\n", self._context.clock.now()
        dom = Exchange(
            shell["url"], note.encode(), b"", markup, markup, 200, media_type="text/html"
        )
        dom = replace(self._sessions.redact(dom), url=shell["url"])
        return self.fetch(Response(dom, now, now), RENDERED, Outcome.OK)

    def subrequest(self, request: Subrequest, response: Response) -> None:
        fault, waiting = fault_of(response.exchange), self._waiting
        if fault and not response.exchange.request and fault.reason in UNSENT:
            return
        exchange = self._sessions.note_tokens(request, response.exchange)
        waiting.append((request, replace(response, exchange=exchange)))
        while (
            len(waiting) > _WAITING_REQUESTS
            or sum(len(one.exchange.body) for _, one in waiting) > _WAITING_BYTES
        ):
            self._write_subrequest(*waiting.popleft())

    def _write_subrequest(self, request: Subrequest, response: Response) -> None:
        exchange, fault = self._sessions.redact(response.exchange), fault_of(response.exchange)
        status, target = exchange.status or 0, None
        outcome = Outcome.FAILED if fault else Outcome.NOT_MODIFIED if status == 304 else Outcome.OK
        if exchange.is_redirect:
            outcome, target = Outcome.REDIRECT, exchange.location
        if request.withheld:
            head = b"".join(exchange.request.partition(b"\r\n\r\n")[:2])
            exchange, outcome = replace(exchange, request=head), Outcome.WITHHELD
        response = replace(response, exchange=exchange)
        row = self.fetch(response, request.role, outcome, fault=fault, location=target)
        if request.body is not None and not request.withheld:
            posted = self._sessions.redact(Exchange(request.url, body=request.body)).body
            row["posted"] = as_query(posted, request.headers.get("content-type", ""))

    def visit(self, entry: Entry) -> None:
        self._visits[entry.key] = entry
        if entry.role is Role.PAGE and entry.state is State.SKIPPED:
            self.counts[f"skipped:{entry.reason}"] += 1
        elif entry.role is Role.PAGE and entry.reason is Reason.ROBOTS_UNREACHABLE:
            self.counts["unreachable"] += 1
        elif entry.role is Role.REQUISITE and _is_left_out(entry):
            scope = self._context.rules.scopes.get(entry.seed or "")
            if scope and scope.requisites:
                self.counts[f"requisite:{entry.reason}"] += 1

    def queue_for_extraction(self, row: dict[str, Any]) -> None:
        """Add a row to the extraction queue."""
        self._pending[row["key"]] = row

    def hand_over(
        self, links: pa.Table, tables: dict[str, pa.Table], slow_hosts: dict[str, str | None]
    ) -> Batch:
        waiting, self._waiting = self._waiting, deque()
        for request, response in waiting:
            if host_of(request.url) in slow_hosts:  # its page may still reveal a token
                self._waiting.append((request, response))
            else:
                self._write_subrequest(request, response)
        store, name = self._context.store, str(self._batches)
        logs = {
            WARCS: WARCS.rows(self._archive.close()),
            FETCHES: FETCHES.rows(self._fetches),
            LINKS: links,
        }
        tables = tables | {
            "visits": to_rows(VISITS, list(self._visits.values())),
            "pending": PENDING.rows(self._pending.values()),
        }
        for table, rows in tables.items():
            self._lease.scratch(store).put_table(f"{name}-{table}", rows)
        batch = Batch(
            name=name,
            parts=[store.write_part(table, rows) for table, rows in logs.items() if rows.num_rows],
            counts=self.counts,
            requests=self.requests,
            starts_moved=self.starts_moved,
            slow_hosts=slow_hosts,
            reopened=self.reopened,
            needs_rendering=self.needs_rendering,
        )
        self._batches += 1
        self._begin()
        return batch

    def _begin(self) -> None:
        info = {
            "software": software(),
            "http-header-user-agent": self._context.user_agent,
            "robots": "obey",
            "isPartOf": self._lease.run_id,
        }
        self._archive = Archive(self._context.store.files, info)
        self._fetches: list[dict[str, Any]] = []
        self._visits: dict[str, Entry] = {}
        self._pending: dict[str, dict[str, Any]] = {}
        self.requests: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()
        self.starts_moved = False
        self.reopened: list[str] = []
        self.needs_rendering: list[tuple[str, str]] = []


def _is_left_out(entry: Entry) -> bool:
    """A URL that waits for another attempt in this run is counted after its last."""
    if entry.state is State.RETRY:
        return entry.reason is Reason.ROBOTS_UNREACHABLE
    is_withheld = entry.reason in (Reason.NOARCHIVE, Reason.AI_OPT_OUT)
    return is_withheld or entry.state in (State.SKIPPED, State.FAILED, State.GONE)


def _truncation(exchange: Exchange) -> str | None:
    if exchange.failure:
        return _TRUNCATED.get(exchange.failure.reason, "unspecified")
    return "length" if exchange.truncated else None
