"""The run queue: how a run is served while another holds the store.

Each writer publishes a key of its own. A waiting run, its guest, posts its request sealed with
that key, so no file ever shows a credential. It keeps a heartbeat and reads the writer's replies.
When the writer ends, one guest takes over the store, and the rest post their requests to that one.
"""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging import INFO
from typing import Any

import pyarrow as pa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from pydantic import ValidationError

from nightcrawl.flows.run.log import log
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.storage.delivery import deliveries
from nightcrawl.storage.errors import InputError, NightcrawlError
from nightcrawl.storage.mailbox import Mailbox
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.writer import Writer

FOLDER = "queue"
_REQUESTS, _GUESTS = f"{FOLDER}/requests", f"{FOLDER}/guests"
_REQUEST = Table("request", {"id": TEXT, "sealed": pa.binary()})
_SEAL = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)  # RFC 9180
_POLL = 0.25  # seconds, as are these
_SILENCE = 10.0  # without a heartbeat, after which a guest counts as gone
_LONG_DEAD = 600.0  # after which its files are removed, even if clocks differ
_LAST_WORD = 3.5  # that a guest which is stopping waits for its summary
_PATIENCE = 20.0  # that upkeep may keep a run waiting

Listener = Callable[[Summary], None]


def wait_turn(
    store: Store, request: Request, stop: threading.Event, listener: Listener
) -> Writer | Summary:
    """Become the writer, or have the writer serve the request and return how that went."""
    if writer := Writer.try_open(store):
        return writer
    log(INFO, "Another run holds the store, so this one joins its queue.")
    desk, mailbox = Scratch(store.files, _GUESTS, request.id), _requests(store)
    summary = Summary(run_id=request.id, started_at=request.clock.now())
    give_up_at, posted, logged = float("inf"), dict[str, str](), dict[str, int]()
    try:
        while time.monotonic() < give_up_at:
            if stop.is_set():
                give_up_at = min(give_up_at, time.monotonic() + _LAST_WORD)
            desk.put("heartbeat", {"at": time.time(), "cancel": stop.is_set()})
            key = _writers_desk(store).get("key")
            # The lock before the reply: a writer replies before it lets go.
            writer = None if stop.is_set() else Writer.try_open(store)
            reply = desk.get("reply") or {}
            for number, level, line in reply.get("log", ()):
                if number > logged.get(reply["key"], 0):
                    logged[reply["key"]] = number
                    log(level, line)
            summary = Summary.model_validate(reply.get("summary", summary))
            if "refused" in reply or summary.outcome != "running":
                if writer:
                    writer.close()
                if "refused" in reply:
                    raise (InputError if reply["input"] else NightcrawlError)(reply["refused"])
                return summary
            if writer:
                return writer
            if key and key not in posted and not stop.is_set():
                posted[key] = mailbox.post(_sealed(request, key))
            listener(summary)
            time.sleep(_POLL)
        return summary.model_copy(update={"outcome": "interrupted", "stop_reason": "interrupted"})
    finally:
        for path in posted.values():
            mailbox.remove(path)
        desk.clear()


class Guest:
    """A waiting run, as the writer sees it."""

    def __init__(self, desk: Scratch, key: str) -> None:
        self._desk, self._key = desk, key
        self._heartbeat, self._heard_at = None, time.monotonic()
        self._lines: deque[tuple[int, int, str]] = deque(maxlen=200)

    def has_left(self) -> bool:
        if (heartbeat := self._desk.get("heartbeat")) != self._heartbeat:
            self._heartbeat, self._heard_at = heartbeat, time.monotonic()
        return not heartbeat or heartbeat["cancel"] or time.monotonic() - self._heard_at > _SILENCE

    def log(self, level: int, line: str) -> None:
        """The line goes with the next reply, to the log of the guest's own flow run."""
        self._lines.append((self._lines[-1][0] + 1 if self._lines else 1, level, line))

    def reply(self, summary: Summary) -> None:
        self._send(summary=summary.model_dump(mode="json"))

    def refuse(self, error: NightcrawlError) -> None:
        self._send(refused=str(error), input=isinstance(error, InputError))

    def _send(self, **reply: Any) -> None:
        if self._desk.has("heartbeat"):
            self._desk.put("reply", reply | {"key": self._key, "log": list(self._lines)})


class RunQueue:
    """The writer's side."""

    def __init__(self, store: Store) -> None:
        self._store, self._secret = store, X25519PrivateKey.generate()
        self._key = self._secret.public_key().public_bytes_raw().hex()
        _writers_desk(store).put("key", self._key)
        for desk in Scratch.all(store.files, _GUESTS):
            if _silence_of(desk) > _LONG_DEAD:
                desk.clear()

    def arrivals(self) -> Iterator[tuple[Guest, Request]]:
        mailbox = _requests(self._store)
        for path in mailbox.waiting():
            rows = mailbox.read(path).to_pylist()
            mailbox.remove(path)  # if this writer dies, the guest posts it to the next
            for row in rows:
                guest = Guest(Scratch(self._store.files, _GUESTS, row["id"]), self._key)
                try:
                    fields = json.loads(_SEAL.decrypt(row["sealed"], self._secret))
                    request = Request.model_validate(fields)
                except InvalidTag:
                    continue  # sealed for an earlier writer
                except ValidationError as error:
                    problem = error.errors(include_input=False)[0]
                    guest.refuse(
                        NightcrawlError(
                            "The nightcrawl that is writing to this store cannot serve the request "
                            f"({problem['loc'][-1]}: {problem['msg']}). Run it again when that "
                            "one has ended."
                        )
                    )
                else:
                    yield guest, request


def is_anyone_waiting(store: Store) -> bool:
    desks = Scratch.all(store.files, _GUESTS)
    return any(_silence_of(desk) < _SILENCE for desk in desks)


@contextmanager
def giving_way(store: Store, stop: threading.Event) -> Iterator[threading.Event]:
    """For upkeep, which serves no guest: an event that follows `stop`, or a guest's long wait."""
    give_way, over = threading.Event(), threading.Event()

    def watch() -> None:
        alone_at = time.monotonic()
        while not (stop.is_set() or time.monotonic() > alone_at + _PATIENCE):
            if over.wait(_POLL if store.files.folder else 2):
                return
            with suppress(NightcrawlError):  # the upkeep itself will tell of it
                if not (is_anyone_waiting(store) or deliveries(store).waiting()):
                    alone_at = time.monotonic()
        give_way.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield give_way
    finally:
        over.set()


def _requests(store: Store) -> Mailbox:
    return Mailbox(store.files, _REQUESTS, _REQUEST)


def _writers_desk(store: Store) -> Scratch:
    return Scratch(store.files, FOLDER, "writer")


def _sealed(request: Request, key: str) -> pa.Table:
    public = X25519PublicKey.from_public_bytes(bytes.fromhex(key))
    sealed = _SEAL.encrypt(request.reveal(), public)
    return _REQUEST.rows([{"id": request.id, "sealed": sealed}])


def _silence_of(desk: Scratch) -> float:
    return time.time() - float((desk.get("heartbeat") or {"at": 0})["at"])
