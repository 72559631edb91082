"""Reduce each formula from MathJax, KaTeX or MediaWiki to a single <math> element."""

import re
import unicodedata

from nightcrawl.tasks.extract.html import generators
from nightcrawl.tasks.extract.html.tree import Element, contains, storable

_UNREAD = "template"  # a tag that is stripped afterwards
_MATHML = {
    *("mi", "mn", "mo", "mtext", "mrow", "mspace", "mphantom", "mfrac", "msqrt", "mroot"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
_GROUPS = {"texatom", "mstyle", "mpadded", "menclose"}
_GLYPH = re.compile(r"(?:.*\bmjx-c)?([0-9A-F]{2,5})\b")
_MAX_RENDERINGS = 3


def unify_formulas(root: Element) -> None:
    for element in list(root.iter("math", "script", "mjx-container")):
        if element.tag == "math":
            _drop_picture_of(element)
        elif element.tag == "mjx-container":
            _read_mathjax_3(element)
        elif element.get("type", "").startswith("math/tex"):
            _read_mathjax_2(element)


def _drop_picture_of(math: Element) -> None:
    """KaTeX and MediaWiki put a rendered copy after the MathML. Drop that copy."""
    holder = math.getparent()
    picture = holder.getnext() if math.getprevious() is None and math.getnext() is None else None
    if picture is not None and picture.get("aria-hidden") == "true":
        picture.tag = _UNREAD


def _read_mathjax_2(script: Element) -> None:
    """The TeX is in a script, which follows a preview and the typeset formula."""
    rendering = script
    for _ in range(_MAX_RENDERINGS):
        rendering = rendering.getprevious()
        if rendering is None or (rendering.tail or "").strip():
            break
        if rendering.get("class", "").startswith(generators.MATHJAX_2):
            rendering.tag = _UNREAD
    script.tag = "math"
    script.set("alttext", storable(script.text))
    if "mode=display" in script.get("type"):
        script.set("display", "block")


def _read_mathjax_3(container: Element) -> None:
    """Rebuild MathML from the SVG or HTML rendering, which has an element for each MathML one."""
    drawing = next(container.iter("svg", "mjx-math"), None)
    if drawing is None:
        return
    if not contains(container, "math"):
        math = container.makeelement("math")
        math.extend(_mathml_in(drawing))
        sources = (each.get("data-latex") for each in drawing.iter("g", "mjx-math"))
        math.set("alttext", storable(next(filter(None, sources), "")))  # since MathJax 4
        if container.get("display") == "true":
            math.set("display", "block")
        drawing.addprevious(math)
    drawing.tag = _UNREAD


def _mathml_in(drawn: Element) -> list[Element]:
    found = []
    for child in drawn:
        name = child.get("data-mml-node", "").lower() or child.tag.removeprefix("mjx-")
        if name not in _MATHML and name not in _GROUPS:
            found += _mathml_in(child)
            continue
        node = child.makeelement(name if name in _MATHML else "mrow")
        if name in ("mi", "mn", "mo", "mtext"):
            node.text = "".join(map(_character, child.iter()))
        else:
            node.extend(_in_source_order(_mathml_in(child), name, is_svg=child.tag == "g"))
        found.append(node)
    return found


def _in_source_order(parts: list[Element], name: str, *, is_svg: bool) -> list[Element]:
    """Reorder drawn parts as in MathML. MathJax draws upper parts first, and adds root signs."""
    match name, parts:
        case "msqrt", _:
            return parts[:-1] if is_svg else parts[1:]
        case "mroot", [first, second, third]:
            return [first, second] if is_svg else [third, first]
        case "msubsup", [base, above, below]:
            return [base, below, above]
        case "munderover", [above, base, below] if not is_svg:
            return [base, below, above]
        case "mover", [above, base] if not is_svg:
            return [base, above]
    return parts


def _character(glyph: Element) -> str:
    """Return a glyph's character. Unicode's italic x becomes a plain x, so that searches match."""
    code = _GLYPH.match(glyph.get("data-c") or glyph.get("class", "")[:100])
    character = chr(int(code[1], 16)) if code and glyph.tag != "text" else glyph.text or ""
    if not character.isprintable():
        return ""
    is_italic = len(character) == 1 and "ITALIC" in unicodedata.name(character, "")
    return unicodedata.normalize("NFKC", character) if is_italic else character
