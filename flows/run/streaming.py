"""After a crawl or a pass, send the new rows to Kafka. A broker that is down fails no run."""

from logging import WARNING
from typing import Any

from nightcrawl.flows.run.log import log
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.delivery import deliver
from nightcrawl.storage.locks import lock
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.watch import STREAMED
from nightcrawl.tasks.watches.kafka.backlog import RETIRED, VIEWS


def stream(settings: Settings) -> str | None:
    """Call after releasing the writer's lock. Returns the problem, if some rows were not sent."""
    if not (kafka := settings.kafka):
        return None
    from nightcrawl.tasks.watches.kafka.send import StreamError, send, send_keyless  # an extra

    store, problem = Store(settings.store), None
    topics = dict(zip(VIEWS, (kafka.events_topic, kafka.changes_topic), strict=True))
    with lock(store.files, "stream") as held:
        if not held:  # two senders would mix the order; the next run sends the rest
            return None
        with store.connect() as con:
            marked = "SELECT stream, problem FROM stored.streamed WHERE batch = ''"
            before = dict(con.sql(marked).fetchall())
            now: dict[str, str | None] = dict.fromkeys(before, RETIRED)
            rows: list[dict[str, Any]] = []
            for view, topic in topics.items():
                try:
                    rows += send(con, kafka, view, topic) if topic and not problem else ()
                except StreamError as error:
                    problem = str(error)
                now |= {f"{view} {topic}": problem} if topic else {}
            # This goes last, so that a broker which refuses to be read holds nothing else up.
            if kafka.events_topic and not problem:
                try:
                    rows += send_keyless(con, kafka, kafka.events_topic)
                except StreamError as error:
                    problem = now[f"events {kafka.events_topic}"] = str(error)
        rows += ({"stream": s, "batch": "", "problem": p} for s, p in now.items() - before.items())
        if rows:
            deliver(store, {STREAMED: STREAMED.rows(rows)})
    if problem:
        problem = f"Kafka did not take everything: {problem}. The next run sends the rest."
        log(WARNING, problem)
    return problem
