import pytest

from tests.tasks.extract.html.pages import extract


def text_of(body: str) -> str:
    return extract(f"<main>{body}</main>", selector="main").text


@pytest.mark.parametrize(
    "markup",
    [
        "<h2 id=a>Tides<a href=#a>¶</a></h2>",
        "<h2 id=a><a href=/page#a>⚓︎</a> Tides</h2>",
        "<h2>Tides <span><a href=#outside-the-selection>∞</a></span></h2>",
        "<h2 id=tides>Tides<a href=#tides>Lien permanent</a></h2>",
        "<h2 id=_1>Tides<a class=headerlink href=#_1>リンク</a></h2>",
        "<div><h2 id=a>Tides</h2><a href=#a><span>Section titled “Tides”</span></a></div>",
        "<h2 id=a><a href=#a aria-hidden=true>link</a>Tides</h2>",
        "<h2 id=a>Tides<a href=#a>*</a></h2>",
        "<dl><dt id=a>Tides<a href=#a>#</a></dt></dl>",
        "<figure id=a><figcaption><p>Tides<a href=#a>¶</a></p></figcaption></figure>",
    ],
)
def test_a_permalink_is_no_text(markup: str) -> None:
    assert text_of(markup) == "Tides"


def test_nor_are_words_that_end_every_heading() -> None:
    assert text_of("<h2 id=a>Ebb<a href=#a>ссылка</a></h2><h2 id=b>Flow<a href=#b>ссылка</a>") == (
        "Ebb\nFlow"
    )


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<h2 id=a><a class=headerlink href=#a>Tides</a></h2>", "Tides"),
        ("<h2 id=a><a href=#a>&amp;&amp;</a></h2>", "&&"),
        ("<h2 id=a>The <a href=#a><code>?</code></a> operator</h2>", "The ? operator"),
        ("<h2 id=a>Operator <a href=#b><code>?</code></a></h2>", "Operator ?"),
        ("<h2 id=c3>Chapter 3: <a href=#c3>Whales</a></h2>", "Chapter 3: Whales"),
        ("<h2 id=tides><a href=#tides>1.2</a> Tides</h2>", "1.2 Tides"),
        ("<h2 id=a>Use <a href=signs#and>&amp;</a></h2>", "Use &"),
        ("<h2>Price<a href=#note>*</a></h2>", "Price*"),
        ("<p>Comments start with <a href=#comments>#</a></p>", "Comments start with #"),
    ],
)
def test_a_link_that_is_part_of_the_words_stays(markup: str, text: str) -> None:
    assert text_of(markup) == text
