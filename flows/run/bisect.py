"""When a batch fails, halve it until the capture at fault is found, and set that one aside."""

import duckdb

from nightcrawl.flows.run.batches import Batches
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.text_commit import set_aside
from nightcrawl.storage.errors import NightcrawlError, from_duckdb_error
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.writer import Writer

_SET_ASIDE_IN_A_ROW = 50  # past this many, the cause is hardly in the captures
_STORE_FAULTS = NightcrawlError, OSError, duckdb.IOException, duckdb.InvalidInputException


class Bisector:
    def __init__(self, writer: Writer, batches: Batches) -> None:
        self._writer, self._batches = writer, batches
        self.parts: set[Part] = set()  # one of these is at fault, so each is committed alone
        self.set_aside_in_a_row = 0

    def narrow(self, run: Run, parts: list[Part], cause: BaseException) -> list[Part]:
        """Take one step after `parts` failed together. Returns those that have left the queue."""
        part = parts[0]
        if is_store_fault(cause) or self.set_aside_in_a_row >= _SET_ASIDE_IN_A_ROW:
            run.fail(str(cause) if isinstance(cause, NightcrawlError) else _explain(cause))
            self._batches.close(run)
            return []
        if len(parts) > 1:
            self.parts.update(parts)
            return []
        if part.rows > 1:
            self.parts.update(self._batches.split(part, [part.rows // 2, (part.rows + 1) // 2]))
        else:
            failure = f"its text could not be stored: {type(cause).__name__}: {_first_line(cause)}"
            set_aside(self._writer, run, part, failure)
            self.set_aside_in_a_row += 1
        return parts


def is_store_fault(error: BaseException) -> bool:
    """Whether any batch would meet this error, so that bisecting is no use."""
    return isinstance(error, _STORE_FAULTS) or bool(
        isinstance(error, Exception) and from_duckdb_error(error)
    )


def _first_line(error: BaseException) -> str:
    return ascii(str(error).partition("\n")[0][:300])[1:-1]


def _explain(cause: object) -> str:
    return (
        f"A batch of captures could not be extracted: {cause!r}. They are still queued. "
        "`nightcrawl verify` checks the archive, and `nightcrawl reprocess --pending` tries again."
    )
