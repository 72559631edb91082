"""One real server, started by `nightcrawl serve`, and what can be run on it."""

import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from logging import ERROR
from pathlib import Path
from subprocess import run

import httpx
import lxml.html
import pytest
from markdown_it import MarkdownIt

import nightcrawl
from tests.crawler import article, prose, run_command, wait_until
from tests.mockserver import Page, Server
from tests.outside import need
from tests.served import browse_url, chain, poll, project, running, serving

pytestmark = pytest.mark.slow
PREFECT = str(Path(sys.executable).with_name("prefect"))
NAMES = ["nightly", "adhoc", "maintenance", "monitor"]
RARELY = 'nightly_cron = "0 2 29 2 *"\nmaintenance_cron = "0 3 29 2 *"\n'  # not during a test


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = project(tmp_path_factory.mktemp("project"), RARELY + 'timezone = "Asia/Seoul"')
    with serving(folder, "--port", "0") as (_, api):
        yield folder, api


@pytest.fixture
def api(served):
    return served[1]


@pytest.fixture
def configure(served, tmp_path):
    """Rewrites the config under the running service, with a store for this test alone."""

    def write(text=""):
        project(served[0], f"store = '{tmp_path / 'store'}'\n{text}")

    write()
    return write


def rows(folder, sql):
    with nightcrawl.connect(folder / "store") as con:
        return con.sql(sql).fetchall()


def test_the_deployments_follow_the_config(api):
    (entry,) = api.deployment("nightly")["schedules"]
    assert (entry["schedule"]["cron"], entry["schedule"]["timezone"]) == (
        "0 2 29 2 *",
        "Asia/Seoul",
    )
    assert [len(api.deployment(name)["schedules"]) for name in NAMES] == [1, 0, 1, 0]


@pytest.mark.parametrize("mistake", [{"seeds": []}, {"max_pages": 0}])
def test_the_server_refuses_a_bad_form(api, site, mistake):
    with pytest.raises(httpx.HTTPStatusError, match="409"):
        api.start("adhoc", **{"seeds": [site.url()]} | mistake)


def test_runs_can_be_submitted_while_the_database_is_being_written(api):
    line = {"name": "test", "level": 20, "message": "Busy.", "timestamp": str(datetime.now(UTC))}
    never = datetime.now(UTC) + timedelta(days=999)

    def submit(_):
        httpx.post(f"{api.address}/api/logs/", json=[line], trust_env=False, timeout=60)
        return api.start("adhoc", at=never, seeds=["http://127.0.0.1:1/"])

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(submit, range(16)))) == 16


def test_other_web_sites_cannot_use_the_api(api):
    with httpx.Client(base_url=api.address, trust_env=False) as client:
        assert client.get("/api/health", headers={"Host": "other.test"}).status_code == 400
        answer = client.get("/api/health", headers={"Origin": "http://other.test"})
        assert "access-control-allow-origin" not in answer.headers


def test_a_second_serve_is_refused(served):
    result = run_command("serve", "--port", "0", cwd=served[0])
    assert result.returncode == 1
    assert "already running" in result.stderr


def test_missed_nights_run_once_beside_an_adhoc_run_until_cancelled(api, configure, site, tmp_path):
    chain(site, 900)
    configure(f"[[site]]\nseeds = ['{site.url()}']\ndelay = 0.3")
    missed = [api.start("nightly", at=datetime.now(UTC) - timedelta(days=n)) for n in (3, 2, 1)]
    poll(lambda: "/2" in site.paths())
    states = {run: api.state(run)["type"] for run in missed}
    assert sorted(states.values()) == ["CANCELLED", "CANCELLED", "RUNNING"]
    nightly = max(states, key=states.get)

    with Server("127.0.0.2") as other:
        chain(other, 1)
        adhoc = api.start("adhoc", seeds=[other.url()], remember=True)
        assert api.end_of(adhoc) == ("COMPLETED", "3 page requests; done.")
    assert api.state(nightly)["type"] == "RUNNING"
    assert 0 < api.artifacts(nightly)["nightly-progress"] < 100
    assert sorted(rows(tmp_path, "SELECT url FROM seeds")) == [(site.url(),), (other.url(),)]

    api.cancel(nightly)
    assert api.end_of(nightly)[0] == "CANCELLED"
    assert "Interrupted after" in api.artifacts(nightly)["nightly-summary"]
    ((outcome, budget),) = rows(
        tmp_path, "SELECT outcome, (settings ->> 'max_time')::REAL FROM runs WHERE kind = 'nightly'"
    )
    assert (outcome, budget) == ("interrupted", 4 * 3600)
    stored = {url for (url,) in rows(tmp_path, "SELECT url FROM fetches")}
    assert {site.url(path) for path in site.paths()[:-1]} <= stored
    tasks = api("/task_runs/filter", {"flow_runs": {"id": {"any_": [nightly]}}})
    assert any(task["name"].startswith("fetch 127.0.0.1") for task in tasks)


