"""Seeds as people type them, and seed files as editors and spreadsheets save them."""

import ipaddress
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import BinaryIO

from nightcrawl.storage.errors import InputError
from nightcrawl.storage.memory import MB, MemoryPlan
from nightcrawl.tasks.frontier.csv_rows import read_rows
from nightcrawl.tasks.frontier.seeds.seed_urls import SeedUrls
from nightcrawl.tasks.web.text_files import read_text
from nightcrawl.tasks.web.urls.normalize import resolve

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_CREDENTIALS = re.compile(
    r"^(?:https?:[/\\]*[^/?#]*@|[^/?#]*@|(?:\w+://)?[\w.-]+:(?!\d+/|/).*@)", re.I
)
_WEB = re.compile(r"https?://", re.IGNORECASE)
# Most lines of a long list need no parsing: a lower-case name or IPv4 address, and a simple path.
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_PLAIN = re.compile(
    r"(?P<scheme>https?://)?"
    r"(?:(?:(?!xn--)[a-z\d-]++\.)++[a-z]{2,}+(?<!localhost)"
    rf"|(?(scheme)(?:{_OCTET}\.){{3}}{_OCTET}|(?!)))"
    r"(?::(?!80\b|443\b)(?(scheme)(?:[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3})|(?!)))?"
    r"(?P<path>(?:/(?!\.|%2[eE])[\w.%~+=-]*+)++(?:\?[\w./%=&~+-]*+)?)?",
    re.ASCII,
)
_DOMAIN = re.compile(r"[^.]+(?:\.[^.]+)*\.(?:[^\W\d_]{2,}|xn--[\w-]+)\.?")
_WRAPPING = "\ufeff\u200b\u200e\u200f\u00a0\u3000 \t\r\n\x1a"
_COMMENTS = ("#", "```")
_QUOTES = ('""', "''", "<>", "“”", "‘’")

# Patterns for the heading of the URL column, the most reliable first.
_HEADINGS = (
    re.compile(r"(?:^|[\W_])(?:urls?|uris?|seeds?)(?:$|[\W_])", re.IGNORECASE),
    re.compile(r"\b(?:web ?sites?|home ?page|links?|domains?)\b|홈페이지|링크|网址", re.IGNORECASE),
    re.compile(r"\b(?:sites?|hosts?|address)\b|주소|사이트", re.IGNORECASE),
)
_REMEDY = "save it as CSV, or as text with one URL a line"
_SAMPLE = 200  # the rows that a file's layout is judged by
_SHORTEST = 3  # bytes; a line with no more is blank

_Row = tuple[int, list[str]]


@dataclass(frozen=True, slots=True)
class SeedList:
    seeds: SeedUrls
    problems: list[str]  # one for each bad line, with its number


def parse_seed(text: str) -> str:
    """The URL for a seed. A bare name gets https; localhost and IP addresses get http."""
    if plain := _PLAIN.fullmatch(text):
        return ("" if plain["scheme"] else "https://") + text + ("" if plain["path"] else "/")
    text = _unwrap(text).removeprefix("//")
    if text.lower().startswith("mailto:") or re.fullmatch(r"[^:/@]+@[^:/@]+", text):
        raise InputError(
            "an e-mail address is not a seed; write a URL such as https://example.com/"
        )
    if _CREDENTIALS.match(text):
        raise InputError(
            "a seed may not hold a user name or password, which would be stored with every URL; "
            "remove them and set Authorization under `headers` in a [[site]] table"
        )
    shown = repr(re.sub(r"//.*@", "//", text)[:120])
    scheme = None if _is_ip(text) else _SCHEME.match(text)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise InputError(f"{shown} is not a web address; begin it with http:// or https://")
    if re.search(r"\s(?:https?://|www\.)", text):
        raise InputError(f"{shown} holds several URLs; give each on its own")
    url = resolve(text if scheme else _with_scheme(text))
    if url is None or re.search("[,;]", url.split("/")[2]):
        raise InputError(
            f"{shown} is not a URL or a domain; write it like https://example.com/ or example.com"
        )
    return url


def load_seed_file(file: BinaryIO, name: str, memory: MemoryPlan) -> bytes:
    """The file's bytes. One that is too long is refused without being held or parsed."""
    blocks, lines, size = [], 0, 0
    while block := file.read(MB) + file.readline(MB):
        size += len(block)
        lines += sum(len(line) > _SHORTEST for line in block.splitlines())
        if memory.has_room_for_seeds(lines, file_size=size):
            blocks.append(block)
    if not memory.has_room_for_seeds(lines, file_size=size):
        raise InputError(
            f"{name} has {lines:,} lines in {size / MB:,.0f} MB. "
            + memory.remedy_for_seeds(lines, size + lines * len("https:///"), file_size=size)
        )
    return b"".join(blocks)


