"""What a text says, as a list of statements: its sentences, table rows and short lines.

A statement is stored as one integer: a hash of its wording, and its kind. Two statements are the
same if their wordings are.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from xxhash import xxh3_64_intdigest

from nightcrawl.tasks.web.text.dates import without_ages, without_dates
from nightcrawl.tasks.web.text.prices import PRICE

# These enclose the interface text of an index page or form: links, headings and controls.
START, END = "\ufdd0", "\ufdd1"  # Unicode keeps these for a program's internal use.
KIND_BITS = 4
MAX_FRAME = 3  # lines or sentences that another site puts above a text, and as many below


class Kind(IntEnum):
    SENTENCE = 0
    FACT = 1  # any other table row, or a short line with a figure or a colon
    LABEL = 2  # any other short line
    BYLINE = 3  # a reply's number, or a short line with a date and no other figure but a time
    DATED_ROW = 4  # a table's row with a date, and no other figure but a time of day
    CELL = 5  # a table's cell without a figure. Its row is a statement too.
    CREDIT = 6  # a line at either end that names a source or claims copyright
    TITLE_WORDS = 7  # a part of the title, without its numbers. With them it is a statement too.
    TITLE = 8  # a part of the page's title
    SITE_NAME = 9  # the title's last part, of several


class Index(NamedTuple):
    """An index page or a form, as `extract.html.indexes` finds it."""

    text: str  # with its interface marked
    beside: str  # its text outside all entries and forms
    targets: list[str]  # the keys of the pages that it links to


_INTERFACE = re.compile(f"{START}[^{END}]*{END}")
_AFTER_LINK = re.compile(f"{_INTERFACE.pattern}\\s*[:–—-]")  # as in "#12: its subject"
_AGE = "\ufdd2"
_MARKS = dict.fromkeys(map(ord, (START, END)))
_SENTENCE_END = re.compile(r"[.!?…。！？।؟](?<![.!?…](?=\S))")  # The first four need a space.
_TITLE_BREAK = re.compile(r"\s[-–—|·•»:/]+\s|\s*[|｜]\s*")
_NOT_WORDING = re.compile("[\xa0\u3000\"'‘’“”„«»`*_]")
_ELLIPSIS = re.compile(r"(?:…|\.\.\.).{0,30}$")  # "Read more" or a name may follow.
_TIME = re.compile(r"\d\d?(?::\d\d)+")
_DIGITS = re.compile(r"\d+")
_AMOUNT = re.compile(r"\d[.,]\d|(?<!\d)(?!19\d\d\b|20\d\d\b)\d{3}")  # not a count, nor a year
_COUNT = re.compile(r"(?<![a-zA-Z\d])\d+")
_COUNT_IN_BRACKETS = re.compile(r"\(\d+(?: \w+)?\)")
_IN_NAME = re.compile(r"(?<=[a-z]{3})\d+")
_NUMBERING = re.compile(r"#\d+")  # of a reply
_DAYS = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?")
_LETTER = re.compile(r"[^\W\d_]")
_WEEK = 7
_MAX_TEXT = 200_000  # characters; what follows is one statement
_MIN_SENTENCE, _MAX_CREDIT = 80, 200  # bytes; a sentence may lack its full stop
# What a server adds to a page that it prints or counts.
_STAMP = re.compile(
    r"^\W*(?:retrieved from|printed (?:from|(?:on )?\d)|print(?:ed|able)? (?:copy|version)\W*$)"
    r"|generated (?:in [\d.,]+ ?m?s|(?:at|on) \d)"
    r"|\d (?:views|visitors|users online)\b|^\W*(?:views|visitors|조회수?)\W+[\d,.]+$",
    re.IGNORECASE,
)
# What a site puts above or below a text that it reprints.
_CREDIT = re.compile(
    r"©|\(c\) \d{4}|copyright\W*\d{4}|all rights reserved|alle rechte vorbehalten|droits réservés"
    r"|derechos reservados|(?:re(?:print|publish|post)|syndicat|mirror)ed (?:\w+ )?"
    r"(?:from|with|by|under|at)\b|(?:originally|first) (?:published|appeared|posted) \w+ \D"
    r"|(?:mirror|reprint) of\b|^\W*share (?:this|on)|our newsletter|follow us"
    r"|nachdruck (?:mit|aus)\b|zuerst erschienen|publié initialement|publicado originalmente"
    r"|(?:から|より|無断)転載|転載元|转载[自请]|轉載[自請]|перепечатано|무단 ?전재",
    re.IGNORECASE,
)


def wording(statement: int) -> int:
    return statement >> KIND_BITS


def kind_of(statement: int) -> int:
    return statement & (1 << KIND_BITS) - 1


def statements_of(title: str | None, text: str) -> list[int]:
    """A text's statements, without timestamps at either end or times such as "2 days ago"."""
    lines, beyond, frame = _lines(text[:_MAX_TEXT]), text[_MAX_TEXT:], []
    is_frame = cache(_is_frame)
    for end in (0, -1) * MAX_FRAME:
        if len(lines) > 1 and is_frame(lines[end]):
            frame.append(lines.pop(end))
    if lines and len(last := _pieces(lines[-1])) > 1 and _is_frame(last[-1]):
        frame.append(last[-1])
        lines[-1] = lines[-1].rstrip().removesuffix(last[-1])
    credits = (_statement(line, Kind.CREDIT) for line in frame if not _STAMP.search(line))
    found, before = [*_title(title or ""), *credits], ""
    for line in lines:
        cells = [cell for cell in line.split("\t") if cell.strip()]
        pieces = [piece for cell in cells for piece in _pieces(cell)]
        if len(cells) > 1:
            found.append(_statement(line, Kind.DATED_ROW if _is_dateline(line) else Kind.FACT))
            found += (
                _statement(piece, Kind.CELL)
                for piece in pieces
                if _LETTER.search(piece) and not _DIGITS.search(piece)
            )
            continue
        for piece in pieces:
            # A figure alone on its line means what the line above says.
            has_words = _LETTER.search(piece)
            found.append(_statement(piece if has_words else before + piece, _kind(piece)))
            before = piece if has_words else before
    return [*found, _statement(beyond, Kind.FACT)] if beyond else found


