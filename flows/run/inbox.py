"""How a run gets served while another holds the store.

The guest leaves `inbox/<id>.request` and keeps `.alive` changing. The writer takes the request,
keeps `.reply` up to date, and gives up on a guest that falls silent or leaves `.cancel`.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import ValidationError

from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.storage.errors import InputError, NightcrawlError
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer

FOLDER = "inbox"
_POLL = 0.25
_SILENCE = 5.0  # seconds without a sign of life
_LAST_WORD = 3.5  # how long a guest that is stopping waits for the writer's summary

Listener = Callable[[Summary], None]


def wait_turn(
    store: Store, request: Request, stop: threading.Event, listener: Listener
) -> Writer | Summary:
    """Become the writer, or have the writer serve the request and return how that went."""
    if writer := Writer.try_open(store):
        return writer
    letter = Scratch(store.files, FOLDER, request.id)
    summary = Summary(run_id=request.id, started_at=request.clock.now())
    give_up_at = float("inf")
    try:
        letter.put("alive", time.time())
        letter.put("request", request.reveal())
        while time.monotonic() < give_up_at:
            letter.put("alive", time.time())
            time.sleep(_POLL)
            # The lock first: a writer replies before it lets go.
            writer = None if stop.is_set() else Writer.try_open(store)
            reply = letter.get("reply")
            if reply and ("refused" in reply or reply["outcome"] != "running"):
                if writer:
                    writer.close()
                if "refused" in reply:
                    raise (InputError if reply["input"] else NightcrawlError)(reply["refused"])
                return Summary.model_validate(reply)
            if writer:
                return writer
            listener(summary := Summary.model_validate(reply) if reply else summary)
            if stop.is_set() and not letter.has("cancel"):
                letter.put("cancel", True)
                give_up_at = time.monotonic() + _LAST_WORD
        return summary.model_copy(update={"outcome": "interrupted", "stop_reason": "interrupted"})
    finally:
        letter.clear()


@dataclass(eq=False)
class Guest:
    """A letter, as the writer sees it."""

    letter: Scratch
    _sign: object = None
    _heard_at: float = field(default_factory=time.monotonic)

    def has_left(self) -> bool:
        sign = self.letter.get("alive")
        if sign != self._sign:
            self._sign, self._heard_at = sign, time.monotonic()
        silent = time.monotonic() - self._heard_at > _SILENCE
        return sign is None or silent or self.letter.has("cancel")

    def reply(self, summary: Summary) -> None:
        if self.letter.has("alive"):
            self.letter.put("reply", summary.model_dump(mode="json"))

    def refuse(self, error: Exception) -> None:
        self.letter.put("reply", {"refused": str(error), "input": isinstance(error, InputError)})


def arrivals(store: Store) -> list[tuple[Guest, Request]]:
    """Take the requests that are waiting. Each is deleted at once: it may hold credentials."""
    taken = []
    for letter in Scratch.all(store.files, FOLDER):
        if time.time() - (letter.get("alive") or 0) > 120:  # its sender was killed long ago
            letter.clear()
        elif fields := letter.get("request"):
            letter.delete("request")
            guest = Guest(letter)
            try:
                taken.append((guest, Request.model_validate(fields)))
            except ValidationError as error:
                guest.refuse(
                    NightcrawlError(
                        "The nightcrawl that is writing to this store cannot serve the request. "
                        f"Run it again when that one has ended. {error}"
                    )
                )
    return taken
