"""Mark the headings that only label a box, such as the title of a note, and start no section."""

from nightcrawl.tasks.extract.html import generators
from nightcrawl.tasks.extract.html.tree import HEADINGS, LABEL, Element, contains, length

_SUBHEADINGS = [tag for tag in HEADINGS if tag != "h1"]
_NOTE_ROLES = {"note", "alert", "doc-tip", "doc-notice", "doc-example"}
_RUNNING_TEXT = {"p", "pre", "ul", "ol", "dl", "table"}
_MAX_WRAPPERS = 5  # DocBook puts three around a title
_MIN_BODY = 20  # characters; less is a subtitle


def mark_box_titles(root: Element) -> None:
    """A box's title ends with the box. As a Markdown heading, it would last until the next one."""
    for heading in root.iter(*_SUBHEADINGS):
        box = _box_opened_by(heading)
        if box is not None and (_is_note(box) or _interrupts_text(box)):
            others = (each for each in box.iter(*HEADINGS) if each is not heading)
            if next(others, None) is None:
                heading.set(LABEL, "")


def _box_opened_by(heading: Element) -> Element | None:
    """The nearest ancestor that starts with the heading and has more content after it."""
    inner = heading
    for _ in range(_MAX_WRAPPERS):
        box, before = inner.getparent(), inner.getprevious()
        if box is None or (box.text or "").strip():
            return None
        if before is not None and (before.getprevious() is not None or length(before)):
            return None  # More than an icon or an anchor comes first.
        after = inner.getnext()
        if after is not None or (inner.tail or "").strip():
            return box
        inner = box
    return None


def _is_note(box: Element) -> bool:
    named = generators.NOTE_BOX.search(box.get("class", ""))
    is_aside = box.tag == "aside" and contains(box, "p")
    return bool(named) or is_aside or box.get("role") in _NOTE_ROLES


def _interrupts_text(box: Element) -> bool:
    before, after = box.getprevious(), box.getnext()
    return (
        box.tag == "div"
        and before is not None
        and before.tag in _RUNNING_TEXT
        and after is not None
        and after.tag == "p"
        and sum(map(length, box.iterchildren(*_RUNNING_TEXT))) >= _MIN_BODY
    )
