"""Recall and precision of the duplicate judge on real texts with planted copies and decoys.

Each original gets four variants on other sites, with 1% to 3% of other text added at the start, in
the middle, at the end, or split among the three. These are near copies with something of their
own: they must be found, and their words must stay. It also gets two reprints, with a credit above
or below, which are copies. Decoys are the other originals, empty pages, and pages that share a
template making up 50% to 85% of their text.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.tasks.dedup.judge import judge
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.extract.digests.fingerprint import fingerprint
from nightcrawl.tasks.web.text.similarity import words_of
from tests.memory_store import memory_store, reader, upsert

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
GUIDE = Path("/usr/share/doc/installation-guide-amd64")
# Parts of each translation are still in English, so a paragraph must show its script.
EDITIONS = {
    "English": ([HANDBOOK / "en-US"], "[a-z]"),
    "Korean": ([HANDBOOK / "ko-KR", GUIDE / "ko"], "[가-힣]"),
    "Chinese": ([HANDBOOK / "zh-CN", GUIDE / "zh_CN"], "[一-鿿]"),
}
CREDITS = ("© 2024 The Mirror\n{}", "{}\nReprinted with permission.")
LENGTHS = (300, 1000, 3000)  # characters


@dataclass(frozen=True)
class Accuracy:
    originals: int
    decoys: int
    recall: float
    precision: float
    reprints: float  # the share that is no document
    lost: int  # variants that are no document, though they add words


def manual_texts(language: str) -> list[str]:
    """The edition's distinct paragraphs, in order, joined into texts of several lengths."""
    folders, script = EDITIONS[language]
    paragraphs = dict.fromkeys(
        " ".join(node.text().split())
        for folder in folders
        for path in sorted(folder.glob("*.html"))
        for node in LexborHTMLParser(path.read_text(encoding="utf-8")).css("div.para, p")
    )
    texts = [""]
    for paragraph in paragraphs:
        if len(re.findall(script, paragraph)) > 0.3 * len(paragraph):
            if len(texts[-1]) >= LENGTHS[len(texts) % len(LENGTHS)]:
                texts.append("")
            texts[-1] += paragraph + "\n"
    return texts[:-1]


def _variants(text: str, filler: str, chance: random.Random) -> Iterator[str]:
    middle = max(text.find(" ", len(text) // 2), 0)
    for shares in ((3, 0, 0), (0, 3, 0), (0, 0, 3), (1, 1, 1)):
        third = len(text) * chance.choice((0.01, 0.02, 0.03, 0.03)) / 3
        starts = [chance.randrange(len(filler) - 2000) for _ in shares]
        head, inset, tail = (
            filler[start : start + int(third * share)]
            for start, share in zip(starts, shares, strict=True)
        )
        yield f"{head} {text[:middle]} {inset} {text[middle:]} {tail}"


def _templated(texts: list[str]) -> Iterator[str]:
    """The openings of the texts, each set inside the same 1,700 characters of boilerplate."""
    longest = max(texts, key=len)
    template = longest[:1700][::-1]  # backwards, so that it is not itself one of the originals
    for number, text in enumerate(texts):
        own = (300, 425, 730, 1700)[number % 4]
        if len(text) >= own and text != longest:
            yield f"{template[:850]} {text[:own]} {template[850:]}"


def accuracy(texts: list[str]) -> Accuracy:
    chance, filler = random.Random(0), " ".join(texts)
    planted = [(n, one) for n, text in enumerate(texts) for one in _variants(text, filler, chance)]
    reprints = [(n, frame.format(text)) for n, text in enumerate(texts) for frame in CREDITS]
    decoys = [*_templated(texts), "", " ", "…"]
    labelled = [*enumerate(texts), *planted, *reprints, *enumerate(decoys, start=len(texts))]
    urls = [f"http://site{n}.test/{n}" for n in range(len(labelled))]
    pages = [
        {"key": url, "url": url, "first_seen_at": n, "eligible": True} | vars(fingerprint(text))
        for n, (url, (_, text)) in enumerate(zip(urls, labelled, strict=True))
    ]
    chance.shuffle(pages)
    con = memory_store(FINGERPRINTS)
    for first in range(0, len(pages), 500):
        batch = FINGERPRINTS.rows(pages[first : first + 500])
        upsert(con, FINGERPRINTS, judge(reader(con), batch, DedupSettings()))
    number = {url: n for n, url in enumerate(urls)}
    rows = con.sql("SELECT url, duplicate_of, similar_to FROM stored.fingerprints").fetchall()
    copies = {number[url]: number[kept] for url, kept, _ in rows if kept}
    found = copies | {number[url]: number[near] for url, _, near in rows if near}
    right = {n for n, other in found.items() if labelled[n][0] == labelled[other][0]}
    variants = range(len(texts), len(texts) + len(planted))
    lost = (n for n in variants if n in copies and _adds(labelled[n][1], labelled[copies[n]][1]))
    reprinted = range(variants.stop, variants.stop + len(reprints))
    return Accuracy(
        len(texts),
        len(decoys),
        recall=len(right.intersection(variants)) / len(planted),
        precision=len(right) / len(found),
        reprints=len(right & copies.keys() & set(reprinted)) / len(reprints),
        lost=len(list(lost)),
    )


def _adds(text: str, to: str) -> bool:
    return not set(words_of(text)) <= set(words_of(to))
