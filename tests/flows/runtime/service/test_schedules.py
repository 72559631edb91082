"""`serve`, left alone through several firings of each schedule."""

from contextlib import suppress

import psutil
import pytest

import nightcrawl
from tests.crawler import article
from tests.mockserver import Page, Server
from tests.served import FINAL, chain, poll, project, serving
from tests.shop import Shop

OUTCOMES = {
    "COMPLETED": "finished",
    "FAILED": "failed",
    "CANCELLED": "interrupted",
    "CRASHED": "interrupted",
}
SCHEDULED = ("nightly", "monitor", "maintenance")


@pytest.mark.slow
def test_the_ui_and_the_runs_view_agree_on_every_run(tmp_path, site):
    site.routes |= {"/": article("Home"), "/robots.txt": Page("User-agent: *\nDisallow: /no")}
    site.fallback = Shop(2)
    folder = project(
        tmp_path,
        "nightly_cron = '* * * * *'\nmaintenance_cron = '* * * * *'\nmonitor_interval = '1m'\n"
        f"schedule_gap = '1d'\nextract = false\n[[site]]\nseeds = ['{site.url()}']\n"
        f"[[watch]]\nname = 'shop'\nlisting = '{site.url('/shop')}'",
    )
    with serving(folder, "--port", "0") as (process, api):
        kinds = {api.deployment(name)["id"]: name for name in (*SCHEDULED, "adhoc")}

        def ended(kind=None):
            """Those that began, oldest first. One that came due during the last never does."""
            final = {"state": {"type": {"any_": list(FINAL)}}}
            runs = api("/flow_runs/filter", {"flow_runs": final, "sort": "START_TIME_ASC"})
            runs = [run for run in runs if run["run_count"]]
            return [run for run in runs if kind in (None, kinds[run["deployment_id"]])]

        def states(kind):
            return [run["state_type"] for run in ended(kind)]

        poll(lambda: ended("nightly"))
        poll(lambda: ended("monitor"))
        site.routes["/shop"] = Page("No.", status=403)
        barred = api.start("adhoc", seeds=[site.url("/no").replace("http", "Http")])
        mistaken = api.start("adhoc", seeds=[site.url()], max_time="soon")
        with Server("127.0.0.2") as other:
            chain(other, 900)
            killed = api.start("adhoc", seeds=[other.url()], delay=0.3)
            poll(lambda: "/2" in other.paths())
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    if child.environ().get("PREFECT__FLOW_RUN_ID") == killed:
                        child.kill()
            assert api.end_of(killed)[0] == "CRASHED"
        assert api.end_of(mistaken)[1].startswith("Time budget: 'soon' is not a duration")
        state, message = api.end_of(barred)
        assert (state, "robots.txt says Disallow: /no" in message) == ("FAILED", True)
        poll(lambda: "FAILED" in states("monitor"))
        poll(lambda: all(len(ended(kind)) >= 3 for kind in SCHEDULED))
        assert {*states("nightly"), *states("maintenance")} == {"COMPLETED"}
        assert states("monitor")[0] == "COMPLETED"
        assert "No page was due." in ended("nightly")[-1]["state"]["message"]
        runs = [run for run in ended() if run["state"]["message"] != "There is no store yet."]

    with nightcrawl.connect(folder / "crawl") as con:
        sql = "SELECT DISTINCT kind, outcome, explanation FROM runs WHERE flow_run_id = ?"
        for run in runs:
            rows = con.execute(sql, [run["id"]]).fetchall()
            expected = kinds[run["deployment_id"]], OUTCOMES[run["state_type"]]
            assert {row[:2] for row in rows} == {expected}, run["state"]
            if run["state_type"] == "FAILED":
                assert {row[2] for row in rows} == {run["state"]["message"]}
        assert "killed" in con.execute(sql, [killed]).fetchall()[0][2]
        assert not con.sql("FROM runs WHERE outcome <> 'running' AND explanation ISNULL").fetchall()
