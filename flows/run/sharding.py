"""What a shard does about the URLs that belong to other shards, while its run goes on."""

import time

from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.summary import IDLE
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.shards.exchange import Exchange, cross_over

_EVERY = 10.0  # seconds between exchanges while there is other work
_EVERY_WHEN_IDLE = 1.0


class Sharding:
    """Does nothing if the run is no shard, or if its `shard_mode` is `firewall`."""

    def __init__(self, writer: Writer, run: Run) -> None:
        self._writer, self._run = writer, run
        settings, shard = run.settings, run.settings.own_shard
        mode = settings.shard_mode if shard and run.policy.follows_links else None
        self._may_cross = mode == "crossover"
        self._exchange: Exchange | None = None
        self._exchanged_at = float("-inf")
        if shard and settings.shard_batches and mode == "exchange":
            self._exchange = Exchange(writer, shard, settings.shard_batches)
            run.use_rules(self._exchange.recall(run.due.rules))

    def exchange(self) -> bool:
        """Swap URLs with the other shards, if it is time. Returns whether there is new work."""
        if self._run.stop_reason not in (None, *IDLE):
            return False
        if found := self._cross_over() or self._send_and_receive():
            self._run.idle_since = None
        return found

    def send(self) -> None:
        if self._exchange:
            self._run.count({"shard:sent": self._exchange.send(self._run.due.rules)})

    def _cross_over(self) -> bool:
        """Once its own URLs have run out, fetch those that it had left to other shards."""
        run = self._run
        if not (self._may_cross and run.stop_reason):
            return False
        self._may_cross = False
        run.use_rules(run.due.rules.crossed_over())
        return cross_over(self._writer) > 0

    def _send_and_receive(self) -> bool:
        run, now = self._run, time.monotonic()
        if not self._exchange:
            return False
        if run.stop_reason and run.idle_since is None:
            run.idle_since = now
        elif now < self._exchanged_at + (_EVERY_WHEN_IDLE if run.stop_reason else _EVERY):
            return False
        self._exchanged_at = now
        self.send()
        rules, received = self._exchange.receive(run.due.rules, run.clock.now())
        run.use_rules(rules)
        run.count({"shard:received": received})
        return received > 0
