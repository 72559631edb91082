import pytest

from nightcrawl.tasks.web.links.page import extract_links
from nightcrawl.tasks.web.links.requisites.files import requisites_of

SITE = "http://site.test/"


def in_page(html, role="requisite", requisites=True):
    page = extract_links(html.encode(), None, SITE, max_links=99, requisites=requisites)
    return " ".join(link.url.removeprefix(SITE) for link in page.links if link.role == role)


def in_file(text, media_type):
    found = requisites_of(text.encode(), media_type, f"{SITE}d/file")
    return " ".join(url.removeprefix(SITE) for url in found)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<video src=a poster=b><source src=c><track src=d></video><audio src=e>", "a b c d e"),
        ("<picture><source srcset='a 1x, b 2x'><img src=c></picture>", "a b c"),
        ("<object data=a type=image/svg+xml></object><embed src='b.swf?x'>", "a b.swf?x"),
        ("<svg><use href=a#x /><use xlink:href=b#y /><use href=#z /><image href=c />", "a b c"),
        ("<svg><feImage href=a /><path fill='url(b#p)' mask='url(#m)' />", "a b"),
        ("<body background=a><td background=b><video src><link rel href>", "a b"),
        ("<p style='background: image-set(\"a\" 1x, url(b) 2x)'>", "a b"),
        ("<link rel=prefetch href=a.js><link rel=prefetch href=next.html>", "a.js"),
        ("<script type=module>import a from './a'; import 'bare'</script>", "a"),
        ("<script>sample = `import a from './a'; import './b'`</script>", ""),
        ("<script>import('/a')</script><script type=text/template>import('/b')</script>", "a"),
        (
            '<script type=importmap>{"imports": {"a": "/a", "l/": "/v/", "l/x/": "/w/", "n": null},'
            '"scopes": {"/s/": {"a": "./b"}, "/t/": 1}}</script>'
            "<script type=module>import 'a'; import 'l/c'; import 'l/x/d'</script>",
            "a b v/c w/d",
        ),
        ("<script type=importmap>[</script><script type=importmap>[1]</script>", ""),
        ("<link rel=modulepreload href=a.md.1.lean.js>", "a.md.1.lean.js a.md.1.js"),
        (
            '<script id=__config type=application/json>{"base": ".", "search": "w.js"}</script>',
            "w.js search/search_index.json",
        ),
    ],
)
def test_what_a_page_loads(html, expected):
    assert in_page(html) == expected
    assert in_page(html, requisites=False) == ""


def test_an_embedded_document_stays_a_page():
    html = "<embed src=a.pdf><object data=b type=text/html></object><object data=c></object>"
    assert (in_page(html, "page"), in_page(html)) == ("a.pdf b c", "")


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("/* url(no) */ @import url('a'); @font-face{src:url(../b#x), url(data:x)}", "d/a b"),
        ("@import '/a' print; p{content:'url(no)'; fill:url(#no); top:URL( /b )}", "a b"),
        (r"""p{a:url(/a\(1\)); b:url("/\62 "); c:url()} .x\'y{d:url(/c)}""", "a(1) b c"),
        ("p{a:-webkit-image-set('/a' 1x,url(/b) 2x,'/c' 3x); content:'no'}", "a b c"),
        ("p{a:image-set('/a' type('image/avif'), url('/b') type('x'), '/c') f('no')}", "a b c"),
        ("p{content:'never closed\n} q{a:url(/a)}", "a"),
    ],
)
def test_what_a_stylesheet_loads(css, expected):
    assert in_file(css, "text/css") == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('import{a as b}from"./a";import"../b";export*from"/c";import x from"vue"', "d/a b c"),
        ("import {\n a, // why\n b\n} from '/a' with {type: 'json'}", "a"),
        ("import * as a from '/a'; import b from '/b'; log(`moved from '/c'`)", "a b"),
        ("x=/['\"]/;import(`/a`);import(/* name */ '/b', {})", "a b"),
        ("import(`/${a}`);import('/b/'+c);x.import('/c');Array.from('/d')", ""),
        ("// import '/a'\n  /** @type {import('/b')}\n */ import '/c'", "c"),
        (
            "new URL('a.wasm',import.meta.url);new URL('.',import.meta.url);new URL('b',x)",
            "d/a.wasm",
        ),
    ],
)
def test_what_a_script_loads(script, expected):
    assert in_file(script, "application/javascript") == expected
    assert in_file(script, "application/json") == ""


def test_what_an_svg_file_loads():
    svg = (
        "<svg><title/><style><![CDATA[ a{fill:url(/a#b)} ]]></style><a href='/no'>url(/no)</a>"
        "<image xlink:href='/b?x&amp;y'/><use href='#no'/></svg>"
    )
    assert in_file(svg, "image/svg+xml") == "a b?x&y"


@pytest.mark.parametrize(
    ("media_type", "end", "pieces"),
    [
        ("text/css", "\n*/ url(/end)", ["image-set(", "@import ", "'\\", "/*", " ", "image-set('"]),
        ("text/javascript", "*/import'/end'", ["import(/*", "as ", "\n/*", "\n ", " ", "}from'a"]),
    ],
)
def test_a_hostile_file_is_read_to_its_end(media_type, end, pieces):
    for piece in pieces:
        assert in_file(f"{piece * 30_000} {end}", media_type).endswith("end"), piece
