"""Events and changes reach Kafka, whatever happens to the broker or to the crawler."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime

import pytest

from nightcrawl.cli import main
from nightcrawl.flows.monitor import run_monitor
from nightcrawl.flows.run.streaming import stream
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.watch import STREAMED
from nightcrawl.tasks.watches.kafka.backlog import backlogs
from tests.corpus import Corpus
from tests.crawler import COMMAND, WORKERS, article, prose, run_command, wait_until
from tests.dated import Dated, night
from tests.outside import need
from tests.shop import Shop
from tests.storage.export.test_documents import erase

pytestmark = pytest.mark.slow
# librdkafka's mock cluster. Each line of input is a call that makes it misbehave.
CLUSTER = """
import ctypes, sys, confluent_kafka
path = next(line.split()[-1] for line in open("/proc/self/maps") if "librdkafka" in line)
lib = ctypes.CDLL(path)
lib.rd_kafka_new.restype = lib.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
lib.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
host = ctypes.c_void_p(lib.rd_kafka_new(0, None, None, 0))
cluster = ctypes.c_void_p(lib.rd_kafka_mock_cluster_new(host, 1))
print(lib.rd_kafka_mock_cluster_bootstraps(cluster).decode(), flush=True)
for line in sys.stdin:
    name, *args = line.split()
    args = [int(arg) if arg.isdigit() else arg.encode() for arg in args]
    getattr(lib, f"rd_kafka_mock_{name}")(cluster, *args)
    print(flush=True)
"""
PRODUCE, UNKNOWN_TOPIC, NOT_ENOUGH_REPLICAS = 0, 3, 19


@contextmanager
def cluster():
    need(shutil.which("kcat"), "kcat")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], text=True, **pipes) as process:
        process.address = process.stdout.readline().strip()
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def broker():
    with cluster() as process:
        yield process


def tell(broker, *call):
    print(*call, file=broker.stdin, flush=True)
    assert broker.stdout.readline()


def messages(broker, topic):
    command = ["kcat", "-C", "-e", "-q", "-J", "-b", broker.address, "-t", topic]
    lines = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    return list(map(json.loads, lines.splitlines()))


def received(broker, topic):
    """By key, the messages in order, without repeats."""
    found = {}
    for message in messages(broker, topic):
        value = json.loads(message["payload"])
        found.setdefault(message["key"], {}).setdefault(value["event_id"], value)
    return {key: list(values.values()) for key, values in found.items()}


def test_no_event_is_lost_to_a_dead_broker_or_a_killed_crawler(crawler, site, broker, tmp_path):
    site.fallback = shop = Shop(3, per_page=30)
    watch, kafka = {"name": "shop", "listing": site.url("/shop")}, {"servers": broker.address}
    settings = crawler.request(watch=watch, kafka=kafka, extract=False).settings
    run_monitor(settings, WORKERS)

    def backlog():
        status = json.loads(run_command("status", "--json", "--store", crawler.store).stdout)
        return {stream["view"]: stream["backlog"] for stream in status["streams"]}["events"]

    shop.goods["A0"].price = "19"
    assert run_monitor(settings, WORKERS).stream_problem is None
    broker.send_signal(signal.SIGSTOP)
    shop.goods["A0"].price = "18"
    report = run_monitor(settings, WORKERS)
    assert ("The next run" in report.stream_problem, report.failed, backlog()) == (True, False, 1)

    shop.goods["A0"].price = "17"
    (config := tmp_path / "nightcrawl.toml").write_text(
        f'store = "store"\ndelay = 0\nkafka.servers = "{broker.address}"\n'
        f'[[watch]]\nname = "shop"\nlisting = "{watch["listing"]}"\n'
    )
    with subprocess.Popen([*COMMAND, "monitor", "--config", config]) as process:
        wait_until(lambda: len(crawler.sql("FROM events")) == 3)
        process.kill()
    broker.send_signal(signal.SIGCONT)
    shop.goods["A0"].price = "16"
    run_monitor(settings, WORKERS)

    [events] = received(broker, "nightcrawl.events").values()
    assert [event["new"] for event in events] == ["19", "18", "17", "16"]
    assert backlog() == 0
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", events[0]["seen_at"])


def test_a_crawls_changes_are_sent_and_its_secrets_are_not_kept(crawler, site, broker, monkeypatch):
    monkeypatch.setenv("KAFKA_PASSWORD", "hush-4711")
    kafka = {"servers": broker.address, "config": {"sasl": {"password": "${KAFKA_PASSWORD}"}}}
    for text in prose(1), prose(1) + " More.":
        site.routes["/"] = article("home", text=text)
        assert crawler(site.url("/"), kafka=kafka, refresh=True).stream_problem is None
    [(key, changes)] = received(broker, "nightcrawl.changes").items()
    assert [change["kind"] for change in changes] == ["new", "changed"]
    assert [key] == crawler.column("SELECT page_id FROM pages")
    assert "hush" not in repr(crawler.sql("FROM stored.runs"))


def test_each_purge_sends_one_tombstone_in_its_place(crawler, site, broker, tmp_path):
    (config := tmp_path / "nightcrawl.toml").write_text(f'kafka.servers = "{broker.address}"')
    purge = ["purge", site.url("/"), "--yes", "--store", str(crawler.store)]
    site.routes["/"] = article("home")
    crawler(site.url("/"), kafka={"servers": broker.address})
    [page_id] = crawler.column("SELECT page_id FROM pages")

    assert main(purge) == 0  # which knows of no broker, so the next crawl sends it
    crawler(site.url("/"), kafka={"servers": broker.address})
    assert main([*purge, "--config", str(config)]) == 0

    sent = [(one["key"], one["payload"] is None) for one in messages(broker, "nightcrawl.changes")]
    assert sent == [(page_id, False), (page_id, True)] * 2


@pytest.fixture
def watched(crawler, site, broker, tmp_path):
    """A shop whose items have no codes, so that their URLs are in the keys. Each has an event."""
    site.fallback = shop = Shop(3, per_page=30)
    watch, kafka = {"name": "shop", "listing": site.url("/shop")}, {"servers": broker.address}
    settings = crawler.request(watch=watch, kafka=kafka, extract=False).settings
    run_monitor(settings, WORKERS)
    for good in shop.goods.values():
        good.price = "19"
    run_monitor(settings, WORKERS)
    return settings


def purge(crawler, url):
    """Purge with no broker in the settings, which leaves the tombstones to a later run."""
    assert main(["purge", url, "--yes", "--store", str(crawler.store)]) == 0


def prices(broker):
    """By item, the price in each message of the events' topic, or None for a tombstone."""
    found = {}
    for message in messages(broker, "nightcrawl.events"):
        price = message["payload"] and json.loads(message["payload"])["new"]
        found.setdefault(message["key"].rpartition("/")[2], []).append(price)
    return found


