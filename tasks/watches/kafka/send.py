"""Send the unsent rows, oldest first. They count as sent only once the broker has them all."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from hashlib import md5
from typing import Any, Self, TypeVar

import pyarrow as pa
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from duckdb import DuckDBPyConnection

from nightcrawl.tasks.watches.kafka.backlog import Stream
from nightcrawl.tasks.watches.kafka.settings import Kafka

_TIMEOUT = 10.0  # seconds without any delivery before giving up
_NUMBERS = "SELECT number FROM unsent WHERE key NOTNULL"
_IN_TURN = "FROM unsent WHERE key NOTNULL ORDER BY time NULLS FIRST, event_id"
_KEYLESS = "FROM unsent WHERE key ISNULL"
# No message times out, since a later one could overtake it and break the order of its key.
_IN_ORDER = {"enable.idempotence": "true", "message.timeout.ms": "0"}
_DEFAULTS = {
    "partitioner": "murmur2_random",  # as in Java's client
    "queue.buffering.max.kbytes": "32768",
}
_TO_THE_END = {
    "enable.auto.commit": "false",
    "enable.partition.eof": "true",
    "auto.offset.reset": "earliest",
}
_Client = TypeVar("_Client")


class StreamError(Exception):
    pass


def cluster_of(kafka: Kafka) -> str:
    """The id of the cluster, which stays the same at another address."""
    with _Sender(kafka) as sender:
        return str(sender.metadata().cluster_id or kafka.servers)


def send(con: DuckDBPyConnection, kafka: Kafka, stream: Stream) -> pa.ChunkedArray:
    """Send a stream's backlog, and return the numbers of its rows.

    Tombstones whose keys the store no longer has are left to `send_keyless`.
    """
    numbers = stream.unsent(con, _NUMBERS).to_arrow_table()["number"]
    if len(numbers):
        rows = stream.unsent(con, _IN_TURN)
        with rows.to_arrow_reader(1024) as batches, _Sender(kafka) as sender:
            sender.produce(stream.topic, (row for batch in batches for row in batch.to_pylist()))
    return numbers


def send_keyless(con: DuckDBPyConnection, kafka: Kafka, stream: Stream) -> pa.ChunkedArray:
    """Send purged items' tombstones. The store has a digest of each key, and the topic the key."""
    owed, topic = stream.unsent(con, _KEYLESS).to_arrow_table(), stream.topic
    if not (tombstones := {row["key_digest"]: row for row in owed.to_pylist()}):
        return owed["number"]
    found = {}
    try:
        for key in _keys_in(kafka, topic):
            if row := tombstones.get(md5(key, usedforsecurity=False).hexdigest()):
                found[key] = row | {"key": key.decode()}
    except KafkaException as error:
        cause = _without_values(error.args[0].str(), _own_config(kafka))
        raise StreamError(f"{topic} could not be read for purged items' keys: {cause}") from None
    with _Sender(kafka) as sender:
        sender.produce(topic, found.values())
    return owed["number"]


def _keys_in(kafka: Kafka, topic: str) -> Iterator[bytes]:
    """The key of each message, from the start of the topic to its end. No offset is committed."""
    config = {"group.id": "nightcrawl"} | _own_config(kafka) | _TO_THE_END
    with closing(_client(Consumer, kafka, config)) as consumer:
        about = consumer.list_topics(topic, _TIMEOUT).topics[topic]
        if about.error and about.error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
            raise KafkaException(about.error)
        unread = set(about.partitions)
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
        while unread:
            if (message := consumer.poll(_TIMEOUT)) is None:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            if not (error := message.error()):
                yield message.key() or b""
            elif error.code() == KafkaError._PARTITION_EOF:
                unread.discard(message.partition())
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # it joins no group
                raise KafkaException(error)


