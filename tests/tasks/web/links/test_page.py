import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from nightcrawl.tasks.web.links.page import Link, extract_links
from nightcrawl.tasks.web.markup import visible_text
from nightcrawl.tasks.web.robots.directives import header_directives
from nightcrawl.tasks.web.urls.extensions import guess_binary_type
from nightcrawl.tasks.web.urls.normalize import resolve
from tests.outside import shared_data

SITE = "http://site.test"
PAGE = f"{SITE}/dir/page"


def outline(html, content_type="text/html", *, max_links=100, requisites=False):
    body = html.encode() if isinstance(html, str) else html
    return extract_links(body, content_type, PAGE, max_links=max_links, requisites=requisites)


def paths(html, **options):
    return [link.url.removeprefix(SITE) for link in outline(html, **options).links]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<A HREF=a><a href='b#x'><a\nhref = \" c \">", ["/dir/a", "/dir/b", "/dir/c"]),
        ('<a href="t">x</a><base href="/forum/"><base href="/no/">', ["/forum/t"]),
        ('<base href="http://["><a href="t">', ["/dir/t"]),
        ('<a href="http://[">x</a><a href="mailto:a@b"><a href="#top"><a href="/ok">', ["/ok"]),
        ('<a href="/index.php?/topic/57-x/&do=find">', ["/index.php?/topic/57-x/&do=find"]),
        ('<a href="/?a=1&copy=2&amp;b=&#x33;&region">', ["/?a=1&copy=2&b=3&region"]),
        ('<a title="1 > 0" href=/a href=/b>', ["/a"]),
        ('<p data-x="<a href=/no>"><!-- <a href=/no> --><!--><a href=/a>', ["/a"]),
        ('<script>"<a href=/no>"</SCRIPT ><textarea><a href=/no></textarea><a href=/a>', ["/a"]),
        ("<p title=it's>1 < 2 <a href=/a>", ["/a"]),
        ("<svg><title/></svg><a href=/a>", ["/a"]),
        ("<area href=/a><frame src=/b><iframe src=/c></iframe>", ["/a", "/b", "/c"]),
        ("<link rel=next href=/a><link rel=alternate hreflang=ko href=/b>", ["/a", "/b"]),
        ("<link rel='alternate stylesheet' href=/no><img src=/no>", []),
        ("<link rel=alternate type=application/json+oembed href=/no>", []),
        ('<a href=/a>x</a><a href="/cut-of', ["/a"]),
        ("<noscript><a href=/a></noscript><noframes><a href=/b></noframes>", ["/a", "/b"]),
        ("<script><!--<script></script><a href=/no></script><a href=/a>", ["/a"]),
        ("<template><a href=/a></template><svg><style/><a href=/b></svg>", ["/a", "/b"]),
    ],
)
def test_links_are_found_as_a_browser_finds_them(html, expected):
    assert paths(html) == expected


def test_a_query_is_in_the_pages_encoding_and_a_path_in_utf8():
    body = '<a href="/中?q=中">文</a>'.encode("gbk")
    assert outline(body, "text/html; charset=gbk").links == [
        Link(f"{SITE}/%E4%B8%AD?q=%D6%D0", "文")
    ]


def test_mentions_of_one_url_merge():
    page = outline(
        "<a rel=nofollow href=/a><img></a><a rel='ugc NOFOLLOW' href=/b>B</a>"
        "<a href=../a>Fish <b>&amp;</b>\n chips</a>"
        "<a href=/f>RSS</a><link rel=alternate type=application/rss+xml href=/f>"
    )
    assert page.links == [
        Link(f"{SITE}/a", "Fish & chips"),
        Link(f"{SITE}/b", "B", nofollow=True),
        Link(f"{SITE}/f", "RSS", role="feed"),
    ]


def test_an_anchor_is_only_what_a_reader_sees():
    html = "<a href=/a><style>p{}</style><!-- c -->one<noscript><img></noscript> two</a> three"
    assert outline(html).links == [Link(f"{SITE}/a", "one two")]


