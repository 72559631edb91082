"""Send the unsent rows, oldest first. They count as sent only once the broker has them all."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from hashlib import md5
from typing import Any, TypeVar

import pyarrow.compute as pc
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query, registered
from nightcrawl.tasks.watches.kafka.backlog import unsent
from nightcrawl.tasks.watches.kafka.settings import Kafka

_TIMEOUT = 10.0  # seconds without any delivery before giving up
_TO_SEND = "FROM ({rows}) SEMI JOIN owed USING (batch) ORDER BY seen_at NULLS FIRST, event_id"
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


def send(con: DuckDBPyConnection, kafka: Kafka, view: str, topic: str) -> list[dict[str, Any]]:
    """Send a view's backlog to a topic, and return the new rows of `streamed`.

    Tombstones whose keys the store no longer has are left to `send_keyless`.
    """
    owed = unsent(con, view, topic)
    owed = owed.filter(owed["has_key"])
    if owed.num_rows:
        sql = _TO_SEND.format(rows=load(__file__, view))
        with registered(con, owed=owed), con.sql(sql).to_arrow_reader(1024) as batches:
            _produce(kafka, topic, (row for batch in batches for row in batch.to_pylist()))
    return list(owed.to_pylist())


def send_keyless(con: DuckDBPyConnection, kafka: Kafka, topic: str) -> list[dict[str, Any]]:
    """Send purged items' tombstones. The store has a digest of each key, and the topic the key."""
    owed = unsent(con, "events", topic)
    if not (owed := owed.filter(pc.invert(owed["has_key"]))).num_rows:
        return []
    sql = _TO_SEND.format(rows=load(__file__, "events"))
    tombstones = {row["key_digest"]: row for row in query(con, sql, {"owed": owed}).to_pylist()}
    found = {}
    try:
        for key in _keys_in(kafka, topic):
            if row := tombstones.get(md5(key, usedforsecurity=False).hexdigest()):
                found[key] = row | {"key": key.decode()}
    except KafkaException as error:
        cause = _without_values(error.args[0].str(), _own_config(kafka))
        raise StreamError(f"{topic} could not be read for purged items' keys: {cause}") from None
    _produce(kafka, topic, found.values())
    return list(owed.to_pylist())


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


def _produce(kafka: Kafka, topic: str, rows: Iterable[dict[str, Any]]) -> None:
    refusals: list[str] = []
    errors = [f"{kafka.servers} did not answer"]
    heard_at = time.monotonic()

    def delivered(error: KafkaError | None, _: object) -> None:
        nonlocal heard_at
        heard_at = time.monotonic()
        refusals.extend([error.str()] if error else ())

    def note(error: KafkaError) -> None:
        errors.extend([error.str()] if "brokers are down" not in error.str() else ())

    def wait(seconds: float) -> None:
        producer.poll(seconds)
        if refusals or time.monotonic() > heard_at + _TIMEOUT:
            producer.purge(blocking=False)
            raise StreamError(_without_values(refusals[0] if refusals else errors[-1], own))

    own = _own_config(kafka)
    producer = _client(Producer, kafka, _DEFAULTS | own | _IN_ORDER | {"error_cb": note})
    try:
        for row in rows:
            while True:
                try:
                    producer.produce(
                        topic,
                        row["value"] and row["value"].encode(),
                        row["key"].encode(),
                        on_delivery=delivered,
                        headers={"event_id": row["event_id"]},
                    )
                    break
                except BufferError:
                    wait(0.2)
        while len(producer):
            wait(0.2)
    except KafkaException as error:
        raise StreamError(_without_values(error.args[0].str(), own)) from None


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