def read_seeds(data: bytes, name: str) -> SeedList:
    """The seeds in a list, or in the URL column of a table. A bad line is reported and skipped."""
    text = read_text(data, name, _REMEDY)
    if text.startswith("{\\rtf"):
        raise InputError(f"{name} is not plain text but rich text; {_REMEDY}")
    lines = (
        (number, line[0])
        for number, line in enumerate(re.finditer("^.*", text, re.MULTILINE), start=1)
        if line[0].strip(_WRAPPING + ',;|"')
        and not line[0].lstrip(_WRAPPING + '"').startswith(_COMMENTS)
    )
    rows = _split(lines)
    head: list[_Row] = []
    for numbered in rows:
        head.append(numbered)
        if has_seed := any(map(_is_seed, numbered[1])):
            break
    else:
        has_seed = False
    first = len(head) - has_seed
    head += islice(rows, _SAMPLE - 1)
    column, heading = _url_column([row for _, row in head], first)

    problems: list[str] = []

    def seeds() -> Iterator[str]:
        for index, (number, row) in enumerate(chain(head, rows)):
            cell = row[column] if column < len(row) else ""
            is_title = index < first and has_seed and not re.search(r"://|@|^\S+\.\S+$", cell)
            if is_title or (heading and cell == heading):
                continue
            try:
                if not cell:
                    raise InputError(f"column {column + 1} holds no URL; add one or remove the row")
                yield parse_seed(_uncommented(cell))
            except InputError as error:
                problems.append(f"{name}, line {number}: {error}")

    return SeedList(SeedUrls(seeds()), problems)


def _uncommented(cell: str) -> str:
    return re.split(r"\s#", cell)[0] if "#" in cell else cell


def _unwrap(text: str) -> str:
    text = text.strip(_WRAPPING)
    return text[1:-1].strip() if text[:1] + text[-1:] in _QUOTES else text


def _is_ip(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def _with_scheme(text: str) -> str:
    """A bare address with its scheme; empty if it is only a word or a number."""
    if ":" in text and "[" not in text and _is_ip(text):
        return f"http://[{text}]"
    authority = re.split(r"[/?#]", text)[0]
    host = re.sub(r":\d+$", "", authority).lower()
    if _is_ip(host) or host.rpartition(".")[2] == "localhost":
        return f"http://{text}"
    has_port = len(host) < len(authority) and host[:1].isalpha()
    return f"https://{text}" if has_port or _DOMAIN.fullmatch(host) else ""


def _is_seed(cell: str) -> bool:
    try:
        parse_seed(_uncommented(cell))
    except InputError:
        return False
    return True


def _split(lines: Iterator[tuple[int, str]]) -> Iterator[_Row]:
    """Each row's first line number and cells. A list of URLs is a table of one column."""
    sample = list(islice(lines, _SAMPLE))
    delimiter = _delimiter([line for _, line in sample])
    if delimiter is None:
        return ((number, [_unwrap(line)]) for number, line in chain(sample, lines))
    rows = read_rows(chain(sample, lines), delimiter)
    return ((number, [*map(_unwrap, cells)]) for number, cells in rows)


def _delimiter(lines: list[str]) -> str | None:
    """The column delimiter, if any. URLs hold commas and semicolons too, so look outside them.

    A general CSV sniffer cuts a plain list of such URLs short.
    """
    bare = [re.sub(r'"[^"]*"|\s#.*', "", line.strip(" ")) for line in lines]
    for delimiter in "\t" + "".join(sorted(",;|", key=lambda d: -sum(d in x for x in bare))):
        parted = [line for line in bare if delimiter in line]
        if len(parted) * 2 <= len(bare):
            continue
        heads = [line.partition(delimiter) for line in parted]
        if delimiter == "\t" or any(
            not re.search(r"[^/:]/", before) or after[:1] in ("", " ") or _WEB.match(after)
            for before, _, after in heads
        ):
            return delimiter
        # Every row begins with a URL and a path: "/a,news" is two cells, "/@1,2" is one.
        if all(after[:1].isalpha() and "=" not in before + after for before, _, after in heads):
            return delimiter
    return None


def _url_column(rows: list[list[str]], first: int) -> tuple[int, str]:
    """The column of seeds and its heading: chosen by name, or else by what it holds."""
    votes: Counter[int] = Counter()
    for row in rows[first : first + _SAMPLE]:
        for column, cell in enumerate(row):
            if _is_seed(cell):
                votes[column] += 2 if _WEB.match(cell) else 1
    for pattern in _HEADINGS:
        for row in reversed(rows[:first]):
            named = [column for column, cell in enumerate(row) if pattern.search(cell)]
            column = max(named, key=votes.__getitem__, default=-1)
            if votes[column] and (len(row) > 1 or len(votes) == 1):
                return column, row[column]
    return (votes.most_common(1)[0][0] if votes else 0), ""
