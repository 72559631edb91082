"""One crawl of a private site whose pages read by POST, and try to change things."""

import json
from types import SimpleNamespace

import pytest

from tests.applications.scripted import script
from tests.crawler import prose
from tests.mockserver import Page, Server
from tests.tasks.web.render.pages import app, cookies_of, cors, data, only_if

pytestmark = pytest.mark.slow
WRITES = """
    for (const method of ["PUT", "PATCH", "DELETE"]) await fetch("/w/item", {method});
    navigator.sendBeacon("/w/beacon", "x");
    post("/w/gesehen", {id: 7});
    post("/w/search", {log: "x"}, {keepalive: true});
    await read(post("/w/n/7", {}));
    document.title = (await read(post("/w/mark-read", {}))).unread;
    await read(post("/graphql", {query: "# query\\nmutation { archive(id: 7) { text } }"}));
    await read(post("/graphql", [{query: "{ text }"}, {query: "mutation { archive }"}]));
    await read(post("/rpc", {method: "ack"}));
    await read(post("/w/get", {}, {headers: {"X-HTTP-Method-Override": "DELETE"}}));
    await fetch("/w/posts/7/delete");
"""
READS = {
    "graphql": "show(text(post('/graphql', {query: 'query Mutation($a: ID) { text }'})))",
    "rpc": "post('/rpc', {method: 'ack'}); show(text(post('/rpc', {method: 'docs.getPage'})))",
    "opaque": """await read(post('/w/x1', {}));
        show(text(post('/x2', {nonce: crypto.randomUUID()})))""",
    "xhr": """const request = new XMLHttpRequest();
        request.open("POST", "/x3");
        request.responseType = "json";
        request.onload = () => show(request.response.text);
        request.send("a=1")""",
    "worker": "new Worker('/worker.js').onmessage = e => show(e.data)",
    "token": """const {access} = await read(post('/auth/refresh', {}));
        show(text(fetch('/by-token', {headers: {Authorization: `Bearer ${access}`}})))""",
    "renewed": """const get = () => text(fetch('/by-cookie'));
        show(get().catch(() => post('/session/renew').then(get)))""",
    "csrf": """document.cookie = "theme=dark";
        const headers = {"X-CSRF": cookie("csrf"), "X-Seen": cookie("sid")};
        show(text(fetch("/csrf", {headers})))""",
}


def build(site, other):
    def has_cookies(request):
        sent = request.headers["X-CSRF"], request.headers["X-Seen"], sorted(cookies_of(request))
        wanted = ["csrf=t0k", "sid=s3cret", "theme=dark"]
        return (*sent[:2], [c for c in sent[2] if c != "fresh=1"]) == ("t0k", "undefined", wanted)

    other.routes["/open"] = cors(prose("elsewhere"))
    pages = {f"/{name}-page": app(code) for name, code in READS.items()} | {
        "/writes": app(f"{WRITES} show(text(fetch('/inbox')))"),
        "/served": app("show((await read(post('/w/x4', {}))).left ?? '')", f"<p>{prose('served')}"),
        "/results": app("show(text(post('/api/search', {q: 1})))", f"<p>{prose('intro')}</p>"),
        "/short": app("post('/w/x5', {}); show('No new messages')"),
        "/lacking": app("show(text(post('/graphql', {query: 'mutation { open { text } }'})))"),
        "/elsewhere": app(f"show(text(fetch('{other.url('/open')}', {{credentials: 'include'}})))"),
    }
    site.routes = pages | {
        "/inbox": data(prose("inbox")),
        "/graphql": data(prose("graphql")),
        "/rpc": data(prose("rpc")),
        "/x2": data(prose("opaque")),
        "/x3": data(prose("xhr")),
        "/api/search": data(prose("results")),
        "/worker.js": script(
            "fetch('/x6', {method: 'POST'}).then(r => r.json()).then(d => postMessage(d.text))"
        ),
        "/x6": data(prose("worker")),
        "/auth/refresh": Page('{"access": "abc"}', content_type="application/json"),
        "/by-token": only_if(
            lambda request: request.headers["Authorization"] == "Bearer abc", data(prose("token"))
        ),
        "/session/renew": Page(status=204, headers={"Set-Cookie": "fresh=1; Path=/; HttpOnly"}),
        "/by-cookie": only_if(lambda r: "fresh=1" in cookies_of(r), data(prose("renewed"))),
        "/csrf": only_if(has_cookies, data(prose("csrf"))),
    }
    return pages