def test_a_purged_item_gets_a_tombstone_though_the_store_has_lost_its_key(
    crawler, site, broker, watched, monkeypatch
):
    assert all("/item/" in key for key in received(broker, "nightcrawl.events"))
    purge(crawler, site.url("/item/A0"))
    for table in TABLES.keys() - {"listings"}:  # which has what the listing said
        assert "item/A0" not in repr(crawler.sql(f"FROM stored.{table}")), table
    with monkeypatch.context() as patch:
        patch.setattr("nightcrawl.tasks.watches.kafka.send._TIMEOUT", 0.5)
        broker.send_signal(signal.SIGSTOP)
        assert "The next run" in stream(watched)
        broker.send_signal(signal.SIGCONT)

    assert (stream(watched), stream(watched)) == (None, None)
    assert prices(broker) == {"A0": ["19", None], "A1": ["19"], "A2": ["19"]}
    purge(crawler, site.url("/shop"))
    assert stream(watched) is None
    assert prices(broker) == {name: ["19", None] for name in ("A0", "A1", "A2")}


def test_a_tombstone_goes_ahead_of_the_events_of_an_item_that_is_back(
    crawler, site, broker, watched
):
    purge(crawler, site.url("/item/A0"))
    run_monitor(watched.model_copy(update={"kafka": None}), WORKERS)
    site.fallback.goods["A0"].price = "18"
    run_monitor(watched, WORKERS)
    sent = prices(broker)["A0"]
    assert (sent[:2], sent[-1]) == (["19", None], "18")


def test_a_topic_is_not_told_a_purged_key_that_it_never_had(crawler, site, broker, watched):
    purge(crawler, site.url("/item/A0"))
    kafka = watched.kafka.model_copy(update={"events_topic": "second"})
    assert stream(watched.model_copy(update={"kafka": kafka})) is None
    assert sorted(one["key"][-2:] for one in messages(broker, "second")) == ["A1", "A2"]