def own_statements_of(index: Index) -> list[int]:
    """The statements of an index page or a form, without its interface, dates and counts.

    An excerpt that ends in an ellipsis is left out, since the linked page has the full text. Text
    outside the entries may describe an item, if it has a number or a sentence. All of that text
    then also counts as one statement.
    """
    beside = _COUNT_IN_BRACKETS.sub("", _INTERFACE.sub("", without_ages(index.beside, _AGE)))
    beside = without_dates(_DAYS.sub("", beside.lower()))
    found = (
        [_statement(beside, Kind.FACT)] if _DIGITS.search(beside) or has_sentence(beside) else []
    )
    subject = ""
    for line in _lines(index.text):
        subject = max(_INTERFACE.findall(line), key=len, default=subject)
        for cell in () if _is_frame(line) else line.split("\t"):
            rest = _INTERFACE.sub(" ", cell).strip()
            if _ELLIPSIS.search(rest):
                continue
            # Prose is compared with the words of its links, as it stands in other pages.
            is_prose = (
                has_sentence(rest) and 2 * len(rest) > len(cell) and not _AFTER_LINK.match(cell)
            )
            for piece in _pieces(cell.translate(_MARKS) if is_prose else rest):
                found += _listed(piece, subject, line)
    return list(dict.fromkeys(found))


def has_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text.replace("...", "")))


def is_calendar_row(cells: Iterable[str]) -> bool:
    cells = [cell.strip() for cell in cells if cell.strip()]
    days = [int(cell) for cell in cells if cell.isdecimal() and len(cell) <= 2]
    counts_on = sum(after == day + 1 for day, after in pairwise(days))
    return len(days) == len(cells) and counts_on >= _WEEK - 2


def _lines(text: str) -> list[str]:
    lines = filter(str.strip, without_ages(normalize("NFC", text), _AGE).splitlines())
    return [line for line in lines if not ("\t" in line and is_calendar_row(line.split("\t")))]


def _listed(piece: str, subject: str, line: str) -> Iterator[int]:
    """The statements of an entry's part. An amount is joined to `subject`, the link before it."""
    undated = without_dates(piece.lower())
    is_count = "\t" in line and undated.strip().isdigit()
    if _kind(piece) is Kind.SENTENCE:
        yield _statement(piece, Kind.SENTENCE)
    elif is_count or _AMOUNT.search(undated) or PRICE.search(piece):
        yield _statement(f"{subject}\t{piece}", Kind.FACT)
    elif _LETTER.search(undated) and not _is_dated(piece):
        counts = _COUNT if START in line else _COUNT_IN_BRACKETS
        yield _statement(counts.sub("", piece), Kind.LABEL)


def _is_dateline(line: str) -> bool:
    """Whether it has a date, and no other figure but a time of day or one in a name, as "bug7"."""
    return _is_dated(_IN_NAME.sub("", _TIME.sub("", line)))


def _is_dated(piece: str) -> bool:
    """Whether it has a time of day, or a date and no other figure."""
    if not _DIGITS.search(piece):
        return False
    rest = without_dates(_DAYS.sub(" ", piece.lower()))
    return bool(_TIME.search(piece)) or not _DIGITS.search(rest)


def _title(title: str) -> Iterator[int]:
    parts = [part for part in _TITLE_BREAK.split(without_ages(title, _AGE)) if part.strip()]
    for number, part in enumerate(parts, 1):
        kind = Kind.SITE_NAME if number == len(parts) > 1 else Kind.TITLE
        yield _statement(f"<title>{part}", kind)
        yield _statement(f"<title words>{_DIGITS.sub('', part)}", Kind.TITLE_WORDS)


def _pieces(cell: str) -> list[str]:
    edges = [0, *(end.end() for end in _SENTENCE_END.finditer(cell)), len(cell)]
    return [piece for start, end in pairwise(edges) if (piece := cell[start:end].strip())]


def _kind(piece: str) -> Kind:
    is_ended = _SENTENCE_END.match(piece[-1]) and not (_AGE in piece or _ELLIPSIS.search(piece))
    if is_ended or len(piece.encode(errors="replace")) >= _MIN_SENTENCE:
        return Kind.SENTENCE
    if _NUMBERING.fullmatch(piece) or (": " not in piece and _is_dateline(piece)):
        return Kind.BYLINE
    return Kind.FACT if _DIGITS.search(piece) or ": " in piece else Kind.LABEL


def _statement(words: str, kind: Kind) -> int:
    plain = _NOT_WORDING.sub("", words.replace(" ", "").replace("–", "-").replace("—", "-"))
    plain = plain.strip(":|·,").rstrip(".。")
    return xxh3_64_intdigest(plain.encode(errors="replace")) >> 16 << KIND_BITS | kind


def _is_frame(line: str) -> bool:
    is_short = len(line.encode(errors="replace")) <= _MAX_CREDIT
    return is_short and bool(_CREDIT.search(line) or _STAMP.search(line)) and not PRICE.search(line)