def test_a_site_that_breaks_fails_the_run_and_emits_events(api, configure, site, tmp_path):
    chain(site, 4)
    env = os.environ | {"PREFECT_API_URL": f"{api.address}/api"}
    flags = "--delay", 0, "--workers", 1, "--store", tmp_path / "store"
    assert run_command("crawl", site.url(), *flags, env=env).returncode == 0
    (first,) = api("/flow_runs/filter", {"flows": {"name": {"any_": ["crawl"]}}})
    assert "| `new` | `Page 3` |" in api.artifacts(first["id"])["crawl-changes"]

    site.routes = {path: Page("No.", status=403) for path in site.routes}
    second = api.start("adhoc", seeds=[site.url()], refresh=True)
    state, message = api.end_of(second)
    assert state == "FAILED"
    assert message.startswith(
        "6 of 6 pages failed, most often with client_error. "
        f"The seed {site.url()} was not fetched: the server answered 403."
    )
    assert "| `client_error` | `page` | 6 | 1 |" in api.artifacts(second)["adhoc-failures"]
    (collapse,) = poll(lambda: api.events("nightcrawl.site.collapsed"))
    assert (collapse["payload"]["host"], collapse["payload"]["lost"]) == ("127.0.0.1", 6)
    expected = {"message": message, "flow_run_id": second}
    poll(lambda: expected in [e["payload"] for e in api.events("nightcrawl.run.failed")])


def test_a_mistake_in_the_config_fails_the_next_run_with_advice(api, configure):
    configure("dealy = 2")
    state, message = api.end_of(maintenance := api.start("maintenance"))
    assert state == "FAILED"
    assert message.endswith("dealy is not a setting. Did you mean delay?")
    poll(lambda: (ERROR, message) in api.logs(maintenance))


def test_pause_and_cancel_commit_and_the_run_goes_on(served, api, configure, site, tmp_path):
    paths = [f"/{n}" for n in range(28)]
    site.routes = {"/": article("Home", *paths)} | {path: article(path) for path in paths}
    assert run_command("crawl", site.url(), cwd=served[0]).returncode == 0
    site.log.clear()
    allowed = 5

    def edited(request):
        """The site stalls after so many requests, until the test lets it go on."""
        wait_until(lambda: len(site.log) <= allowed)
        return article(request.path, text=prose(request.path) + " Edited.")

    site.routes |= dict.fromkeys(paths, edited)
    configure("schedule_gap = '1s'")  # so that no other run would resume this one
    ours = "SELECT outcome, requests FROM runs WHERE kind = 'adhoc'"

    def attempts_ended():
        return sum(line.startswith("Finished in state") for _, line in api.logs(run))

    run = api.start("adhoc", seeds=[site.url()], refresh=True)
    poll(lambda: len(site.log) > allowed)
    api.pause(run)
    poll(lambda: attempts_ended() == 1)
    [(outcome, requests)] = rows(tmp_path, ours)
    assert (api.state(run)["name"], outcome) == ("Suspended", "interrupted")
    assert 2 <= requests < 29

    allowed = 17
    api(f"/flow_runs/{run}/resume", {})
    poll(lambda: len(site.log) > allowed)
    api.cancel(run)
    poll(lambda: attempts_ended() == 2)
    poll(lambda: any("finished running" in line for _, line in api.logs(run)))  # the runner's hook
    assert api.end_of(run)[0] == "CANCELLED"
    assert "Nothing changed" not in api.artifacts(run)["adhoc-changes"]

    allowed = 99
    api.retry(run)
    assert api.end_of(run)[0] == "COMPLETED"
    assert api.artifacts(run)["adhoc-changes"].count("| `changed` |") == 28
    assert [outcome for outcome, _ in rows(tmp_path, ours)] == ["finished"]
    assert len(site.log) == len(set(site.paths())) + 2  # those that had stalled are repeated
    assert not [line for level, line in api.logs(run) if level >= ERROR]


