"""Cookies are kept and sent as RFC 6265 says."""

import shutil
import subprocess
from http.cookiejar import CookieJar

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.tasks.web.http.cookies import cookies_for, keep_cookie
from nightcrawl.tasks.web.session.cookie_file import read_cookies
from tests.crawler import article
from tests.mockserver import Page
from tests.outside import need

PAST = "Expires=Thu, 01-Jan-1970 00:00:00 GMT"


def sent(lines, source, target=None, jar=None):
    jar = CookieJar() if jar is None else jar
    for line in lines:
        keep_cookie(jar, source, line)
    return "; ".join(f"{one.name}={one.value}" for one in cookies_for(jar, target or source))


@pytest.mark.parametrize(
    ("attributes", "source", "target", "is_sent"),
    [
        ("Domain=localhost", "http://localhost:81/", "http://localhost:81/", True),
        ("Domain=intranet", "http://intranet/", "http://intranet/", True),
        ("Domain=.corp", "http://wiki.corp/", "http://files.corp/", True),
        ("Domain=127.0.0.1", "http://127.0.0.1/", "http://127.0.0.1/", True),
        ("Domain=", "http://a.test/", "http://a.test/", True),
        ("Domain=", "http://a.test/", "http://www.a.test/", False),
        ("Domain=A.test; Domain=", "http://a.test/", "http://www.a.test/", True),
        ("", "http://a.test/", "http://www.a.test/", False),
        ("", "http://[::1]:81/", "http://[::1]:81/", True),
        ("Domain=b.test", "http://a.test/", "http://b.test/", False),
        ("Domain=a.test", "http://a.test/", "http://aa.test/", False),
        ("Domain=0.0.1", "http://127.0.0.1/", "http://127.0.0.1/", False),
        ("Domain=co.uk", "http://a.co.uk/", "http://a.co.uk/", False),
        ("Domain=github.io", "http://github.io/", "http://a.github.io/", False),
        ("Domain=github.io", "http://github.io/", "http://github.io/", True),
        ("Max-Age=soon", "http://a.test/", "http://a.test/", True),
        ("Max-Age=3600.0; Expires=never; Version=1; Port=9", "http://a.test/", None, True),
        ("Max-Age", "http://a.test/", None, True),
        ("Expires=Fri, 31 Dec 99999 23:59:59 GMT", "http://a.test/", None, True),
        ("Max-Age=0", "http://a.test/", None, False),
        (f"Max-Age=soon; {PAST}", "http://a.test/", None, False),
        (f"Max-Age=60; {PAST}", "http://a.test/", None, True),
        ("secure", "https://a.test/", "http://a.test/", False),
        ("secure", "https://a.test/", None, True),
        ("Path=/a", "http://a.test/", "http://a.test/a/b", True),
        ("Path=/a", "http://a.test/", "http://a.test/a?b", True),
        ("Path=/a", "http://a.test/", "http://a.test/ab", False),
        ("Path=/a/", "http://a.test/", "http://a.test/a", False),
        ("Path=x", "http://a.test/a/b?c/d", "http://a.test/a/c", True),
        ("", "http://a.test/a/b", "http://a.test/", False),
    ],
)
def test_where_a_cookie_goes(attributes, source, target, is_sent):
    assert sent([f"s=1; {attributes}"], source, target) == "s=1" * is_sent


def test_a_value_goes_back_as_it_came_and_the_longest_path_first():
    lines = [
        'a = "x y" ',
        "b=c=d,e; Path=/in",
        "$c=",
        "nameless",
        "=nameless",
        "d=1",
        f"d=; {PAST}",
    ]
    assert sent(lines, "http://a.test/", "http://a.test/in") == 'b=c=d,e; a="x y"; $c='


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("=; .,-/:09", max_size=9) | st.sampled_from(["Domain", "Max-Age", PAST])))
def test_no_cookie_fails_or_reaches_another_site(pieces):
    assert sent(["s=1;" + "".join(pieces)], "http://a.example.com/", "http://b.com/") == ""


@pytest.mark.parametrize("domain", ["example.test", ".example.test"])
def test_a_files_cookie_is_replaced_when_the_server_rotates_it(tmp_path, domain):
    (path := tmp_path / "cookies.txt").write_text(".example.test\tTRUE\t/\tFALSE\t0\ts\told\n")
    url, jar = "http://www.example.test/", CookieJar()
    jar.set_cookie(*read_cookies(path, [url]))
    assert sent([], url, jar=jar) == "s=old"
    assert sent([f"s=new; Domain={domain}"], url, jar=jar) == "s=new"


@pytest.mark.parametrize(
    ("place", "seed"),
    [("a.test:81", "http://a.test:81/"), ("::1:81", "http://[::1]:81/"), ("::1", "http://[::1]/")],
)
def test_a_file_that_names_ports_gives_the_cookies_of_the_seeds_port(tmp_path, place, seed):
    lines = (f"{one}\tFALSE\t/\tFALSE\t0\ts\t{one}\n" for one in (place, "a.test:82", "::1:82"))
    (path := tmp_path / "cookies.txt").write_text("".join(lines))
    assert [cookie.value for cookie in read_cookies(path, [seed])] == [place]


@pytest.mark.slow
def test_a_crawl_goes_on_with_the_session_that_wget_saved(crawler, site, tmp_path):
    seed, file, seen = site.url("/").replace("127.0.0.1", "localhost"), tmp_path / "saved.txt", []

    def serve(request):
        seen.append(request.headers.get("Cookie"))
        page = article(f"page{len(seen)}", f"/{len(seen)}" if len(seen) < 3 else "/")
        return Page(
            page.body, headers={"Set-Cookie": f"s={len(seen)}; Domain=localhost; Max-Age=x"}
        )

    site.routes = {"/in": Page(headers={"Set-Cookie": "s=0"}), "/": serve, "/1": serve, "/2": serve}
    wget = need(shutil.which("wget"), "wget"), "-q", "--no-proxy", "-O", tmp_path / "page"
    subprocess.run(
        [*wget, "--keep-session-cookies", "--save-cookies", file, f"{seed}in"], check=True
    )
    assert crawler(site={"seeds": seed, "cookies": file}).outcome == "finished"
    assert seen == ["s=0", "s=1", "s=2"]
