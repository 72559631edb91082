"""Pages with the markup of a real site, on which the classifiers decide."""

import re
from itertools import compress
from statistics import mean

import numpy as np
import pytest

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.extract.html.choose.passage_table import PassageTable
from nightcrawl.tasks.extract.html.choose.values import labels
from nightcrawl.tasks.extract.html.learned.passages import Layout
from nightcrawl.tasks.extract.html.metadata import read_metadata
from nightcrawl.tasks.extract.html.outline import outline_of
from nightcrawl.tasks.extract.html.tree import parse
from tests.outside import shared_data
from tests.tasks.extract.html import real_pages
from tests.tasks.extract.html.pages import ARTICLE, PROSE, extract

DATED = f'{ARTICLE}<meta property="article:published_time" content="2024-03-09">'
PARTS = [
    "menu",
    "promo",
    "widget",
    "teaser",
    "rail",
    "tags",
    "card",
    "trending",
    "popular",
    "links",
    "tools",
    "more",
]
AROUND = "".join(
    f'<div class="{name}"><ul>{f"<li><a href=/{name}>Elsewhere</a></li>" * 9}</ul></div>'
    for name in PARTS
)
AMONG = """<h2>Kit</h2><ul><li>Oar<li>Rope</ul><p>See:</p><ol><li><a href=/1>North pier</a></ol>
    <figure><img src=/a.png alt="A buoy"><figcaption>Photo: Ann</figcaption></figure>
    <table><tr><th>A<th>B<tr><td>2<sup>5</sup><td>7</table><pre>tide --now</pre>"""


@pytest.mark.parametrize("head", ["", ARTICLE, DATED])
@pytest.mark.parametrize("name", ["entry-content", "column"])
def test_an_article_is_whole_and_alone(name: str, head: str) -> None:
    body = f"{AROUND}<h1>Buoys</h1><div class={name} id=share>{PROSE}{AMONG}{PROSE}</div>{AROUND}"
    content = extract(body, head, markdown_links=True)
    wanted = r"day 8.*\nKit\nOar\nRope\nSee:\nNorth pier\n.*A\tB\n2\^5\t7\ntide --now\n.*day 8"
    assert re.search(wanted, content.text, re.S)
    assert "Elsewhere" not in content.text
    assert "A buoy" not in content.text
    assert "![A buoy](http://a.test/a.png)" in content.markdown


def test_a_split_body_is_whole() -> None:
    end = "<p>The pilots will meet again in the spring, when the new charts have been printed.</p>"
    parts = (f"<section><div class=article-body>{part}</div></section>" for part in (PROSE, end))
    text = extract(
        f"{AROUND}<article>{'<div class=ad>Oars</div>'.join(parts)}</article>", DATED
    ).text
    assert re.search("day 1.*day 8.*new charts", text, re.S)


def test_a_product_keeps_its_name_and_price() -> None:
    head = '<meta property="og:type" content="product"><script type="application/ld+json">'
    head += '{"@type": "Product", "offers": {"@type": "Offer"}}</script>'
    body = f"""{AROUND}<div class=product><h1>Kettle</h1><p class=price>£24.50</p><i>Sold out</i>
        <button class=add-to-cart>Add to cart</button><div class=description>{PROSE}</div></div>"""
    content = extract(body, head, url="http://a.test/products/kettle")
    assert content.page_type == "product"
    assert content.text.startswith("Kettle\n£24.50\nSold out\n")


@pytest.mark.parametrize("generator", ["MediaWiki 1.39", "DokuWiki", "Docutils 0.19"])
def test_a_manual_or_a_wiki_keeps_its_lists_of_links(generator: str) -> None:
    content = extract(
        f"<main>{PROSE}{AROUND}</main>", f'<meta name=generator content="{generator}">'
    )
    assert (content.page_type, content.text.count("Elsewhere")) == ("documentation", 108)


def test_a_thread_sent_for_readers_without_scripts_is_read() -> None:
    posts = f"<noscript><h1>Buoys</h1>{PROSE}</noscript>"
    assert "day 8" in extract(f"<div id=app></div>{posts}").text
    assert extract(f"<main>{PROSE * 2}</main>{posts}").text.count("day 8") == 2


@pytest.mark.slow
def test_the_weights_fit_the_features() -> None:
    """They must be trained again when a feature changes. These pages are ones they learned from."""
    pages = [page for page in real_pages.load(shared_data("page_types")) if not page.held_out][::12]
    contents = [read(Capture(page.url, "text/html", None, page.body)) for page in pages]
    pairs = list(zip(contents, (page.labels for page in pages), strict=True))
    assert mean(real_pages.f1(c.text, truth["main_content"] or "") for c, truth in pairs) > 0.87
    assert mean(content.page_type == truth["type"] for content, truth in pairs) > 0.9


def test_a_passage_keeps_its_heading_and_a_value_its_label() -> None:
    markup = """<p>Boat</p><h3><a href=/s>Step 1</a></h3><div>Row</div><h3>More</h3><p>Elsewhere</p>
        <div><div>Make</div><div>Ford</div></div>"""
    outline = outline_of(parse(markup.encode()))
    kept = np.array([1, 0, 1, 0, 0, 0, 1], bool)
    page = PassageTable(
        Layout(outline, read_metadata(outline.boxes[0].element, "http://a.test/"), kept)
    )
    texts = [passage.text for passage in compress(outline.passages, kept | labels(page, kept))]
    assert texts == ["Boat", "Step 1", "Row", "Make", "Ford"]


def test_pages_in_other_languages() -> None:
    """A sample of those that the weights learned from, with the two whose bodies were once lost."""
    pages = real_pages.load(shared_data("languages"))
    pages = [p for n, p in enumerate(pages) if p.site in real_pages.STUDIED or n % 8 == 0]
    pages = [page for page in pages if not page.held_out and page.labels["with"]]
    texts = [read(page.capture).text for page in pages]
    assert all(map(real_pages.quotations_in, texts, pages))
    assert real_pages.quotation_score(texts, pages)[2] > 0.925


def test_the_type_of_a_plain_page() -> None:
    links = "".join(f"<li><a href=/{n}>Notice {n}</a>" for n in range(20))
    assert extract(f"<h1>Buoys</h1>{PROSE}").page_type == "article"
    assert extract(f"<h1>Notices</h1><ul>{links}</ul>").page_type == "listing"
    assert extract("").page_type is None
