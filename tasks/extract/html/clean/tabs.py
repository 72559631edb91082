"""Move each tab's label to the top of its panel, so that the text says what the panel is about.

A row of tabs is recognised by ARIA roles, radio buttons or class names. A tab is paired with its
panel by id, or else by position. Each paired panel gets `role="tabpanel"`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, takewhile

from lxml import etree

from nightcrawl.tasks.extract.html import generators, tree
from nightcrawl.tasks.extract.html.tree import LABEL, Element, length, storable

_ROLES = etree.XPath("descendant::*/@role[. = 'tab' or . = 'tabpanel']")
_IDS = etree.XPath("descendant::*/@id")
_NAMED = ("div", "ul", "ol", "nav")
_TABS = {"a", "button", "label", "li", "span", "div"}
_CONTAINERS = {"div", "section", "article", "li", "figure"}
_PANELS = {*_CONTAINERS, "pre", "p", "ul", "ol", "dl", "table"}
_MAX_LABEL = 100  # characters
_MAX_TABS = 50  # in one row
_MAX_LEVELS = 3  # of wrappers around a row of tabs, or around its panels

Row = list[Element]


def label_panels(root: Element) -> None:
    """Call while the tree still has its `input` elements."""
    roles = [(role, role.getparent()) for role in _ROLES(root)]
    panels = [element for role, element in roles if role == "tabpanel"]
    named = [each for each in root.iter(*_NAMED) if _names_tabs(each.get("class", ""))]
    rows = [*_rows(element for role, element in roles if role == "tab"), *_radio_rows(root)]
    guessed = [row for element in named if (row := _named_row(element))]
    if rows or guessed:
        pairing = _Pairing(root, panels)
        for row in rows:
            pairing.label(row, is_guess=False)
        for row in guessed:
            pairing.label(row, is_guess=True)
    for panel in dict.fromkeys(panels + named):
        _label_by_title(panel)


class _Pairing:
    """Pairs tabs with panels, using each tab and each panel only once."""

    def __init__(self, root: Element, panels: list[Element]) -> None:
        self._by_id = {str(name): name for name in reversed(_IDS(root))}
        self._by_tab_id = {panel.get("aria-labelledby", "#"): panel for panel in panels}
        self._paired: set[Element] = set()

    def label(self, row: Row, *, is_guess: bool) -> None:
        if not self._paired.isdisjoint(row):
            return
        pairs = [(tab, panel) for tab in row if (panel := self._target(tab)) is not None]
        if is_guess and len({panel.getparent() for _, panel in pairs}) > 1:
            pairs = []
        if not pairs and not any(map(_leaves_page, row)):
            pairs = _pair_by_place(row, is_guess)
        for tab, panel in pairs:
            is_apart = panel is not tab and panel not in tab.iterancestors()
            if is_apart and panel not in self._paired and tab not in panel.iterancestors():
                self._paired.update((tab, panel))
                _move_label(tab, panel)

    def _target(self, tab: Element) -> Element | None:
        for control in (tab, *islice(tab.iterdescendants("a", "button"), 1)):
            for attribute in generators.TAB_TARGETS:
                name = self._by_id.get(control.get(attribute, "").rpartition("#")[2] or "#")
                if name is not None and name.getparent().tag in _PANELS:
                    return name.getparent()
        return self._by_tab_id.get(tab.get("id", ""))


def _rows(tabs: Iterable[Element]) -> Iterable[Row]:
    rows = defaultdict[Element, Row](list)
    for tab in tabs:
        holder = tab.getparent()
        is_wrapped = tab.getprevious() is None and tab.getnext() is None and holder.tag != "html"
        rows[holder.getparent() if is_wrapped else holder].append(tab)
    return rows.values()


def _radio_rows(root: Element) -> Iterable[Row]:
    """Find tabs made of radio buttons. Unlike a form's, these usually have no `value`."""
    switches = [each for each in root.iter("input") if _is_switch(each)]
    ids = {each.get("id", "#") for each in switches}
    holders = {each.getparent() for each in switches}
    labels = root.iter("label") if switches else ()
    return _rows(
        each for each in labels if (each.get("for") in ids or each in holders) and length(each)
    )


def _is_switch(field: Element) -> bool:
    return field.get("type") == "radio" and (
        field.get("value") is None
        or _names_tabs(field.get("name", ""))
        or _is_named(field.getparent())
    )


def _named_row(element: Element) -> Row:
    """Return the element's children, or its first list's, if they are short and look like tabs."""
    first = next(iter(element), None)
    holder = first if first is not None and first.tag in ("ul", "ol", "nav") else element
    row: Row = list(islice(holder, _MAX_TABS + 1))
    if not 1 < len(row) <= _MAX_TABS or row[0].tag not in _TABS:
        return []
    is_row = all(
        tab.tag == row[0].tag
        and not tree.contains(tab, "p", "pre", "ul")
        and 0 < length(tab) < _MAX_LABEL
        for tab in row
    )
    return row if is_row else []


def _leaves_page(tab: Element) -> bool:
    hrefs = (link.get("href", "#") for link in tab.iter("a"))
    return any("#" not in href and not href.startswith("javascript:") for href in hrefs)


