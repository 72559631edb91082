"""The signature of a response, so that one error page is recognised at many URLs."""

from collections import Counter
from collections.abc import Iterable, Set
from enum import StrEnum
from typing import Any, NamedTuple
from urllib.parse import unquote

from nightcrawl.tasks.web.text.body_hashes import (
    HEAD,
    BodyHashes,
    digest_of,
    label_digest,
    likeness_of,
    without_url,
)
from nightcrawl.tasks.web.text.similarity import are_alike, words_of
from nightcrawl.tasks.web.urls.names import names_of
from nightcrawl.tasks.web.urls.normalize import origin_of

Row = dict[str, Any]

MANY = 3  # pages, which do not all do the same by chance
_TINY, _NOTICE, _SHORT = 60, 400, 1000  # characters: a phrase, two sentences, a long error page
_FEW_WORDS = 5


class Suspicion(StrEnum):
    SHORT = "short"  # a known page's new text is short enough for an error page
    RETITLED = "retitled"  # and it has lost its headline or most of its text
    SHRUNK = "shrunk"  # and only a sentence or two are left
    QUOTES_PATH = "quotes_path"  # a new, short page quotes its own path, though not in its title
    QUOTES_NAME = "quotes_name"  # or only the last part of it


class _MainContent(NamedTuple):
    """A page without its site's boilerplate, which is what `shared_lines` finds."""

    title: str
    heading: str
    lines: list[str]

    @classmethod
    def of(cls, row: Row, boilerplate: Set[str]) -> "_MainContent":
        lines = [line for line in _lines(row) if line not in boilerplate]
        heading = next((line for line in lines if line.startswith("#")), "")
        return cls("" if row["title"] in boilerplate else row["title"] or "", heading, lines)

    def has_headline_of(self, old: "_MainContent") -> bool:
        if self.heading.startswith("# ") and old.heading.startswith("# "):
            return self.heading == old.heading
        if old.title or old.heading:
            return any({old.title, old.heading} & {self.title, self.heading})
        return bool(old.lines) and self.lines[:1] == old.lines[:1]

    def sketch(self, key: str) -> bytes:
        return likeness_of("\n".join(self.lines), key)


def shared_lines(pages: Iterable[Row]) -> set[str]:
    """The titles and lines that several pages of a site share."""
    counts = Counter(line for page in pages for line in {page["title"] or "", *_lines(page)})
    return {line for line, count in counts.items() if count > 1}


def signature(seen: Row, boilerplate: Set[str]) -> Row:
    """The columns of `held` by which responses are compared.

    They are hashes, since that row may outlast the text, which retention must be able to erase.
    """
    if seen["body_hashes"]:
        body = BodyHashes.load(seen["body_hashes"])
        likeness = bytes.fromhex(body.likeness)
        return {"likeness": likeness, "headline": body.headline, "wording": body.wording}
    key, own = seen["key"], _MainContent.of(seen, boilerplate)
    wording = without_url(f"{seen['title']} {(seen['text'] or '')[:HEAD]}", key)
    return {
        "likeness": own.sketch(key),
        "headline": digest_of(without_url(f"{own.title} {own.heading}", key)),
        "wording": digest_of(wording),
    }


def rewrite(seen: Row, stored: Row, boilerplate: Set[str]) -> Row | None:
    """The signature of a response that has little in common with the page's stored text."""
    old, found = _MainContent.of(stored, boilerplate), signature(seen, boilerplate)
    if are_alike(found["likeness"], [old.sketch(seen["key"])])[0]:
        return None
    found["replaces"] = digest_of(old.title + old.heading or stored["digest"])
    if seen["body_hashes"]:
        body = BodyHashes.load(seen["body_hashes"])
        labels = {label_digest(line.lstrip("# ")) for line in (old.title, old.heading) if line}
        has_headline = not labels.isdisjoint([body.title, *body.first_lines])
        size, has_title = body.size, body.title != label_digest("")
    else:
        new = _MainContent.of(seen, boilerplate)
        has_headline = new.has_headline_of(old)
        size, has_title = sum(map(len, new.lines)), bool(seen["title"])
    if has_headline:  # then only the very same text on another URL is a copy
        return found | {"headline": seen["digest"]}
    before = sum(map(len, old.lines))
    has_lost = old.title or old.heading or (has_title and before > 2 * size)
    if has_lost and before > _TINY and size <= min(max(_NOTICE, before / 3), _SHORT):
        return found | {"suspicion": Suspicion.SHRUNK}
    if size <= _SHORT:
        return found | {"suspicion": Suspicion.RETITLED if has_lost else Suspicion.SHORT}
    return found


def quotes_its_url(seen: Row) -> Suspicion | None:
    key, text, title = seen["key"], seen["text"] or "", seen["title"] or ""
    if len(text) > _SHORT or (path := key.removeprefix(origin_of(key))) == "/":
        return None
    rest, words = without_url(text, key).split(), words_of(text)
    if not _FEW_WORDS <= len(rest) < len(words):
        return None
    if without_url(title, key).split() != words_of(title):
        return None
    if path in text or unquote(path) in text:
        return Suspicion.QUOTES_PATH
    return None if any(map(str.isdigit, names_of(key))) else Suspicion.QUOTES_NAME


def _lines(row: Row) -> list[str]:
    return list(filter(None, (row["markdown"] or row["text"] or "")[:HEAD].splitlines()))
