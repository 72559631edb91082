"""Send the unsent rows, oldest first. They count as sent only once the broker has them all."""

import logging
import re
import time
from collections.abc import Iterable
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, registered
from nightcrawl.tasks.watches.kafka.backlog import unsent
from nightcrawl.tasks.watches.kafka.settings import Kafka

_TIMEOUT = 10.0  # seconds without any delivery before giving up
_TO_SEND = "FROM ({rows}) SEMI JOIN owed USING (batch) ORDER BY seen_at NULLS FIRST, event_id"
# No message times out, since a later one could overtake it and break the order of its key.
_IN_ORDER = {"enable.idempotence": "true", "message.timeout.ms": "0"}
_DEFAULTS = {
    "client.id": "nightcrawl",
    "partitioner": "murmur2_random",  # as in Java's client
    "queue.buffering.max.kbytes": "32768",
}


class StreamError(Exception):
    pass


def send(con: DuckDBPyConnection, kafka: Kafka, view: str, topic: str) -> list[dict[str, Any]]:
    """Send a view's backlog to a topic, and return the new rows of `streamed`."""
    owed = unsent(con, view, topic)
    if owed.num_rows:
        sql = _TO_SEND.format(rows=load(__file__, view))
        with registered(con, owed=owed), con.sql(sql).to_arrow_reader(1024) as batches:
            _produce(kafka, topic, (row for batch in batches for row in batch.to_pylist()))
    return list(owed.to_pylist())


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

    own = {name: value.get_secret_value() for name, value in kafka.config.items()}
    silent = logging.Logger("kafka", logging.CRITICAL + 1)
    config: dict[str, Any] = _DEFAULTS | own | _IN_ORDER | {"bootstrap.servers": kafka.servers}
    try:
        producer = Producer(config | {"error_cb": note, "logger": silent})
    except (KafkaException, TypeError, ValueError, AttributeError) as error:
        # The error may quote a secret value, so take only the property names from it.
        named = [name for name in own if name in str(error)]
        raise StreamError(
            f"its client refuses [kafka.config]; check {', '.join(named or own)}"
        ) from None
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


def _without_values(message: str, config: dict[str, str]) -> str:
    """Redact config values, which a broker may echo. Very short ones are numbers and flags."""
    for name, value in sorted(config.items(), key=lambda item: -len(item[1])):
        if len(value) > 3:
            message = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", f"<{name}>", message)
    return message
