import re
from html import escape
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html

from nightcrawl.tasks.extract.content import Capture, Quality
from nightcrawl.tasks.extract.handlers import read
from tests.outside import need
from tests.tasks.extract.html.pages import ARTICLE, PROSE, READER, as_shown, extract

STRUCTURE = """<h2>Set up</h2><p>Run <code>a_b *</code> first.</p>
<pre><code class="language-python">if x:\n    y = "```"</code></pre>
<ol><li>One</li><li>Two<ul><li>Inner</li></ul></li></ol>
<table><tr><th>Key</th><th>Means</th></tr><tr><td>a|b</td><td>either</td></tr></table>"""
SYNTAX = [*"\\`*_[]()<>#|~&!-+=:.1a \n", "```", "&amp;", "<b>", "1. ", "---", "[a](b)", "    "]
WORDS = st.lists(st.sampled_from([*SYNTAX, "]:", "![", '"']), min_size=1, max_size=8).map("".join)
ITEMS = ["{}", "<a href=/x>{}</a>", "<p>{}</p>", "<div><b>{}</b></div>"]
PLACES = {
    "<p>{0}<br>{0}</p>": {"p", "br"},
    "<h2>{0}</h2>": {"h2"},
    "<p>{0}<code>{0}</code><code>{0}</code>{0}</p>": {"p", "code"},
    "<ul><li>{0}<pre>{0}</pre></li></ul>": {"ul", "li", "p", "pre", "code"},
    "<p>{0}<del>{0}<code>{0}</code></del>{0}<img alt='{0}'>{0}<sup>{0}</sup></p>": {
        "p",
        "s",
        "code",
    },
    "<p>{0}<a href=/x>{0}</a><math><mi>{0}</mi></math></p>": {"p"},
    "<blockquote>{0}</blockquote>": {"blockquote", "p"},
    "<table><tr><td>{0}<td>b<tr><td><code>{0}</code><td>{0}</table>": {
        *("table", "thead", "tbody", "tr", "th", "td", "code")
    },
}


def test_markdown_keeps_structure() -> None:
    assert extract(STRUCTURE).markdown == (
        "## Set up\n\nRun `a_b *` first.\n\n"
        '````python\nif x:\n    y = "```"\n````\n\n'
        "1. One\n2. Two\n   \n   - Inner\n\n"
        "| Key | Means |\n| --- | --- |\n| a\\|b | either |"
    )


def test_an_article_keeps_it_too() -> None:
    shown = as_shown(extract(f"<article>{PROSE}{STRUCTURE}{PROSE}</article>", ARTICLE))
    assert shown.findtext("h2") == "Set up"
    assert shown.findtext("p/code") == "a_b *"
    assert shown.findtext("pre/code") == 'if x:\n    y = "```"\n'
    assert shown.findtext("ol/li/ul/li") == "Inner"
    assert shown.findtext("table/tbody/tr/td") == "a|b"


@pytest.mark.parametrize("place", PLACES)
@settings(derandomize=True, deadline=None, max_examples=80)
@given(WORDS)
def test_crawled_text_stays_text(place: str, text: str) -> None:
    shown = as_shown(extract(place.format(escape(text))))
    assert {element.tag for element in shown.iterdescendants()} <= PLACES[place]


@pytest.mark.parametrize(
    "place",
    [
        "<p>{0}<a href='/to?{1}'>w{0}</a>{0}<img src='/of?{1}' alt='{0}'>{0}</p>",
        "<p><a href='/to?{1}'><code>{0}</code>w<img src='/of?{1}' alt='{0}'></a>{0}</p>",
        "<h2><code>{0}<a href='/to#{1}'>{0}w</a></code><img src='/of' alt='{0}'></h2>",
        "<table><tr><td>{0}<a href='/to#{1}'><s>w{0}</s></a><td>b<tr><td><img src=/of></table>",
    ],
)
@settings(derandomize=True, deadline=None, max_examples=100)
@given(WORDS, WORDS)
def test_text_and_addresses_forge_no_link_image_or_html(place: str, text: str, url: str) -> None:
    content = extract(place.format(escape(text), escape(url)), markdown_links=True)
    tokens = READER.parse(content.markdown)
    tokens += [child for token in tokens for child in token.children or ()]
    assert not {"html_block", "html_inline"} & {token.type for token in tokens}
    made = [token.attrs.get("href") or token.attrs.get("src") for token in tokens]
    assert [url[:16] for url in made if url] == ["http://a.test/to", "http://a.test/of"]
    assert [token.type for token in tokens].count("image") == 1


