"""What a run shows in the Prefect UI: its summary, hosts, failures and changes."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice

from duckdb import DuckDBPyConnection
from prefect.artifacts import create_markdown_artifact

from nightcrawl.flows.run.ending import next_due
from nightcrawl.flows.run.health import Collapse
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary, why_left_out
from nightcrawl.flows.settings.model import Settings
from nightcrawl.flows.ui.form import without_flags
from nightcrawl.flows.ui.markdown import Linked, as_code, table
from nightcrawl.storage.sql import load, query
from nightcrawl.tasks.dedup.reasons import explain

_MOST_ROWS = 100
_MOST_RUNS = 5
_UNREAD = "SELECT count(*) AS captures FROM stored.pending WHERE run_id = $run_id"
# By name: its heading, and the view that has the rest.
_TABLES = {
    "changes": ("What changed", "changes"),
    "failures": ("Failures by reason", "fetches"),
    "hosts": ("Requests by host", "fetches"),
}


def publish(kind: str, name: str, markdown: str) -> None:
    """Under one key for each kind of run, so that the UI lines up night after night."""
    description = _TABLES[name][0] if name in _TABLES else "How the run went"
    create_markdown_artifact(markdown, key=f"{kind}-{name}", description=description)


def pages(
    con: DuckDBPyConnection, summary: Summary, collapses: Sequence[Collapse], request: Request
) -> dict[str, str]:
    """Each artifact's Markdown by its name."""
    run_id, rows = summary.run_id, partial(_rows, con, request.settings)
    bodies = {
        "changes": _changes(con, summary, request),
        "failures": rows("failures", run_id) or "No request failed.",
        "hosts": rows("hosts", run_id) or "No host was contacted.",
    }
    tables = {name: f"### {_TABLES[name][0]}\n\n{body}" for name, body in bodies.items()}
    whole = [_summary(summary, collapses), _link_to_changes(request.settings, run_id)]
    return tables | {"summary": "\n\n".join(filter(None, whole))}


def _link_to_changes(settings: Settings, run_id: str) -> str:
    link = settings.browse_link("/changes", run=run_id)
    return f"[Read this run's changes, word by word]({link})" if link else ""


def _changes(con: DuckDBPyConnection, summary: Summary, request: Request) -> str:
    """It says that nothing changed only of pages that the run has compared."""
    settings = request.settings
    parts = [own := _rows(con, settings, "changes", summary.run_id)]
    parts += [_link_to_changes(settings, summary.run_id)] if own else []
    if unread := query(con, _UNREAD, {}, run_id=summary.run_id)["captures"][0].as_py():
        parts.append(
            f"Fetched, but not compared yet: {unread:,} captures. "
            "The run that extracts their text lists their changes."
        )
    elif not own:
        parts.append(_why_no_changes(summary) if request.policy.fetches else "Nothing changed.")
    for run_id in islice(summary.earlier_changes, _MOST_RUNS):
        if rows := _rows(con, settings, "changes", run_id):
            heading = f"### What changed in the earlier run {as_code(run_id)}"
            said = "It ended before it had compared all that it fetched. This run did the rest."
            parts += [heading, said, rows]
    return "\n\n".join(filter(None, parts))


def _why_no_changes(summary: Summary) -> str:
    if summary.found_nothing_due:
        return f"No page was due.{next_due(summary)}"
    if not summary.checked:
        return "No page was checked, so it is not known whether any has changed."
    rest = f" Still due: {summary.queued:,}." if summary.queued else ""
    return f"Nothing changed. Pages checked: {summary.checked:,}.{rest}"


