"""The fragments that lead to a page's headings."""

from nightcrawl.tasks.extract.html.tree import HEADINGS, Element, text_of

_MARK = "data-anchor"
_MAX_ANCHORS = 2000


def mark(root: Element) -> None:
    """Call before anything is pruned: an anchor is often an empty element, or a link beside it."""
    for heading in root.iter(*HEADINGS):
        heading.set(_MARK, "%20".join(_fragment(heading).split()))


def anchors_of(region: Element) -> list[str] | None:
    """Each heading's fragment, a space, and its words."""
    found = [(one.get(_MARK, ""), text_of(one)) for one in region.iter(*HEADINGS)]
    anchors = [f"{name} {' '.join(words.split())}" for name, words in found[:_MAX_ANCHORS]]
    return anchors if any(name for name, _ in found) else None


def _fragment(heading: Element) -> str:
    inside = list(heading.iter())
    hrefs = [one.get("href", "") for one in inside if one.tag == "a"]
    names = [_name(one) for one in inside]
    opened, before = heading, heading.getprevious()
    while (parent := opened.getparent()) is not None and not (parent.text or "").strip():
        if any(len(one) or one.text for one in opened.itersiblings(preceding=True)):
            break
        if parent.tag not in ("section", "div", "header") or len(names) > len(inside) + 4:
            break
        names.append(_name(opened := parent))
    if before is not None and not (len(before) or before.text):
        names.append(_name(before))
    # A permalink says which of them is meant to last.
    permalinks = (href[1:] for href in hrefs if href[:1] == "#" and href[1:] in names)
    return next(filter(None, (*permalinks, *names)), "")


def _name(element: Element) -> str:
    return str(element.get("id") or (element.tag == "a" and element.get("name")) or "")
