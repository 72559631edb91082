"""After a crawl or a pass, send the new rows to Kafka. A broker that is down fails no run."""

from logging import WARNING

from nightcrawl.flows.run.log import log
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.delivery import deliver
from nightcrawl.storage.locks import lock
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.watch import STREAMED


def stream(settings: Settings) -> str | None:
    """Call after releasing the writer's lock. Returns the problem, if some rows were not sent."""
    if not (kafka := settings.kafka):
        return None
    from nightcrawl.tasks.watches.kafka.progress import catch_up  # an extra

    store = Store(settings.store)
    with lock(store.files, "stream") as held:
        if not held:  # two senders would mix the order; the next run sends the rest
            return None
        with store.connect() as con:
            rows, problems = catch_up(con, kafka)
        if rows:
            deliver(store, {STREAMED: STREAMED.rows(rows)})
    if not problems:
        return None
    problem = f"Kafka did not take everything: {'; '.join(problems)}. The next run sends the rest."
    log(WARNING, problem)
    return problem
