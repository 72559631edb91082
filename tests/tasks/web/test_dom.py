"""Users' selectors match what lexbor, an independent parser, matches."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from nightcrawl.tasks.extract.html import tree
from nightcrawl.tasks.web.dom import parse_html, select
from nightcrawl.tasks.web.selector import root_of, selector

PAGE = """<div id=Main class="Card w-1/2 품절" title=":empty /*">
<p id=a>One<template><b>hidden</b></template></p><p id=b> </p><p id=c><!-- --></p>
<img id=d alt=품절><a id=e href=/x rel="Next x">x</a><noscript><i id=f>No</i></noscript>
<svg id=g viewBox="0 0"><use id=h xlink:href=#sold></use></svg><input id=i placeholder=x>
<span id=j><template shadowrootmode=open><u>shadow</u></template></span></div>"""


@pytest.mark.parametrize("doctype", ["", "<!doctype html>"])
@pytest.mark.parametrize(
    "css",
    [
        *("div", ".card", "#main", ".품절", r".w-1\/2", "img[alt=품절]", "[rel~=next i]"),
        *("body p", "p:has(+ p)", ":is(b, u, i)", "p:has(b)", "p:nth-child(2n + 1 of p)"),
        *("[title=':empty /*']", "input:enabled", "p:not([id=a])"),
    ],
)
def test_selectors_match_within_a_scope_and_the_scope_itself(doctype, css):
    expected = LexborHTMLParser(doctype + PAGE).css_first("div").css(css)
    found = select(parse_html(doctype + PAGE).select_one("div"), css)
    assert [node.attr("id") for node in found] == [node.id for node in expected]


@pytest.mark.parametrize("css", ["p >", "p,", "[href=/x]", "p::text", ""])
def test_invalid_selectors_are_refused(css):
    with pytest.raises(ValueError, match="is not a selector"):
        selector(css)


def test_values_are_strings_without_the_content_of_templates():
    assert selector("#a").first(root_of(PAGE)) == "One"
    assert selector("a@rel").first(root_of(PAGE)) == "Next x"


def test_removing_changes_nothing_else():
    expected = LexborHTMLParser(PAGE)
    expected.css_first("#c").decompose()
    assert tree.remove(PAGE.encode(), "#c, b") == tree.repair(expected.html.encode())
