"""Crawls that run pages' scripts in a real Chromium."""

import shutil
import socket
import subprocess
from datetime import timedelta
from itertools import pairwise

import psutil
import pytest

from nightcrawl.flows.monitor import run_monitor
from tests.applications import scripted
from tests.applications.scripted import NAMES, script, shell
from tests.crawler import COMMAND, WORKERS, article, prose, run_command, wait_until
from tests.mockserver import Page, Redirect, Server
from tests.outside import need

pytestmark = pytest.mark.slow
CHANGES = "SELECT kind FROM changes WHERE kind <> 'new'"


@pytest.fixture(autouse=True)
def _browser():
    need(shutil.which("chromium") and scripted.BUILT.exists(), "chromium and .ci/tools/scripted")


def running(code, body=""):
    return Page(f"<!doctype html><title>t</title><main id=m>{body}</main><script>{code}</script>")


def found(crawler):
    texts = crawler.column("SELECT text FROM documents")
    return [name for name in NAMES if sum(prose(name) in text for text in texts) == 1]


@pytest.mark.parametrize("build", [scripted.docsify, scripted.react, scripted.vue])
def test_an_application_gives_all_its_pages_and_their_edits(crawler, site, build):
    edit = build(site)
    crawler(site.url("/"), render="auto")
    assert found(crawler) == NAMES
    assert crawler.column("SELECT count(*) FROM documents") == [len(NAMES)]
    assert site.paths().count("/app.js") == 1

    edit("ferry", prose("edited"))
    summary = crawler(refresh=True)  # `render` is remembered with the seed
    assert summary.outcomes == {"not_modified": summary.requests}
    [(url, kind)] = crawler.sql("SELECT url, kind FROM changes WHERE kind <> 'new'")
    assert (url.endswith("/ferry"), kind) == (True, "changed")
    if build is not scripted.vue:  # whose POSTs can be checked only by running it
        assert summary.rendered == 1

    site.log.clear()
    before = crawler.sql("SELECT url, text FROM pages ORDER BY url")
    crawler(kind="reprocess", refresh=True, markdown_links=True)
    assert (crawler.sql("SELECT url, text FROM pages ORDER BY url"), site.log) == (before, [])
    assert prose("edited")[:30] in run_command("show", url, "--store", crawler.store).stdout
    assert run_command("verify", "--store", crawler.store).returncode == 0


def test_an_error_that_a_script_shows_never_replaces_good_text(crawler, site):
    code = "fetch('/d').then(r => r.text()).then(text => m.textContent = text)"
    site.routes = {"/": running(code), "/d": Page(prose("good"))}
    crawler(site.url("/"), render="auto")
    site.routes["/d"] = Page(prose("sorry"), status=403)
    summary = crawler(refresh=True)
    assert (summary.failed, crawler.column("SELECT text FROM documents")) == (1, [prose("good")])
    assert "/d" in crawler.column("SELECT detail FROM frontier WHERE role = 'page'")[0]


def test_a_session_that_only_a_pages_data_needs_is_renewed(crawler, site):
    logins = []

    def enter(request):
        logins.append(request.body)
        return Page("Welcome", headers={"Set-Cookie": f"s={len(logins)}"})

    def data(request):  # the first session has expired
        return Page(prose("d")) if request.headers["Cookie"] == "s=2" else Page("No", status=401)

    site.routes = {
        "/": running("fetch('/d').then(r => r.text()).then(text => m.textContent = text)"),
        "/in": Page("<form method=post action=/go><input type=password name=p></form>"),
        "/go": enter,
        "/d": data,
    }
    login = {"url": site.url("/in"), "fields": {"p": "word"}}
    crawler(site={"seeds": site.url("/"), "login": login, "render": "auto"})
    assert (crawler.column("SELECT text FROM documents"), len(logins)) == ([prose("d")], 2)


def test_turning_rendering_on_is_no_change(crawler, site):
    site.routes["/"] = running(f"m.append('{prose('late')}')", f"<p>{prose('early')}</p>")
    crawler(site.url("/"))
    crawler(site.url("/"), render="always", refresh=True)
    assert prose("late") in crawler.column("SELECT text FROM documents")[0]
    assert crawler.sql(CHANGES) == []


