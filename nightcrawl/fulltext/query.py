"""Turn what a user typed into a query. Quotes make a phrase; no other character is special."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tantivy import Occur, Query

from nightcrawl.fulltext.index import SCHEMA
from nightcrawl.fulltext.words import RUN, significant, terms

_BOOSTS = {"title": 2.0, "text": 1.0}
_PART = re.compile(r'["“”]([^"“”]*)["“”]|([^\s"“”]+)')
# 패키지를 should find 패키지는 too. At least two syllables stay.
_PARTICLE = re.compile(
    "(?<=[가-힣]{2})(?:에서|에게|으로|부터|까지|하는|하기|[은는이가을를의에와과로도])$"
)


@dataclass(frozen=True, slots=True)
class Words:
    needed: tuple[tuple[str, ...], ...]  # each word or quoted phrase, as terms in order
    whole: tuple[str, ...]  # all of the text as one phrase
    runs: frozenset[str]  # the needed stretches of unspaced scripts, uncut

    @classmethod
    def parse(cls, text: str) -> "Words":
        found = _PART.findall(unicodedata.normalize("NFKC", text))
        parts = [quoted or _PARTICLE.sub("", word) for quoted, word in found]
        phrases = dict.fromkeys(filter(None, (tuple(terms(part)) for part in parts)))
        return cls(tuple(phrases), tuple(terms(text)), frozenset(RUN.findall(" ".join(parts))))

    @property
    def terms(self) -> set[str]:
        return {term for phrase in self.needed for term in significant(list(phrase))}

    @property
    def highlights(self) -> set[str]:
        """What to highlight in a page that has every word: whole runs, not their stray pairs."""
        return {term for term in self.terms if not RUN.match(term)} | self.runs

    def all(self) -> Query:
        """Pages with every word. Those that have them just as typed come first."""
        clauses = [(Occur.Must, _anywhere(phrase)) for phrase in self.needed]
        if self.needed != (self.whole,):
            clauses.append((Occur.Should, _anywhere(self.whole)))
        return Query.boolean_query(clauses)

    def any(self) -> Query:
        return _either(_anywhere((term,)) for term in sorted(self.terms))


def weighted(weights: Mapping[str, float]) -> Query:
    return _either(
        Query.boost_query(_phrase("text", (term,)), weight) for term, weight in weights.items()
    )


def _anywhere(phrase: tuple[str, ...]) -> Query:
    return _either(
        Query.boost_query(_phrase(field, phrase), boost) for field, boost in _BOOSTS.items()
    )


def _phrase(field: str, phrase: tuple[str, ...]) -> Query:
    if len(phrase) == 1:
        return Query.term_query(SCHEMA, field, phrase[0], index_option="freq")
    return Query.phrase_query(SCHEMA, field, list(phrase))


def _either(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
