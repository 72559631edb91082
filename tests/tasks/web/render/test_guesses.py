"""Pages of a private site whose POSTs do not say whether they read or act."""

import json
from types import SimpleNamespace

import pytest

from tests.crawler import prose, run_command
from tests.mockserver import Page, Server
from tests.tasks.web.render.pages import app, data

pytestmark = pytest.mark.slow
# Every request that acts has "act" in its address, its body or its headers.
UNREAD = "(await read(post('/act', {}))).unread"
DATA = "show(text(post('/x', {})))"
HASHED = "post('/x', {{hash: '{}', at: Date.now()}})"
WITH_TEXT = {
    "/title": f"document.title = {UNREAD}; {DATA}",
    "/badge": f"document.body.prepend({UNREAD}); {DATA}",
    "/sentence": f"""const line = m.appendChild(document.createElement("p"));
        const unread = {UNREAD}; if (unread) line.append(unread, " unread"); {DATA}""",
    "/checked": f"if ({UNREAD} > 9) document.title = 'Many'; {DATA}",
    "/hashed": f"{HASHED.format('9act77')}; show(text({HASHED.format('5e1f00')}))",
    "/header": """const call = (id) => post('/x', [], {headers: {'Next-Action': id}});
        call('9act77'); show(text(call('5e1f00')))""",
    "/compound": f"(await read(post('/act/findOneAndUpdate', {{}}))).unread; {DATA}",
    "/list": f"""document.title = {UNREAD};
        const {{rows}} = await read(post('/rows', {{}}));
        m.innerHTML = rows.map(row => `<p>${{row.text.trim()}}</p>`).join("")""",
    "/chain": f"""document.title = {UNREAD};
        show(text(fetch('/item?key=' + (await read(post('/key', {{}}))).key)))""",
    "/bytes": """const bytes = await (await post('/x', {})).arrayBuffer();
        show(JSON.parse(new TextDecoder().decode(bytes)).text?.normalize() ?? "")""",
}
WITHOUT_TEXT = {
    "/short": f"document.title = {UNREAD}; show('No new messages')",
    "/denied": f"if ({UNREAD} > 9) document.title = 'Many'; await fetch('/closed')",
    "/tie": f"await show(({UNREAD}) ?? ''); show(text(post('/messages', {{}})))",
}


@pytest.fixture(scope="module")
def crawls(shared_crawler):
    def crawl(paths, **more):
        own = {"seeds": list(map(site.url, paths)), "headers": {"X-Key": "s3cret-key"}} | more
        summary = shared_crawler(site=own, render="always", refresh=True)
        texts, details = (
            {url.removeprefix(site.url("")): value for url, value in shared_crawler.sql(query)}
            for query in ("SELECT url, text FROM pages", "SELECT url, detail FROM frontier")
        )
        return SimpleNamespace(summary=summary, texts=texts, details=details)

    pages = {path: app(code) for path, code in (WITH_TEXT | WITHOUT_TEXT).items()}
    pages["/part"] = app("show(text(post('/notes/7/body', {})))", f"<p>{prose('intro')}</p>")
    with Server() as site:
        site.routes = pages | {
            "/x": data(prose("x")),
            "/rows": Page(json.dumps({"rows": [{"text": prose("x")}]})),
            "/key": Page('{"key": "k"}'),
            "/item?key=k": data(prose("x")),
            "/closed": Page("No", status=403),
            "/messages": data(prose("messages")),
            "/notes/7/body": data(prose("note")),
        }
        first = crawl(pages)
        second = crawl(pages, safe_posts=["/messages", r"/notes/\d+/body"])
    return SimpleNamespace(site=site, first=first, second=second, store=shared_crawler.store)


def test_no_action_is_sent(crawls):
    def acts(request):
        return "act" in f"{request.path} {request.body} {request.headers.get('Next-Action')}"

    assert {r.headers["Referer"] for r in crawls.site.log if acts(r)} == set()


@pytest.mark.parametrize("path", WITH_TEXT)
def test_the_post_that_gives_the_text_is_sent_and_named(crawls, path):
    assert crawls.first.texts[path] == prose("x")
    assert "`blocklist`" in crawls.first.details[path]


def test_the_summary_and_why_tell_of_guesses(crawls):
    assert crawls.first.summary.guessed_posts == len(WITH_TEXT)
    why = run_command("why", crawls.site.url("/title"), "--store", crawls.store).stdout
    assert crawls.site.url("/x") in why


@pytest.mark.parametrize(("path", "name"), [("/tie", "messages"), ("/part", "note")])
def test_a_withheld_post_is_sent_once_the_setting_names_it(crawls, path, name):
    assert prose(name) not in (crawls.first.texts[path] or "")
    assert "`safe_posts`" in crawls.first.details[path]
    assert prose(name) in crawls.second.texts[path]
