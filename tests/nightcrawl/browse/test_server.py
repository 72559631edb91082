import os
import signal
import subprocess

import httpx
import pytest

from nightcrawl.cli import main
from nightcrawl.flows.runtime.listening import PASSWORD
from tests.browsed import browsed, words
from tests.corpus import Corpus
from tests.crawler import COMMAND


@pytest.fixture
def corpus(tmp_path):
    with Corpus(tmp_path / "store") as corpus:
        corpus.publish({"a": "otter"})
        yield corpus


def test_it_answers_only_to_its_own_name_and_only_reads(corpus):
    with browsed(corpus.store.location) as client:
        for host in "evil.test", "127.0.0.1.evil.test", "localhost.evil.test:80":
            assert client.get("/", headers={"Host": host}).status_code == 400
        answer = client.get("/", headers={"Host": "localhost:1"})
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'none';")
        for method in "POST", "PUT", "DELETE":
            assert client.request(method, "/").status_code == 405


def test_with_a_password_every_page_needs_it(corpus):
    with browsed(corpus.store.location, "kim:sésame") as client:
        for path in "/", "/changes", "/none":
            for auth in None, ("kim", "sesame"):
                assert client.get(path, auth=auth).status_code == 401
        assert client.get("/", headers={b"Authorization": b"Basic \xff"}).status_code == 401
        allowed = client.get("/", auth=("kim", "sésame"), headers={"Host": "crawl.test"})
        assert "1 document" in allowed.text


def test_another_address_needs_a_password(corpus, capsys):
    assert main(["browse", "--store", corpus.store.location, "--host", "0.0.0.0"]) == 2
    assert PASSWORD in capsys.readouterr().err


def test_a_store_that_is_made_later_is_shown(tmp_path):
    with browsed(tmp_path / "store") as client:
        assert "Nothing has been crawled yet" in words(client.open("/"))
        assert not (tmp_path / "store").exists()
        with Corpus(tmp_path / "store") as corpus:
            corpus.publish({"a": "otter"})
            assert "1 page" in words(client.open("/search", q="otter"))


@pytest.mark.slow
def test_the_command_says_where_it_listens_and_stops_quietly(corpus):
    line = [*COMMAND, "browse", "--store", corpus.store.location, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=os.environ | {PASSWORD: "a:b"}, **pipes) as server:
        try:
            origin = server.stdout.readline().split()[-1]
            assert origin.startswith("http://127.0.0.1:")
            assert httpx.get(origin, timeout=60).status_code == 401
            assert "1 document" in httpx.get(origin, auth=("a", "b"), timeout=60).text
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.communicate(timeout=60)[1], server.returncode) == ("", 0)
