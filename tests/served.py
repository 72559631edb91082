"""Run `nightcrawl serve` for a test, and talk to its Prefect server as the UI does."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import httpx
import psutil

from tests.crawler import COMMAND, article

PATIENCE = 150
FINAL = {"COMPLETED", "FAILED", "CANCELLED", "CRASHED"}


def poll(condition):
    """Slowly, since each look costs the server some work."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.5)
    return result


def project(folder, config):
    """A user's folder, with modules of their own that bear the names of nightcrawl's."""
    for name in ("tasks.py", "storage.py", "flows/__init__.py"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"raise RuntimeError('the user\\'s {name} was imported')")
    (folder / "nightcrawl.toml").write_text(f"workers = 1\ndelay = 0\n{config}")
    return folder


def chain(site, length):
    site.routes["/"] = article("Home", "/0")
    site.routes |= {f"/{n}": article(f"Page {n}", f"/{n + 1}") for n in range(length)}
    site.routes[f"/{length}"] = article("End")


def living(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(alive, processes))


class Api:
    def __init__(self, address, auth=None):
        self.address = address
        self._options = {"auth": auth, "timeout": 60, "trust_env": False}

    def __call__(self, path, body=None, method=None):
        method = method or ("GET" if body is None else "POST")
        answer = httpx.request(method, f"{self.address}/api{path}", json=body, **self._options)
        return answer.raise_for_status().json() if answer.status_code != 204 else None

    def deployment(self, name):
        return self(f"/deployments/name/{name}/{name}")

    def start(self, name, at=None, **parameters):
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": at and at.isoformat()}}
        body = {"parameters": parameters} | ({"state": state} if at else {})
        return self(f"/deployments/{self.deployment(name)['id']}/create_flow_run", body)["id"]

    def state(self, run):
        return self(f"/flow_runs/{run}")["state"]

    def end_of(self, run):
        state = poll(lambda: (state := self.state(run))["type"] in FINAL and state)
        return state["type"], state["message"]

    def cancel(self, run):
        self(f"/flow_runs/{run}/set_state", {"state": {"type": "CANCELLING"}})

    def pause(self, run):
        state = {"type": "PAUSED", "name": "Suspended", "state_details": {"pause_reschedule": True}}
        self(f"/flow_runs/{run}/set_state", {"state": state, "force": True})

    def retry(self, run):
        state = {"type": "SCHEDULED", "name": "AwaitingRetry"}
        self(f"/flow_runs/{run}/set_state", {"state": state, "force": True})

    def artifacts(self, run, field="data"):
        found = self("/artifacts/filter", {"artifacts": {"flow_run_id": {"any_": [run]}}})
        assert len({artifact["key"] for artifact in found}) == len(found)
        return {artifact["key"]: artifact[field] for artifact in found}

    def logs(self, run):
        found = self("/logs/filter", {"logs": {"flow_run_id": {"any_": [run]}}})
        return [(line["level"], line["message"]) for line in found]

    def events(self, name):
        return self("/events/filter", {"filter": {"event": {"name": [name]}}})["events"]


@contextmanager
def running(command, folder, log, env=None):
    # The `prefect` fixture silences the console, if an earlier test has used it.
    own = {name: value for name, value in os.environ.items() if "PREFECT_LOGGING" not in name}
    with log.open("w") as file:
        process = subprocess.Popen(
            command, cwd=folder, env=own | (env or {}), stdout=file, stderr=file
        )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(100)
        finally:
            process.kill()
            print(log.read_text())


@contextmanager
def serving(folder, *flags, env=None, auth=None):
    log = folder / "serve.log"
    with running([*COMMAND, "serve", *flags], folder, log, env) as process:

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"Prefect UI: (\S+)", log.read_text())

        yield process, Api(poll(address)[1], auth)


def browse_url(folder):
    return re.search(r"browse it +(\S+)", (folder / "serve.log").read_text())[1]