def test_links_past_the_limit_are_counted():
    html = "".join(f"<a href=/{n}>" for n in [0, 1, 2, 3, 4, 0]) + "<a href=mailto:x><a href=../1>"
    page = outline(html, max_links=3)
    assert (len(page.links), page.dropped) == (3, 2)
    page = outline("".join(f"<a href=/{n}>" for n in range(100_500)), max_links=3)
    assert (len(page.links), page.dropped) == (3, 100_497)


@pytest.mark.parametrize(
    ("html", "refresh"),
    [
        ("<meta http-equiv=Refresh content=\"0; URL='/to'\">", f"{SITE}/to"),
        ("<noscript></noscript><meta http-equiv=refresh content=0,/to>", f"{SITE}/to"),
        ("<meta http-equiv=refresh content='30;url=/to'>", None),
        ("<noscript><meta http-equiv=refresh content='0;url=/to'></noscript>", None),
    ],
)
def test_only_an_immediate_refresh_is_a_redirect(html, refresh):
    assert (outline(html).refresh, paths(html)) == (refresh, ["/to"])


def test_canonical_and_directives():
    page = outline(
        "<link rel=canonical href=/c><meta name=ROBOTS content=NONE>"
        "<meta name=nightcrawl content='noai'><meta name=otherbot content=noarchive>"
    )
    assert (page.canonical, page.directives) == (f"{SITE}/c", {"noindex", "nofollow", "noai"})


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["NoIndex, noarchive"], {"noindex", "noarchive"}),
        (["otherbot: noindex, nofollow", "noai"], {"noai"}),
        (["otherbot: noarchive, nightcrawl: none"], {"noindex", "nofollow"}),
        (["max-image-preview: none, noai"], {"noai"}),
        (["unavailable_after: Friday, 25-Jun-10 15:00:00 PST, noindex"], {"noindex"}),
    ],
)
def test_header_directives(values, expected):
    assert header_directives(values) == expected


def test_requisites():
    html = (
        "<link rel=stylesheet href=/1><link rel='shortcut icon' href=/2><script src=/3></script>"
        "<link rel=preload as=font href=/4><style>@import '/5'; p{background:url( /6 )}</style>"
        "<img src=/7 srcset='/8,w 1x, /9, data:x 2x'><div style='background:url(&quot;/10&quot;)'>"
    )
    assert paths(html, requisites=True) == [f"/{n}" for n in [*range(1, 8), "8,w", 9, 10]]
    assert {link.role for link in outline(html, requisites=True).links} == {"requisite"}


def test_visible_text_is_one_block_a_line():
    html = (
        "<!doctype html><title>T</title><h1>A<b>b</b></h1><script>x</script><tr><td>1<td>2<p>&lt;"
    )
    assert visible_text(html) == "Ab\n1 2\n<"
    assert outline(html).text() == "A\nb\n1\n2\n<"


def test_pictures_are_found_wherever_a_lazy_loader_keeps_them():
    html = "<img src=a.gif data-src=\"b.jpg\"><video><source src='c.mp4'></video><script src=d.js>"
    assert outline(html).pictures() == ["a.gif", "b.jpg", "c.mp4"]


