import pytest
import trafilatura

from nightcrawl.tasks.extract.html.choose.by_trafilatura import found_by_trafilatura
from nightcrawl.tasks.extract.html.outline import outline_of
from nightcrawl.tasks.extract.html.tree import parse
from tests.tasks.extract.html.pages import ARTICLE, PROSE, extract

PAGE = f"""<html><body><nav><a href=/>Home</a></nav><article>{PROSE}<h2>Tides</h2>
    <ol><li>Ebb</li><li>Flood</li></ol><blockquote><p>The sea waits for nobody.</p></blockquote>
    <table><tr><td>High</td><td>Noon</td></tr></table><p>Moor here,<br>not there.</p></article>
    <footer>All rights reserved</footer></body></html>"""


def test_the_passages_found_are_those_of_trafilaturas_own_text():
    public = trafilatura.extract(PAGE, fast=True, include_comments=False)
    outline = outline_of(parse(PAGE.encode()))
    found = zip(outline.passages, found_by_trafilatura(outline), strict=True)
    words = " ".join(passage.text for passage, is_found in found if is_found).split()
    assert words == [word for word in public.split() if word not in ("-", "|")]
    assert "Tides" in words
    assert not {"Home", "reserved"} & set(words)


@pytest.mark.parametrize("head", ["", ARTICLE, "<meta name=generator content=Sphinx>"])
@pytest.mark.parametrize("body", [PROSE, "<p>Closed.</p>", "<ul><li><a href=/a>Tides</a></ul>"])
def test_trafilatura_reads_every_page(monkeypatch, body, head):
    calls, real = [], trafilatura.bare_extraction
    monkeypatch.setattr(
        trafilatura, "bare_extraction", lambda *a, **k: calls.append(a) or real(*a, **k)
    )
    assert extract(body, head).text
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("part", "lines"),
    [
        ("<h2>Kit</h2><ul><li>Oar</li><li>Rope</li></ul>", ["Kit", "Oar", "Rope"]),
        ("<ol><li><a href=/1>North pier</a><li><a href=/2>Slip</a></ol>", ["North pier", "Slip"]),
        ("<dl><div><dt><a href=/n>Neap</a><dd>A small tide</div></dl>", ["Neap", "A small tide"]),
        ("<p>It holds 2<sup>10</sup> litres.</p>", ["It holds 2^10 litres."]),
        ("<div class=wide><table><tr><th>A<th>B<tr><td>1<td>2</table></div>", ["A\tB", "1\t2"]),
        (
            "<div id=cookie-policy><h2>Cookie policy</h2><p>One.</p></div>",
            ["Cookie policy", "One."],
        ),
    ],
)
def test_an_article_keeps_all_that_stands_among_its_paragraphs(part: str, lines: list[str]):
    links = "<div class=more><a href=/a>Other story</a></div>"
    text = extract(f"<article>{PROSE}{part}{PROSE}</article>{links}", ARTICLE).text
    assert text.splitlines()[8:-8] == lines


@pytest.mark.parametrize("second", ["article-body", "continued"])
def test_a_body_in_two_containers_is_whole(second: str):
    end = "The pilots will meet again in the spring, when the new charts have been printed."
    text = extract(
        f"<article><div class=article-body>{PROSE}</div><div class=ad>Buy oars</div>"
        f"<div class={second}><p>{end}</p></div></article>",
        ARTICLE,
    ).text
    assert text.splitlines()[8:] == [end]
