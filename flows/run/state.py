"""One run, while a writer is serving it. Only its own methods change it."""

import json
import math
import os
import time
from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from logging import ERROR, INFO
from typing import Any

import pyarrow as pa

from nightcrawl.flows.run.ending import Ending, Seed, judge
from nightcrawl.flows.run.log import log
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import OUT_OF_WORK, StopReason, Summary
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER, MILESTONES, RUNS, SEEDS
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.outages.wording import describe
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.frontier.budget import Budget, Room
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.merge import admit, follow_moved_starts
from nightcrawl.tasks.frontier.ready_hosts import Capacity, HostSelector, ReadyHosts
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.remembered import choose_scopes
from nightcrawl.tasks.lease import FOLDER, Progress
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.render.install import find_chromium
from nightcrawl.tasks.web.session.cookie_file import read_cookies

_DUE_NOW = """
    SELECT * REPLACE ($started_at AS next_visit_at)
    FROM stored.frontier SEMI JOIN starts USING (key) WHERE visited_at < $started_at
"""
_SPENT = """
    SELECT host, count(*) AS requests FROM stored.fetches
    WHERE run_id = $run_id AND role IN ('page', 'feed') GROUP BY host
"""
_CLOSED = """
    SELECT url, detail FROM stored.frontier
    WHERE state = 'fetched' AND reason IN ('noindex', 'nofollow') AND visited_at >= $since
        AND hash(key) IN (SELECT hash(key) FROM starts)
    ORDER BY url LIMIT 20
"""
_SHUT_OUT = """
    SELECT DISTINCT host, detail FROM stored.frontier
    WHERE state = 'skipped' AND reason = 'login' AND visited_at >= $since ORDER BY host LIMIT 5
"""
_POSTPONED = "SELECT DISTINCT key FROM stored.held WHERE state = 'postponed' AND run_id = $run_id"
_COLLAPSED = "FROM stored.outages WHERE state = 'collapsed' AND checked_at >= $since ORDER BY since"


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
        self.clock, self.log = request.clock, log
        self._signature = request.signature
        self._shared: list[Scratch] = []  # files that its leases read
        now = self.clock.now()
        earlier = self._interrupted(now, beside)
        self.resumed = bool(earlier)
        self.id: str = earlier.get("run_id") or (new_id() if request.id in beside else request.id)
        self.started_at: datetime = earlier.get("started_at", now)
        self._counts: Counter[str] = Counter(json.loads(earlier.get("counts", "{}")))
        self._began: float = time.monotonic() - earlier.get("seconds", 0)
        self._stop_reason: StopReason | None = None
        self._error: str | None = None

        rows = self._ask(_SPENT, run_id=self.id) if earlier else []
        spent = Counter({row["host"]: row["requests"] for row in rows})
        rules, parts = self._choose_rules(now)
        self._context = self._fetch_context(rules)
        for starts in admit(writer, rules, now):
            for some, known in ((starts.updated, True), (starts.fresh, False)):
                if some.num_rows:
                    parts.append(writer.write(FRONTIER, some, may_replace=known))
        self._spent = spent + Counter(_by("lost:", self._counts))  # by host, and committed
        budget = Budget(self.settings, self._spent)
        bounds = self.settings.max_revisit, self.settings.min_revisit
        self._due = DueQuery(rules, budget, self.started_at, request.refresh, *bounds)
        self._surveyor, self._survey = HostSelector(writer), ReadyHosts(self._due)  # the latest
        self._room = Room()  # that the hosts' and sites' budgets had for what it found
        self.follow_starts()
        writer.commit({RUNS: self.row()}, add=parts)
        if request.kind == "adhoc":  # whoever asks for a URL by hand wants it now
            due = query(writer.con, _DUE_NOW, self._starts(), started_at=self.started_at)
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
    def fetch_context(self) -> FetchContext:
        return replace(self._context, rules=self._due.rules)

    def survey(self, now: datetime, opening: Capacity) -> ReadyHosts:
        self._survey = self._surveyor.survey(self._due, now, opening)
        self._room = Budget(self.settings, self._spent).room(self._survey.urls)
        return self._survey

    def count(self, counts: Mapping[str, int], by_host: Mapping[str, int] = {}) -> None:
        self._counts.update(counts)
        self._spent.update(by_host)

    def charge(self, requests: Mapping[str, int]) -> None:
        """Spend of the page budgets, by host. A negative number is a refund."""
        for host, number in requests.items():
            self._due.budget.charge(host, number)

    def use_rules(self, rules: Rules) -> None:
        self._due = replace(self._due, rules=rules.shared(self._new_files()))

    def follow_starts(self) -> None:
        """Bring where the seeds redirect into scope."""
        self.use_rules(follow_moved_starts(self._writer.con, self._due.rules))

    def stop(self, reason: StopReason) -> None:
        self._stop_reason = StopReason.ERROR if self._error else reason

    def run_out(self) -> None:
        """Stop for want of work that it may do."""
        if not (self._survey.over_budget or self._survey.ready):
            self.stop(StopReason.DEFERRED if self._survey.deferred else StopReason.DONE)
        elif self._due.budget.left == 0:
            self.stop(StopReason.MAX_PAGES)
        else:
            self.stop(StopReason.MAX_PAGES_PER_HOST)

    def go_on(self) -> None:
        """Look for work again, if it was for want of work that it stopped."""
        if self._stop_reason in OUT_OF_WORK:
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
        """With what its leases have done and not yet committed."""
        under_way = sum((Counter(lease.counts) for lease in leases), Counter[str]())
        counts = self._counts + under_way
        queued = max(0, self._survey.queued - under_way["requests"] + under_way["followed"])
        to_do = min(
            queued - self._room.excess,
            self._room.left - under_way["requests"],
            (self.settings.max_pages or math.inf) - counts["requests"],
        )
        left = to_do * self.seconds / counts["requests"] if counts["requests"] else None
        totals = ("requests", "bytes", "new", "changed", "gone", "back", "failed", "unreachable")
        return Summary.model_validate(
            {
                name: counts[name]
                for name in (
                    *totals,
                    "rendered",
                    "incomplete_renders",
                    "withheld_requests",
                    "links_left_out",
                    "lost_leases",
                    "lost_parsers",
                    "captures_set_aside",
                )
            }
            | {
                "run_id": self.id,
                "started_at": self.started_at,
                "seconds": round(self.seconds, 2),
                "resumed": self.resumed,
                "hosts": len(set(self._spent).union(*(lease.hosts for lease in leases))),
                "other_requests": _by("role:", counts),
                "outcomes": _by("outcome:", counts),
                "failures": _by("failed:", counts),
                "skipped": _by("skipped:", counts),
                "left_documents": _by("left:", counts),
                "exchanged": _by("shard:", counts),
                "queued": queued,
                "awaiting_text": self._writer.size(PENDING),
                "seconds_left": left and max(0, min(left, self.seconds_allowed)),
            }
        )

    def finish(self, left: Ending | None = None) -> Summary:
        """Commit how it ended. `left` is how a guest went, if it did not wait for that."""
        if self._stop_reason is StopReason.MAX_TIME:  # its last leases came back after any survey
            self.survey(now := self.clock.now(), Capacity(ready_by=now, most_hosts=0))
        while self._shared:
            self._shared.pop().clear()
        sql = load(__file__, "seed_states")
        seeds = [Seed(**row) for row in self._ask(sql, self._starts(), started_at=self.started_at)]
        problems = [(seed.url, seed.problem) for seed in seeds if seed.problem]
        seeds = [seed for seed in seeds if not seed.elsewhere]  # no fault of this run
        summary, error = self.progress(), self._error
        if summary.skipped.get(Reason.LOGIN) and not error:
            shut = self._ask(_SHUT_OUT, since=self.started_at)
            error = " ".join(f"{row['host']}: {row['detail']}." for row in shut) or None
        reached = summary.requests > summary.failed or self.request.kind == "reprocess"
        if not (error or reached) and seeds and all(seed.unreached for seed in seeds):
            error = "No seed could be reached."
        collapsed = self._ask(_COLLAPSED, since=self.started_at)
        closed = self._ask(_CLOSED, self._starts(), since=self.started_at)
        was_cut = summary.skipped.get(Reason.JUNK)
        junk = self._ask(load(__file__, "junk"), since=self.started_at) if was_cut else []
        self._counts["collapsed"] = len(collapsed)
        summary = summary.model_copy(
            update={
                "stop_reason": self._stop_reason,
                "seconds_left": None,
                "seed_problems": dict(problems[:20]),
                "closed_seeds": {row["url"]: row["detail"] for row in closed},
                "junk": {row["family"]: row["urls"] for row in junk},
                "postponed": len(self._ask(_POSTPONED, run_id=self.id)),
                "unmatched_fields": self._unmatched_fields(),
                "collapsed": {outage["origin"]: describe(outage) for outage in collapsed},
                "error": error,
            }
        )
        summary = summary.model_copy(update=(left or judge(self.request, summary, seeds))._asdict())
        number, now = self._writer.manifest.number, self.clock.now()
        milestone = MILESTONES.rows([{"run_id": self.id, "number": number, "reached_at": now}])
        self._writer.commit({RUNS: self.row(summary), MILESTONES: milestone})
        ended = "The round ended" if self.request.pages else f"The run ended as {summary.outcome}"
        self.log(
            ERROR if summary.outcome == "failed" else INFO,
            f"{ended} ({summary.stop_reason}): {summary.requests:,} "
            f"page requests, {summary.failed:,} failed, {summary.queued:,} URLs still due.",
        )
        return summary

    def _unmatched_fields(self) -> dict[str, list[str]]:
        found: dict[tuple[str, str], bool] = {}
        wanted = not self.request.pages and any(site.fields for site in self.settings.site)
        for row in self._ask(load(__file__, "unmatched")) if wanted else ():
            if (site := self.settings.site_of(row["seed"] or "")) and row["name"] in site.fields:
                field = site.seeds[0], row["name"]
                found[field] = found.get(field) or row["found"]
        unmatched: dict[str, list[str]] = {}
        for seed, name in sorted(field for field in found if not found[field]):
            unmatched.setdefault(seed, []).append(name)
        return unmatched

    def _choose_rules(self, now: datetime) -> tuple[Rules, list[Part]]:
        """Also returns the uncommitted file of the seeds that are to be remembered."""
        request, settings = self.request, self.settings
        scopes, seeds = choose_scopes(
            self._writer.con,
            settings,
            request.seeds,
            request.options,
            now,
            remember=not request.once,
        )
        rules = Rules(
            settings,
            [] if request.pages else scopes,
            pages=request.pages,
            context=repr((settings.allow_private, settings.purpose, settings.sitemaps)),
            shard=settings.own_shard,
            today=now.date(),
        )
        if not rules.scopes.given.num_rows and request.kind != "reprocess":
            raise InputError(
                f"There is nothing to crawl: {self._writer.store.location} has no active seeds. "
                "Give a URL, or add a [[site]] table to nightcrawl.toml."
            )
        return rules, [self._writer.write(SEEDS, seeds, may_replace=True)] if seeds.num_rows else []

    def _fetch_context(self, rules: Rules) -> FetchContext:
        request, settings, writer = self.request, self.settings, self._writer
        fetches = request.kind != "reprocess"
        context = FetchContext(
            *(writer.store, settings, settings, rules, self.clock),
            refresh_before=self.started_at if request.refresh or request.kind == "adhoc" else None,
            memory=writer.memory,
            key=urlsafe_b64encode(os.urandom(32)),
            cookies={
                number: read_cookies(site.cookies, site.seeds)
                for number, site in enumerate(settings.site)
                if site.cookies and fetches
            },
            watched=request.render if request.pages else None,
        )
        if fetches and context.renders and not settings.dask:
            find_chromium()
        self._shared.append(context.run_files)
        return context

    def _new_files(self) -> Iterator[Scratch]:
        """Among those of the leases, so that the next writer clears them if this one dies."""
        while True:
            self._shared.append(Scratch(self._writer.store.files, FOLDER, new_id()))
            yield self._shared[-1]

    def _interrupted(self, now: datetime, active: Collection[str]) -> dict[str, Any]:
        since = now - self.settings.schedule_gap / 2  # tomorrow's run gets a budget of its own
        asked: dict[str, Any] = {
            "run_id": self.request.id,
            "signature": self._signature,
            "since": since,
        }
        found = self._ask(load(__file__, "interrupted"), **asked)
        return next((row for row in found if row["run_id"] not in active), {})

    def _starts(self) -> dict[str, pa.Table]:
        return {"starts": self._due.rules.scopes.table}

    def _ask(self, sql: str, tables: dict[str, pa.Table] | None = None, **values: object) -> Any:
        return query(self._writer.con, sql, tables or {}, **values).to_pylist()


def credit(
    writer: Writer, runs: Collection[Run], counts: Mapping[tuple[str, str], int]
) -> pa.Table:
    """Rows of `runs` with more counted, by run id and name. Some of the runs may have ended."""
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


def _by(prefix: str, counts: Counter[str]) -> dict[str, int]:
    return {name[len(prefix) :]: n for name, n in counts.most_common() if name.startswith(prefix)}
