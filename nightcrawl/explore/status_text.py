"""A store's status, for a person."""

from collections.abc import Iterator
from textwrap import indent

from nightcrawl.explore.output.terminal import (
    counted,
    duration,
    fields,
    list_counts,
    plain,
    relative,
    size,
    table,
)
from nightcrawl.explore.queries import Row
from nightcrawl.explore.status import Status

_COUNTS = ("requests", "new", "changed", "gone", "failed")


def describe(status: Status) -> str:
    sections = {
        status.store: fields(_overview(status)),
        f"Frontier: {counted(sum(status.frontier.values()), 'URL')}": _frontier(status),
        f"Hosts: {status.hosts['total']:,}": fields(_hosts(status)),
        "Outages": fields((outage["origin"], outage["detail"]) for outage in status.outages),
        "Last runs": status.runs and indent(_runs(status), "  "),
        "Watches": fields((watch["watch"], _watch(watch, status)) for watch in status.watches),
        "Kafka": fields((stream["topic"], _backlog(stream)) for stream in status.streams),
    }
    return "\n\n".join(f"{plain(title)}\n{body}" for title, body in sections.items() if body)


def _backlog(stream: Row) -> str:
    said = f"backlog of {counted(stream['backlog'], stream['view'].removesuffix('s'))}"
    said += f" for {stream['servers']}" if stream["servers"] else ""
    return f"{said}; {stream['problem']}" if stream["problem"] else said


def _overview(status: Status) -> Iterator[tuple[str, str]]:
    for run in status.runs:
        if run["outcome"] == "running":
            began = relative(run["started_at"], status.at)
            yield "running", f"{run['kind']}, begun {began}; {counted(run['requests'], 'request')}"
    if not status.running:
        yield "running", "nothing"
    pages = dict(status.pages)
    total = pages.pop("total")
    nouns = [counted(n, noun) for noun in ("document", "duplicate") if (n := pages.pop(f"{noun}s"))]
    kinds = ", ".join(filter(None, [*nouns, list_counts(pages).replace("_", " ")]))
    yield "pages", f"{total:,}" + (kinds and f" ({kinds})")
    if status.awaiting_text:
        remedy = "" if status.running else "; `nightcrawl reprocess --pending` extracts them"
        yield "no text yet", counted(status.awaiting_text, "capture") + remedy
    yield "seeds", list_counts(status.seeds) or "none; `nightcrawl crawl URL` adds one"
    due = f"{counted(status.due['now'], 'URL')} now, {status.due['within_a_day']:,} within a day"
    if not status.due["now"] and status.due["next_at"]:
        due += f"; the next {relative(status.due['next_at'], status.at)}"
    yield "due", due
    if status.counted_at != status.at:
        yield "counted", f"{relative(status.counted_at, status.at)}; each crawl counts again"
    yield from _disk(status.disk)


def _disk(disk: Row) -> Iterator[tuple[str, str]]:
    uses = {kind: disk[f"{kind}_bytes"] for kind in ("archive", "table", "superseded")}
    names = {"archive": "WARC", "table": "tables", "superseded": "superseded"}
    shares = ", ".join(f"{size(used)} {names[kind]}" for kind, used in uses.items() if used)
    free, pace = disk["free_bytes"], disk["archive_bytes_per_day"]
    room = "" if free is None else f"; {size(free)} free"
    yield "disk", size(sum(uses.values())) + (shares and f" ({shares})") + room
    growth = f"{size(disk['archive_bytes_last_day'])} of WARC in the last day"
    if pace is not None:
        growth += f", {size(pace)} a day this week"
    if pace and free is not None and free < 365 * pace:
        growth += f"; at that pace the disk is full in {counted(free // pace, 'day')}"
    yield "growth", growth


def _frontier(status: Status) -> str:
    width = len(f"{max(status.frontier.values(), default=0):,}")
    return fields(
        (state, f"{urls:>{width},}  {list_counts(status.reasons.get(state, {}))}".rstrip())
        for state, urls in status.frontier.items()
    )


def _hosts(status: Status) -> Iterator[tuple[str, str]]:
    top = status.hosts["top"]
    for host in top:
        note = counted(host["pages"], "page")
        if host["waiting_for"]:
            note += f"; {host['waiting_for']}, resumes {relative(host['waiting_until'], status.at)}"
        yield host["host"], note
    if more := status.hosts["total"] - len(top):
        waiting = max(0, status.hosts["waiting"] - len(top))
        yield f"and {more:,} more", f"{waiting:,} of them left alone; see the view `hosts`"


def _runs(status: Status) -> str:
    rows = [
        (
            f"{run['started_at']:%Y-%m-%d %H:%M}",
            run["kind"],
            duration(run["seconds"] or 0),
            *(run[name] for name in _COUNTS),
            ending(run),
        )
        for run in status.runs
    ]
    return table(("started (UTC)", "kind", "took", *_COUNTS, "ended"), rows)


def ending(run: Row) -> str:
    return str(run["stop_reason"] if run["outcome"] == "finished" else run["outcome"])


def _watch(watch: Row, status: Status) -> str:
    found = f"{watch['found'] or 0:,}"
    found += f" of {watch['advertised']:,} items" if watch["advertised"] else " items"
    parts = [watch["state"], found]
    if watch["last_pass_at"]:
        parts.append(f"last pass {relative(watch['last_pass_at'], status.at)}")
    if watch["next_update_at"]:
        parts.append(f"next update expected {relative(watch['next_update_at'], status.at)}")
    if watch["expected_events"] is not None:
        parts.append(f"about {watch['expected_events']:.1f} events")
    if watch["expected_pass_seconds"] is not None:
        parts.append(f"a pass takes about {duration(watch['expected_pass_seconds'])}")
    return "; ".join(parts)