def test_late_scrolled_shadowed_and_framed_text_is_read(crawler, site):
    code = f"""
        const add = (text) => m.insertAdjacentHTML("beforeend", `<p>${{text}}</p>`);
        setTimeout(() => add("{prose("late")}"), 1200);
        const ticking = setInterval(() => clock.textContent = Date.now(), 50);
        box.attachShadow({{mode: "open"}}).innerHTML = "<p>{prose("shadow")}</p><slot></slot>";
        let pages = 0;
        onscroll = () => {{
            if (scrollY + innerHeight < document.body.scrollHeight - 50) return;
            if (pages) clearInterval(ticking);
            add(pages++ ? "More" : "{prose("scrolled")}");
            m.style.paddingBottom = pages * 2000 + "px";
        }}"""
    body = f"""<div id=box><p>{prose("slotted")}</p></div><iframe src=/frame></iframe>
        <i id=clock hidden></i><div style="height: 3000px"></div>"""
    site.routes = {"/": running(code, body), "/frame": article("framed")}
    crawler(site.url("/"), render="always", max_depth=0)
    [text] = crawler.column("SELECT text FROM documents")
    assert [
        n for n in ("late", "shadow", "slotted", "framed", "scrolled") if prose(n) not in text
    ] == []
    [detail] = crawler.column("SELECT detail FROM frontier WHERE url = ?", site.url("/"))
    assert "still growing after 10 scrolls" in detail


def test_text_that_is_still_growing_when_time_is_up_is_reported(crawler, site):
    start = f'm.innerHTML = "<p>{prose("first")}</p>";'
    site.routes = {
        "/growing": running(f'{start} setInterval(() => m.firstChild.append(" more"), 50)'),
        "/clock": running(f"{start} setInterval(() => t.textContent = Date.now(), 50)", "<p id=t>"),
    }
    summary = crawler(site.url("/growing"), site.url("/clock"), render="always")
    assert summary.incomplete_renders == 1
    [detail] = crawler.column("SELECT detail FROM frontier WHERE url = ?", site.url("/growing"))
    assert "still growing after 6 s" in detail


def test_the_browser_reaches_nothing_by_itself(crawler, site):
    with Server() as other, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", other.port))
        udp.setblocking(False)
        to, place = other.url("/x"), f"127.0.0.1:{other.port}"
        code = f"""
            const to = "{to}";
            const attempt = (act) => {{ try {{ act()?.catch?.(() => 0) }} catch {{}} }};
            [() => fetch(to, {{mode: "no-cors"}}), () => fetch("/hop"),
             () => navigator.sendBeacon(to),
             () => new WebSocket("ws://{place}/"), () => new EventSource(to), () => open(to),
             () => new Worker("/worker.js"), () => new SharedWorker("/worker.js"), () => import(to),
             () => navigator.serviceWorker.register("/worker.js"),
             () => new WebTransport("https://{place}/").ready,
             () => fetch("/x", {{method: "DELETE"}}), () => fetch("/x", {{method: "PUT"}}),
             () => fetch("/barred"), () => document.forms[0].submit(),
             () => {{
                const turn = {{urls: "turn:{place}?transport=tcp", username: "u", credential: "p"}};
                const iceServers = [{{urls: "stun:{place}"}}, turn];
                const peer = new RTCPeerConnection({{iceServers}});
                peer.createDataChannel("c");
                return peer.setLocalDescription();
             }}].forEach(attempt);
            setTimeout(() => {{ m.append("{prose("done")}"); location = to }}, 2500)"""
        body = f"""<img src={to}><img src=/picture.png><iframe src={to} name=f></iframe>
            <form method=post action={to} target=f></form><link rel=preconnect href={to}>
            <link rel=prefetch href={to}><link rel=stylesheet href={to}><video src={to}></video>
            <script type=speculationrules>{{"prefetch": [{{"urls": ["{to}"]}}]}}</script>"""
        site.routes = {
            "/robots.txt": Page("User-agent: *\nDisallow: /barred", content_type="text/plain"),
            "/": running(code, body),
            "/hop": Redirect(to),
            "/worker.js": script(f"fetch('{to}', {{mode: 'no-cors'}})"),
        }
        crawler(site.url("/"), render="always", max_depth=0)
        assert prose("done") in crawler.column("SELECT text FROM documents")[0]
        assert other.connections == 0
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert {request.method for request in site.log} == {"GET"}
    assert not {"/barred", "/picture.png"} & set(site.paths())
    assert len(site.log) == crawler.column("SELECT count(warc_file) FROM fetches")[0]


