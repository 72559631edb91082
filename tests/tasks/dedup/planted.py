"""Recall and precision of the duplicate judge on real texts with planted copies and decoys.

Each original gets four copies, with 1% to 3% of other text added at the start, in the middle, at
the end, or split among the three. Decoys are the other originals, empty pages, and pages that
share a template making up 50% to 85% of their text.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.tasks.dedup.fingerprint import fingerprint
from nightcrawl.tasks.dedup.judge import judge
from nightcrawl.tasks.dedup.settings import DedupSettings
from tests.memory_store import memory_store, reader, upsert

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
GUIDE = Path("/usr/share/doc/installation-guide-amd64")
# Parts of each translation are still in English, so a paragraph must show its script.
EDITIONS = {
    "English": ([HANDBOOK / "en-US"], "[a-z]"),
    "Korean": ([HANDBOOK / "ko-KR", GUIDE / "ko"], "[가-힣]"),
    "Chinese": ([HANDBOOK / "zh-CN", GUIDE / "zh_CN"], "[一-鿿]"),
}
LENGTHS = (300, 1000, 3000)  # characters


@dataclass(frozen=True)
class Accuracy:
    originals: int
    decoys: int
    recall: float
    precision: float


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


def _copies(text: str, filler: str, chance: random.Random) -> Iterator[str]:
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
    planted = [(n, copy) for n, text in enumerate(texts) for copy in _copies(text, filler, chance)]
    decoys = [*_templated(texts), "", " ", "…"]
    labelled = [*enumerate(texts), *planted, *enumerate(decoys, start=len(texts))]
    pages = [
        {"key": str(n), "url": str(n), "first_seen_at": n, "eligible": True} | vars(mark)
        for n, mark in enumerate(fingerprint(text) for _, text in labelled)
    ]
    chance.shuffle(pages)
    con = memory_store(FINGERPRINTS)
    for first in range(0, len(pages), 500):
        batch = FINGERPRINTS.rows(pages[first : first + 500])
        upsert(con, FINGERPRINTS, judge(reader(con), batch, DedupSettings()))
    found = con.sql(
        "SELECT url::INT, duplicate_of::INT FROM stored.fingerprints WHERE duplicate_of NOT NULL"
    ).fetchall()
    right = sum(labelled[copy][0] == labelled[kept][0] for copy, kept in found)
    return Accuracy(len(texts), len(decoys), right / len(planted), right / len(found))
