"""One run, while a writer is serving it."""

import copy
import json
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

import pyarrow as pa

from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import StopReason, Summary
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER, RUNS, SEEDS
from nightcrawl.storage.tables.sync import MILESTONES
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.merge import admit, follow_moved_starts
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.remembered import choose_scopes
from nightcrawl.tasks.frontier.survey import Survey


class Job:
    """Creating one commits its seeds and its row of `runs`.

    If the last run of an equal request was cut short, and not long ago, this is that run again:
    it keeps its id, what it has spent, and its refresh cutoff.
    """

    def __init__(self, writer: Writer, request: Request, *, beside: list["Job"]) -> None:
        self._writer, self.request, self.settings = writer, request, request.settings
        self.clock = request.clock
        now = self.clock.now()
        earlier = self._interrupted(now, [job.run_id for job in beside])
        self.resumed = bool(earlier)
        self.run_id: str = earlier.get("run_id", request.id)
        self.started_at: datetime = earlier.get("started_at", now)
        self.counts: Counter[str] = Counter(json.loads(earlier.get("counts", "{}")))
        self._began: float = time.monotonic() - earlier.get("seconds", 0)
        spent = self._ask("spent", run_id=self.run_id) if earlier else []
        self.hosts = {row["host"] for row in spent}
        self.survey = Survey()  # the latest
        self.stop_reason: StopReason | None = None  # set once it starts no more leases
        self.error: str | None = None

        scopes, seeds = choose_scopes(
            writer.con,
            self.settings,
            request.seeds,
            request.options,
            now,
            remember=not request.once,
        )
        if request.pages:
            scopes = []
        elif not scopes and request.kind != "reprocess":
            raise InputError(
                f"There is nothing to crawl: {writer.store.location} has no active seeds. "
                "Give a URL, or add a [[site]] table to nightcrawl.toml."
            )
        context = self.settings.allow_private, self.settings.purpose, self.settings.sitemaps
        rules = Rules(
            self.settings,
            scopes,
            pages=request.pages,
            context=repr(context),
            shard=self.settings.own_shard,
            today=now.date(),
        )
        starts = admit(writer.con, [*rules.scopes, *request.pages], rules, now)
        budget = Budget(self.settings, {row["host"]: row["requests"] for row in spent})
        self.demand = DueQuery(
            rules, budget, self.started_at, request.refresh, self.settings.max_revisit
        )
        self.follow_starts()
        rows = {SEEDS: seeds, FRONTIER: starts.updated, RUNS: self.row()}
        writer.commit(rows, fresh={FRONTIER: starts.fresh})

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def seconds_allowed(self) -> float:
        """What is left of `max_time`."""
        limit = self.settings.max_time
        return limit.total_seconds() - self.seconds if limit else float("inf")

    @property
    def context(self) -> FetchContext:
        cutoff = self.started_at if self.request.refresh else None
        store, rules = self._writer.store, self.demand.rules
        return FetchContext(store, self.settings, self.settings, rules, self.clock, cutoff)

    def follow_starts(self) -> None:
        """Bring where the seeds redirect into scope. A task may be reading the old rules."""
        rules = copy.deepcopy(self.demand.rules, {id(self.settings): self.settings})
        follow_moved_starts(self._writer.con, rules)
        self.demand = replace(self.demand, rules=rules)

    def row(self, summary: Summary | None = None) -> pa.Table:
        """Its row of `runs`: as it is now, or with a final summary."""
        row = {
            "run_id": self.run_id,
            "kind": self.request.kind,
            "signature": self.request.signature,
            "seeds": self.request.seeds[:1000],
            "settings": self.settings.model_dump_json(exclude={"store"}, exclude_defaults=True),
            "started_at": self.started_at,
            "updated_at": self.clock.now(),
            "seconds": self.seconds,
            "outcome": summary.outcome if summary else "running",
            "stop_reason": summary and summary.stop_reason,
            "counts": json.dumps(+self.counts, sort_keys=True),
        }
        return RUNS.rows([row])

    def progress(self, under_way: Mapping[str, int]) -> Summary:
        """`under_way` counts what its leases have done and not yet committed."""
        counts = self.counts + Counter(under_way)

        def by(prefix: str) -> dict[str, int]:
            ranked = counts.most_common()
            return {name[len(prefix) :]: n for name, n in ranked if name.startswith(prefix)}

        taken = under_way.get("requests", 0) - under_way.get("followed", 0)
        queued = max(0, self.survey.queued - taken)
        to_do = min(queued, (self.settings.max_pages or 10**18) - counts["requests"])
        left = to_do * self.seconds / counts["requests"] if counts["requests"] else None
        totals = ("requests", "bytes", "new", "changed", "gone", "back", "failed", "unreachable")
        return Summary.model_validate(
            {name: counts[name] for name in totals}
            | {
                "run_id": self.run_id,
                "started_at": self.started_at,
                "seconds": round(self.seconds, 2),
                "resumed": self.resumed,
                "hosts": len(self.hosts),
                "other_requests": by("role:"),
                "outcomes": by("outcome:"),
                "failures": by("failed:"),
                "skipped": by("skipped:"),
                "exchanged": by("shard:"),
                "queued": queued,
                "awaiting_text": sum(p.rows for p in self._writer.manifest.of(PENDING.name)),
                "seconds_left": left and max(0, min(left, self.seconds_allowed)),
            }
        )

    def finish(self) -> Summary:
        """Commit how it ended."""
        starts = pa.table({"key": pa.array(self.demand.rules.starts, TEXT)})
        seeds = self._ask("seed_states", {"starts": starts})
        reached = (
            self.counts["requests"] > self.counts["failed"] or self.request.kind == "reprocess"
        )
        if not (self.error or reached) and seeds and all(seed["unreached"] for seed in seeds):
            self.error = "No seed could be reached."
        interrupted = self.stop_reason is StopReason.INTERRUPTED
        problems = [(seed["url"], seed["detail"]) for seed in seeds if seed["detail"]]
        summary = self.progress({}).model_copy(
            update={
                "outcome": "interrupted" if interrupted else "failed" if self.error else "finished",
                "stop_reason": self.stop_reason,
                "seconds_left": None,
                "seed_problems": dict(problems[:20]),
                "error": self.error,
            }
        )
        number, now = self._writer.manifest.number, self.clock.now()
        milestone = MILESTONES.rows([{"run_id": self.run_id, "number": number, "reached_at": now}])
        self._writer.commit({RUNS: self.row(summary), MILESTONES: milestone})
        return summary

    def _interrupted(self, now: datetime, active: list[str]) -> dict[str, Any]:
        since = now - self.settings.schedule_gap / 2  # tomorrow's run gets a budget of its own
        found = self._ask("interrupted", signature=self.request.signature, since=since)
        return next((row for row in found if row["run_id"] not in active), {})

    def _ask(self, name: str, tables: dict[str, pa.Table] | None = None, **values: object) -> Any:
        sql = load(__file__, f"sql/{name}")
        return query(self._writer.con, sql, tables or {}, **values).to_pylist()
