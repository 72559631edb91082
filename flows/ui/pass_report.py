"""How a pass of the watches went, in words."""

from collections.abc import Callable
from dataclasses import dataclass

from nightcrawl.flows.run.ending import STOPPED, Ending
from nightcrawl.flows.ui.alerts import AlertReport
from nightcrawl.flows.ui.markdown import Linked, as_prose, table
from nightcrawl.tasks.watches.passes.watch_pass import WatchReport, WatchState

ALERTS_SHOWN = 20


@dataclass(frozen=True, slots=True)
class PassReport:
    watches: tuple[WatchReport, ...]
    alerts: AlertReport
    requests: int
    seconds: float
    interrupted: bool = False
    stream_problem: str | None = None  # why rows are left waiting for Kafka

    @property
    def problems(self) -> list[str]:
        """What the user must fix. A partial listing or an undelivered alert may fix itself."""
        return [
            f"The watch {one.watch!r} {'is broken' if broken else 'failed'}: {one.problem}."
            for one in self.watches
            if (broken := one.state is WatchState.BROKEN) or one.state is WatchState.FAILED
        ] + list(self.alerts.problems)

    @property
    def failed(self) -> bool:
        return bool(self.problems)

    @property
    def ending(self) -> Ending:
        if self.interrupted:
            return STOPPED
        if self.failed:
            return Ending("failed", " ".join(self.problems))
        events = sum(sum(one.events.values()) for one in self.watches)
        return Ending("finished", f"{self.requests:,} page requests; {events:,} events.")

    def markdown(self, link_to: Callable[[str], str | None] = lambda _: None) -> str:
        """`link_to` gives the address of a watch's page, by its name."""
        rows = [
            (Linked(w.watch, link_to(w.watch)), w.state, coverage(w), events(w), w.problem or "")
            for w in self.watches
        ]
        lines = [table(["Watch", "State", "Found", "Events", "Note"], rows, as_prose)]
        lines += ["", f"{self.requests:,} page requests in {self.seconds:.1f} s.", ""]
        if told := alerts(self.alerts):
            lines += [f"Alerts: {told}.", ""]
        shown = self.alerts.raised[:ALERTS_SHOWN]
        lines += [f"- {as_prose(f'{rule}: {message}')}" for rule, message, _ in shown]
        lines += [f"- {as_prose(problem)}" for problem in self.alerts.problems]
        return "\n".join(lines).rstrip() + "\n"


def coverage(report: WatchReport) -> str:
    if report.state is WatchState.BUSY:
        return ""
    if not report.advertised:
        return f"{report.found:,}"
    return f"{report.found:,} of {report.advertised:,} advertised"


def events(report: WatchReport) -> str:
    if report.state is WatchState.BUSY:
        return ""
    counts = ", ".join(f"{count:,} {kind}" for kind, count in report.events.items())
    return counts or ("none: this is the baseline" if report.baseline else "none")


def alerts(report: AlertReport) -> str:
    counts = {
        "raised": len(report.raised),
        "delivered": report.delivered,
        "undelivered, to be tried again": report.pending,
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
