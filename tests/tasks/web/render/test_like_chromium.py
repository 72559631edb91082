"""Two crawls of one site: its pages are compared with Chromium's, and then lose their data."""

import shutil
from types import SimpleNamespace

import pytest

from tests.applications.scripted import script
from tests.crawler import prose, run_command
from tests.mockserver import Page, Redirect, Sequence, Server
from tests.tasks.web.render.pages import app, cookies_of, cors, data, only_if

pytestmark = pytest.mark.slow
# Each page shows one text for each of its features.
FEATURES = {
    "/cors": ["json-post", "custom-header", "vary", "other-domain"],
    "/loaders": ["preload", "json-module", "head", "retry", "sandboxed", "no-scripts"],
    "/workers": ["classic", "module", "shared"],
    "/cookies": ["csrf", "script-cookie", "redirect-cookie"],
    "/same-url": ["other-cookie"],
}
FRAMES = {"sandboxed": 1, "no-scripts": 2}
BROKEN = {  # by page: the request that fails at the second crawl
    "/no-cors": "/closing",
    "/moved": "/v2",
    "/missing": "/vanishing",
    "/graphql-errors": "/graphql",
    "/rpc-error": "/rpc",
    "/gets-html": "/json",
}


def build(site, api, far):
    def by_cookie(request):
        return data(prose("".join(c[5:] for c in cookies_of(request) if c.startswith("want="))))

    def has_token(request):
        return request.headers.get("X-CSRF") == "t0k" and "hidden=1" in cookies_of(request)

    def worker(name):
        return f"fetch('/{name}').then(r => r.json()).then(d => setTimeout(send, 400, d.text))"

    bounce = {"Location": "/cookies", "Set-Cookie": "hidden=1; httponly"}
    api.routes = {f"/{name}": cors(prose(name)) for name in (*FEATURES["/cors"], "closing")}
    api.routes["/opening"] = data(prose("opened"))
    far.routes["/other-domain"] = cors(prose("other-domain"))
    names = [*FEATURES["/loaders"], *FEATURES["/workers"], "v1", "vanishing", "graphql", "kept"]
    names += ["rpc", "json"]
    site.routes = {f"/{name}": data(prose(name)) for name in names} | {
        "/cors": app(f"""
            await show(text(post("{api.url("/json-post")}", {{}})));
            await show(text(fetch("{api.url("/custom-header")}", {{headers: {{"X-App": "1"}}}})));
            await show(text(fetch("{api.url("/vary")}")));
            await show(text(post("{far.url("/other-domain")}", {{}})))"""),
        "/simple-cors": app(f"show(text(fetch('{api.url('/vary')}')))"),
        "/loaders": app(
            """import loaded from "/json-module" with {type: "json"};
            await show(loaded.text);
            await show(text(fetch("/preload")));
            await show(fetch("/head", {method: "HEAD"}).then(() => text(fetch("/head"))));
            const again = () => text(fetch("/retry", {headers: {"X-Try": "2"}}));
            await show(text(fetch("/retry")).catch(again))""",
            "<link rel=preload as=fetch href=/preload crossorigin>"
            "<iframe sandbox=allow-scripts src=/frame></iframe>"
            "<iframe sandbox src=/no-scripts></iframe>",
        ),
        "/retry": only_if(lambda request: "X-Try" in request.headers, data(prose("retry"))),
        "/frame": app("setTimeout(() => show(text(fetch('/sandboxed'))), 500)"),
        "/no-scripts": app("", prose("no-scripts")),
        "/sandboxed": cors(prose("sandboxed")),
        "/workers": app("""
            const heard = (port) => new Promise(done => port.onmessage = e => done(e.data));
            const classic = new Worker("/classic.js");
            await heard(classic);
            classic.postMessage("go");
            await show(heard(classic));
            await show(heard(new Worker("/module.js", {type: "module"})));
            await show(heard(new SharedWorker("/shared.js").port))"""),
        "/classic.js": script(
            f"const send = t => postMessage(t); send(0); onmessage = () => {worker('classic')}"
        ),
        "/module.js": script(f"import send from '/send.js'; {worker('module')}"),
        "/send.js": script("export default t => postMessage(t)"),
        "/shared.js": script(
            f"onconnect = e => {{ send = t => e.ports[0].postMessage(t); {worker('shared')} }}"
        ),
        "/cookies": lambda request: (
            app(
                """document.cookie = "want=script-cookie";
                await show(text(fetch("/csrf", {headers: {"X-CSRF": cookie("csrf")}})));
                await show(text(fetch("/by-cookie")));
                await show(text(fetch("/seen" + (cookie("hidden") ?? ""))))""",
                headers={"Set-Cookie": "csrf=t0k"},
            )
            if "hidden=1" in cookies_of(request)
            else Page(status=302, headers=bounce)
        ),
        "/csrf": only_if(has_token, data(prose("csrf"))),
        "/seen": Redirect("/redirected"),
        "/redirected": only_if(
            lambda request: "hidden=1" in cookies_of(request), data(prose("redirect-cookie"))
        ),
        "/by-cookie": by_cookie,
        "/same-url": app("document.cookie = 'want=other-cookie'; show(text(fetch('/by-cookie')))"),
        "/no-cors": app(f"show(text(fetch('{api.url('/closing')}')))"),
        "/moved": app("show(text(fetch('/v1')))"),
        "/missing": app("show(text(fetch('/vanishing')))"),
        "/graphql-errors": app("show(text(post('/graphql', {query: '{ text }'})))"),
        "/rpc-error": app("show(text(fetch('/rpc')))"),
        "/gets-html": app("show(text(fetch('/json')))"),
        "/never": app("""show(text(fetch("/barred")));
            m.insertAdjacentHTML("beforebegin", "<nav><a href=/linked>On</a></nav>")"""),
        "/robots.txt": Page("User-agent: *\nDisallow: /barred", content_type="text/plain"),
        "/linked": Page(f"<p>{prose('linked')}"),
        "/unneeded": app("fetch('/me'); show(text(fetch('/kept')))"),
        "/live": app("new WebSocket('/feed').onerror = () => show('Connection lost')"),
        "/me": Page("Who?", status=401),
        "/recovers": app("await show(text(fetch('/kept'))); show(text(fetch('/late')))"),
        "/opens": app(f"show('{prose('first')}'); show(text(fetch('{api.url('/opening')}')))"),
        "/late": Sequence(Page("No", status=403), data(prose("late"))),
    }  # fmt: skip
    return [
        *FEATURES,
        *BROKEN,
        "/simple-cors",
        "/never",
        "/live",
        "/unneeded",
        "/recovers",
        "/opens",
    ]


