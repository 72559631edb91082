"""A page as the tree that a browser builds, and CSS selectors applied to that tree."""

from collections.abc import Iterator

import turbohtml
from turbohtml import Document, Element, Namespace, Node, Text


def parse_html(markup: str | bytes, *, keep_templates: bool = False) -> Document:
    """Bytes must be UTF-8. Browsers neither show nor search the content of a <template>."""
    text = markup if isinstance(markup, str) else markup.decode(errors="replace")
    tree = turbohtml.parse(text, positions=False, allow_declarative_shadow_roots=False)
    for template in () if keep_templates else reversed(tree.select("template")):
        if template.namespace is Namespace.HTML:
            template.clear()
    return tree


def select(scope: Element, css: str) -> list[Element]:
    """Like `Element.select`, but the scope itself can match."""
    return [scope] * scope.matches(css) + scope.select(css)


def contains(scope: Element, css: str) -> bool:
    """Whether the scope or one of its descendants matches."""
    return scope.matches(css) or scope.select_one(css) is not None


def parent_of(node: Node) -> Element | None:
    return parent if isinstance(parent := node.parent, Element) else None


def own_texts(element: Element) -> Iterator[str]:
    """The text directly inside an element, outside its children."""
    return (child.data for child in element if isinstance(child, Text))


def spaced_text(node: Node) -> str:
    """The text on one line, with a space wherever a tag was."""
    return " ".join(" ".join(node.strings).split())


def joined_text(node: Node) -> str:
    """The text without the white space on either side of each tag."""
    return "".join(map(str.strip, node.strings))
