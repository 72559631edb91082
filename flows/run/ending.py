"""The one rule for how a crawl ended. Its summary, `runs` and the Prefect UI all repeat it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import StopReason, Summary
from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.web.reasons import Reason

_FEW = 5
_UNSIGNED = "To prove who is crawling (Web Bot Auth), run `nightcrawl keys` and set signing_key"
_UNRECOGNISED = "Requests were signed, so register signature_agent with the site or its CDN"
_HELD_UP = {
    StopReason.DEFERRED: "their hosts have asked for a long pause, or are parked",
    StopReason.MAX_TIME: "the time budget ran out",
    StopReason.MAX_PAGES: "the page budget ran out",
    StopReason.MAX_PAGES_PER_HOST: "their hosts' page budgets ran out",
}


class Ending(NamedTuple):
    outcome: Literal["finished", "interrupted", "failed"]
    explanation: str


STOPPED = Ending("interrupted", "Stopped on request. What it had done is committed.")
CUT_OFF = Ending("interrupted", "It was killed, or lost power. What it had committed is kept.")


@dataclass(frozen=True, slots=True)
class Seed:
    """What became of a seed, or of the URL that it redirects to."""

    url: str
    problem: str | None = None  # why it is not fetched
    unreached: bool = False  # its host gave no answer
    captured: bool = True  # in this run or an earlier one
    new: bool = False  # first met in this run
    elsewhere: bool = False  # it belongs to another shard
    count: int = 1  # how many seeds have this same state


def judge(request: Request, summary: Summary, seeds: Sequence[Seed]) -> Ending:
    """`summary` has its stop reason, and its error if it met one."""
    if summary.stop_reason is StopReason.INTERRUPTED:
        return STOPPED
    lost = [seed for seed in seeds if seed.problem]
    failure = summary.error
    # A watch's pass is judged as a whole, and reprocessing fetches nothing.
    if request.policy.follows_links and not failure:
        first_time = bool(seeds) and all(seed.new for seed in seeds)
        wanted_now = request.kind == "adhoc" or request.refresh or first_time
        failure = _mostly_failed(request, summary, wanted_now) or _got_nothing(
            request, summary, seeds, wanted_now
        )
    sentences = [failure or _work(request, summary)]
    if lost:
        url = lost[0].url.partition("?")[0]  # this goes into the log
        count = sum(seed.count for seed in lost)
        which = f"{count:,} seeds were not fetched, such as {url}"
        which = which if count > 1 else f"The seed {url} was not fetched"
        sentences.append(f"{which}: {lost[0].problem}.")
    if summary.without_text:
        sentences.append(_without_text(summary))
    if checks := summary.bot_checks_met:
        remedy = _UNRECOGNISED if request.settings.signing_key else _UNSIGNED
        sentences.append(
            f"Answers that were bot checks: {checks:,}. {remedy}; see docs/signing.md."
        )
    for url, why in islice(summary.closed_seeds.items(), 1):
        sentences.append(f"The seed {url.partition('?')[0]} was fetched, but {why}.")
    sentences += [f"{origin} is {how}." for origin, how in islice(summary.collapsed.items(), _FEW)]
    for url, names in islice(summary.unmatched_fields.items(), _FEW):
        sentences.append(f"On {url.partition('?')[0]}, nothing matched {', '.join(names)}.")
    if summary.lost_leases:
        sentences.append(f"Fetch workers lost: {summary.lost_leases:,}.")
    return Ending("failed" if failure else "finished", " ".join(sentences))


def _mostly_failed(request: Request, summary: Summary, wanted_now: bool) -> str | None:
    failed, tried = summary.failed + summary.unreachable, summary.requests + summary.unreachable
    if not failed or failed < request.settings.failed_run_share * tried:
        return None
    # On a quiet night, all that is due may be the second try of a few dead links.
    if not wanted_now and summary.failures.get(Reason.NOT_FOUND) == failed < _FEW:
        return None
    reasons = summary.failures | {Reason.ROBOTS_UNREACHABLE: summary.unreachable}
    commonest = max(reasons, key=reasons.__getitem__)
    return f"{failed:,} of {tried:,} pages failed, most often with {commonest}."


def _got_nothing(
    request: Request, summary: Summary, seeds: Sequence[Seed], wanted_now: bool
) -> str | None:
    """Getting no page is no failure if nothing was due, or only URLs that had failed before."""
    if len(summary.collapsed) >= max(1, summary.hosts) and not (summary.new or summary.changed):
        return "Every site that it asked is down."  # whatever their parking pages answered
    if summary.checked:
        return None
    if summary.queued and summary.stop_reason in _HELD_UP:
        return f"It got no page. URLs are due, but {_HELD_UP[summary.stop_reason]}."
    skipped = {why: n for why, n in summary.skipped.items() if why != Reason.OTHER_SHARD}
    tried = bool(summary.requests or skipped)
    if seeds and all(seed.problem for seed in seeds):
        ever = any(seed.captured for seed in seeds)
        return "It got no page." if wanted_now or request.seeds or tried or not ever else None
    if wanted_now and tried:
        counts = {"Answers": summary.outcomes, "Skipped": skipped}
        tallies = (
            f" {label}: {', '.join(f'{n:,} {name}' for name, n in tally.items())}."
            for label, tally in counts.items()
            if tally
        )
        return "It got no page." + "".join(tallies)
    return None


def _work(request: Request, summary: Summary) -> str:
    if summary.share_done is not None:
        copied, unread = (summary.imported.get(name, 0) for name in ("captures", "unread"))
        return f"{copied:,} captures imported; {unread:,} records could not be read."
    said = f"{summary.requests:,} page requests; {summary.stop_reason}."
    idle = request.policy.fetches and summary.found_nothing_due
    return f"{said} No page was due.{next_due(summary)}" if idle else said


def next_due(summary: Summary) -> str:
    """A sentence to follow another, if the run checked nothing and knows when to."""
    if not (time := summary.next_due_at):
        return ""
    return f" Nothing was checked, and the next page is due at {time:%Y-%m-%d %H:%M:%S} UTC."


def _without_text(summary: Summary) -> str:
    counts = ", ".join(f"{pages:,} {quality}" for quality, pages in summary.without_text.items())
    said = f"Pages without text: {counts}."
    if Quality.NEEDS_JAVASCRIPT in summary.without_text and not summary.rendered:
        return f"{said} To run their scripts, pass --render auto, and pass --refresh once."
    return said
