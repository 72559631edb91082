"""Find the ends of sentences on a PDF page, by their punctuation."""

import re

from nightcrawl.tasks.extract.files.pdf.layer import HYPHEN, Line

_STOP = r"""[.!?؟۔।。！？]["'”’»)\]」』）]*"""
_FINISHED = re.compile(rf"{_STOP}\s*$")
# A full stop after a word, rather than an initial or a number, with no lower-case letter next.
_BETWEEN_SENTENCES = re.compile(rf"(?<=[^\W\d]{{4}}){_STOP}\s+(?![a-z\d])|[。！？](?![」』）])")
_PROSE = re.compile(rf"(?:\S+\s+){{3}}\D*[^\W\d][,;{HYPHEN}-]?\s*$")


def runs_on(page: list[Line], following: list[Line]) -> bool:
    """Whether a sentence goes on from the last line of one page to the first of the next."""
    if not (page and following) or _FINISHED.search(last := page[-1].text):
        return False
    first = following[0].text.lstrip()[:1]
    if first.isalpha() and not first.isupper():
        return True
    # The next word may be a name or a number, so check if the last line is a full line of prose.
    is_full = len(last) > 0.7 * max(len(line.text) for line in page)
    return is_full and len(last) > 40 and _PROSE.search(last[-80:]) is not None


def is_label_beside_prose(text: str, neighbour: str) -> bool:
    """Whether `text` is a short line outside any sentence, and `neighbour` a full line of prose."""
    words = neighbour.split()
    is_prose = len(words) >= 8 and sum(word[0].isalpha() for word in words) > 0.8 * len(words)
    is_label = not (text[:1].islower() or _FINISHED.search(text))
    return is_prose and is_label and len(text) < 0.7 * len(neighbour)


def insert(page: list[Line], extra: list[Line], *, early: bool) -> list[Line]:
    """Insert `extra` after the first sentence if `early`, else after the last complete one."""
    if not extra:
        return page
    order = range(len(page)) if early else range(len(page) - 1, -1, -1)
    for at in order:
        following = "".join(line.text for line in page[at + 1 : at + 2]).lstrip()
        if _FINISHED.search(page[at].text) and not following[:1].islower():
            return [*page[: at + 1], *extra, *page[at + 1 :]]
    for at in order:
        if found := _BETWEEN_SENTENCES.search(text := page[at].text):
            before, after = text[: found.end()].rstrip(), text[found.end() :]
            halves = page[at]._replace(text=before), page[at]._replace(text=after)
            return [*page[:at], halves[0], *extra, halves[1], *page[at + 1 :]]
    return extra + page if early else page + extra
