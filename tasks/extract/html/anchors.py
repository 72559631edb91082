"""Find the URL fragments that link to a page's headings and to its <dt> terms, as in API docs."""

from collections.abc import Iterator
from itertools import chain, islice

from lxml import etree

from nightcrawl.tasks.extract.html import tree
from nightcrawl.tasks.extract.html.tree import BOXES, HEADINGS, LABEL, Element, contains

_MARK = "data-anchor"
_MAX_ANCHORS = 5000
_MAX_WORDS = 200  # characters
_SECTIONS = ("section", "div", "header")
_MAX_OPENED = 5  # nested sections that one heading may start
_MAX_EMPTY = 50  # elements before the heading that opens a section


def mark(root: Element) -> None:
    """Note the fragment of each heading and term.

    Call it before cleaning, which removes the empty elements and permalinks that often hold it.
    """
    for title in root.iter(*HEADINGS, "dt"):
        title.set(_MARK, "%20".join(tree.storable(_fragment(title)).split()))


def anchors_of(region: Element) -> list[str] | None:
    """List the anchors in page order, in the format that `storage.export.anchors` describes."""
    found = list(islice(_anchors(region), _MAX_ANCHORS))
    if not any(fragment or kind != "heading" for fragment, kind, _ in found):
        return None
    return [
        f"{fragment} {words}" if kind == "heading" else f"{fragment}\t{kind}\t{words}"
        for fragment, kind, words in found
    ]


def _anchors(region: Element) -> Iterator[tuple[str, str, str]]:
    """Yield (fragment, kind, words) for each heading, term and label.

    The kind "text" is for the first block after a <dl>, where the earlier fragment applies again.
    """
    fragment = announced = ""
    passed: list[Element] = []  # the blocks since the last anchor
    outer: list[str] = []  # the fragment in force at the start of each open <dl>
    tags = (*HEADINGS, "p") if not contains(region, "dt") else tuple(BOXES)
    for event, box in etree.iterwalk(region, events=("start", "end"), tag=tags):
        tag = box.tag
        if event == "end":
            fragment = outer.pop() if tag == "dl" else fragment
            continue
        if tag == "dl":
            outer.append(fragment)
            continue
        if box.get(LABEL) is not None:
            kind = "label"
        elif tag in HEADINGS:
            kind, fragment = "heading", box.get(_MARK, "")
        elif tag == "dt":
            is_alias = (before := box.getprevious()) is not None and before.tag == "dt"
            kind = "term"
            fragment = box.get(_MARK) or (outer[-1] if outer and not is_alias else fragment)
        elif fragment != announced and _starts_with_words(box):
            kind = "text"
        else:
            passed.append(box)
            continue
        if not (words := _words(box)):
            continue
        # The export finds this block by its first words, so list earlier blocks that start alike.
        if kind == "text":
            said = (_words(each) for each in passed if _starts_with_words(each))
            yield from ((announced, kind, each) for each in said if each.startswith(words))
        announced, passed = fragment, []
        yield fragment, kind, words


def _words(box: Element) -> str:
    return tree.words_of(box)[:_MAX_WORDS]


def _starts_with_words(box: Element) -> bool:
    return bool((box.text or "").strip()) or (len(box) > 0 and box[0].tag not in BOXES)


def _fragment(heading: Element) -> str:
    inside = list(heading.iter()) if len(heading) else [heading]
    names = [*map(_name, inside), *map(_name, islice(_opened_by(heading), _MAX_OPENED))]
    if (before := heading.getprevious()) is not None and _is_empty(before):
        names.append(_name(before))
    if not any(names):
        return ""
    # If the heading has a permalink, prefer the id that the permalink uses.
    hrefs = (one.get("href", "") for one in inside if one.tag == "a")
    permalinks = (href[1:] for href in hrefs if href[:1] == "#" and href[1:] in names)
    return next(filter(None, chain(permalinks, names)))


def _opened_by(element: Element) -> Iterator[Element]:
    """Yield the sections that start with this element, from the innermost outwards."""
    while (parent := element.getparent()) is not None and parent.tag in _SECTIONS:
        before = element.getprevious()
        for _ in range(_MAX_EMPTY):
            if before is None or not _is_empty(before):
                break
            before = before.getprevious()
        if before is not None or (parent.text or "").strip():
            return
        yield (element := parent)


def _is_empty(element: Element) -> bool:
    return not (len(element) or element.text)


def _name(element: Element) -> str:
    return str(element.get("id") or (element.tag == "a" and element.get("name")) or "")
