"""Tell a rendered page's own text from what it shows when a request has failed."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from nightcrawl.tasks.web.render.gain import MAX_SIZE, SHELL_TEXT, main_text_of
from nightcrawl.tasks.web.text.similarity import words_of

# Chromium's own words, which are the same in every language.
_SCRIPT_ERROR = re.compile(
    r"Failed to fetch|Cannot read propert|is not (?:a function|iterable|valid JSON)"
    r"|\bundefined\b|\[object Object\]"
)


class PageText:
    """The main text of a DOM, and the part of it that scripts have added to the plain markup."""

    def __init__(self, plain: str, rendered: str) -> None:
        before, after = main_text_of(plain), main_text_of(rendered)
        known = set(before.splitlines())
        self.length = len(after)
        self.added = "\n".join(line for line in after.splitlines() if line not in known)

    def is_lacking(self, answers: Iterable[bytes], errors: Iterable[bytes]) -> bool:
        """Whether scripts gave it no text, judged by the bodies of its good and failed requests."""
        is_short = len(self.added) < SHELL_TEXT
        if is_short and self._comes_from(answers):
            return False
        if self._comes_from(errors):
            return is_short or not self._comes_from(answers)
        return is_short and (self.length < SHELL_TEXT or bool(_SCRIPT_ERROR.search(self.added)))

    def _comes_from(self, bodies: Iterable[bytes]) -> bool:
        known = {word for body in bodies for word in words_of(_decoded(body))}
        words = words_of(self.added)
        return 2 * sum(word in known for word in words) > len(words)


def _decoded(body: bytes) -> str:
    text = body[:MAX_SIZE].decode(errors="replace")
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(text), ensure_ascii=False)
    return text