class _Sender:
    """A producer. Its errors are StreamErrors, which quote no value of the configuration."""

    def __init__(self, kafka: Kafka) -> None:
        self._own, self._servers = _own_config(kafka), kafka.servers
        self._errors: list[str] = []
        self._refusals: list[KafkaError] = []
        self._heard_at = time.monotonic()
        config = _DEFAULTS | self._own | _IN_ORDER | {"error_cb": self._note}
        self._producer = _client(Producer, kafka, config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _: object) -> None:
        self._producer.purge(blocking=False)
        del self._producer  # which refers to this, through its callbacks
        if isinstance(error, KafkaException | StreamError):
            said = error.args[0].str() if isinstance(error, KafkaException) else str(error)
            raise StreamError(_without_values(said, self._own)) from None

    def metadata(self, topic: str | None = None) -> Any:
        try:
            return self._producer.list_topics(topic, _TIMEOUT)
        except KafkaException:
            self._producer.poll(0)
            silence = f"{self._servers} did not answer"
            raise StreamError(self._errors[-1] if self._errors else silence) from None

    def produce(self, topic: str, rows: Iterable[dict[str, Any]]) -> None:
        for row in rows:
            while not self._queued(topic, row):
                self._wait(topic)
        while len(self._producer):
            self._wait(topic)

    def _queued(self, topic: str, row: dict[str, Any]) -> bool:
        key, value = row["key"].encode(), row["value"] and row["value"].encode()
        headers = {"event_id": row["event_id"]}
        try:
            self._producer.produce(topic, value, key, on_delivery=self._delivered, headers=headers)
        except BufferError:
            return False
        return True

    def _wait(self, topic: str) -> None:
        self._producer.poll(0.2)
        if self._refusals:
            raise StreamError(_refusal(topic, self._refusals[0]))
        if time.monotonic() > self._heard_at + _TIMEOUT:
            # librdkafka retries a missing topic, or too few replicas, without a word.
            raise StreamError(_why_stuck(self.metadata(topic).topics[topic]))

    def _delivered(self, error: KafkaError | None, _: object) -> None:
        self._heard_at = time.monotonic()
        self._refusals += [error] if error else ()

    def _note(self, error: KafkaError) -> None:
        self._errors += [error.str()] if "brokers are down" not in error.str() else ()


def _refusal(topic: str, error: KafkaError) -> str:
    if error.code() in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC):
        return f"the topic {topic} does not exist; create it, or name another in [kafka]"
    return f"the topic {topic} refused a message ({error.str()})"


def _why_stuck(about: Any) -> str:
    if about.error:
        return _refusal(str(about.topic), about.error)
    worst = min(about.partitions.values(), key=lambda one: (one.leader >= 0, len(one.isrs)))
    which = f"partition {worst.id} of {about.topic}"
    if worst.leader < 0:
        return f"{which} has no leader; check its brokers"
    return (
        f"the cluster answers, but has accepted nothing for {_TIMEOUT:g} s; {which} has "
        f"{len(worst.isrs)} of {len(worst.replicas)} replicas in sync, so check that against the "
        "topic's min.insync.replicas, and that its leader can be reached"
    )


def _own_config(kafka: Kafka) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in kafka.config.items()}


def _client(
    kind: Callable[[dict[str, Any]], _Client], kafka: Kafka, config: dict[str, Any]
) -> _Client:
    silent = logging.Logger("kafka", logging.CRITICAL + 1)
    try:
        return kind(
            {"client.id": "nightcrawl"}
            | config
            | {"bootstrap.servers": kafka.servers, "logger": silent}
        )
    except (KafkaException, TypeError, ValueError, AttributeError) as error:
        # The error may quote a secret value, so take only the property names from it.
        named = [name for name in kafka.config if name in str(error)]
        raise StreamError(
            f"its client refuses [kafka.config]; check {', '.join(named or kafka.config)}"
        ) from None


def _without_values(message: str, config: dict[str, str]) -> str:
    """Redact config values, which a broker may echo. Very short ones are numbers and flags."""
    for name, value in sorted(config.items(), key=lambda item: -len(item[1])):
        if len(value) > 3:
            message = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", f"<{name}>", message)
    return message