def _rows(con: DuckDBPyConnection, settings: Settings, name: str, run_id: str) -> str:
    """A table of a run's first rows, or nothing if it has none."""
    found = query(con, load(__file__, f"run_{name}"), {}, run_id=run_id, most=_MOST_ROWS + 1)
    rows = found.to_pylist()[:_MOST_ROWS]
    link = settings.browse_link
    for row in rows:
        if name == "changes":
            row["URL"] = Linked(row["URL"], link("/page", url=row["URL"]))
        elif name == "hosts":
            row["Host"] = Linked(row["Host"], link("/site", host=row["Host"]))
        else:
            url, error = row["For example"]
            row["For example"] = [Linked(url, link("/page", url=url)), without_flags(error or "")]
    shown = table(found.column_names, (row.values() for row in rows)) if rows else ""
    if found.num_rows > _MOST_ROWS:
        rest = f"nightcrawl sql \"FROM {_TABLES[name][1]} WHERE run_id = '{run_id}'\""
        return f"{shown}\n\nThese are the first {_MOST_ROWS}. For the rest: `{rest}`"
    return shown


def _summary(summary: Summary, collapses: Sequence[Collapse]) -> str:
    counts = {
        "Page requests": summary.requests,
        "Hosts": summary.hosts,
        "New": summary.new,
        "Changed": summary.changed,
        "Gone": summary.gone,
        "Back": summary.back,
        "Failed": summary.failed,
        "Still due": summary.queued,
    }
    notes = {
        "In short": as_code(without_flags(summary.explanation or ""), 600),
        "Stop reason": as_code(summary.stop_reason),
        "Answers": _counted(summary.outcomes),
        "Skipped": _counted(summary.skipped | {"robots_unreachable": summary.unreachable}),
        "Links past max_links": summary.links_left_out,
        "Pages not rendered in full": summary.incomplete_renders,
        "Scripts' requests withheld": summary.withheld_requests,
        "Scripts' POSTs sent on a guess": summary.guessed_posts,
        "Frames from other sites, not loaded": summary.frames_left_out,
        "Answers that were bot checks": summary.bot_checks_met,
        "Possible error pages, postponed": summary.postponed,
        "Lost leases": summary.lost_leases,
        "Lost parsers": summary.lost_parsers,
        "Captures set aside": summary.captures_set_aside,
        "Transferred": f"{summary.bytes / 1000:,.0f} kB",
        "Awaiting text": summary.awaiting_text and f"{summary.awaiting_text:,} captures",
        "Changes in pages that earlier runs fetched": sum(summary.earlier_changes.values()),
        "Run id": as_code(summary.run_id) + (", resumed" if summary.resumed else ""),
    }
    lines = [
        f"- **Yield collapsed:** {as_code(c.host)} lost {c.lost:,} of {c.tried:,} pages, "
        f"most often to {as_code(c.reason)}"
        for c in collapses[:_MOST_ROWS]
    ]
    lines += [f"- **{label}:** {note}" for label, note in notes.items() if note]
    seeds = summary.seed_problems | summary.closed_seeds
    lines += [
        f"- **Seed** {as_code(url)}: {as_code(without_flags(why), 300)}"
        for url, why in seeds.items()
    ]
    lines += [
        f"- **No text:** {pages:,}; each {explain(quality)}"
        for quality, pages in summary.without_text.items()
    ]
    lines += [
        f"- **Left documents:** {pages:,}; each {explain(reason)}"
        for reason, pages in summary.left_documents.items()
    ]
    lines += [
        f"- **Requisites left out:** {urls:,} {without_flags(why_left_out(reason))}"
        for reason, urls in summary.requisites_left_out.items()
    ]
    lines += [f"- **Junk:** {urls:,} like {as_code(like)}" for like, urls in summary.junk.items()]
    minutes, seconds = divmod(round(summary.seconds), 60)
    outcome = summary.outcome.capitalize()
    heading = f"### {outcome} after {f'{minutes:,} min ' if minutes else ''}{seconds} s"
    return "\n\n".join([heading, table(list(counts), [counts.values()]), "\n".join(lines)])


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {as_code(name)}" for name, count in counts.items() if count)
