"""An import's progress on standard error, and its summary for standard output."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nightcrawl.explore.output.progress import occasional_lines
from nightcrawl.explore.output.terminal import counted, duration, fields, list_counts
from nightcrawl.flows.run.summary import Summary

# By its name in `Summary.imported`: a count's label, what it counts, and the rest of its line.
_LINES = {
    "known": ("known", "capture", " that the store had already, or that came twice"),
    "incomplete": ("no text", "capture", " cut off, or over a size limit; see `fetches.error`"),
    "withheld": ("withheld", "capture", " whose page forbids keeping its body"),
    "blocked": ("left out", "capture", " on the blocklist"),
    "other": ("left out", "record", " of other kinds than an HTTP GET or POST, such as logs"),
    "unread": ("unread", "record", ", named on standard error"),
}
_WAITING = " whose original is in no file so far; importing that file completes them"


@contextmanager
def progress_bar() -> Iterator[Callable[[Summary], None]]:
    if not sys.stderr.isatty():
        yield occasional_lines(lambda summary: f"{summary.share_done:.0%} · {_so_far(summary)}")
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=5) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda now: bar.update(task, completed=now.share_done, description=_so_far(now))


def _so_far(summary: Summary) -> str:
    copied = f"{counted(summary.imported.get('captures', 0), 'capture')} copied"
    return copied + (f" · {summary.awaiting_text:,} to extract" if summary.awaiting_text else "")


def describe(summary: Summary) -> str:
    counts, waiting = summary.imported, summary.unresolved_revisits
    changes = {kind: getattr(summary, kind) for kind in ("new", "changed", "gone", "back")}
    captures, pages = counts.get("captures", 0), counts.get("pages", 0)
    rows = [
        ("resumed", "an interrupted import; these counts include it" if summary.resumed else None),
        ("imported", f"{counted(captures, 'capture')}, {pages:,} of them of pages"),
        (
            "revisits",
            f"{n:,} of them repeat an earlier body" if (n := counts.get("revisits")) else None,
        ),
        ("changes", list_counts(changes) or "none"),
        ("waiting", counted(waiting, "revisit record") + _WAITING if waiting else None),
        *(
            (label, counted(counts[name], noun) + rest)
            for name, (label, noun, rest) in _LINES.items()
            if name in counts
        ),
    ]
    if summary.outcome == "finished":
        return f"Finished in {duration(summary.seconds)}.\n{fields(rows)}"
    return (
        f"Stopped after {duration(summary.seconds)}; the same command resumes it.\n{fields(rows)}"
    )