def test_a_deleted_run_stops_and_commits(served, api, configure, site, tmp_path):
    chain(site, 900)
    run = api.start("adhoc", seeds=[site.url()], delay=0.3)
    poll(lambda: "/2" in site.paths())
    api(f"/flow_runs/{run}", method="DELETE")
    log = served[0] / "serve.log"
    poll(lambda: f"'{run}' aborted" in log.read_text())
    assert rows(tmp_path, "SELECT outcome, requests >= 3 FROM runs") == [("interrupted", True)]
    assert "ObjectNotFound" not in log.read_text()


def test_a_night_with_nothing_due_says_so_and_can_be_refreshed(served, api, configure, site):
    chain(site, 1)
    assert run_command("crawl", site.url(), cwd=served[0]).returncode == 0
    state, message = api.end_of(idle := api.start("nightly"))
    said = re.search(r"No page was due. Nothing was checked, .* is due at [\d :-]+ UTC.$", message)
    assert (state, bool(said)) == ("COMPLETED", True), message
    assert api.artifacts(idle)["nightly-changes"] == f"### What changed\n\n{said[0]}"
    assert said[0] in api.artifacts(idle)["nightly-summary"]

    assert api.end_of(refreshed := api.start("nightly", refresh=True))[0] == "COMPLETED"
    assert "Nothing changed. Pages checked: 3." in api.artifacts(refreshed)["nightly-changes"]


def test_a_runs_artifacts_link_to_pages_that_serve_shows(served, api, site):
    project(served[0], "")  # the store that `serve` started with
    site.routes["/"] = article("Home", "/dead(1)")
    run = api.start("adhoc", seeds=[site.url()])
    assert api.end_of(run)[0] == "COMPLETED"
    html = MarkdownIt("js-default").render("\n\n".join(map(str, api.artifacts(run).values())))
    shown = {}
    for link in set(lxml.html.fromstring(html).xpath("//a/@href")):
        assert link.startswith(f"{browse_url(served[0])}/")
        shown[httpx.URL(link).path, httpx.URL(link).params.get("url")] = httpx.get(
            link, timeout=60
        ).text
    assert len(shown) == 4 and "1 of its 2 known URLs" in shown["/site", None]
    assert "1 change<" in shown["/changes", None]
    assert "Why it is a document" in shown["/page", site.url("/")]
    assert "answered 404" in shown["/page", site.url("/dead(1)")]


