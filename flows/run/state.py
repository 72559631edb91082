"""One run while a writer is serving it: its budget, its counts, and why it has stopped."""

import json
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, replace
from datetime import datetime
from logging import ERROR, INFO

import pyarrow as pa

from nightcrawl.flows.run.diagnosis import diagnose
from nightcrawl.flows.run.ending import Ending
from nightcrawl.flows.run.log import log
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.start import choose_rules, make_fetch_context, run_to_resume
from nightcrawl.flows.run.summary import (
    IDLE,
    OUT_OF_WORK,
    ImportState,
    StopReason,
    Summary,
    with_prefix,
)
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import FRONTIER, MILESTONES, RUNS
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.frontier.budget import Budget, Room
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.merge import admit, along_redirects, follow_moved_starts
from nightcrawl.tasks.frontier.ready_hosts import Capacity, HostSelector, ReadyHosts
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.lease import FOLDER, Progress

_DUE_NOW = """
    SELECT * REPLACE ($started_at AS next_visit_at)
    FROM near.frontier SEMI JOIN starts USING (key) WHERE visited_at < $started_at
"""
_SPENT = """
    SELECT host, count(*) AS requests FROM stored.fetches
    WHERE run_id = $run_id AND role IN ('page', 'feed') GROUP BY host
"""


