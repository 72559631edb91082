"""Read an item's availability from text in many languages. Unclear text gives None."""

import re
from collections.abc import Iterator
from enum import StrEnum

from nightcrawl.tasks.watches.parsing.words import UNSPACED, Phrase, Tokens, phrases, tokens


class Availability(StrEnum):
    IN_STOCK = "in_stock"
    SOLD_OUT = "sold_out"
    PREORDER = "preorder"


_CLAUSES = re.compile(r"[.,;:!|()\n。、，：！،]| [-–—] | but | aber | mais ")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_STATES = (*Availability, "buy")
_MODIFIERS = ("negation", "later", "nearly", "neutral")
_NEGATION_REACH = 3  # words between a negation and the phrase


def availability_in(said: str) -> Availability | None:
    """The availability that the text's clauses state, or None if they disagree."""
    verdicts = set(statements_in(said)) - {None}
    if Availability.PREORDER in verdicts:
        return Availability.PREORDER
    return verdicts.pop() if len(verdicts) == 1 else None


def statements_in(said: str) -> Iterator[Availability | None]:
    """What each phrase on stock says. None is a promise, a question or a phrase in doubt."""
    text = _CAMEL_CASE.sub(" ", re.sub(r"^\S*schema\.org/|^schema:", "", said.strip()))
    text = re.sub(r"[:：(]\s*(0\b(?![.,]\d)|\w+(?=\W*$))", _join_answer, text)
    for clause in _CLAUSES.split(text):
        words = tokens(clause)
        found = phrases(words, *_STATES, *_MODIFIERS)
        if any(one.end - one.start == len(words) for one in phrases(words, "gone")):
            yield Availability.SOLD_OUT
        for phrase in found:
            if phrase.kind in _STATES:
                yield _verdict(phrase, found, words, is_question="?" in clause)


def _join_answer(answer: re.Match[str]) -> str:
    """Make one clause of "In stock: no" or "In stock (0)"."""
    is_no = answer[1] == "0" or any(
        (one.start, one.end) == (0, len(tokens(answer[1])))
        for one in phrases(tokens(answer[1]), "negation")
    )
    return f" {answer[1]}" if is_no else answer[0]


def _verdict(
    phrase: Phrase, found: list[Phrase], words: Tokens, *, is_question: bool
) -> Availability | None:
    def own(kind: str) -> list[Phrase]:
        """A modifier counts only in its language: "nu" is "not" in Romanian and "now" in Dutch."""
        return [one for one in found if one.kind == kind and one.languages & phrase.languages]

    is_unspaced = bool(_IS_UNSPACED(words[phrase.start]))
    reach = 0 if is_unspaced else _NEGATION_REACH
    is_negated = any(
        0 <= phrase.start - one.end <= reach
        or (one.start >= phrase.end and (is_unspaced or one.end == len(words)))
        for one in own("negation")
    )
    if phrase.kind == Availability.PREORDER:
        return None if is_negated else Availability.PREORDER
    if phrase.kind == Availability.SOLD_OUT:
        return Availability.IN_STOCK if is_negated or own("nearly") else Availability.SOLD_OUT
    numbers = [word for word in words if word.isdecimal()]
    if is_negated or numbers == ["0"]:
        return Availability.SOLD_OUT
    if is_question or own("later") or re.search(r"\bon \d", " ".join(words[phrase.end :])):
        return None
    # An unknown word before the phrase may negate it, as "slut" does in Swedish "slut i lager".
    known = (one for one in found if one.kind != "negation" and one.languages & phrase.languages)
    is_plain = phrase.start == 0 or is_unspaced or any(one.end == phrase.start for one in known)
    is_counted = any(word.isdecimal() for word in words[: phrase.start])
    return Availability.IN_STOCK if is_plain or is_counted else None
