"""Find which of a site's held responses are one and the same page."""

from collections import defaultdict
from urllib.parse import unquote, urlsplit

from nightcrawl.tasks.changes.outages.hold import REDIRECT, REWRITTEN
from nightcrawl.tasks.changes.outages.signature import Row
from nightcrawl.tasks.web.text.similarity import are_alike

_COMPARED = 50  # groups under one headline that a response is compared with


def group(holds: list[Row]) -> None:
    """Set each response's `group`, and its `copies`: how many pages have turned into it.

    Redirects are grouped by the text at their end, or by its URL if that is `unseen`.
    """
    texts, firsts = {}, defaultdict[str, list[Row]](list)
    for hold in holds:
        hold["group"] = hold["visit_id"]
        if hold["likeness"]:
            texts[hold["key"]], others = hold, firsts[hold["headline"]][-_COMPARED:]
            alike = are_alike(hold["likeness"], [other["likeness"] for other in others])
            if any(alike):
                hold["group"] = others[alike.index(True)]["group"]
            else:
                firsts[hold["headline"]].append(hold)
    pages = defaultdict(set)
    for hold in holds:
        if hold["trouble"] == REDIRECT:
            end = texts.get(hold["target"])
            hold["unseen"] = end is None
            if end is None or end["digest"] != hold["stored_digest"]:  # else it has surely moved
                hold["group"] = REDIRECT + (end["group"] if end else _destination(hold))
        if hold["trouble"] in (REWRITTEN, REDIRECT):
            pages[hold["group"]].add(hold["replaces"] or hold["key"])
    for hold in holds:
        hold["copies"] = len(pages[hold["group"]])


def _destination(hold: Row) -> str:
    """Where a redirect leads, without a query that only says where the visitor came from."""
    location: str = hold["target"]
    source, (target, _, query) = urlsplit(hold["url"]), location.partition("?")
    origin = (source.netloc, unquote(source.path))
    return target if any(part in unquote(query) for part in origin) else location
