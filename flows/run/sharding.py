"""What a shard does about the URLs that belong to other shards, while its run goes on."""

import time
from dataclasses import replace

from nightcrawl.flows.run.job import Job
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.shards.crossover import requeue_foreign
from nightcrawl.tasks.frontier.shards.exchange import Exchange

_EVERY = 10.0  # seconds between exchanges while there is other work
_EVERY_WHEN_IDLE = 1.0
_IDLE = (StopReason.DONE, StopReason.DEFERRED)


class Sharding:
    """Does nothing for a run that is no shard, or one behind a firewall."""

    def __init__(self, writer: Writer, job: Job) -> None:
        self._writer, self._job = writer, job
        settings, shard = job.settings, job.settings.own_shard
        follows_links = not job.request.pages and job.request.kind != "reprocess"
        mode = settings.shard_mode if shard and follows_links else None
        self._may_cross = mode == "crossover"
        self._exchange: Exchange | None = None
        self._exchanged_at = float("-inf")
        self._idle_since: float | None = None
        if shard and settings.shard_batches and mode == "exchange":
            self._exchange = Exchange(writer, shard, settings.shard_batches)
            job.demand = replace(job.demand, rules=self._exchange.recall(job.demand.rules))

    def step(self) -> bool:
        """Returns whether there is new work, in which case a job that had run out goes on."""
        job = self._job
        if job.stop_reason not in (None, *_IDLE):
            return False
        if found := self._cross_over() or self._trade():
            job.stop_reason = self._idle_since = None
        return found

    def keeps(self, job: Job) -> bool:
        """Whether a job that has run out of work should wait for other shards."""
        if job is not self._job or self._idle_since is None or job.stop_reason not in _IDLE:
            return False
        waited = time.monotonic() - self._idle_since
        return waited < job.settings.shard_wait and job.seconds_allowed > 0

    def finish(self) -> None:
        """Hand over what the last leases found."""
        if self._exchange:
            self._job.counts["shard:sent"] += self._exchange.send(self._job.demand.rules)

    def _cross_over(self) -> bool:
        job = self._job
        if not (self._may_cross and job.stop_reason):
            return False
        self._may_cross = False
        job.demand = replace(job.demand, rules=job.demand.rules.crossed_over())
        return requeue_foreign(self._writer) > 0

    def _trade(self) -> bool:
        job, now = self._job, time.monotonic()
        if not self._exchange:
            return False
        if job.stop_reason and self._idle_since is None:
            self._idle_since = now
        elif now < self._exchanged_at + (_EVERY_WHEN_IDLE if job.stop_reason else _EVERY):
            return False
        self._exchanged_at = now
        self.finish()
        rules, received = self._exchange.receive(job.demand.rules, job.clock.now())
        job.demand = replace(job.demand, rules=rules)
        job.counts["shard:received"] += received
        return received > 0