def test_links_and_images_are_absolute_and_only_on_request() -> None:
    body = """<p>See <a href="tides (new)#may">the <b>tides</b></a>, <a href="javascript:f">go</a>
        <p><img src="data:," data-src="//cdn.test/a.png" alt="A buoy"><img src=/t.gif width=1>"""
    head = '<base href="/docs/">'
    linked, plain = extract(body, head, markdown_links=True), extract(body, head)
    assert linked.markdown == (
        "See [the tides](http://a.test/docs/tides%20%28new%29#may), go\n\n"
        "![A buoy](http://cdn.test/a.png)"
    )
    assert plain.markdown == "See the tides, go\n\nA buoy"
    assert linked.text == plain.text == "See the tides, go\nA buoy"


def test_an_image_that_is_only_a_link_is_no_text() -> None:
    content = extract("<p><a href=/><img alt=Home></a><p>Up <a href=/><img alt=here></a>")
    assert (content.text, content.markdown) == ("Up here", "Home\n\nUp here")


@pytest.mark.parametrize(
    ("markup", "written"),
    [
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1) b"),
        ("<ol start=3><li>a<li><li>b<li>c<li value=9>d</ol>", "3. a\n5) b\n6) c\n9. d"),
        ("<ol><li>a</li><ul><li>b</li></ul><li>c</li></ol>", "1. a\n   \n   - b\n2. c"),
        ("<ol type=a start=2><li>x<li>y</ol>", "- b. x\n- c. y"),
        ("<ol type=I start=4><li>x</ol>", "- IV. x"),
    ],
)
def test_items_keep_their_numbers(markup: str, written: str) -> None:
    assert extract(markup).markdown == written


@pytest.mark.parametrize("head", ["", ARTICLE])
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.recursive(st.sampled_from(ITEMS), lambda inner: st.lists(inner, min_size=1, max_size=4)))
def test_what_goes_into_a_list_comes_out_in_order_and_at_its_depth(head: str, items) -> None:
    wanted = []

    def write(item, depth: int) -> str:
        wanted.append((f"w{len(wanted)}", depth))
        if isinstance(item, str):
            return f"<li>{item.format(wanted[-1][0])}</li>"
        return (
            f"<li>{wanted[-1][0]}<ul>{''.join(write(each, depth + 1) for each in item)}</ul></li>"
        )

    shown = as_shown(extract(f"<article>{PROSE}<ol>{write(items, 0)}</ol></article>", head))
    assert wanted == [
        (item.text_content().split()[0], len(list(item.iterancestors("li"))))
        for item in shown.iter("li")
    ]


@pytest.mark.parametrize(
    ("name", "heading", "tables"),
    [
        ("python3.11/html/library/struct.html", "Format Characters", 2),
        ("postgresql-doc-15/html/datatype-numeric.html", "8.1.1. Integer Types", 1),
        ("debian-handbook/html/en-US/sect.apt-get.html", "6.2.1. Initialization", 0),
    ],
)
def test_debian_documentation(name: str, heading: str, tables: int) -> None:
    path = Path("/usr/share/doc", name)
    need(path.exists(), f"Debian's documentation package with {name}")
    body = re.sub(rb"<img [^>]*>", b"", path.read_bytes())  # A logo is only in the Markdown.
    content = read(Capture("http://a.test/", "text/html", None, body))
    assert content is not None
    assert (content.quality, content.language) == (Quality.OK, "en")
    shown = as_shown(content)
    assert heading in [each.text_content() for each in shown.iter("h2", "h3", "h4")]
    assert len(shown.findall(".//table")) == tables
    assert [pre.text_content().strip() for pre in shown.iter("pre")] == [
        pre.text_content().replace("\xa0", " ").strip() for pre in html.fromstring(body).iter("pre")
    ]
