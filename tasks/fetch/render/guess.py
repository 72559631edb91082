"""Tell which opaque POST gives a private page its text, without sending any of them.

The page is rendered with a tracer in place of each response. The POST whose tracer comes out as the
page's text is likely to read. One that only feeds a counter in the title or a menu may well act.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum, auto
from typing import NamedTuple, Self

from nightcrawl.tasks.web.dom import parse_html
from nightcrawl.tasks.web.render.compare import MAX_SIZE, main_text_of
from nightcrawl.tasks.web.render.intent import Operation, operation_of
from nightcrawl.tasks.web.render.stub import stubs_in, without_stubs
from nightcrawl.tasks.web.render.types import Call

_WORD = re.compile(r"[\w.-]+")
_TIME = re.compile(r"\d{9,}|\d{4}-\d\d-\d\dT[\d:.]+")


class Trace(IntEnum):
    """Where a tracer came out. The last is the best sign of a read."""

    OUTSIDE_TEXT = auto()
    NOWHERE = auto()
    IN_REQUEST = auto()
    AMONG_WORDS = auto()  # as in "3 unread"
    AS_LINE = auto()


class OpaquePost(NamedTuple):
    """A POST, as it is recognised in the page's next rendering.

    A token that looks like a nonce may name the operation, as a persisted query's hash does. So
    `words` has all that stayed the same between two renderings, in the headers too.
    """

    operation: Operation
    words: frozenset[str]

    @classmethod
    def of(cls, call: Call, earlier: Iterable[Call]) -> Self:
        operation, words = operation_of(call), _words(call)
        shared = (words & _words(one) for one in earlier if operation_of(one) == operation)
        return cls(operation, max(shared, key=len, default=frozenset()))

    def matches(self, call: Call) -> bool:
        return operation_of(call) == self.operation and self.words <= _words(call)


def traces_in(markup: str, sent_on: Iterable[int]) -> dict[int, Trace]:
    """By the number of each tracer that is in the markup, or that the page put in a request."""
    traces = dict.fromkeys(stubs_in(markup), Trace.OUTSIDE_TEXT)
    traces |= dict.fromkeys(sent_on, Trace.IN_REQUEST)
    for line in _content_lines(markup):
        trace = Trace.AMONG_WORDS if re.search(r"\w", without_stubs(line)) else Trace.AS_LINE
        traces |= {number: max(trace, traces.get(number, trace)) for number in stubs_in(line)}
    return traces


def likeliest_read(traces: Mapping[OpaquePost, Trace], *, is_blank: bool) -> OpaquePost | None:
    """The POST that stands out, if one does. With no trace, it must be a blank page's only one."""
    least = Trace.NOWHERE if is_blank and len(traces) == 1 else Trace.IN_REQUEST
    needed = max([least, *traces.values()])
    best = [post for post, trace in traces.items() if trace == needed]
    return best[0] if len(best) == 1 else None


def _content_lines(markup: str) -> Iterator[str]:
    mains = parse_html(markup[:MAX_SIZE]).select("main, [role=main]")
    for part in [main.html for main in mains] or [markup]:
        yield from main_text_of(part).splitlines()


def _words(call: Call) -> frozenset[str]:
    headers = [value for name, value in call.headers.items() if name not in ("cookie", "referer")]
    text = " ".join([call.url, (call.body or b"").decode(errors="replace"), *headers])
    return frozenset(_WORD.findall(_TIME.sub("", text)))