def test_a_pages_requests_keep_the_pace_of_each_host(crawler):
    with Server("127.0.0.21") as one, Server("127.0.0.22") as two, Server("127.0.0.23") as cdn:
        code = "for (const n of [1, 2]) fetch('/' + n).then(r => r.text()).then(t => app.append(t))"
        cdn.routes["/lib.js"] = script(code)
        for site in one, two:
            site.routes = {f"/{n}": Page(prose((site.host, n))) for n in (1, 2)}
            site.routes["/"] = shell(script=cdn.url("/lib.js"))
        crawler(one.url("/"), two.url("/"), render="auto", delay=0.4, allow_private=True)
    assert crawler.column("SELECT count(*) FROM documents WHERE length(text) > 900") == [2]
    assert cdn.paths() == ["/robots.txt", "/lib.js"]
    for server in one, two, cdn:
        assert min(b.started - a.ended for a, b in pairwise(server.log)) >= 0.39


def test_auto_renders_few_static_pages_and_all_that_need_it(crawler, site):
    common = '<script src="/menu.js"></script>'
    site.routes["/menu.js"] = script("onload = () => document.querySelector('nav').append('Menu')")
    for n in range(80):
        site.routes[f"/p/{n}"] = article(n, head=common)
    for n in range(5, 80, 20):
        code = f"reviews.innerHTML = '<p>{prose(-n)}</p>'"
        site.routes[f"/p/{n}"] = running(code, f"<p>{prose(n)}</p><div id=reviews></div>")
    site.routes["/"] = article("home", *(f"/p/{n}" for n in range(80)), head=common)
    summary = crawler(site.url("/"), render="auto")
    assert summary.rendered >= 4
    assert summary.rendered <= 4 + 0.05 * 77
    texts = " ".join(crawler.column("SELECT text FROM documents"))
    assert all(prose(-n) in texts for n in range(5, 80, 20))


def test_a_watch_reads_a_price_that_a_script_fills_in(crawler, site):
    code = "fetch('/price').then(r => r.text()).then(t => m.innerHTML = `<b>${t}</b>`)"
    site.routes = {"/": article("shop", "/item/1"), "/item/1": running(code), "/price": Page("£20")}
    watch = {"name": "shop", "listing": site.url("/"), "detail_pattern": r"/item/(\d+)"}
    watch |= {"detail_fields": {"price": "b"}, "render": "auto"}
    settings = crawler.request(watch=[watch]).settings
    run_monitor(settings, WORKERS)
    site.routes["/price"] = Page("£15")
    run_monitor(settings, WORKERS, clock_offset=timedelta(days=1))
    assert crawler.sql("SELECT kind, old, new FROM events") == [("price", "20", "15")]


def test_a_page_that_spins_or_grows_costs_only_itself(crawler, site):
    site.routes = {
        "/": article("home", "/spin", "/grow", "/fine"),
        "/spin": running("for (;;);", f"<p>{prose('plain')}</p>"),
        "/grow": running("const all = []; for (;;) all.push(new Uint8Array(1e7).fill(1))"),
        "/fine": running(f"m.append('{prose('fine')}')"),
    }
    assert crawler(site.url("/"), render="always").outcome == "finished"
    assert {prose("fine"), prose("plain")} < set(crawler.column("SELECT text FROM documents"))
    lost = crawler.column("SELECT url FROM frontier WHERE reason = 'render' ORDER BY url")
    assert lost == [site.url("/grow"), site.url("/spin")]


def test_no_browser_outlives_a_killed_run(site, tmp_path):
    site.routes["/"] = running("fetch('/begun'); setTimeout(() => { for (;;); }, 200)")
    command = [*COMMAND, "crawl", site.url("/"), "--render", "always", "--delay", "0"]
    with subprocess.Popen([*command, "--store", tmp_path / "store"]) as process:
        wait_until(lambda: "/begun" in site.paths())
        family = psutil.Process(process.pid).children(recursive=True)
        assert any("chrom" in one.name() for one in family)
        process.kill()

    def is_alive(one):
        try:
            return one.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(is_alive, family)), 20)