def plain_chromium(site):
    """What each page shows once it has all its texts, in a browser that has a network."""
    from playwright.sync_api import sync_playwright

    shown = {}
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=[
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",
            ],
        )
        page = chromium.new_page()
        for path, names in FEATURES.items():
            page.goto(site.url(path))
            for name in names:
                page.frames[FRAMES.get(name, 0)].get_by_text(prose(name)).wait_for()
            shown[path] = [frame.inner_text("main").strip() for frame in page.frames]
    return shown


@pytest.fixture(scope="module")
def crawls(shared_crawler):
    crawler = shared_crawler

    def crawl(**options):
        summary = crawler(*map(site.url, paths), render="always", allow_private=True, **options)
        rows = crawler.sql("SELECT url, text FROM documents")
        reasons = crawler.sql("SELECT url, detail FROM frontier WHERE role = 'page'")
        texts, details = (
            {url.removeprefix(site.url("")): value for url, value in pairs}
            for pairs in (crawler.sql("SELECT url, text FROM pages"), reasons)
        )
        documents = {url.removeprefix(site.url("")) for url, _ in rows}
        return SimpleNamespace(summary=summary, texts=texts, details=details, documents=documents)

    with Server() as site, Server() as api, Server("127.0.0.24") as far:
        paths = build(site, api, far)
        shown = plain_chromium(site)
        for server in site, api, far:
            server.log.clear()
        first = crawl()
        api.routes["/vary"] = cors(prose("edited"))
        api.routes["/opening"] = cors(prose("opened"))
        api.routes["/closing"] = data(prose("closed"))
        site.routes |= {
            "/moved": app("show(text(fetch('/v2')))"),
            "/v2": Page("No", status=403),
            "/vanishing": Page("Not found", status=404),
            "/graphql": Page('{"errors": [{"message": "Down"}]}', content_type="application/json"),
            "/rpc": Page('{"id": 1, "error": {"code": 5}}', content_type="application/json"),
            "/json": Page("<!DOCTYPE html><h1>Back soon</h1>"),
            "/kept": data(prose("kept, and edited")),
        }
        second = crawl(refresh=True)
    return SimpleNamespace(**locals())


