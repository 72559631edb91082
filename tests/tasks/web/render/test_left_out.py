"""What a rendering leaves out is reported, and costs the page nothing else."""

from types import SimpleNamespace

import pytest

from tests.crawler import article, prose, run_command
from tests.mockserver import Page, Server
from tests.tasks.web.render.pages import app, data

pytestmark = pytest.mark.slow
LATE = prose("late")
FRAME = "const frame = m.appendChild(document.createElement('iframe'));"
HARD_TO_READ = {
    "/blank-frame": f"{FRAME} frame.contentDocument.body.innerHTML = '<p>{LATE}</p>'",
    "/blob-frame": f"""{FRAME}
        frame.src = URL.createObjectURL(new Blob(['<p>{LATE}</p>'], {{type: 'text/html'}}))""",
    "/closed-root": f"""m.appendChild(document.createElement('div'))
        .attachShadow({{mode: 'closed'}}).innerHTML = '<p>{LATE}</p>'""",
    "/many-requests": f"""m.append('Loading');
        for (let n = 0; n < 25; n++) await fetch(`/part/${{n}}`).then(r => r.text());
        m.textContent = '{LATE}'""",
    "/long-timer": f"m.append('Loading'); setTimeout(() => m.textContent = '{LATE}', 4000)",
}
EMPTY_FRAMES = """<iframe></iframe><iframe sandbox></iframe><iframe src=javascript:false></iframe>
    <iframe sandbox src=about:blank></iframe><iframe src="data:,"></iframe>
    <iframe hidden loading=lazy src=about:blank></iframe>"""
POLL = f"m.append('{LATE}'); for (let n = 0; ; n++) await fetch(`/poll?n=${{%s}}`)"


@pytest.fixture(scope="module")
def crawls(shared_crawler):
    def crawl(paths, **options):
        summary = shared_crawler(*map(site.url, paths), allow_private=True, **options)
        texts, details = (
            {url.removeprefix(site.url("")): value for url, value in shared_crawler.sql(query)}
            for query in ("SELECT url, text FROM pages", "SELECT url, detail FROM frontier")
        )
        return SimpleNamespace(summary=summary, texts=texts, details=details)

    with Server() as site, Server("127.0.0.27") as other:
        frame = f"<iframe src={other.url('/video')}></iframe>"
        other.routes["/video"] = article("video")
        site.routes = {path: app(code) for path, code in HARD_TO_READ.items()} | {
            "/framed": app("show(text(fetch('/data')))", frame + EMPTY_FRAMES),
            "/data": data(prose("first")),
            "/unlisted": app("", f"{LATE}{frame}", headers={"X-Robots-Tag": "noindex"}),
            "/polls": app(POLL % "Date.now()"),
            "/counts": app(POLL % "n"),
        }
        site.routes |= {f"/part/{n}": Page("{}") for n in range(25)}
        paths = [*HARD_TO_READ, "/framed", "/unlisted", "/polls", "/counts"]
        first = crawl(paths, render="always")
        site.routes["/data"] = data(prose("second"))
        second = crawl(["/framed"], render="always", refresh=True, once=True)
    return SimpleNamespace(**locals(), store=shared_crawler.store)


def test_a_frame_from_another_site_is_counted_and_named(crawls):
    assert (crawls.first.summary.frames_left_out, crawls.other.log) == (2, [])
    why = run_command("why", crawls.site.url("/framed"), "--store", crawls.store).stdout
    assert crawls.other.url("/video") in why
    assert "`scope`" in why
    assert "went well" in why


def test_such_a_frame_holds_nothing_up(crawls):
    assert (crawls.first.summary.failed, crawls.second.summary.failed) == (0, 0)
    assert crawls.second.texts["/framed"] == prose("second")
    assert "noindex" in crawls.first.details["/unlisted"]


@pytest.mark.parametrize("path", [*HARD_TO_READ, "/polls"])
def test_text_that_is_hidden_or_slow_is_read(crawls, path):
    assert (crawls.first.texts[path], crawls.first.details[path]) == (LATE, None)


def test_a_page_that_is_stopped_among_new_requests_says_so(crawls):
    assert crawls.first.summary.incomplete_renders == 1
    assert "requests that added no text" in crawls.first.details["/counts"]


def test_a_secret_in_a_link_of_a_page_without_scripts_is_not_stored(crawls, crawler, site):
    site.routes["/"] = article("home", "/next?key=s3cret-key-0123456789")
    crawler(
        site={"seeds": site.url("/"), "headers": {"X-Key": "s3cret-key-0123456789"}},
        render="always",
    )
    assert not any("s3cret" in url for url in crawler.column("SELECT url FROM frontier"))