class Run:
    """Creating one commits its seeds and its row of `runs`. `beside` are the ids of other runs.

    If the last run of an equal request was cut short, and not long ago, this is that run again:
    it keeps its id, what it has spent, and its refresh cutoff.
    """

    def __init__(
        self,
        writer: Writer,
        request: Request,
        *,
        beside: Collection[str] = (),
        log: Callable[[int, str], None] = log,
    ) -> None:
        self._writer, self.request, self.settings = writer, request, request.settings
        self.policy, self.clock, self.log = request.policy, request.clock, log
        self._signature = request.signature
        now = self.clock.now()
        earlier = run_to_resume(writer, request, beside)
        self.resumed = bool(earlier)
        self.id: str = earlier.get("run_id") or (new_id() if request.id in beside else request.id)
        self.started_at: datetime = earlier.get("started_at", now)
        self.after_commit = -1 if earlier else writer.manifest.number  # its rows come after this
        self._counts: Counter[str] = Counter(json.loads(earlier.get("counts", "{}")))
        self._began: float = time.monotonic() - earlier.get("seconds", 0)
        self._stop_reason: StopReason | None = None
        self._error: str | None = None
        self.idle_since: float | None = None  # since when it has been waiting for other shards
        self.importing = ImportState() if self.policy.imports else None

        rows = query(writer.con, _SPENT, {}, run_id=self.id).to_pylist() if earlier else []
        spent = Counter({row["host"]: row["requests"] for row in rows})
        rules, parts = choose_rules(writer, request, now)
        self._shared: list[Scratch] = []  # files that its leases read
        rules = rules.shared(self._new_files())
        self._context = make_fetch_context(writer, request, rules, self.started_at)
        self._shared.append(self._context.run_files)
        for merged in () if self.policy.imports else admit(writer, rules, now):
            for some, known in ((merged.updated, True), (merged.fresh, False)):
                if some.num_rows:
                    parts.append(writer.write(FRONTIER, some, may_replace=known))
        self._spent = spent + Counter(with_prefix("lost:", self._counts))  # requests, by host
        budget = Budget(self.settings, self._spent)
        bounds = self.settings.max_revisit, self.settings.min_revisit
        checks = request.routine, self.policy.drains_queue
        self._due = DueQuery(rules, budget, self.started_at, request.refresh, *bounds, *checks)
        self._selector, self._hosts = HostSelector(writer), ReadyHosts(self._due)
        self._has_popped = False
        self._room = Room()  # what the hosts' and sites' budgets allow of the due URLs
        self.follow_seed_redirects()
        writer.commit({RUNS: self.row()}, add=parts)
        if request.kind == "adhoc":  # whoever asks for a URL by hand wants it now
            seeds = {"starts": self._due.rules.scopes.table}
            near = writer.near(FRONTIER, seeds["starts"]["key"])
            due = writer.query(_DUE_NOW, seeds, near=near, started_at=self.started_at)
            writer.commit({FRONTIER: due})
        began, urls = "Resumed" if earlier else "Started", rules.scopes.given.num_rows
        log(INFO, f"{began} the {request.kind} run {self.id}, from {urls:,} URLs.")

    @property
    def due(self) -> DueQuery:
        return self._due

    @property
    def stop_reason(self) -> StopReason | None:
        """Set once it starts no more leases."""
        return self._stop_reason

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def seconds_allowed(self) -> float:
        """What is left of `max_time`."""
        limit = self.settings.max_time
        return limit.total_seconds() - self.seconds if limit else float("inf")

    @property
    def awaits_shards(self) -> bool:
        """Whether it has run out of URLs, but other shards may still send some."""
        if self.idle_since is None or self._stop_reason not in IDLE:
            return False
        waited = time.monotonic() - self.idle_since
        return waited < self.settings.shard_wait and self.seconds_allowed > 0

    @property
    def is_importing(self) -> bool:
        return self.importing is not None and self.importing.share_done < 1

    @property
    def fetch_context(self) -> FetchContext:
        return replace(self._context, rules=self._due.rules)

    def ready_hosts(self, now: datetime, capacity: Capacity) -> ReadyHosts:
        self._hosts, self._has_popped = self._selector.select(self._due, now, capacity), True
        self._room = Budget(self.settings, self._spent).room(self._hosts.urls)
        return self._hosts

    def count(self, counts: Mapping[str, int], by_host: Mapping[str, int] = {}) -> None:
        self._counts.update(counts)
        self._spent.update(by_host)

    def charge(self, requests: Mapping[str, int]) -> None:
        """Charge requests to the page budgets, by host. A negative number is a refund."""
        for host, number in requests.items():
            self._due.budget.charge(host, number)

    def use_rules(self, rules: Rules) -> None:
        self._due = replace(self._due, rules=rules.shared(self._new_files()))

    def follow_seed_redirects(self) -> None:
        """Bring the URLs that the seeds redirect to into scope."""
        frontier = along_redirects(self._writer, self._due.rules.scopes.table["key"])
        self.use_rules(follow_moved_starts(self._writer.con, self._due.rules, frontier))

    def save_due_times(self) -> None:
        self._selector.save(self._writer, self._due, self.clock.now())

    def stop(self, reason: StopReason) -> None:
        self._stop_reason = StopReason.ERROR if self._error else reason

    def run_out(self) -> None:
        """Stop because no due URL can be fetched, and record which limit is the cause."""
        if not (self._hosts.over_budget or self._hosts.ready):
            self.stop(StopReason.DEFERRED if self._hosts.deferred else StopReason.DONE)
        elif self._due.budget.left == 0:
            self.stop(StopReason.MAX_PAGES)
        else:
            self.stop(StopReason.MAX_PAGES_PER_HOST)

    def go_on(self) -> None:
        """Undo `run_out`, unless a limit on the whole run was the cause."""
        if self._stop_reason in OUT_OF_WORK and self.policy.fetches:
            self._stop_reason = None

    def fail(self, error: str) -> None:
        self._error, self._stop_reason = error, StopReason.ERROR

    def row(self, summary: Summary | None = None) -> pa.Table:
        """Its row of `runs`: as it is now, or with a final summary."""
        row = {
            "run_id": self.id,
            "kind": self.request.kind,
            "signature": self._signature,
            "seeds": self.request.seeds[:1000],
            "settings": self.settings.model_dump_json(exclude={"store"}, exclude_defaults=True),
            "started_at": self.started_at,
            "updated_at": self.clock.now(),
            "seconds": self.seconds,
            "outcome": summary.outcome if summary else "running",
            "stop_reason": summary and summary.stop_reason,
            "counts": json.dumps(+self._counts, sort_keys=True),
            "explanation": summary and summary.explanation,
            "flow_run_id": self.request.flow_run_id,
        }
        return RUNS.rows([row])

    def progress(self, leases: Collection[Progress] = ()) -> Summary:
        """The summary so far, including what its leases have done and not yet committed."""
        under_way = sum((Counter(lease.counts) for lease in leases), Counter[str]())
        counts = self._counts + under_way
        queued = max(0, self._hosts.queued - under_way["requests"] + under_way["followed"])
        to_do = min(
            queued - self._room.excess,
            self._room.left - under_way["requests"],
            (self.settings.max_pages or math.inf) - counts["requests"],
        )
        left = to_do * self.seconds / counts["requests"] if counts["requests"] else None
        return Summary.from_counts(
            counts,
            run_id=self.id,
            started_at=self.started_at,
            seconds=round(self.seconds, 2),
            resumed=self.resumed,
            hosts=len(set(self._spent).union(*(lease.hosts for lease in leases))),
            queued=queued,
            awaiting_text=self._writer.size(PENDING),
            seconds_left=left and max(0, min(left, self.seconds_allowed)),
            **(asdict(self.importing) if self.importing else {}),
        )

    def finish(self, cancelled: Ending | None = None) -> Summary:
        """Commit how the run ended. `cancelled` is for a queued run whose process has left."""
        now = self.clock.now()
        if self._has_popped and self._stop_reason in (StopReason.MAX_TIME, StopReason.INTERRUPTED):
            self.ready_hosts(now, Capacity(now, most_hosts=0))  # count what its leases left due
        while self._shared:
            self._shared.pop().clear()
        ending = {"stop_reason": self._stop_reason, "seconds_left": None, "error": self._error}
        summary = self.progress().model_copy(update=ending)
        if self._has_popped and self.policy.follows_links and summary.found_nothing_due:
            next_due_at = self._selector.next_due(self._due, now)
            summary = summary.model_copy(update={"next_due_at": next_due_at})
        summary = diagnose(self._writer, self.request, summary, self._due.rules.scopes.table)
        summary = summary.model_copy(update=cancelled and cancelled._asdict())
        self._counts["collapsed"] = len(summary.collapsed)
        number, now = self._writer.manifest.number, self.clock.now()
        milestone = MILESTONES.rows([{"run_id": self.id, "number": number, "reached_at": now}])
        self._writer.commit({RUNS: self.row(summary), MILESTONES: milestone})
        ended = f"The run ended as {summary.outcome}" if self.policy.reports else "The round ended"
        self.log(
            ERROR if summary.outcome == "failed" else INFO,
            f"{ended} ({summary.stop_reason}): {summary.requests:,} "
            f"page requests, {summary.failed:,} failed, {summary.queued:,} URLs still due.",
        )
        return summary

    def _new_files(self) -> Iterator[Scratch]:
        """They lie in the leases' folder, so that the next writer clears them if this one dies."""
        while True:
            self._shared.append(Scratch(self._writer.store.files, FOLDER, new_id()))
            yield self._shared[-1]


def add_counts(
    writer: Writer, runs: Collection[Run], counts: Mapping[tuple[str, str], int]
) -> pa.Table:
    """Add counts, by run id and name, to active or ended runs. Returns their rows of `runs`."""
    more: dict[str, Counter[str]] = {}
    for (run_id, name), number in counts.items():
        more.setdefault(run_id, Counter())[name] += number
    for run in runs:
        run.count(more.pop(run.id, {}))
    sql = "FROM stored.runs WHERE list_contains($ids, run_id)"
    ended = query(writer.con, sql, {}, ids=list(more)).to_pylist() if more else []
    for row in ended:
        row["counts"] = json.dumps(Counter(json.loads(row["counts"])) + more[row["run_id"]])
    return pa.concat_tables([RUNS.rows(ended), *(run.row() for run in runs)])
