"""When a run reviews the sites that may be down, and the commit of what it decides."""

import time
from datetime import timedelta
from logging import INFO, WARNING

from nightcrawl.flows.run.batches import Batches
from nightcrawl.flows.run.state import Run
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.outages.review import review
from nightcrawl.tasks.changes.outages.verdict import ReviewContext
from nightcrawl.tasks.changes.outages.wording import describe
from nightcrawl.tasks.changes.reextraction.reasons import Reason, Reextraction

_EVERY = 30.0  # seconds
_PROBE_EVERY = timedelta(hours=1)


class Outages:
    def __init__(self, writer: Writer, batches: Batches) -> None:
        self._writer, self._batches = writer, batches
        self._next_at: dict[Run, float] = {}
        self._held, self._reviewed = writer.manifest.of(HELD.name), writer.manifest.number

    def review(self, run: Run, *, last: bool) -> bool:
        """Returns whether the run has more to fetch or extract as a result.

        A review is due before the run's first pop, when more responses have been held back, at
        intervals, and with `last`, when the run is about to end.
        """
        writer, settings = self._writer, run.settings
        has_news = self._held != writer.manifest.of(HELD.name)
        is_due = last or has_news or time.monotonic() >= self._next_at.get(run, 0)
        if not (is_due and run.policy.maintains_store) or run.policy.imports:
            return False
        every, now = min(_PROBE_EVERY, settings.min_revisit / 2), run.clock.now()
        context = ReviewContext(run.id, run.started_at, now, settings.outage_grace, every, last)
        found = review(writer, context, run.after_commit if last else self._reviewed)
        self._reviewed = writer.manifest.number
        parts = self._batches.requeue(
            run, Reextraction(Reason.RELEASED, found.released, found.rows)
        )
        for outage in found.transitions:
            level = INFO if outage["state"] == "over" else WARNING
            run.log(level, f"The site {outage['origin']} is {describe(outage)}.")
        if has_work := (found.has_work or bool(parts)) and run.policy.fetches:
            run.follow_seed_redirects()
        self._held = writer.manifest.of(HELD.name)
        self._next_at[run] = time.monotonic() + _EVERY
        return has_work