def test_the_form_in_a_browser(served, api, configure, site, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium and find_spec("playwright"), "Chromium and Playwright")
    from playwright.sync_api import expect, sync_playwright

    title = "Ferries | `late` <b>again</b> [click](/x) www.example.test"
    long = "/" + "".join(f"a_folder_with_the_long_name_{name}/" for name in "abcd")
    site.routes["/"] = article("Harbour news", "/ferries", "/lost", f"{long}found", f"/x{long}")
    site.routes[f"{long}found"] = article("Donaudampfschifffahrt" * 4 + "-2027-01" * 12)
    site.routes[f"/x{long}"] = Page("No.", status=403)
    site.routes["/ferries"] = article(title.replace("<", "&lt;"))
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback])
        page = browser.new_page(viewport={"width": 1280, "height": 1500})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        page.goto(f"{api.address}/v2/deployments/deployment/{api.deployment('adhoc')['id']}/run")
        expect(page.get_by_role("switch", name="Add to the nightly crawl")).not_to_be_checked()
        form = page.get_by_role("tabpanel", name="Form")
        expect(form.get_by_text("Property is type")).to_have_count(0)
        form.get_by_role("button", name="Add item").first.click()
        form.get_by_role("textbox").first.fill(site.url())
        page.get_by_role("spinbutton", name="Page budget").fill("50")
        page.get_by_role("spinbutton", name="Depth limit").fill("5")
        page.screenshot(path=tmp_path / "form.png")
        with page.expect_response("**/create_flow_run") as created:
            page.locator("button[type=submit]").click()
        adhoc = created.value.json()["id"]
        assert api.end_of(adhoc) == ("COMPLETED", "5 page requests; done.")

        page.goto(f"{api.address}/v2/runs/flow-run/{adhoc}")
        page.get_by_role("tab", name="Artifacts").click()
        for name in ("progress", "summary", "hosts", "failures", "changes"):
            expect(page.get_by_text(f"adhoc-{name}").first).to_be_visible()
        page.screenshot(path=tmp_path / "run.png")
        for name, cell in [
            ("summary", "Page requests"),
            ("hosts", "Median ms"),
            ("failures", site.url("/lost")),
            ("changes", "<b>again</b> [click](/x) www.example.test"),
        ]:
            page.get_by_role("link", name=f"adhoc-{name}").first.click()
            expect(page.locator("table").get_by_text(cell)).to_be_visible()
            foreign = f'table a:not([href^="{browse_url(served[0])}/"]), table b'
            expect(page.locator(foreign)).to_have_count(0)
            for width in (1440, 1280):
                page.set_viewport_size({"width": width, "height": 900})
                page.screenshot(path=tmp_path / f"{name}-{width}.png")
                text = page.get_by_test_id("markdown-display")
                assert text.evaluate("box => box.scrollWidth <= box.clientWidth"), (name, width)
            page.go_back()

        site.routes["/"] = Page("No.", status=403)
        again = api.start("adhoc", seeds=[site.url()], max_pages=50)
        assert api.end_of(again)[0] == "FAILED"
        page.goto(f"{api.address}/v2/runs/flow-run/{again}")
        expect(page.get_by_text("the server answered 403").first).to_be_visible()
        page.screenshot(path=tmp_path / "failed.png")
        page.goto(f"{api.address}/v2/runs/flow-run/{adhoc}")
        page.get_by_role("tab", name="Task Runs").click()
        for stage in ("pop", "fetch", "commit", "extract", "dedup", "revisit"):
            expect(page.get_by_role("link", name=re.compile(f"^{stage}")).first).to_be_attached()
        page.screenshot(path=tmp_path / "tasks.png", full_page=True)
        browser.close()
    assert rows(tmp_path, "SELECT settings ->> 'max_pages' FROM runs") == [("50",)] * 2
    depths = "SELECT settings ->> 'max_depth' FROM runs ORDER BY started_at"
    assert rows(tmp_path, depths) == [("5",), (None,)]
    assert rows(tmp_path, "FROM seeds") == []


def test_prefect_yaml_with_a_process_work_pool(api, configure, site, tmp_path):
    """Last, since it takes the deployments away from `serve`."""
    chain(site, 1)
    folder = project(tmp_path / "a project", f"{RARELY}[[site]]\nseeds = ['{site.url()}']")
    assert run_command("init", "--prefect-yaml", cwd=folder).returncode == 0
    shown = "entrypoint", "parameter_openapi_schema", "concurrency_options", "description"
    before = [[api.deployment(name)[field] for field in shown] for name in NAMES]
    for name in NAMES:
        api(f"/deployments/{api.deployment(name)['id']}", method="DELETE")

    env = {"PREFECT_API_URL": f"{api.address}/api"}
    for words in ("work-pool create nightcrawl --type process", "deploy --all"):
        run([PREFECT, *words.split()], cwd=folder, env=os.environ | env, check=True, timeout=150)
    assert [[api.deployment(name)[field] for field in shown] for name in NAMES] == before
    nightly = api.start("nightly")
    worker = [PREFECT, "worker", "start", "--pool", "nightcrawl"]
    with running(worker, tmp_path, tmp_path / "worker.log", env) as process:
        assert api.end_of(nightly) == ("COMPLETED", "3 page requests; done.")
        assert api.end_of(maintenance := api.start("maintenance"))[0] == "COMPLETED"
        process.kill()  # Prefect's worker does not always end on SIGTERM
    assert api.artifacts(nightly)["nightly-progress"] == 100
    assert list(api.artifacts(maintenance)) == ["maintenance-summary"]
    with nightcrawl.connect(folder / "crawl") as con:
        assert con.sql("SELECT count(*) FROM pages").fetchall() == [(3,)]
