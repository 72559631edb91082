"""The run queue: how a run is served while another holds the store.

Each writer publishes a public key. A queued run posts its request encrypted with that key, so no
file ever shows a credential. It then writes a heartbeat, and reads the writer's replies.
When the writer ends, one queued run takes over the store, and the rest post their requests to it.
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
_REQUESTS, _CHANNELS = f"{FOLDER}/requests", f"{FOLDER}/guests"
_REQUEST = Table("request", {"id": TEXT, "sealed": pa.binary()})
_HPKE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)  # RFC 9180
# All in seconds.
_POLL = 0.25
_HEARTBEAT_TIMEOUT = 10.0  # after which a queued run counts as dead
_CLEAN_UP_AFTER = 600.0  # a dead run's files; long enough for clocks that differ
_SUMMARY_TIMEOUT = 3.5  # how long a cancelled run waits for the writer's last reply
_MAX_WAIT = 20.0  # how long upkeep may keep a queued run waiting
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
    scratch, mailbox = Scratch(store.files, _CHANNELS, request.id), _requests(store)
    summary = Summary(run_id=request.id, started_at=request.clock.now())
    since, give_up_at = time.time(), float("inf")
    posted, logged = dict[str, str](), dict[str, int]()  # by the writer's key
    try:
        while time.monotonic() < give_up_at:
            if stop.is_set():
                give_up_at = min(give_up_at, time.monotonic() + _SUMMARY_TIMEOUT)
            scratch.put("heartbeat", {"since": since, "at": time.time(), "cancel": stop.is_set()})
            key = _writers_scratch(store).get("key")
            # Try the lock first: a writer sends its last reply before it releases the lock.
            writer = None if stop.is_set() else Writer.try_open(store, request.settings.memory)
            reply = scratch.get("reply") or {}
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
                posted[key] = mailbox.post(_encrypted(request, key))
            listener(summary)
            time.sleep(_POLL)
        return summary.model_copy(update=STOPPED._asdict() | {"stop_reason": "interrupted"})
    finally:
        for path in posted.values():
            mailbox.remove(path)
        scratch.clear()


class ReplyChannel:
    """The writer's end of its connection with one queued run."""

    def __init__(self, scratch: Scratch, key: str) -> None:
        self._scratch, self._key = scratch, key
        self._heartbeat, self._heard_at = None, time.monotonic()
        self._lines: deque[tuple[int, int, str]] = deque(maxlen=200)

    def cancellation(self) -> Ending | None:
        """How the queued run ended, if it was cancelled or its process has died."""
        if (heartbeat := self._scratch.get("heartbeat")) != self._heartbeat:
            self._heartbeat, self._heard_at = heartbeat, time.monotonic()
        if not heartbeat or heartbeat["cancel"]:
            return STOPPED
        return CUT_OFF if time.monotonic() - self._heard_at > _HEARTBEAT_TIMEOUT else None

    def log(self, level: int, line: str) -> None:
        """The line goes with the next reply, to the log of the queued run's flow run."""
        self._lines.append((self._lines[-1][0] + 1 if self._lines else 1, level, line))

    def reply(self, summary: Summary) -> None:
        self._send(summary=summary.model_dump(mode="json"))

    def refuse(self, error: NightcrawlError) -> None:
        self._send(refused=str(error), input=isinstance(error, InputError))

    def _send(self, **reply: Any) -> None:
        if self._scratch.has("heartbeat"):
            self._scratch.put("reply", reply | {"key": self._key, "log": list(self._lines)})


class RunQueue:
    """Where the writer receives requests."""

    def __init__(self, store: Store) -> None:
        self._store, self._secret = store, X25519PrivateKey.generate()
        self._key = self._secret.public_key().public_bytes_raw().hex()
        _writers_scratch(store).put("key", self._key)
        for scratch in Scratch.all(store.files, _CHANNELS):
            if time.time() - (scratch.get("heartbeat") or {"at": 0})["at"] > _CLEAN_UP_AFTER:
                scratch.clear()

    def arrivals(self) -> Iterator[tuple[ReplyChannel, Request]]:
        mailbox = _requests(self._store)
        for path in mailbox.waiting():
            rows = mailbox.read(path).to_pylist()
            mailbox.remove(path)  # if this writer dies, the run posts it to the next
            for row in rows:
                channel = ReplyChannel(Scratch(self._store.files, _CHANNELS, row["id"]), self._key)
                try:
                    fields = _HPKE.decrypt(row["sealed"], self._secret)
                    request = Request.model_validate_json(fields, context=EXPANDED)
                except InvalidTag:
                    continue  # encrypted for an earlier writer
                except ValidationError as error:
                    channel.refuse(NightcrawlError(_CANNOT_SERVE.format(**error.errors()[0])))
                else:
                    yield channel, request


def longest_wait(store: Store) -> float:
    """For how many seconds the first run in the queue has been waiting for the writer."""
    beats = (scratch.get("heartbeat") for scratch in Scratch.all(store.files, _CHANNELS))
    times = [
        beat["since"] for beat in beats if beat and time.time() - beat["at"] < _HEARTBEAT_TIMEOUT
    ]
    return time.time() - min(times) if times else 0


class StopForQueuedRun(threading.Event):
    """A `stop` for upkeep, which serves no queued run. It is also set once one has waited long."""

    def __init__(self, store: Store, stop: threading.Event) -> None:
        super().__init__()
        self._store, self._stop, self._check_at = store, stop, 0.0

    def is_set(self) -> bool:
        if self._stop.is_set():
            self.set()
        elif self._store.files.folder or time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + _MAX_WAIT / 4  # on S3, each check is a request
            with suppress(NightcrawlError):  # the upkeep itself will report the error
                if longest_wait(self._store) > _MAX_WAIT:
                    self.set()
        return super().is_set()


def _requests(store: Store) -> Mailbox:
    return Mailbox(store.files, _REQUESTS, _REQUEST)


def _writers_scratch(store: Store) -> Scratch:
    return Scratch(store.files, FOLDER, "writer")


def _encrypted(request: Request, key: str) -> pa.Table:
    public = X25519PublicKey.from_public_bytes(bytes.fromhex(key))
    sealed = _HPKE.encrypt(request.reveal(), public)
    return _REQUEST.rows([{"id": request.id, "sealed": sealed}])
