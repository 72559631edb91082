"""The run queue: how a run is served while another holds the store.

Each writer publishes a key of its own. A waiting run, its guest, posts its request sealed with
that key, so no file ever shows a credential. It keeps a heartbeat and reads the writer's replies.
When the writer ends, one guest takes over the store, and the rest post their requests to that one.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from logging import INFO
from typing import Any

import pyarrow as pa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from pydantic import ValidationError

from nightcrawl.flows.run.ending import CUT_OFF, STOPPED, Ending
from nightcrawl.flows.run.log import log
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.storage.errors import InputError, NightcrawlError
from nightcrawl.storage.mailbox import Mailbox
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.web.session.settings import EXPANDED

FOLDER = "queue"
_REQUESTS, _GUESTS = f"{FOLDER}/requests", f"{FOLDER}/guests"
_REQUEST = Table("request", {"id": TEXT, "sealed": pa.binary()})
_SEAL = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)  # RFC 9180
_POLL = 0.25  # seconds, as are these
_SILENCE = 10.0  # without a heartbeat, after which a guest counts as gone
_LONG_DEAD = 600.0  # after which its files are removed, even if clocks differ
_LAST_WORD = 3.5  # that a guest which is stopping waits for its summary
_PATIENCE = 20.0  # that upkeep may keep a run waiting
_CANNOT_SERVE = (
    "The nightcrawl that is writing to this store cannot serve the request: at {loc}, {msg}. "
    "Run it again when that one has ended."
)

Listener = Callable[[Summary], None]


def wait_turn(
    store: Store, request: Request, stop: threading.Event, listener: Listener
) -> Writer | Summary:
    """Become the writer, or have the writer serve the request and return how that went."""
    if writer := Writer.try_open(store, request.settings.memory):
        return writer
    log(INFO, "Another run holds the store, so this one joins its queue.")
    desk, mailbox = Scratch(store.files, _GUESTS, request.id), _requests(store)
    summary = Summary(run_id=request.id, started_at=request.clock.now())
    since, give_up_at = time.time(), float("inf")
    posted, logged = dict[str, str](), dict[str, int]()  # by the writer's key
    try:
        while time.monotonic() < give_up_at:
            if stop.is_set():
                give_up_at = min(give_up_at, time.monotonic() + _LAST_WORD)
            desk.put("heartbeat", {"since": since, "at": time.time(), "cancel": stop.is_set()})
            key = _writers_desk(store).get("key")
            # The lock before the reply: a writer replies before it lets go.
            writer = None if stop.is_set() else Writer.try_open(store, request.settings.memory)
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
        return summary.model_copy(update=STOPPED._asdict() | {"stop_reason": "interrupted"})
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

    def has_left(self) -> Ending | None:
        """How it went, if it has."""
        if (heartbeat := self._desk.get("heartbeat")) != self._heartbeat:
            self._heartbeat, self._heard_at = heartbeat, time.monotonic()
        if not heartbeat or heartbeat["cancel"]:
            return STOPPED
        return CUT_OFF if time.monotonic() - self._heard_at > _SILENCE else None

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
            if time.time() - (desk.get("heartbeat") or {"at": 0})["at"] > _LONG_DEAD:
                desk.clear()

    def arrivals(self) -> Iterator[tuple[Guest, Request]]:
        mailbox = _requests(self._store)
        for path in mailbox.waiting():
            rows = mailbox.read(path).to_pylist()
            mailbox.remove(path)  # if this writer dies, the guest posts it to the next
            for row in rows:
                guest = Guest(Scratch(self._store.files, _GUESTS, row["id"]), self._key)
                try:
                    fields = _SEAL.decrypt(row["sealed"], self._secret)
                    request = Request.model_validate_json(fields, context=EXPANDED)
                except InvalidTag:
                    continue  # sealed for an earlier writer
                except ValidationError as error:
                    guest.refuse(NightcrawlError(_CANNOT_SERVE.format(**error.errors()[0])))
                else:
                    yield guest, request


def longest_wait(store: Store) -> float:
    """For how many seconds the first run in the queue has been waiting for the writer."""
    beats = (desk.get("heartbeat") for desk in Scratch.all(store.files, _GUESTS))
    times = [beat["since"] for beat in beats if beat and time.time() - beat["at"] < _SILENCE]
    return time.time() - min(times) if times else 0


class GiveWay(threading.Event):
    """A `stop` for upkeep, which serves no guest. It is also set once one has waited long."""

    def __init__(self, store: Store, stop: threading.Event) -> None:
        super().__init__()
        self._store, self._stop, self._look_at = store, stop, 0.0

    def is_set(self) -> bool:
        if self._stop.is_set():
            self.set()
        elif self._store.files.folder or time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + _PATIENCE / 4  # on an object store, each is a LIST
            with suppress(NightcrawlError):  # the upkeep itself will tell of it
                if longest_wait(self._store) > _PATIENCE:
                    self.set()
        return super().is_set()


def _requests(store: Store) -> Mailbox:
    return Mailbox(store.files, _REQUESTS, _REQUEST)


def _writers_desk(store: Store) -> Scratch:
    return Scratch(store.files, FOLDER, "writer")


def _sealed(request: Request, key: str) -> pa.Table:
    public = X25519PublicKey.from_public_bytes(bytes.fromhex(key))
    sealed = _SEAL.encrypt(request.reveal(), public)
    return _REQUEST.rows([{"id": request.id, "sealed": sealed}])
