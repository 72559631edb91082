"""A run's progress on standard error, and its summary for standard output."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nightcrawl.explore.output.terminal import counted, duration, fields, list_counts, moment, size
from nightcrawl.flows.run.summary import StopReason, Summary, why_left_out
from nightcrawl.tasks.dedup.reasons import explain

_LOG_EVERY = 30.0  # seconds between lines, when standard error is not a terminal
_WHY = {
    StopReason.DONE: "nothing more is due",
    StopReason.MAX_PAGES: "it spent its max_pages",
    StopReason.MAX_PAGES_PER_HOST: "each host with work left has spent its page budget",
    StopReason.MAX_TIME: "it reached its max_time",
    StopReason.DEFERRED: "the hosts with work left have asked for a long pause, or are parked",
    StopReason.INTERRUPTED: "it was told to stop; the same command resumes it",
    StopReason.ERROR: "of an error",
}
_INCOMPLETE = " could not be rendered in full; `why URL` names the request or the limit"
_WITHHELD = " by pages' scripts, which might have changed something; see `safe_posts`"
_GUESSED = " sent with credentials, as likely reads; `why URL` names each, and `blocklist` stops it"
_FRAMES = " from other sites; `why URL` names each, and a seed or a wider `scope` crawls it"
_BOT_CHECKS = "; to prove who is crawling (Web Bot Auth), see `nightcrawl keys` and docs/signing.md"
_POSTPONED = " that may be error pages; the earlier text stands, and `why URL` explains each"
_LEFT_OUT = " past max_links; raise it to follow them, with --refresh"
_EARLIER = " in pages that an earlier run had fetched; `changes` has them under that run"
_SOONER = "; --refresh checks every page now"
_AWAITING = "; the next crawl or `nightcrawl reprocess --pending` extracts them"


@contextmanager
def live_progress() -> Iterator[Callable[[Summary], None]]:
    if not sys.stderr.isatty():
        yield occasional_lines(progress_line)
        return
    from rich.console import Console
    from rich.status import Status

    with Status("Starting", console=Console(stderr=True), refresh_per_second=5) as status:
        yield lambda summary: status.update(progress_line(summary))


def occasional_lines(line: Callable[[Summary], str]) -> Callable[[Summary], None]:
    log_at = time.monotonic() + _LOG_EVERY

    def log(summary: Summary) -> None:
        nonlocal log_at
        if time.monotonic() >= log_at:
            print(line(summary), file=sys.stderr, flush=True)
            log_at = time.monotonic() + _LOG_EVERY

    return log


def progress_line(summary: Summary) -> str:
    if not summary.seconds:
        return "Another crawl holds this store; waiting for it to take up the request"
    parts = [
        counted(summary.requests, "page"),
        f"{summary.requests / summary.seconds:.1f}/s",
        counted(summary.hosts, "host"),
        counted(summary.failed, "error"),
        f"{summary.queued:,} queued",
    ]
    if summary.awaiting_text:
        parts.append(f"{summary.awaiting_text:,} to extract")
    if summary.seconds_left:
        parts.append(f"about {duration(summary.seconds_left)} left")
    return " · ".join(parts)


def describe(summary: Summary) -> str:
    verb = {"finished": "Finished in", "failed": "Failed after"}.get(
        summary.outcome, "Stopped after"
    )
    why = f", because {_WHY[summary.stop_reason]}" if summary.stop_reason else ""
    why = "" if summary.outcome == "failed" else why
    fetched = f"{counted(summary.requests, 'page')} on {counted(summary.hosts, 'host')}"
    changes = {kind: getattr(summary, kind) for kind in ("new", "changed", "gone", "back")}
    unreachable = {"robots_unreachable": summary.unreachable}
    rows = [
        ("why", summary.explanation if summary.outcome == "failed" else None),
        ("resumed", (summary.resumed and "an interrupted run; these counts include it") or None),
        ("requested", f"{fetched}, {size(summary.bytes)}"),
        ("answers", list_counts(summary.outcomes)),
        ("also", list_counts(summary.other_requests)),
        ("rendered", _amount(summary.rendered, "page")),
        ("incomplete", _amount(summary.incomplete_renders, "page", _INCOMPLETE)),
        ("withheld", _amount(summary.withheld_requests, "request", _WITHHELD)),
        ("guessed", _amount(summary.guessed_posts, "POST", _GUESSED)),
        ("changes", list_counts(changes) or _no_changes(summary)),
        ("earlier", _amount(sum(summary.earlier_changes.values()), "change", _EARLIER)),
        ("next due", summary.next_due_at and moment(summary.next_due_at) + _SOONER),
        *(
            ("no text", f"{counted(pages, 'page')}: each {explain(quality)}")
            for quality, pages in summary.without_text.items()
        ),
        *(
            ("excluded", f"{counted(pages, 'page')} left `documents`: each {explain(reason)}")
            for reason, pages in summary.left_documents.items()
        ),
        ("postponed", _amount(summary.postponed, "answer", _POSTPONED)),
        ("bot checks", _amount(summary.bot_checks_met, "answer", _BOT_CHECKS)),
        ("failed", list_counts(summary.failures)),
        ("skipped", list_counts(summary.skipped | unreachable)),
        ("left out", _amount(summary.links_left_out, "link", _LEFT_OUT)),
        ("left out", _amount(summary.frames_left_out, "frame", _FRAMES)),
        *(
            ("left out", f"{counted(urls, 'requisite')} {why_left_out(reason)}")
            for reason, urls in summary.requisites_left_out.items()
        ),
        ("lost", _amount(summary.lost_leases, "lease")),
        ("lost", _amount(summary.lost_parsers, "parser")),
        ("set aside", _amount(summary.captures_set_aside, "capture")),
        ("exchanged", list_counts(summary.exchanged)),
        ("still due", _amount(summary.queued, "URL")),
        ("no text yet", _amount(summary.awaiting_text, "capture", _AWAITING)),
        ("alerts", summary.alerts or None),
        *(("alerts", problem) for problem in summary.alert_problems),
        ("kafka", summary.stream_problem),
        *(("collapsed", f"{origin}: {how}") for origin, how in summary.collapsed.items()),
        *(("seed", f"{url}: {problem}") for url, problem in summary.seed_problems.items()),
        *(("seed", f"{url}: {why}") for url, why in summary.closed_seeds.items()),
        *(
            ("fields", f"{url}: nothing matched {', '.join(names)}")
            for url, names in summary.unmatched_fields.items()
        ),
        *(
            ("junk", f"{counted(urls, 'URL')} like {pattern}")
            for pattern, urls in summary.junk.items()
        ),
    ]
    return f"{verb} {duration(summary.seconds)}{why}.\n{fields(rows)}"


def _no_changes(summary: Summary) -> str:
    if not summary.checked:
        return "unknown: no page was checked"
    return "none so far" if summary.awaiting_text else "none"


def _amount(count: int, noun: str, rest: str = "") -> str | None:
    return counted(count, noun) + rest if count else None
