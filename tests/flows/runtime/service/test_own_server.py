"""The steps of docs/scheduling.md on a Prefect server of the user's own, which has a password."""

import json
import os
import re
import socket
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import run

import httpx
import pytest

import nightcrawl
from tests.crawler import run_command
from tests.mockserver import Page, Server
from tests.served import Api, chain, poll, project, running

pytestmark = pytest.mark.slow
PREFECT = str(Path(sys.executable).with_name("prefect"))
MANUAL = Path(__file__).parents[4] / "docs" / "scheduling.md"
RARELY = 'nightly_cron = "0 2 29 2 *"\nmaintenance_cron = "0 3 29 2 *"\n'  # not during a test


class PatientApi(Api):
    """Prefect's own server answers 503 while SQLite is locked, and its clients try again."""

    def __call__(self, *args, **options):
        def answer():
            try:
                return [Api.__call__(self, *args, **options)]
            except httpx.HTTPStatusError as error:
                if error.response.status_code != 503:
                    raise

        return poll(answer)[0]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    home = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {"PREFECT_HOME": str(home), "PREFECT_SERVER_API_AUTH_STRING": "me:secret"}
    command = [PREFECT, "server", "start", "--no-ui", "--host", "127.0.0.1", "--port", str(port)]
    with running(command, home, home / "server.log", env) as process:
        api = PatientApi(f"http://127.0.0.1:{port}", ("me", "secret"))

        def is_up():
            assert process.poll() is None
            with suppress(httpx.TransportError):
                return api("/health")

        poll(is_up)
        yield api


@pytest.fixture
def env(api):
    return {"PREFECT_API_URL": f"{api.address}/api", "PREFECT_API_AUTH_STRING": "me:secret"}


def notify_of_failures(api, url):
    """The manual's automation, with a webhook as its notification."""
    kind = api("/block_types/slug/custom-webhook")["id"]
    schemas = api("/block_schemas/filter", {"block_schemas": {"block_type_id": {"any_": [kind]}}})
    data = {"name": "hook", "url": url, "json_data": {"message": "{{body}}"}}
    block = {"name": "hook", "data": data, "block_type_id": kind}
    block_id = api("/block_documents/", block | {"block_schema_id": schemas[0]["id"]})["id"]
    trigger = json.loads(re.search(r"```json\n(.*?)```", MANUAL.read_text(), re.S)[1])
    body = "{{ event.event }}: {{ event.payload.message }}"
    action = {"type": "send-notification", "block_document_id": block_id, "body": body}
    api("/automations/", {"name": "failures", "trigger": trigger, "actions": [action]})


def test_a_crawl_without_the_password_is_told_where_it_goes(env, site, tmp_path):
    wrong = os.environ | env | {"PREFECT_API_AUTH_STRING": "me:wrong"}
    result = run_command("crawl", site.url(), cwd=tmp_path, env=wrong)
    assert (result.returncode, site.log) == (1, [])
    assert "PREFECT_API_AUTH_STRING" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_work_pool_crawls_notifies_and_stops(api, env, site, tmp_path):
    chain(site, 1)
    with Server("127.0.0.2") as hooks:
        hooks.fallback = Page("ok")
        notify_of_failures(api, hooks.url("/failures"))
        rule = "[[rule]]\nname = 'news'\non = 'changes'\nwhen = \"kind = 'new'\""
        notify = f"notify = 'json://{hooks.host}:{hooks.port}/alerts'"
        config = f"{RARELY}{notify}\n{rule}\n[[site]]\nseeds = ['{site.url()}']"
        folder = project(tmp_path / "a project", config)
        assert run_command("init", "--prefect-yaml", cwd=folder).returncode == 0
        for words in ("work-pool create nightcrawl --type process", "deploy --all"):
            command = [PREFECT, *words.split()]
            run(command, cwd=folder, env=os.environ | env, check=True, timeout=150)

        def messages(path):
            sent = (request for request in hooks.log if request.path == path and request.ended)
            return [json.loads(request.body)["message"] for request in sent]

        nightly = api.start("nightly", refresh=True)
        worker = [PREFECT, "worker", "start", "--pool", "nightcrawl"]
        often = {"PREFECT_WORKER_QUERY_SECONDS": "2"}
        with running(worker, tmp_path, tmp_path / "worker.log", env | often) as process:
            assert api.end_of(nightly) == ("COMPLETED", "3 page requests; done.")
            assert api.artifacts(nightly)["nightly-progress"] == 100
            [digest] = messages("/alerts")
            assert site.url("/0") in digest

            state, why = api.end_of(api.start("adhoc", seeds=[site.url()], max_time="soon"))
            assert state == "FAILED"
            assert poll(lambda: messages("/failures")) == [f"nightcrawl.run.failed: {why}"]

            chain(site, 900)
            paused = api.start("adhoc", seeds=[site.url()], refresh=True, delay=0.3)
            poll(lambda: "/3" in site.paths())
            api.pause(paused)
            poll(lambda: any("state Suspended" in line for _, line in api.logs(paused)))
            assert api.state(paused)["name"] == "Suspended"
            process.kill()  # Prefect's worker does not always end on SIGTERM
    with nightcrawl.connect(folder / "crawl") as con:
        outcomes = con.sql("SELECT outcome FROM runs ORDER BY started_at").fetchall()
    assert outcomes == [("finished",), ("failed",), ("interrupted",)]
