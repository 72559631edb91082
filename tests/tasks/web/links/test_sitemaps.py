import gzip
from datetime import UTC, datetime

import pytest

from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.links.sitemaps import (
    SitemapError,
    is_sitemap_or_feed,
    read_sitemap_or_feed,
)

SITE = "http://site.test"
MARCH = datetime(2026, 3, 1, tzinfo=UTC)
URLSET = f"""<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><image:image><image:loc>{SITE}/i.png</image:loc></image:image><loc>
  {SITE}/a?x=1&amp;y=2 </loc><lastmod>2026-03-01T09:00:00+09:00</lastmod></url>
<!-- <url><loc>{SITE}/no</loc></url> -->
<url><lastmod>0000-00-00</lastmod><loc><![CDATA[{SITE}/b]]></loc></url>
</urlset>"""
PLAIN = URLSET.encode()


def read(body, max_size=10**6):
    body = body.encode() if isinstance(body, str) else body
    return read_sitemap_or_feed(body, f"{SITE}/sitemap.xml", max_size=max_size)


FORMS = {
    "plain": PLAIN,
    "blank line first": b"\xef\xbb\xbf\n\n" + PLAIN,
    "php warning first": b"<br />\n<b>Warning</b>: oops<br />" + PLAIN,
    "gzip": gzip.compress(PLAIN),
    "gzip twice": gzip.compress(gzip.compress(PLAIN)),
    "gzip members": gzip.compress(PLAIN[:200]) + gzip.compress(PLAIN[200:]),
    "gzip padded": gzip.compress(PLAIN) + b"\n\n",
    "utf-16": URLSET.encode("utf-16"),
    "bare ampersand": PLAIN.replace(b"&amp;", b"&"),
    "no end tags": PLAIN.replace(b"</url>", b""),
    "cut off": PLAIN.replace(b"</urlset>", b"<url><loc>http://site.test/ha"),
    "cut off in a tag": PLAIN[: PLAIN.rindex(b"oc>")],
    "prefixed": PLAIN.replace(b"<url", b"<s:url").replace(b"<l", b"<s:l"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_sitemap_reads_the_same(form):
    assert read(FORMS[form]) == [Link(f"{SITE}/a?x=1&y=2", modified=MARCH), Link(f"{SITE}/b")]
    assert is_sitemap_or_feed("text/html", FORMS[form])


@pytest.mark.parametrize(
    "flaw",
    [
        "</p></div></p>",
        "<br><p>",
        "<title/>",
        "<script>",
        "<plaintext>",
        "a < b \x0b",
        "<![CDATA[<!--]]>",
    ],
)
def test_a_flaw_in_every_entry_loses_none(flaw):
    items = (f"<item><x>{flaw}</x><link>/{n}</link></item>" for n in range(3000))
    assert read("<rss>" + "".join(items)) == [Link(f"{SITE}/{n}") for n in range(3000)]


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("a&copy=2&region=3&notit;", "a&copy=2&region=3&notit;"),
        ("a&#38;b&#x26;c&amp;amp;&eacute;", "a&b&c&amp;%C3%A9"),
        ("a<![CDATA[&amp;]]>b<!-- <![CDATA[ -->c", "a&amp;bc"),
    ],
)
def test_only_whole_references_are_decoded(written, query):
    assert read(f"<urlset><url><loc>/?{written}</loc>") == [Link(f"{SITE}/?{query}")]


def test_a_damaged_archive_gives_what_came_before():
    urls = "".join(f"<url><loc>/{n}</loc></url>" for n in range(20_000))
    packed = gzip.compress(f"<urlset>{urls}".encode())
    for body in packed[:20_000], packed[:-8] + bytes(8), gzip.compress(packed)[:-100]:
        links = read(body)
        assert is_sitemap_or_feed(None, body)
        assert len(links) > 5000
        assert links == [Link(f"{SITE}/{n}") for n in range(len(links))]


def test_an_index_does_not_list_itself():
    entries = (f"<sitemap><loc>/{n}.xml</loc><lastmod>2026-03</lastmod>" for n in ("a", "sitemap"))
    assert read("<sitemapindex>" + "".join(entries)) == [
        Link(f"{SITE}/a.xml", role="sitemap", modified=MARCH)
    ]


def test_text_sitemap():
    assert read(f"{SITE}/a\r\n\r\n {SITE}/b \njunk") == [Link(f"{SITE}/a"), Link(f"{SITE}/b")]


