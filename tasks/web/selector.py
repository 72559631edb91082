"""Users' selectors: CSS, an attribute, a test for presence, or a path into JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import jmespath
from pydantic import AfterValidator
from turbohtml import Element

from nightcrawl.tasks.settings import check_css
from nightcrawl.tasks.web.dom import parse_html, select

_PATH = re.compile(r"(?:^|\s)\$(?=[.\[])\.?")
_ATTRIBUTE = re.compile(r"\s*@([\w:-]+)$")
_LAST_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[]}])', re.S)


@dataclass(frozen=True, slots=True)
class Selector:
    """`css`, `css@attribute`, `css?`, `$.path` or `css $.path`. No CSS means the scope itself."""

    css: str
    attribute: str | None
    path: str | None
    presence: bool

    def all(self, scope: Any) -> list[Any]:
        """Elements, attribute values or JSON values within an element or a JSON value."""
        if not isinstance(scope, Element):
            return self._follow(scope) if self.path and not self.css else []
        nodes = select(scope, self.css) if self.css else [scope]
        if not (self.attribute or self.path):
            return nodes
        texts = [n.attr(self.attribute) if self.attribute else n.text for n in nodes]
        present = [text for text in texts if text is not None]
        if not self.path:
            return present
        return [value for text in present for value in self._follow(load_json(text))]

    def values(self, scope: Any) -> Iterator[Any]:
        """The matches that are not blank. For a presence test, whether anything matches."""
        found = self.all(scope)
        if self.presence:
            return iter([bool(found)])
        values = (text_of(one) if isinstance(one, Element) else one for one in found)
        return (value for value in values if value not in (None, ""))

    def first(self, scope: Any) -> Any:
        return next(self.values(scope), None)

    def _follow(self, data: Any) -> list[Any]:
        try:
            found = jmespath.search(self.path or "@", data)
        except jmespath.exceptions.JMESPathError:  # a function was given the wrong type
            return []
        return found if isinstance(found, list) else [] if found is None else [found]


@cache
def selector(written: str) -> Selector:
    """Parse a selector. Raises ValueError if it is invalid."""
    text = written.strip()
    css, *path = _PATH.split(text.removesuffix("?"), maxsplit=1)
    css, *attribute = _ATTRIBUTE.split(css)
    try:
        if css or not (path or attribute):
            check_css(css)
        if path:
            jmespath.compile(path[0])
    except (ValueError, jmespath.exceptions.JMESPathError):
        raise ValueError(
            f"{written!r} is not a selector; write CSS such as .price, a@href or .icon?, "
            "or a path into JSON such as $.offers[0].price"
        ) from None
    return Selector(css, next(iter(attribute), None), next(iter(path), None), text.endswith("?"))


def root_of(text: str) -> Any:
    """A page's root element, or its JSON, which many sites send as text/html."""
    data = load_json(text) if text.lstrip()[:1] in ("{", "[") else None
    return parse_html(text).root if data is None else data


def text_of(node: Element) -> str:
    """Its text on one line, as a browser joins it: `12<b>,900</b>` is one number."""
    if node.tag == "meta":
        return node.attr("content") or ""
    return " ".join(node.text.split())


def load_json(text: str) -> Any:
    """None if invalid. Tolerates raw line breaks, trailing commas and a comment around it."""
    bare = re.sub(r"^\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)", "", text).lstrip()
    decoder = json.JSONDecoder(strict=False)
    with suppress(ValueError, RecursionError):
        return decoder.raw_decode(bare)[0]
    with suppress(ValueError, RecursionError):
        return decoder.raw_decode(_LAST_COMMA.sub(r"\1", bare))[0]
    return None


Locator = Annotated[str, AfterValidator(lambda written: selector(written) and written)]