HOSTILE = {
    "deep": "<div>" * 50_000,
    "formatting": "".join(f"<b id={n}><p>" for n in range(15_000)),
    "attributes": "<a " + " ".join(f"a{n}=1" for n in range(50_000)) + ">",
    "stray end tags": "<b>" * 100_000 + "</i>" * 100_000,
    "brackets": "<" * 300_000 + " ",
    "entity": "<a href='#'>&#" + "9" * 100_000 + "</a>",
    "base": f"<base href='/{'x' * 500_000}/'>",
    "fallbacks": "<noscript>" * 50_000 + "</noscript>",
    "css": "<style>" + "url( " * 50_000 + "/*" * 50_000 + "</style>",
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_markup_loses_no_link(kind):
    page = outline(HOSTILE[kind] + "<p><a href=end>the end</a>", requisites=True)
    assert page.links[-1] == Link(f"{SITE}/dir/end", "the end")
    assert page.text().endswith("the end")


SOUP = [
    *("<", ">", "</", "=", "'", '"', "/", "&#", "&", ";", "<!--", "-->", " ", "\0", "é"),
    *("<a", "href=x", "svg", "math", "noscript", "script", "style", "table"),
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SOUP), max_size=60), st.booleans())
def test_whatever_follows_a_link_does_not_lose_it(soup, requisites):
    page = outline("<a href=/first>first</a>" + "".join(soup), requisites=requisites)
    assert page.links[0][:2] == (f"{SITE}/first", "first")
    assert page.text().startswith("first")


def test_real_pages_give_every_link_that_a_full_parser_gives():
    articles = shared_data("articles")
    for name, truth in json.loads((articles / "truth.json").read_text()).items():
        body, url = (gzip.decompress((articles / f"{name}.html.gz").read_bytes()), truth["url"])
        tree = LexborHTMLParser(body.replace(b"<template", b"<div"))  # it hides their content
        base = next((resolve(node.attrs["href"], url) for node in tree.css("base[href]")), url)
        hrefs = [node.attrs["href"] or "#" for node in tree.css("a[href], area[href]")]
        expected = {resolve(href, base) for href in hrefs if href[0] != "#"} - {None}
        page = extract_links(
            body, "text/html; charset=utf-8", url, max_links=9999, requisites=False
        )
        assert expected <= {link.url for link in page.links}, name
        assert {link.url for link in page.links if link.anchor} <= expected, name


@pytest.mark.parametrize(
    ("url", "media_type"),
    [
        (f"{SITE}/a/Photo.JPG?w=3", "image/jpeg"),
        (f"{SITE}/a.pdf;jsessionid=1", "application/pdf"),
        (f"{SITE}/view?file=a.zip", None),
        (f"{SITE}/node.js/", None),
        (f"{SITE}/pdf", None),
        ("http://example.zip", None),
    ],
)
def test_binary_types(url, media_type):
    assert guess_binary_type(url) == media_type


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<img data-src=/a data-srcset='/b 800w, /c 2x'>", ["/a", "/b", "/c"]),
        ("<img data-lazy-src=/a data-original=/b data-lazy=/c>", ["/a", "/b", "/c"]),
        ("<source data-lazy-srcset='/a 1x'><link rel=preload imagesrcset='/b 2x'>", ["/a", "/b"]),
        ("<div data-bg=/a><p data-background-image='url(/b)'>", ["/a", "/b"]),
        ("<img data-lazy=true data-original-title=a.png data-src-width=1.5>", []),
        ("<div data-url=/no data-bg=#fff><p data-background='light blue'>", []),
    ],
)
def test_lazily_loaded_pictures_are_requisites(html, expected):
    assert paths(html, requisites=True) == expected
    assert paths(html) == []


def test_a_link_around_a_table_keeps_its_text_and_its_logout_mark():
    (plain,) = outline("<a href=/x>Log out</a>").links
    assert outline("<a href=/x><table><tr><td>Log out</td></tr></table></a>").links == [plain]
    assert plain.anchor == "Log out"
    assert plain.action


def test_an_unclosed_iframe_ends_with_its_noscript():
    assert paths("<noscript><iframe src=/g></noscript><a href=/x>x</a>") == ["/g", "/x"]


def test_a_long_comment_in_a_deeply_nested_page_stays_a_comment():
    comment = "<a href=/no>no</a><meta name=robots content=noindex>" * 500
    page = outline(f"{'<font>' * 600}<!--{comment}--><a href=/x>x</a>")
    assert (page.links, page.directives) == ([Link(f"{SITE}/x", "x")], set())