@pytest.mark.parametrize(
    "feed",
    [
        "<rss><channel><link>/</link><image><url>/i.png</url><link>/</link></image><item>"
        "<title>똠</title><description><![CDATA[<link>/no</link>]]></description><link>/a/b</link>"
        "<pubDate>Sat, 28 Feb 2026 19:00:00 EST</pubDate></item></channel></rss>",
        f"<rss><item><title>똠</title><guid>{SITE}/a/b</guid><pubDate>2026-03-01</pubDate></item>",
        "<feed xml:base='/a/'><link href='/'/><entry><source><title>No</title></source>"
        "<title>똠</title><link rel='edit' href='no'/><link href='b'/>"
        "<published>2020-01-01</published><updated>2026-03-01T00:00:00Z</updated></entry></feed>",
        "<rdf:RDF><item><title>똠</title><link>/a/b</link><dc:date>2026-03-01</dc:date></item>"
        "<textinput><link>/no</link></textinput></rdf:RDF>",
    ],
)
def test_feeds(feed):
    body = f"<?xml version='1.0' encoding='euc-kr'?>{feed}".encode("cp949")
    assert read(body) == [Link(f"{SITE}/a/b", "똠", modified=MARCH)]


@pytest.mark.parametrize(
    "body", [b"", b"Not found", b"<!doctype html><html>\nhttp://a.test/\n<feed>", b"\x1f\x8bxx"]
)
def test_other_bodies_are_not_listings(body):
    assert read(body) is None
    assert not is_sitemap_or_feed("text/xml", body)


def test_an_empty_sitemap_is_still_one():
    assert read("<urlset/>") == []


def test_entities_are_neither_expanded_nor_opened(tmp_path):
    (tmp_path / "file").write_text("contents")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    body = (
        f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{laughs}<!ENTITY xx SYSTEM "{tmp_path}/file">]>'
        "<urlset><url><loc>/&e12;&xx;</loc></url></urlset>"
    )
    assert read(body) == [Link(f"{SITE}/&e12;&xx;")]


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_a_bomb_is_refused(layers):
    body = b"<urlset>" + b" " * 2_000_000
    for _ in range(layers):
        body = gzip.compress(body)
    with pytest.raises(SitemapError, match="larger than 1,000,000 bytes"):
        read(body)


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        (
            "<urlset><url><x:link rel='alternate' hreflang='de' href='/de'/><loc>/en</loc>"
            "<x:link rel='alternate' media='only screen' href='/no'/></url></urlset>",
            [("/en", "page"), ("/de", "page")],
        ),
        (
            "<rss xmlns:a10='http://www.w3.org/2005/Atom'><a10:link rel='self' href='/no'/>"
            "<item><a10:link rel='enclosure' href='/no'/><a10:link href='/a'/></item>"
            "<item><atom:link href='/no'/><link>/b</link></item>"
            "<item><n:link xmlns:n='http://www.w3.org/2005/Atom' href='/c'/></item></rss>",
            [("/a", "page"), ("/b", "page"), ("/c", "page")],
        ),
        (
            f"<sitemapindex><sitemap> {SITE}/a <lastmod>2026</lastmod></sitemap>"
            "<sitemap>words</sitemap></sitemapindex>",
            [("/a", "sitemap")],
        ),
        (f"<urlset><url>{SITE}/a</url></urlset>", [("/a", "page")]),
        ("<urlset><loc>/a</loc><loc>/b</loc></urlset>", [("/a", "page"), ("/b", "page")]),
    ],
)
def test_urls_are_found_where_generators_put_them(xml, expected):
    assert [(link.url.removeprefix(SITE), link.role) for link in read(xml)] == expected


def test_a_translation_keeps_the_date_of_its_own_entry():
    first = "<url><loc>/en</loc><xhtml:link hreflang='de' href='/de'/></url>"
    links = read(f"<urlset>{first}<url><loc>/de</loc><lastmod>2026-03</lastmod></url></urlset>")
    assert [link.modified for link in links] == [None, MARCH]


@pytest.mark.parametrize(
    "written",
    [
        "Sun, 01 Mar 2026 01:00:00 CET",
        "Sun, 01 Mar 2026 09:00:00 KST",
        "Sat, 28 Feb 2026 19:00:00 EST",
        "Sun, 01 Mar 2026 05:30 IST",
        "Sun, 01 Mar 2026 09:00:00 +09:00",
        "Sun, 01 Mar 2026 09:00:00 GMT+9",
        "Sun, 01 Mar 2026 09:00:00 +0900 (KST)",
        "Sun, 01 Mar 2026 00:00:00 XYZ",
        "2026-03-01 09:00:00 JST",
        "2026-02-28T20:30:00.000-03:30",
    ],
)
def test_a_zone_is_read_however_it_is_written(written):
    [link] = read(f"<rss><item><link>/a</link><pubDate>{written}</pubDate></item></rss>")
    assert link.modified == MARCH


@pytest.mark.parametrize("damaged", [{990}, range(0, 1000, 10)])
def test_a_nul_in_a_feed_loses_no_entry(damaged):
    titles = enumerate("a\0b" if n in damaged else "t" for n in range(1000))
    items = (
        f"<item><title>{t}</title><link>{SITE}/{n}</link></item>" for n, t in enumerate(titles)
    )
    links = read(f"<?xml version='1.0'?><rss><channel>{''.join(items)}</channel></rss>")
    assert [link.url for link in links] == [f"{SITE}/{n}" for n in range(1000)]
