"""Write superscripts and subscripts in plain text, so that 2^31 is not read as 231."""

import re

from nightcrawl.tasks.extract.html.tree import Element

_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|es|o|a|º|ª")
_ABBREVIATION_END = re.compile(r"(?:^|\W)(?:M|Mr|Dr|St|[Nn]|[IVX]+)$")
_ABBREVIATION = re.compile(r"me|lle|gr|r|te|o|e|er|ème")
_MARK = re.compile(r"[^\w+−-]+|TM|SM|MD|MC|\[.*\]|\(.*\)")
_WHOLE_PRICE = re.compile(r"[$£€¥₹] ?\d[\d,]*$")
_TERM = re.compile(r"[+−-]?(?:\d+(?:\.\d+)?|[^\W\d_]+)|\d*[+−-]")
_SLASHES = ("/", "⁄")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def write_shifted(element: Element, before: str, words: str, *, raised: bool) -> str:
    """Write the `words` of a <sup> or <sub>, given the text that comes `before` it."""
    after = element.tail or ""
    if not raised:
        is_denominator = _is(element.getprevious(), "sup") and before.strip() in _SLASHES
        return words if is_denominator else _subscript(words, after)
    if _is(element.getnext(), "sub") and after.strip() in _SLASHES:
        return f" {words}"  # 1 1/2
    note = element.find(".//a") if element.getparent().tag != "a" else element.getparent()
    if note is not None and "#" in note.get("href", "") and words.isalnum():
        return f"[{words}]"
    return _superscript(before, words, after)


def _is(element: Element | None, tag: str) -> bool:
    return element is not None and element.tag == tag


def _superscript(before: str, words: str, after: str) -> str:
    """Raised words as they are written in plain text: 2^31, but 1st, ™ and $19.99."""
    if (
        _MARK.fullmatch(words)
        or (before[-1:].isdigit() and _ORDINAL.fullmatch(words))
        or (_ABBREVIATION.fullmatch(words) and _ABBREVIATION_END.search(before))
    ):
        return f"^{words}" if words[0] == "(" and before[-1:].isalnum() else words
    if len(words) == 2 and words.isdecimal() and _WHOLE_PRICE.search(before):
        return f".{words}"
    return f"^{_bracketed(words, after)}"


def _subscript(words: str, after: str) -> str:
    if words.isascii() and words.isdecimal():
        return words.translate(_SUBSCRIPTS)
    return f"_{_bracketed(words, after)}"


def _bracketed(words: str, after: str) -> str:
    return words if _TERM.fullmatch(words) and not after[:1].isalnum() else f"({words})"
