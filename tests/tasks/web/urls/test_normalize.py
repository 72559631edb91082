import doctest
import json
import re

import pytest
from ada_url import URL
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.tasks.web.urls import normalize as urls
from nightcrawl.tasks.web.urls.normalize import (
    domain_of,
    from_location,
    host_of,
    identity,
    origin_of,
    port_of,
    resolve,
)
from tests.outside import shared_data

ORIGINS = ["http://", "http://A.b:80/", "http://0x7f.1:8/", "http://a:99999/", "http://xn--/"]
BASE = "http://example.com/a/b?x=/1"
PIECES = [*"/\\.?#%&=;:@ \t'[|a2é", "..", "%2e", "%34", "%41", "http:", "http://", ";jsessionid="]
HREFS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def test_whatwg_cases() -> None:
    cases = json.loads(shared_data("url_cases.json").read_text())
    assert len(cases) == 445
    for case in cases:
        expected = case["href"] and re.sub(r"^(\w+://)[^/]*@", r"\1", case["href"].split("#")[0])
        assert resolve(case["input"], case["base"]) == expected, case


def test_examples_in_docstrings() -> None:
    assert doctest.testmod(urls) == (0, 2)


@settings(derandomize=True, deadline=None, max_examples=1500)
@given(st.sampled_from(["", "/", "a", *ORIGINS]), HREFS)
def test_fast_paths_agree_with_the_parser(start: str, rest: str) -> None:
    try:
        parsed = URL(start + rest, BASE)
        parsed.hash = parsed.username = parsed.password = ""
        expected = parsed.href if parsed.protocol == "http:" else None
    except ValueError:
        expected = None
    assert resolve(start + rest, BASE) == expected


@settings(derandomize=True, deadline=None, max_examples=400)
@given(HREFS)
def test_identity_is_idempotent(href: str) -> None:
    url = resolve("http://example.com/" + href)
    assert url is not None
    assert identity(identity(url)) == identity(url) == urls._normalise(url)
    assert identity(url).startswith("http://example.com/")


@pytest.mark.parametrize(
    ("href", "encoding", "expected"),
    [
        ("/index.php?/t/57-x/&do=find", "utf-8", "http://example.com/index.php?/t/57-x/&do=find"),
        ("//my_host.example/", "utf-8", "http://my_host.example/"),
        ("http://한국.kr", "euc-kr", "http://xn--3e0b707e.kr/"),
        ("/中?q=中", "gbk", "http://example.com/%E4%B8%AD?q=%D6%D0"),
        ("/?q=똠", "euc-kr", "http://example.com/?q=%8Cc"),
        ("/?q=똠", "cp949", "http://example.com/?q=%8Cc"),
        ("/?q=中", "windows-1252", "http://example.com/?q=%26%2320013%3B"),
        ("/?q=é", "utf-16le", "http://example.com/?q=%C3%A9"),
        ("/?q=é", "no-such-label", "http://example.com/?q=%C3%A9"),
        ("/\ud800", "utf-8", "http://example.com/%EF%BF%BD"),
        ("https://me:pw@example.com/@x#y", "utf-8", "https://example.com/@x"),
        ("http://[oops/", "utf-8", None),
        ("javascript:void(0)", "utf-8", None),
    ],
)
def test_resolve(href: str, encoding: str, expected: str | None) -> None:
    assert resolve(href, BASE, encoding=encoding) == expected


@pytest.mark.parametrize("href", ["", "#top", "/a", "example.com"])
def test_a_relative_link_needs_a_base(href: str) -> None:
    assert resolve(href) is None


def test_location_bytes_are_escaped_as_received() -> None:
    assert from_location("/é?é".encode(), BASE) == "http://example.com/%C3%A9?%C3%A9"
    assert from_location("/ł".encode("iso-8859-2"), BASE) == "http://example.com/%B3"
    assert from_location("http://한국.kr/".encode(), BASE) == "http://xn--3e0b707e.kr/"
    assert from_location(b" ", BASE) is None


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("/?b=2&a=1&", "/?a=1&b=2"),
        ("/?a=2&a=1", "/?a=2&a=1"),
        ("/p?UTM_Source=x&fbclid=y", "/p"),
        ("/p;JSESSIONID=AB.n1?id=1&PHPSESSID=z", "/p?id=1"),
        ("/?sid=" + "0f" * 16, "/"),
        ("/?ref=main&session_id=42&sid=101&source=a", "/?ref=main&session_id=42&sid=101&source=a"),
        ("/%7e%2f%c3%a9?a[]=%26", "/~%2F%C3%A9?a%5B%5D=%26"),
        ("/A//b/", "/A//b/"),
    ],
)
def test_identity(written: str, normal: str) -> None:
    assert identity("http://[::1]:81" + written) == "http://[::1]:81" + normal


@pytest.mark.parametrize(
    ("origin", "host", "port", "domain"),
    [
        ("https://a.b.example.co.uk", "a.b.example.co.uk", 443, "example.co.uk"),
        ("http://www.example.com.:81", "www.example.com.", 81, "example.com"),
        ("http://me.github.io", "me.github.io", 80, "me.github.io"),
        ("http://127.0.0.2:8000", "127.0.0.2", 8000, "127.0.0.2"),
        ("http://[::1]", "[::1]", 80, "[::1]"),
        ("http://a", "a", 80, "a"),
        ("http://co.uk", "co.uk", 80, "co.uk"),
    ],
)
def test_parts(origin: str, host: str, port: int, domain: str) -> None:
    url = origin + "/x:1/y"
    assert (origin_of(url), host_of(url), port_of(url)) == (origin, host, port)
    assert domain_of(host) == domain