def _pair_by_place(row: Row, is_guess: bool) -> list[tuple[Element, Element]]:
    """Pair by position: each panel follows its own tab, or all panels follow the row in order."""
    after = [tab.getnext() for tab in row]
    is_apart = set(row).isdisjoint(after) and all(each is not None for each in after)
    if is_apart and _are_panels(after, row, is_guess):
        return list(zip(row, after, strict=True))
    declared: list[Element] = []
    for group in _groups_after(row[-1]):
        declared = [each for each in group if each.get("role") == "tabpanel"] or declared
        if len(declared or group) == len(row) and _are_panels(declared or group, row, is_guess):
            return list(zip(row, declared or group, strict=True))
    # A script may create each panel only when its tab is selected.
    chosen = [tab for tab in row if tab.get("aria-selected") == "true"]
    return [(chosen[0], declared[0])] if len(chosen) == len(declared) == 1 else []


def _groups_after(tab: Element) -> Iterator[list[Element]]:
    """Yield possible groups of panels: what follows the row, then the first one's children, etc."""
    for holder in (tab, *islice(tab.iterancestors(), _MAX_LEVELS + 1)):
        siblings = islice(holder.itersiblings(), 2 * _MAX_TABS)
        group = [each for each in siblings if each.tag in _PANELS and (len(each) or each.text)]
        if not group:
            continue
        first = group[0]
        if _is_named(first):  # The page may go on after the last panel.
            yield list(takewhile(_is_named, group))
        yield group
        for _ in range(_MAX_LEVELS):
            if not (group := list(islice(first.iterchildren(*_PANELS), _MAX_TABS + 1))):
                return
            yield group
            if len(group) > 1:
                return
            first = group[0]
        return


def _are_panels(group: list[Element], row: Row, is_guess: bool) -> bool:
    tags, first = {each.tag for each in group}, group[0]
    is_another_row = first.tag == row[0].tag and _first_class(first) == _first_class(row[0])
    if not tags <= _PANELS or (is_guess and is_another_row) or first.get("role") == "tab":
        return False
    # One tab followed by one element proves nothing, so ask for more evidence.
    has_evidence = (not is_guess and len(row) > 1) or (
        row[0].tag in ("button", "label") and any(map(_is_named, islice(first.iterancestors(), 2)))
    )
    return all(map(_is_named, group)) or (has_evidence and tags in ({"div"}, {"section"}, {"pre"}))


def _first_class(element: Element) -> list[str]:
    names: str = element.get("class", "")
    return names.split()[:1]


def _is_named(element: Element) -> bool:
    return element.get("role") == "tabpanel" or _names_tabs(element.get("class", ""))


@lru_cache(maxsize=4096)
def _names_tabs(names: str) -> bool:
    return bool(generators.TABS.search(names))


def _move_label(tab: Element, panel: Element) -> None:
    size = length(tab)
    if size >= _MAX_LABEL or _is_blank(panel) or _has_same_text(panel, tab):
        return
    label = panel.makeelement("p", {LABEL: ""})
    if size:
        # The label is no longer a control, and must not be pruned as one.
        for control in tab.iterdescendants("a", "button", "label"):
            control.tag = "span"
            control.attrib.clear()
        label.text, tab.text = storable(tab.text), None
        label.extend(tab)
    else:
        label.text = storable(tab.get("title") or _alt(tab))
    if size or label.text:
        _open_with(label, panel)


def _is_blank(panel: Element) -> bool:
    return not any(map(str.strip, panel.itertext())) and not tree.contains(panel, "img")


def _has_same_text(element: Element, label: Element) -> bool:
    """Whether the element's text is exactly the label's text."""
    words = tree.text_of(label).split()
    said = (word for text in element.itertext() for word in text.split())
    return list(islice(said, len(words) + 1)) == words


def _alt(tab: Element) -> str | None:
    return next((image.get("alt") for image in tab.iter("img")), None)


def _label_by_title(panel: Element) -> None:
    """Label a panel from its own attributes, which a script would use to build the tabs."""
    if panel.tag != "div" or not len(panel) or panel[0].get(LABEL) is not None:
        return
    if panel.get("aria-roledescription") or panel.get("role", "tabpanel") != "tabpanel":
        return  # a slide, or a menu
    for attribute in generators.PANEL_TITLES:
        if 0 < len(title := panel.get(attribute, "")) < _MAX_LABEL:
            beside = (panel.getprevious(), panel.getnext())
            if any(each is not None and each.get(attribute, title) != title for each in beside):
                label = panel.makeelement("p", {LABEL: ""})
                label.text = storable(title)
                _open_with(label, panel)
            return


def _open_with(label: Element, panel: Element) -> None:
    if panel.tag not in _CONTAINERS:
        wrapper = panel.makeelement("div")
        wrapper.tail, panel.tail = storable(panel.tail), None
        panel.addprevious(wrapper)
        wrapper.append(panel)
        panel.set("role", "tabpanel")  # It may be hidden, and must survive pruning.
        panel = wrapper
    panel.set("role", "tabpanel")
    first = panel[0] if len(panel) and not tree.has_loose_text(panel) else None
    is_headed = first is not None and first.tag in tree.HEADINGS
    if not (is_headed and _has_same_text(first, label)):
        label.tail, panel.text = storable(panel.text), None
        panel.insert(0, label)