def test_a_purge_repeats_no_change_that_a_later_one_has_replaced(crawler, site, broker):
    kafka = {"servers": broker.address}
    site.routes["/a"] = article("a")
    for text in prose(1), prose(1) + " More.":
        site.routes["/"] = article("home", "/a", text=text)
        crawler(site.url("/"), kafka=kafka, refresh=True)
    purge(crawler, site.url("/a"))
    assert stream(crawler.request(kafka=kafka).settings) is None
    assert len(messages(broker, "nightcrawl.changes")) == 4


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("security.protocol", "hush-4711"),
        ("debug", "broker,hush-4711"),
        ("partitioner", "hush-4711" * 200),
        ("sasl.mechanism", "hush-4711"),
        ("stats_cb", "hush-4711"),
    ],
    ids=lambda given: given[:20],
)
def test_a_value_that_is_refused_is_not_repeated(crawler, broker, capfd, caplog, name, value):
    with Corpus(crawler.store) as corpus:
        corpus.publish({"a": "text"})
        erase(corpus, "a")
    config = {name: value} | ({"security.protocol": "sasl_plaintext"} if "sasl" in name else {})
    settings = crawler.request(kafka={"servers": broker.address, "config": config}).settings

    problem = stream(settings)

    assert name in problem
    assert "hush" not in repr(
        [problem, crawler.sql("FROM stored.streamed"), caplog.text, capfd.readouterr()]
    )


class History:
    """A store with one change in each of two crawls."""

    def __init__(self, folder):
        self.folder = folder
        self.add(0, "a")
        self.add(1, "b")

    def add(self, number, name):
        with Dated(self.folder) as dated:
            dated.see(number, {name: "text"}, run_id=dated.run(number))
        self.store = dated.store

    def send(self, address):
        return stream(Settings(store=str(self.folder), kafka={"servers": address}))

    @property
    def backlog(self):
        with self.store.connect() as con:
            return {one["view"]: one["backlog"] for one in backlogs(con)}["changes"]


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.setattr("nightcrawl.tasks.watches.kafka.send._TIMEOUT", 3)
    return History(tmp_path / "store")


def pages_sent(broker):
    values = (one["payload"] for one in messages(broker, "nightcrawl.changes"))
    return sorted(json.loads(value)["url"][-1] if value else "-" for value in values)


def test_a_time_is_in_rfc_3339(history, broker):
    history.send(broker.address)
    [[first], _] = sorted(
        received(broker, "nightcrawl.changes").values(), key=lambda v: v[0]["url"]
    )
    assert first["seen_at"] == "2026-03-01T00:00:00.000000Z"
    assert datetime.fromisoformat(first["seen_at"]) == night(0)


def test_a_missing_topic_is_named(history, broker):
    tell(broker, "topic_set_error", "nightcrawl.changes", UNKNOWN_TOPIC)
    assert "the topic nightcrawl.changes does not exist" in history.send(broker.address)
    assert history.backlog == 2


def test_too_few_replicas_are_not_taken_for_silence(history, broker):
    tell(broker, "push_request_errors", PRODUCE, 500, *[NOT_ENOUGH_REPLICAS] * 500)
    assert "1 of 1 replicas in sync" in history.send(broker.address)
    tell(broker, "clear_request_errors", PRODUCE)
    assert (history.send(broker.address), pages_sent(broker)) == (None, ["a", "b"])


def test_each_cluster_gets_the_history_once_under_any_address(history, broker):
    history.send(broker.address)
    with cluster() as second:
        second.send_signal(signal.SIGSTOP)
        assert "did not answer" in history.send(second.address) and history.backlog == 2
        second.send_signal(signal.SIGCONT)
        assert history.send(second.address) is None
        assert (pages_sent(second), history.backlog) == (["a", "b"], 0)
    history.send(f"{broker.address},{broker.address}")
    assert pages_sent(broker) == ["a", "b"]


def test_a_row_that_a_crawl_gains_is_sent_though_another_is_purged(history, broker):
    history.send(broker.address)
    history.add(1, "c")
    history.add(1, "d")
    with Dated(history.folder) as dated:
        dated.pages["c"] = None
        erase(dated, "c")
    history.send(broker.address)
    assert pages_sent(broker) == ["-", "a", "b", "d"]


def test_the_counts_of_format_2_hold_for_the_first_cluster_alone(history, broker):
    with Dated(history.folder) as dated:
        counted = {"stream": "changes nightcrawl.changes", "batch": dated.run(0), "rows": 1}
        dated.writer.commit({STREAMED: STREAMED.rows([counted])})
    history.send(broker.address)
    with cluster() as second:
        history.send(second.address)
        assert (pages_sent(broker), pages_sent(second)) == (["b"], ["a", "b"])
