"""What a run shows in the Prefect UI: its summary, hosts, failures and changes."""

from collections.abc import Iterable, Mapping, Sequence

from duckdb import DuckDBPyConnection
from prefect.artifacts import create_markdown_artifact

from nightcrawl.flows.run.health import Collapse
from nightcrawl.flows.run.summary import Summary, why_left_out
from nightcrawl.flows.ui.form import without_flags
from nightcrawl.storage.sql import load, query
from nightcrawl.tasks.dedup.reasons import explain

_MOST_ROWS = 100
# By name: its heading, what it says when empty, and the view that has the rest.
_TABLES = {
    "changes": ("What changed", "Nothing changed.", "changes"),
    "failures": ("Failures by reason", "No request failed.", "fetches"),
    "hosts": ("Requests by host", "No host was contacted.", "fetches"),
}


def publish(kind: str, name: str, markdown: str) -> None:
    """Under one key for each kind of run, so that the UI lines up night after night."""
    description = _TABLES[name][0] if name in _TABLES else "How the run went"
    create_markdown_artifact(markdown, key=f"{kind}-{name}", description=description)


def pages(
    con: DuckDBPyConnection, summary: Summary, collapses: Sequence[Collapse]
) -> dict[str, str]:
    """Each artifact's Markdown by its name."""
    tables = {name: _table_artifact(con, name, summary.run_id) for name in _TABLES}
    tables["failures"] = without_flags(tables["failures"])
    return tables | {"summary": without_flags(_summary(summary, collapses))}


def _table_artifact(con: DuckDBPyConnection, name: str, run_id: str) -> str:
    heading, if_empty, view = _TABLES[name]
    found = query(con, load(__file__, f"run_{name}"), {}, run_id=run_id, most=_MOST_ROWS + 1)
    rows = [map(as_code, row.values()) for row in found.to_pylist()]
    parts = [f"### {heading}", _table(found.column_names, rows[:_MOST_ROWS]) if rows else if_empty]
    if len(rows) > _MOST_ROWS:
        rest = f"nightcrawl sql \"FROM {view} WHERE run_id = '{run_id}'\""
        parts.append(f"These are the first {_MOST_ROWS}. For the rest: `{rest}`")
    return "\n\n".join(parts)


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
        "Why": summary.outcome != "finished" and as_code(summary.explanation, 600),
        "Stop reason": as_code(summary.stop_reason),
        "Answers": _counted(summary.outcomes),
        "Skipped": _counted(summary.skipped | {"robots_unreachable": summary.unreachable}),
        "Links past max_links": summary.links_left_out,
        "Pages not rendered in full": summary.incomplete_renders,
        "Scripts' requests withheld": summary.withheld_requests,
        "Scripts' POSTs sent on a guess": summary.guessed_posts,
        "Frames from other sites, not loaded": summary.frames_left_out,
        "Possible error pages, postponed": summary.postponed,
        "Lost leases": summary.lost_leases,
        "Lost parsers": summary.lost_parsers,
        "Captures set aside": summary.captures_set_aside,
        "Transferred": f"{summary.bytes / 1000:,.0f} kB",
        "Awaiting text": summary.awaiting_text and f"{summary.awaiting_text:,} captures",
        "Run id": as_code(summary.run_id) + (", resumed" if summary.resumed else ""),
    }
    lines = [
        f"- **Yield collapsed:** {as_code(c.host)} lost {c.lost:,} of {c.tried:,} pages, "
        f"most often to {as_code(c.reason)}"
        for c in collapses[:_MOST_ROWS]
    ]
    lines += [f"- **{label}:** {note}" for label, note in notes.items() if note]
    seeds = summary.seed_problems | summary.closed_seeds
    lines += [f"- **Seed** {as_code(url)}: {as_code(why, 300)}" for url, why in seeds.items()]
    lines += [
        f"- **Left documents:** {pages:,}; each {explain(reason)}"
        for reason, pages in summary.left_documents.items()
    ]
    lines += [
        f"- **Requisites left out:** {urls:,} {why_left_out(reason)}"
        for reason, urls in summary.requisites_left_out.items()
    ]
    lines += [f"- **Junk:** {urls:,} like {as_code(like)}" for like, urls in summary.junk.items()]
    minutes, seconds = divmod(round(summary.seconds), 60)
    outcome = summary.outcome.capitalize()
    heading = f"### {outcome} after {f'{minutes:,} min ' if minutes else ''}{seconds} s"
    return "\n\n".join([heading, _table(counts, [map(as_code, counts.values())]), "\n".join(lines)])


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {as_code(name)}" for name, count in counts.items() if count)


def _table(columns: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = list(columns)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def as_code(value: object, widest: int = 200) -> str:
    """Text goes in a code span, the one place where Markdown makes no link of `www.example.com`.

    Nothing can be escaped in there, so what would end the span or the cell becomes a lookalike.
    """
    if isinstance(value, int):
        return f"{value:,}"
    text = " ".join(str(value or "").split())
    text = text if len(text) <= widest else text[: widest - 1] + "…"
    text = "".join(c for c in text if c.isprintable()).replace("`", "ˋ").replace("|", "∣")
    return f"`{text}`" if text else ""
