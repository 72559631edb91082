"""How text becomes terms. Pages, queries and snippets all go through the same steps."""

import re
import unicodedata

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

# Scripts in which a space does not mark the end of a word, as ranges for a character class.
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar, Khmer
    "\u3005\u3041-\u30fa\u30fc-\u30ff"  # kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "\uac00-\ud7a3"  # Hangul, which joins particles and compounds to its words
)
RUN = re.compile(f"[{UNSPACED}]+")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufe00-\ufe0f]")  # hints for line breaks and glyphs
_LONGEST = 120  # bytes

ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.regex(r"c\+\+|[cf]#|[\p{L}\p{M}\p{N}]+"))
    .filter(Filter.remove_long(_LONGEST))
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)


def spaced(text: str) -> str:
    """Fold case and width, and cut unspaced scripts into characters and pairs: 東 東京 京.

    Any part of such a run is then a phrase of its terms, so no dictionary is needed.
    """
    text = _INVISIBLE.sub("", text.encode(errors="replace").decode())
    return RUN.sub(_grams, unicodedata.normalize("NFKC", text).casefold())


def terms(text: str) -> list[str]:
    return ANALYZER.analyze(spaced(text))


def significant(found: list[str]) -> list[str]:
    """Leave out the lone characters of unspaced scripts, unless there is nothing else."""
    return [term for term in found if len(term) > 1 or not RUN.match(term)] or found


def _grams(found: re.Match[str]) -> str:
    run = found[0]
    pairs = "".join(f" {run[n]} {run[n : n + 2]}" for n in range(len(run) - 1))
    return f"{pairs} {run[-1]} "