@pytest.fixture(scope="module")
def crawl(shared_crawler, tmp_path_factory):
    jar = tmp_path_factory.mktemp("jar") / "cookies.txt"
    jar.write_text(
        "#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\ts3cret\n"
        "127.0.0.1\tFALSE\t/\tFALSE\t0\tcsrf\tt0k\n"
        "127.0.0.1\tFALSE\t/\tFALSE\t0\ttheme\tlight\n"
    )
    with (
        Server() as site,
        Server() as other,
        Server("127.0.0.25") as second,
        Server("127.0.0.26") as stranger,
    ):
        seeds = list(map(site.url, build(site, other)))
        second.routes = {"/csrf-page": app(READS["csrf"])}
        second.routes["/csrf"] = only_if(
            lambda r: (r.headers["X-CSRF"], r.headers["Cookie"]) == ("t0k", "csrf=t0k; theme=dark"),
            data(prose("by header")),
        )
        by_header = {"seeds": second.url("/csrf-page"), "headers": {"Cookie": "csrf=t0k"}}
        stranger.routes["/"] = app(f"fetch('{site.url('/w/forged')}', {{mode: 'no-cors'}})", "Hi")
        sites = [{"seeds": seeds, "cookies": str(jar)}, by_header, {"seeds": stranger.url("/")}]
        summary = shared_crawler(site=sites, render="always", allow_private=True)
    texts, details = (
        {url.removeprefix(site.url("")): value for url, value in shared_crawler.sql(query)}
        for query in ("SELECT url, text FROM pages", "SELECT url, detail FROM frontier")
    )
    return SimpleNamespace(site=site, other=other, summary=summary, texts=texts, details=details)


def test_nothing_is_changed_and_what_was_withheld_is_counted(crawl):
    log = crawl.site.log
    assert [request.path for request in log if request.path.startswith("/w/")] == []
    assert not any(b"mutation" in request.body for request in log)
    assert {json.loads(r.body)["method"] for r in log if r.path == "/rpc"} == {"docs.getPage"}
    assert crawl.texts["/writes"] == prose("inbox")
    assert crawl.summary.withheld_requests == 13 + 6  # by /writes, and by the other pages


@pytest.mark.parametrize("name", READS)
def test_a_page_that_reads_with_the_session_has_its_text(crawl, name):
    assert crawl.texts[f"/{name}-page"] == prose(name)
    detail = crawl.details[f"/{name}-page"]
    assert detail is None if name in ("graphql", "csrf") else detail.startswith("its POST to")


def test_scripts_see_the_cookies_of_a_configured_header(crawl):
    assert prose("by header") in crawl.texts.values()


def test_a_page_keeps_the_text_that_it_has_without_a_post(crawl):
    assert (crawl.texts["/served"], crawl.texts["/short"]) == (prose("served"), "No new messages")
    assert crawl.texts["/results"].split("\n") == [prose("intro"), prose("results")]


def test_a_page_that_lacks_its_text_says_what_was_withheld(crawl):
    assert not crawl.texts["/lacking"]
    assert "/graphql, but it was not sent" in crawl.details["/lacking"]


def test_the_session_goes_to_no_other_origin_and_no_made_up_token_is_sent(crawl):
    assert crawl.texts["/elsewhere"] == prose("elsewhere")
    assert {request.headers.get("Cookie") for request in crawl.other.log} == {None}
    assert {r.headers.get("Authorization") for r in crawl.site.log} == {None, "Bearer abc"}
