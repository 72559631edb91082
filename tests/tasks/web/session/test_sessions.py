"""Crawls of a private site that speaks no English, and whose sessions expire."""

import gzip
import secrets
from urllib.parse import parse_qs

import pytest

from nightcrawl.storage.errors import InputError
from tests.crawler import WORDS, article, prose
from tests.mockserver import Page, Redirect, Server

PASSWORD = "s3cret & ${more}"
NAMES = WORDS[:8]
FORM = """<title>입장</title><form method=post action=/door?go><input type=hidden name=t value=42>
    <input name=user><input type=password name=pass><button name=do value=in>가기</button></form>"""
WALLS = {
    "form": Page(FORM),
    "redirect": Redirect("/door"),
    "status": Page("안 됩니다", status=403),
    "notice": Page(f"<title>알림</title><main>{'회원만 볼 수 있는 문서입니다. ' * 20}</main>"),
}


class Club:
    def __init__(self, site, wall, lasts=10**6):
        self.site, self.wall, self.lasts, self.tokens, self.posts = site, wall, lasts, {}, 0
        self.pages = {f"/{name}": article(name, "/") for name in NAMES}
        self.pages["/"] = article("home", *self.pages, "/do/abmelden", "/drop?sectok=1")
        site.routes = {"/door": Page(FORM), "/door?go": self.enter, "/robots.txt": Page(status=404)}
        site.fallback = self.serve

    def admit(self):
        self.tokens[token := "0" + secrets.token_hex(12)] = self.lasts
        return token

    def enter(self, request):
        self.posts += 1
        wanted = {"t": ["42"], "user": ["bot"], "pass": [PASSWORD], "do": ["in"]}
        if parse_qs(request.body.decode()) != wanted:
            return Page(FORM)
        return Page(
            status=303, headers={"Location": "/", "Set-Cookie": f"s={self.admit()}; Path=/"}
        )

    def serve(self, request):
        token = request.headers.get("Cookie", "").removeprefix("s=")
        if self.tokens.get(token, 0) <= 0:
            return self.wall
        self.tokens[token] -= 1
        page = self.pages.get(request.path, Page(status=404))
        return Page(f"{page.body}<!-- {token} -->", page.status)

    def policy(self, **credentials):
        login = {"url": self.site.url("/door"), "fields": {"user": "bot", "pass": "${CLUB}"}}
        return {"seeds": self.site.url("/"), **(credentials or {"login": login})}


def stored_bytes(crawler):
    files = (path for path in crawler.store.rglob("*") if path.is_file())
    raw = b"".join(gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else b"" for p in files)
    tables = crawler.column(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = 'stored'"
    )
    return raw + repr([crawler.sql(f"FROM stored.{name}") for name in tables]).encode()


def assert_whole(crawler):
    wanted = {name: prose(name) for name in ("home", *NAMES)}
    assert dict(crawler.sql("SELECT title, text FROM documents")) == wanted
    assert crawler.sql("FROM changes WHERE kind <> 'new'") == []


@pytest.mark.parametrize("wall", WALLS)
@pytest.mark.slow
def test_a_login_is_renewed_and_leaves_no_secret(crawler, site, monkeypatch, wall):
    monkeypatch.setenv("CLUB", PASSWORD)
    club = Club(site, WALLS[wall], lasts=8)
    assert crawler(site=club.policy()).outcome == "finished"
    assert club.posts == 2
    assert crawler(site=club.policy(), refresh=True).outcome == "finished"
    assert_whole(crawler)
    assert not {"/do/abmelden", "/drop?sectok=1"} & set(site.paths())
    everything = stored_bytes(crawler)
    assert prose("home").encode() in everything
    assert [one for one in ("s3cret", *club.tokens) if one.encode() in everything] == []


@pytest.mark.slow
def test_a_refused_password_is_tried_once(crawler, site, monkeypatch):
    monkeypatch.setenv("CLUB", "wrong")
    club = Club(site, WALLS["notice"])
    with Server("127.0.0.2") as public:
        public.routes["/"] = article("public")
        summary = crawler(site=[club.policy(), {"seeds": public.url("/")}])
    assert (summary.outcome, club.posts) == ("failed", 1)
    assert "refused the password" in summary.error
    assert crawler.column("SELECT title FROM pages") == ["public"]
    monkeypatch.setenv("CLUB", PASSWORD)
    assert crawler(site=club.policy()).outcome == "finished"


@pytest.mark.parametrize("wall", WALLS)
@pytest.mark.slow
def test_fixed_credentials_that_expire_cost_no_text(crawler, site, tmp_path, wall):
    club, file = Club(site, WALLS[wall]), tmp_path / "cookies.txt"
    file.write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\ts\t{club.admit()}\n")
    crawler(site=club.policy(cookies=file))
    club.tokens.clear()
    for credentials in {"cookies": file}, {"headers": {"Cookie": "s=old"}}:
        summary = crawler(site=club.policy(**credentials), refresh=True)
        assert f"no longer lets these {next(iter(credentials))} in" in summary.error
        assert_whole(crawler)
    club.pages["/ferry"] = article("ferry", text=prose("edited"))
    assert crawler(site=club.policy(headers={"Cookie": f"s={club.admit()}"})).changed == 1


@pytest.mark.slow
def test_a_logout_link_in_a_login_pages_template_proves_no_session(crawler, site, monkeypatch):
    menu = "<nav hidden><a href=/do/abmelden>Abmelden</a></nav>"
    club = Club(site, Page(f"{FORM}{menu}<p>가기: 회원만 볼 수 있는 문서입니다.</p>"), lasts=8)
    monkeypatch.setenv("CLUB", PASSWORD)
    assert crawler(site=club.policy()).outcome == "finished"
    assert_whole(crawler)
    monkeypatch.setenv("CLUB", "wrong")
    assert "refused the password" in crawler(site=club.policy(), refresh=True).error
    assert_whole(crawler)


@pytest.mark.slow
def test_a_logout_link_that_anonymous_users_see_proves_no_session(crawler, site, monkeypatch):
    monkeypatch.setenv("CLUB", PASSWORD)
    club = Club(site, Page(f"{WALLS['notice'].body}<a href=/logout hidden></a>"), lasts=8)
    assert crawler(site=club.policy()).outcome == "finished"
    assert_whole(crawler)


def test_an_unset_variable_is_named(crawler, site):
    with pytest.raises(InputError, match="variable CLUB is not set"):
        crawler.request(site=Club(site, None).policy())
