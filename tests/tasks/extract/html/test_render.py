from html import escape
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt

from nightcrawl.tasks.extract.content import Capture, Content, Quality
from nightcrawl.tasks.extract.handlers import read
from tests.outside import need
from tests.tasks.extract.html.pages import ARTICLE, PROSE, extract

STRUCTURE = """<h2>Set up</h2><p>Run <code>a_b *</code> first.</p>
<pre><code class="language-python">if x:\n    y = "```"</code></pre>
<ol><li>One</li><li>Two<ul><li>Inner</li></ul></li></ol>
<table><tr><th>Key</th><th>Means</th></tr><tr><td>a|b</td><td>either</td></tr></table>"""
SYNTAX = [*"\\`*_[]()<>#|~&!-+=:.1a \n", "```", "&amp;", "<b>", "1. ", "---", "[a](b)", "    "]
PLACES = {
    "<p>{0}<br>{0}</p>": {"p", "br"},
    "<h2>{0}</h2>": {"h2"},
    "<p>{0}<code>{0}</code><code>{0}</code>{0}</p>": {"p", "code"},
    "<ul><li>{0}<pre>{0}</pre></li></ul>": {"ul", "li", "p", "pre", "code"},
    "<blockquote>{0}</blockquote>": {"blockquote", "p"},
    "<table><tr><td>{0}<td>b<tr><td><code>{0}</code><td>{0}</table>": {
        *("table", "thead", "tbody", "tr", "th", "td", "code")
    },
}


def as_shown(content: Content) -> html.HtmlElement:
    """The Markdown as a reader sees it, checked to say just what the text says."""
    reader = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    shown = html.fromstring(f"<div>{reader.render(content.markdown or '')}</div>")
    assert "".join(shown.text_content().split()) == "".join(content.text.split())
    return shown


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
@given(st.lists(st.sampled_from(SYNTAX), min_size=1, max_size=8).map("".join))
def test_crawled_text_stays_text(place: str, text: str) -> None:
    shown = as_shown(extract(place.format(escape(text))))
    assert {element.tag for element in shown.iterdescendants()} <= PLACES[place]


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
    body = path.read_bytes()
    content = read(Capture("http://a.test/", "text/html", None, body))
    assert content is not None
    assert (content.quality, content.language) == (Quality.OK, "en")
    shown = as_shown(content)
    assert heading in [each.text_content() for each in shown.iter("h2", "h3", "h4")]
    assert len(shown.findall(".//table")) == tables
    assert [pre.text_content().strip() for pre in shown.iter("pre")] == [
        pre.text_content().strip() for pre in html.fromstring(body).iter("pre")
    ]
