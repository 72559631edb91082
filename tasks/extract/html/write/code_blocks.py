"""Read a code block line by line, whichever syntax highlighter marked it up."""

import re
from functools import lru_cache
from itertools import islice

from nightcrawl.tasks.extract.html import generators
from nightcrawl.tasks.extract.html.tree import Element, contains, text_of

_LINE_TAGS = {"div", "p", "li", "tr"}
_CHANGE_TAGS = {"ins": "+", "del": "-", "s": "-", "strike": "-"}
_WRITTEN_SIGNS = {"+": ("+", ">", "!"), "-": ("-", "<", "!")}  # in the formats of diff(1)
_PRESERVED = re.compile(r"white-space: ?pre(?![\w-])")
_NUMBERS = re.compile(r"\s*(?:\d+[.:|]?\s*)*+")
_LANGUAGE = re.compile(r"[\w+#.-]{1,20}")
_MAX_WRAPPERS = 3

Changes = dict[int, str]  # `+` or `-`, by the index of a piece of code that was added or removed


def is_code_block(element: Element) -> bool:
    """Whether a <code> or <div> outside any <pre> is displayed as a code block."""
    if element.tag == "code" and len(element):
        lines = [child for child in element if _is_line(child) or child.tag == "br"]
        if len(lines) > 1 or (lines and element.get("class")):
            return element.find(".//pre") is None
    style = element.get("style")
    return bool(style and _PRESERVED.search(style))


def numbered_code(table: Element) -> list[Element]:
    """If the table only puts line numbers beside code, return its cells of code."""
    cells = []
    for row in table.iter("tr"):
        if len(row) != 2 or not _NUMBERS.fullmatch(numbers := text_of(row[0])):
            return []
        gutter, code = row
        named = generators.GUTTER.search(gutter.get("class", "")) and (
            generators.CODE.search(code.get("class", "") + table.get("class", ""))
            or contains(code, "pre", "code")
        )
        counts = len(numbers.split()) > 1 or gutter.find(".//pre") is not None
        if not named and not (counts and code.find(".//pre") is not None):
            return []
        cells.append(code)
    return cells


def read_code(*parts: Element) -> str:
    """Return the text of a code block. Each of its `parts` starts a new line."""
    pieces: list[str] = []
    changes: Changes = {}
    for part in parts:
        start = len(pieces)
        inner = part.findall(".//pre") if part.tag == "td" else ()
        for each in inner or [part]:
            _gather(each, pieces, changes)
        if len(pieces) == start or not pieces[-1].endswith("\n"):
            pieces.append("\n")
        if part.tag == "td":
            _note_change(part, range(start, len(pieces)), changes)
    lines = "".join(pieces).splitlines()
    if changes:
        lines = _as_diff(pieces, changes, language_of(parts[0])) or lines
    return "\n".join(lines).replace("\xa0", " ").strip("\n").rstrip()


def language_of(block: Element) -> str:
    """The programming language, from the classes and attributes in and around the code block."""
    inside = islice(block.iterdescendants("pre", "code"), _MAX_WRAPPERS + 1)
    around = islice(block.iterancestors(), _MAX_WRAPPERS + 3 * (block.tag == "td"))
    for holder in (*reversed(list(inside)), block, *around):
        if holder.tag in ("body", "main", "article"):  # Their `lang-` is a human language.
            break
        named = generators.LANGUAGE.search(holder.get("class", ""))
        names = [holder.get(attribute) for attribute in generators.LANGUAGE_ATTRIBUTES]
        names += named.groups() if named else ()
        if name := next((each for each in names if each and _LANGUAGE.fullmatch(each)), ""):
            return "" if name in generators.NO_LANGUAGE else name
    return ""


