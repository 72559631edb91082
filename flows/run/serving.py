"""Serve the runs that other processes have queued: start them, report to them, and end them."""

import time
from logging import INFO

from nightcrawl.flows.run.gate import DocumentGate
from nightcrawl.flows.run.queue import ReplyChannel, RunQueue
from nightcrawl.flows.run.scheduler import Scheduler
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.storage.delivery import accept_deliveries
from nightcrawl.storage.errors import NightcrawlError


class QueuedRuns:
    def __init__(self, scheduler: Scheduler, gate: DocumentGate) -> None:
        self._scheduler, self._gate = scheduler, gate
        self._queue = RunQueue(scheduler.writer.store)
        self._channels: dict[Run, ReplyChannel] = {}
        self._poll_at = 0.0

    def serve(self) -> None:
        writer = self._scheduler.writer
        # On an object store a poll costs a few requests, so there is one a second.
        if writer.store.files.folder or time.monotonic() > self._poll_at:
            accept_deliveries(writer)
            self._start_new()
            for run in list(self._channels):
                self._reply(run)
            self._poll_at = time.monotonic() + 1

    def _start_new(self) -> None:
        scheduler = self._scheduler
        for channel, request in self._queue.arrivals():
            try:
                ids = [run.id for run in scheduler.runs]
                run = Run(scheduler.writer, request, beside=ids, log=channel.log)
            except NightcrawlError as error:
                channel.refuse(error)
                continue
            scheduler.own.log(INFO, f"Serving the {request.kind} run {run.id} as well.")
            scheduler.add(run)
            self._channels[run] = channel

    def _reply(self, run: Run) -> None:
        scheduler, channel = self._scheduler, self._channels[run]
        if cancelled := channel.cancellation():
            scheduler.halt(run, StopReason.INTERRUPTED)
            scheduler.batches.close(run)
        if scheduler.is_over(run):
            scheduler.extractions.abandon(run)
            if not cancelled:
                self._gate.update(run, scheduler.runs)
            scheduler.remove(run)
            self._channels.pop(run).reply(run.finish(cancelled))
        else:
            channel.reply(scheduler.progress(run))
