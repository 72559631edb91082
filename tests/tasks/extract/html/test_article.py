"""`find_article` calls inner steps of trafilatura. These fail if a release moves or alters them."""

import trafilatura

from nightcrawl.tasks.extract.html.article import find_article
from nightcrawl.tasks.extract.html.tree import parse
from tests.tasks.extract.html.pages import PROSE

PAGE = f"""<html><body><nav><a href=/>Home</a></nav><article>{PROSE}<h2>Tides</h2>
    <ol><li>Ebb</li><li>Flood</li></ol><blockquote><p>The sea waits for nobody.</p></blockquote>
    <table><tr><td>High</td><td>Noon</td></tr></table><p>Moor here,<br>not there.</p></article>
    <footer>All rights reserved</footer></body></html>"""


def test_the_inner_steps_choose_the_words_that_the_public_function_does():
    public = trafilatura.extract(PAGE, fast=True, include_comments=False)
    words = " ".join(find_article(parse(PAGE.encode())).itertext()).split()
    assert words == [word for word in public.split() if word not in ("-", "|")]
    assert "Tides" in words
    assert not {"Home", "reserved"} & set(words)


def test_its_inner_tags_all_come_back_as_html():
    tags = {element.tag for element in find_article(parse(PAGE.encode())).iter()}
    assert tags == {"body", "p", "h2", "ol", "li", "blockquote", "table", "tr", "td", "br"}