def _as_diff(pieces: list[str], changes: Changes, language: str) -> list[str] | None:
    """Prefix each line with `+`, `-` or a space. None if the lines already have such signs."""
    lines: list[list[tuple[str, str]]] = [[]]
    for number, piece in enumerate(pieces):
        for part in piece.splitlines(keepends=True):
            words = part.splitlines()[0]
            lines[-1].append((words, changes.get(number, " ")))
            if words != part:
                lines.append([])
    signed: list[tuple[str, str]] = []
    for line in filter(None, lines):
        signs = {sign for words, sign in line if words.strip()} or {line[-1][1]}
        if len(signs) == 1:
            signed.append((signs.pop(), "".join(words for words, _ in line)))
            continue
        for sign, other in ("-", "+"), ("+", "-"):  # An edit within a line gives a - and a + line.
            signed.append((sign, "".join(words for words, each in line if each != other)))
    changed = [(sign, words) for sign, words in signed if sign != " " and words.strip()]
    # A removed item of a YAML list starts with a hyphen too.
    may_be_diff = not language or "diff" in language or "+" in changes.values()
    if not changed or (
        may_be_diff and all(words.startswith(_WRITTEN_SIGNS[sign]) for sign, words in changed)
    ):
        return None
    return [sign + words if words or sign != " " else "" for sign, words in signed]


def _gather(parent: Element, pieces: list[str], changes: Changes) -> None:
    if parent.text:
        pieces.append(parent.text)
    for element in parent[:]:
        tag, tail = element.tag, element.tail
        if tag == "span" and not len(element) and _is_token(*element.items()):
            if text := element.text:
                pieces.append(text)
        elif tag == "br":
            pieces.append("\n")
        elif _is_line(element):
            if pieces and not pieces[-1].endswith("\n") and (tag != "span" or pieces[-1].strip()):
                pieces.append("\n")
            start = len(pieces)
            _gather(element, pieces, changes)
            if pieces[start:] == ["\n", "\n"]:  # Prism fills an empty line with a line end.
                pieces.pop()
            ended = len(pieces) > start and pieces[-1].endswith("\n")
            if not ended and not _is_followed_by_break(element):
                pieces.append("\n")
            _note_change(element, range(start, len(pieces)), changes)
        elif tag == "sup" and text_of(element).strip():
            pieces.append(f"^{text_of(element)}")
        elif tag != "button" and not _is_gutter(element):
            start = len(pieces)
            _gather(element, pieces, changes)
            if tag in _CHANGE_TAGS or "diff" in element.get("class", ""):
                _note_change(element, range(start, len(pieces)), changes)
        if tail:
            pieces.append(tail)


def _is_followed_by_break(line: Element) -> bool:
    if tail := line.tail:
        return bool(tail.startswith(("\n", "\r")))
    return line.tag == "span" and (after := line.getnext()) is not None and after.tag == "br"


def _note_change(element: Element, held: range, changes: Changes) -> None:
    if sign := _CHANGE_TAGS.get(element.tag) or _sign_named(element.get("class", "")):
        changes.update(dict.fromkeys(held, sign))


@lru_cache(maxsize=1024)
def _sign_named(names: str) -> str:
    if generators.ADDED_LINE.search(names):
        return "+"
    return "-" if generators.REMOVED_LINE.search(names) else ""


@lru_cache(maxsize=1024)
def _is_token(*attributes: tuple[str, str]) -> bool:
    """Fast path: whether a <span> with these attributes only colours a word, as most do."""
    said = " ".join(map(" ".join, attributes))
    is_special = any(word in said.lower() for word in ("line", "diff", "aria-hidden"))
    return not is_special and not generators.GUTTER.search(said)


def _is_line(element: Element) -> bool:
    if element.tag == "span":
        names = element.get("class", "")
        named = "ine" in names and generators.CODE_LINE.search(names)
        return bool(named or element.get("data-line") is not None) and not _is_gutter(element)
    in_cell = element.tag == "div" and element.getparent().tag == "td" and element.getnext() is None
    return element.tag in _LINE_TAGS and not in_cell and not _is_gutter(element)


def _is_gutter(element: Element) -> bool:
    names = element.get("class", "") + " " + element.get("style", "")
    is_named = len(names) > 2 and generators.GUTTER.search(names)
    if not is_named and not (element.get("aria-hidden") == "true" and text_of(element).strip()):
        return False
    # Some highlighters call a number in the code `num` too.
    return names.strip() != "num" and bool(_NUMBERS.fullmatch(text_of(element)))
