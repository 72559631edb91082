"""When a run looks at the sites that are in doubt, and the commit of its verdicts."""

import time
from datetime import timedelta
from logging import INFO, WARNING

from nightcrawl.flows.run.extracting import Batches
from nightcrawl.flows.run.fetching import Leases
from nightcrawl.flows.run.state import Run
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.outages.review import review
from nightcrawl.tasks.changes.outages.verdict import Occasion
from nightcrawl.tasks.changes.outages.wording import describe

_EVERY = 30.0  # seconds
_PROBE_EVERY = timedelta(hours=1)


class Outages:
    def __init__(self, writer: Writer, leases: Leases, batches: Batches) -> None:
        self._writer, self._leases, self._batches = writer, leases, batches
        self._next_at: dict[Run, float] = {}
        self._held = writer.manifest.of(HELD.name)

    def step(self, run: Run, *, last: bool) -> None:
        """Before the run's first pop, as answers are held, and `last`, when it would end."""
        writer, settings = self._writer, run.settings
        news = self._held != writer.manifest.of(HELD.name)
        if run.request.pages or not (last or news or time.monotonic() >= self._next_at.get(run, 0)):
            return
        every = min(_PROBE_EVERY, settings.min_revisit / 2)
        at = Occasion(run.id, run.started_at, run.clock.now(), settings.outage_grace, every, last)
        found = review(writer.con, at)
        parts = [writer.store.write_part(PENDING, rows) for rows in found.released]
        writer.commit(found.rows, add=parts)
        self._batches.note(run, parts)
        for outage in found.turned:
            level = INFO if outage["state"] == "over" else WARNING
            run.log(level, f"The site {outage['origin']} is {describe(outage)}.")
        if (found.has_work or parts) and run.request.kind != "reprocess":
            run.follow_starts()
            self._leases.look_again()
            run.go_on()
        self._held = writer.manifest.of(HELD.name)
        self._next_at[run] = time.monotonic() + _EVERY
