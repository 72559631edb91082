"""What a shard does about the URLs that belong to other shards, while its run goes on."""

import time

from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.shards.exchange import Exchange, cross_over

_EVERY = 10.0  # seconds between exchanges while there is other work
_EVERY_WHEN_IDLE = 1.0
_IDLE = (StopReason.DONE, StopReason.DEFERRED)


class Sharding:
    """Does nothing for a run that is no shard, or one behind a firewall."""

    def __init__(self, writer: Writer, run: Run) -> None:
        self._writer, self._run = writer, run
        settings, shard = run.settings, run.settings.own_shard
        follows_links = not run.request.pages and run.request.kind != "reprocess"
        mode = settings.shard_mode if shard and follows_links else None
        self._may_cross = mode == "crossover"
        self._exchange: Exchange | None = None
        self._exchanged_at = float("-inf")
        self._idle_since: float | None = None
        if shard and settings.shard_batches and mode == "exchange":
            self._exchange = Exchange(writer, shard, settings.shard_batches)
            run.use_rules(self._exchange.recall(run.due.rules))

    def step(self) -> bool:
        """Returns whether there is new work, in which case a run that had run out goes on."""
        run = self._run
        if run.stop_reason not in (None, *_IDLE):
            return False
        if found := self._cross_over() or self._trade():
            run.go_on()
            self._idle_since = None
        return found

    def keeps(self, run: Run) -> bool:
        """Whether a run that has run out of work should wait for other shards."""
        if run is not self._run or self._idle_since is None or run.stop_reason not in _IDLE:
            return False
        waited = time.monotonic() - self._idle_since
        return waited < run.settings.shard_wait and run.seconds_allowed > 0

    def finish(self) -> None:
        """Hand over what the last leases found."""
        if self._exchange:
            self._run.count({"shard:sent": self._exchange.send(self._run.due.rules)})

    def _cross_over(self) -> bool:
        run = self._run
        if not (self._may_cross and run.stop_reason):
            return False
        self._may_cross = False
        run.use_rules(run.due.rules.crossed_over())
        return cross_over(self._writer) > 0

    def _trade(self) -> bool:
        run, now = self._run, time.monotonic()
        if not self._exchange:
            return False
        if run.stop_reason and self._idle_since is None:
            self._idle_since = now
        elif now < self._exchanged_at + (_EVERY_WHEN_IDLE if run.stop_reason else _EVERY):
            return False
        self._exchanged_at = now
        self.finish()
        rules, received = self._exchange.receive(run.due.rules, run.clock.now())
        run.use_rules(rules)
        run.count({"shard:received": received})
        return received > 0