@pytest.mark.parametrize("path", FEATURES)
def test_a_page_has_the_text_that_plain_chromium_shows(crawls, path):
    stored = crawls.first.texts[path] or ""
    assert [name for name in FEATURES[path] if prose(name) not in stored] == []
    assert sorted(stored.split("\n")) == sorted(crawls.shown[path])
    assert crawls.first.details[path] is None


def test_every_request_is_archived_and_the_preflight_is_the_servers_to_answer(crawls):
    sent = sum(len(server.log) for server in (crawls.site, crawls.api, crawls.far))
    assert crawls.crawler.column("SELECT count(warc_file) FROM fetches") == [sent]
    methods = [request.method for request in crawls.api.log if request.path == "/json-post"]
    assert methods[:2] == ["OPTIONS", "POST"]


def test_a_revisit_asks_for_data_as_the_page_did(crawls):
    origins = {r.headers.get("Origin") for r in crawls.api.log if r.path == "/vary"}
    assert origins == {crawls.site.url("")}
    assert crawls.second.texts["/simple-cors"] == prose("edited")
    for path in "/loaders", "/workers", "/cookies", "/same-url":
        assert crawls.second.texts[path] == crawls.first.texts[path]


@pytest.mark.parametrize("path", BROKEN)
def test_a_page_whose_request_fails_keeps_its_text_and_names_the_request(crawls, path):
    assert len(crawls.first.texts[path]) > 400
    assert crawls.second.texts[path] == crawls.first.texts[path]
    assert f"{BROKEN[path]}, but" in crawls.second.details[path]


def test_the_summary_and_why_tell_of_failed_requests(crawls):
    assert crawls.first.summary.incomplete_renders == 5  # the last five that `build` returns
    assert crawls.second.summary.failed == len(BROKEN)
    why = run_command("why", crawls.site.url("/no-cors"), "--store", crawls.crawler.store)
    assert crawls.api.url("/closing") in why.stdout
    why = run_command("why", crawls.site.url("/never"), "--store", crawls.crawler.store)
    assert "not rendered in full" in why.stdout


def test_an_error_message_is_not_stored_as_a_new_pages_text(crawls):
    assert "fetch" not in (crawls.first.texts["/never"] or "")
    assert "/barred" in crawls.first.details["/never"]
    assert "/feed, but WebSockets" in crawls.first.details["/live"]
    assert {"/never", "/live", "/linked"} & crawls.first.documents == {"/linked"}


def test_a_failure_that_costs_no_text_holds_nothing_up(crawls):
    texts = crawls.first.texts["/unneeded"], crawls.second.texts["/unneeded"]
    assert texts == (prose("kept"), prose("kept, and edited"))
    assert prose("late") in crawls.second.texts["/recovers"]
    assert prose("opened") in crawls.second.texts["/opens"]  # though its ETag is the same
