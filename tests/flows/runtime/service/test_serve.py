"""How `nightcrawl serve` starts, stops and comes back."""

import os
import signal
import socket
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import psutil
import pytest

import nightcrawl
from tests.crawler import run_command
from tests.served import Api, browse_url, chain, living, poll, project, serving

OLD_TASK_RUNS = """
    WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 30300)
    INSERT INTO task_run (name, task_key, dynamic_key, updated)
    SELECT 'old', 'old', n, datetime(n, 'unixepoch') || '.000000' FROM counter
"""


def sql(database, statement):
    with closing(sqlite3.connect(database, isolation_level=None)) as con:
        return con.execute(statement).fetchall()


@pytest.mark.parametrize(
    ("host", "advice"),
    [("0.0.0.0", "PREFECT_SERVER_API_AUTH_STRING"), ("a.test", "takes an IP address")],
)
def test_a_bind_address_is_judged_before_it_is_used(host, advice):
    from nightcrawl.flows.runtime.listening import bind_address
    from nightcrawl.storage.errors import InputError

    with pytest.raises(InputError, match=advice):
        bind_address(host, authenticated=False, risk="read")


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run_command("serve", "--port", taken.getsockname()[1], cwd=tmp_path)
    assert result.returncode == 1
    assert "Address already in use. Choose another with --port" in result.stderr


@pytest.mark.slow
def test_a_killed_serve_leaves_nothing_behind_and_comes_back_as_it_was(tmp_path, site):
    chain(site, 900)
    watch = f"[[watch]]\nname = 'shop'\nlisting = '{site.url('/shop')}'"
    folder = project(tmp_path, f"nightly_cron = '0 2 29 2 *'\nmonitor_interval = '3650d'\n{watch}")
    secured = {"env": {"PREFECT_SERVER_API_AUTH_STRING": "me:secret"}, "auth": ("me", "secret")}
    secured["env"] |= {"ALL_PROXY": "socks5://127.0.0.1:1", "NO_PROXY": "::1,fd00::/8"}
    secured["env"]["PREFECT_DEFAULT_RESULT_STORAGE_BLOCK"] = "s3-bucket/not-on-this-server"
    with serving(folder, "--port", "0", **secured) as (process, api):
        assert httpx.get(browse_url(folder), timeout=60).status_code == 401
        with pytest.raises(httpx.HTTPStatusError, match="401"):
            Api(api.address).deployment("nightly")
        assert api.deployment("monitor")["schedules"][0]["schedule"]["interval"] == 3650 * 86400
        weekly = api.deployment("maintenance")
        path = f"/deployments/{weekly['id']}/schedules/{weekly['schedules'][0]['id']}"
        api(path, {"active": False}, method="PATCH")
        # It holds the only slot, as a run does that was cut off by a power failure.
        lost = api.start("monitor", at=datetime.now(UTC) + timedelta(days=1))
        api(f"/flow_runs/{lost}/set_state", {"state": {"type": "PENDING"}})
        assert api.deployment("monitor")["global_concurrency_limit"]["active_slots"] == 1

        crawl = api.start("adhoc", seeds=[site.url()], delay=0.3)
        poll(lambda: "/2" in site.paths())
        family = psutil.Process(process.pid).children(recursive=True)
        assert len(family) >= 4  # the server, the runner, the run and its fetcher
        process.kill()
        poll(lambda: not living(family))
    with nightcrawl.connect(folder / "crawl") as con:
        assert con.sql("SELECT outcome, requests >= 3 FROM runs").fetchall() == [
            ("interrupted", True)
        ]
    database = folder / ".nightcrawl" / "prefect.db"
    old = "SELECT count(*) FROM task_run WHERE name = 'old'"
    sql(database, OLD_TASK_RUNS)
    assert sql(database, old) == [(30_300,)]

    with serving(folder, "--port", "0", **secured) as (process, api):
        poll(lambda: sql(database, "SELECT count(*) FROM task_run") == [(30_000,)])
        assert 29_000 < sql(database, old)[0][0] < 30_000
        assert (api.state(crawl)["type"], api.state(lost)["type"]) == ("CANCELLED", "CRASHED")
        assert [entry["active"] for entry in api.deployment("nightly")["schedules"]] == [True]
        assert [entry["active"] for entry in api.deployment("maintenance")["schedules"]] == [False]
        announced = (folder / "serve.log").read_text()
        assert "maintenance  Not scheduled: it is switched off in the UI" in announced
        assert "nightly      At 02:00" in announced
        assert api.end_of(monitor := api.start("monitor"))[0] == "FAILED"  # there is no /shop
        assert "shop" in api.artifacts(monitor)["monitor-summary"]

        # Another `serve` can use this server as a configured one.
        configured = {"PREFECT_API_URL": f"{api.address}/api"}
        (tmp_path / "other").mkdir()
        refused = run_command("serve", cwd=tmp_path / "other", env=os.environ | configured)
        assert refused.returncode == 1
        assert "PREFECT_API_AUTH_STRING" in refused.stderr
        assert "Traceback" not in refused.stderr
        configured["PREFECT_API_AUTH_STRING"] = "me:secret"
        lost = api.start("nightly", at=datetime.now(UTC) + timedelta(days=1))
        api(f"/flow_runs/{lost}/set_state", {"state": {"type": "PENDING"}})
        with serving(tmp_path / "other", env=configured) as (_, same):
            assert same.address == api.address
            assert api.state(lost)["type"] == "CRASHED"
            assert api.deployment("nightly")["global_concurrency_limit"]["active_slots"] == 0
            assert api.deployment("nightly")["schedules"][0]["schedule"]["cron"] == "0 2 * * *"

        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(100) == 0
        assert not living(family)
    log = (folder / "serve.log").read_text()
    assert "Traceback" not in log and "not pruned" not in log
