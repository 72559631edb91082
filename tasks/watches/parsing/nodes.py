"""schema.org nodes as JSON-LD has them, and microdata in the same shape."""

import html
import re
from collections import defaultdict
from decimal import Decimal
from typing import Any

from turbohtml import Element, Node

from nightcrawl.tasks.watches.parsing.amounts import price_text
from nightcrawl.tasks.web.dom import select
from nightcrawl.tasks.web.selector import text_of

Raw = dict[str, Any]

ELEMENT = "@element"  # the key of a microdata node's place in the page
_LINKS = {"url", "item", "availability", "itemCondition", "businessFunction", "isVariantOf"}


def microdata(root: Element) -> list[Raw]:
    """The page's top-level itemscopes."""
    marked = select(root, "[itemscope], [itemprop]")
    scopes: dict[Node, Raw] = {
        node: {"@type": (node.attr("itemtype") or "").split(), ELEMENT: node}
        | ({"@id": node.attr("itemid")} if node.attr("itemid") else {})
        for node in marked
        if "itemscope" in node.attrs
    }
    referrers = defaultdict[str | None, list[Node]](list)
    for scope, values in scopes.items():
        for name in (values[ELEMENT].attr("itemref") or "").split():
            referrers[name].append(scope)
    top, holders = [], defaultdict[Node, set[Node]](set)
    for node in marked:
        properties = (node.attr("itemprop") or "").split()
        owners = _owners(node, scopes, referrers) if properties else []
        # itemref can make a loop, which no reader of the nodes could leave.
        owners = [one for one in owners if not _is_within(one, node, holders)]
        value = scopes.get(node) or _value(node)
        for owner in owners:
            holders[node].add(owner)
            for name in properties:
                if not name.startswith("@"):
                    scopes[owner].setdefault(name, []).append(value)
        if not owners and node in scopes:
            top.append(scopes[node])
    return top


def element_of(node: Raw) -> Element | None:
    return element if isinstance(element := node.get(ELEMENT), Element) else None


def each(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [one for inner in value for one in each(inner)]
    return [] if value is None else [value]


def types_of(node: Raw) -> set[str]:
    return {re.split("[/:]", str(name))[-1] for name in each(node.get("@type"))}


def plain(value: Any) -> Any:
    value = next(iter(each(value)), None)
    if isinstance(value, dict):
        names = [name for name in ("@value", "value", "name", "@id") if name in value]
        return plain(value[names[0]]) if names else None
    if isinstance(value, str):
        # Only whole entities: in a URL, "&copy=1" is a parameter.
        return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), value) or None
    return value


def number(value: Any) -> Any:
    """Read a point as the decimal point, as schema.org requires. Leave other forms as text."""
    value = plain(value)
    return Decimal(str(value)) if re.fullmatch(r"\d+\.\d+", str(value)) else value


def _owners(
    node: Element, scopes: dict[Node, Raw], referrers: dict[str | None, list[Node]]
) -> list[Node]:
    """The nearest scope around a property, and those whose `itemref` names an element between."""
    owners = list(referrers.get(node.attr("id"), ()))
    for box in node.ancestors:
        if box in scopes:
            return list(dict.fromkeys([*owners, box]))
        if referrers and isinstance(box, Element):
            owners += referrers.get(box.attr("id"), ())
    return owners


def _is_within(inner: Node, outer: Node, holders: dict[Node, set[Node]]) -> bool:
    seen, waiting = set[Node](), [inner]
    while waiting and outer not in seen:
        seen.add(node := waiting.pop())
        waiting += holders.get(node, set()) - seen
    return outer in seen


def _value(node: Element) -> str:
    names = ["content", "datetime", "value"]
    if node.tag == "link" or node.attr("itemprop") in _LINKS:
        names.append("href")
    shown = price_text if node.attr("itemprop") == "price" else text_of
    return next(filter(None, map(node.attr, names)), None) or shown(node)
