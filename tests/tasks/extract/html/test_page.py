from datetime import UTC, datetime

import pytest

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.handlers import read
from tests.outside import shared_data
from tests.tasks.extract.html import articles
from tests.tasks.extract.html.pages import ARTICLE, PROSE, extract

CARDS = "".join(f'<li><a href="/{n}">Kettle {n}</a> <b>£{n}.50</b></li>' for n in range(30))
LAYOUTS = {
    "one sentence": ("<p>The gate opens at VALUE.</p>", ""),
    "bare text": ("Version VALUE", ""),
    "listing": (f'<ul>{CARDS}<li><a href="/x">Pot</a> £VALUE</li></ul>', ""),
    "index": ('<h1>Index</h1><ul><li><a href="/a">Release VALUE</a></li></ul>', ""),
    "index in a nav": (f"<main><h1>Index</h1><nav><ul>{CARDS}<li>VALUE</ul></nav></main>", ""),
    "shop": (f'<h1>Pot</h1><form><span class="price">£VALUE</span></form>{PROSE}', ""),
    "shop called an article": (f'<main><div class="price">VALUE</div>{PROSE}</main>', ARTICLE),
    "shares": ('<h1>ACME</h1><div class="share-price">VALUE</div>', ""),
    "count beside prose": (f"<h1>Pot</h1>{PROSE}<div>VALUE left</div>", ""),
    "table": ("<table><tr><th>Day<th>Rate<tr><td>Monday<td>VALUE</table>", ""),
    "article": (f"<article>{PROSE}<p>The toll is now VALUE pounds.</p></article>", ARTICLE),
    "named body": (f'<div class="post-body">{PROSE}<p>It is VALUE.</p></div>', ARTICLE),
    "after the end": ("<p>Hours</p></body></html><p>Until VALUE</p>", ""),
    "after a void tag": ("<p>Hours<embed src=x> until<wbr> VALUE</p>", ""),
    "misleading wrapper": ('<div class="content-sidebar"><h1>Hours</h1>VALUE</div>', ""),
    "control character": (f"<article>{PROSE}<p>a&#8;<b>b</b>\0 VALUE</p></article>", ARTICLE),
}


@pytest.mark.parametrize(("main", "head"), LAYOUTS.values(), ids=LAYOUTS)
def test_text_follows_the_content_and_not_the_boilerplate(main: str, head: str) -> None:
    def text(value: str, noise: str) -> str:
        return extract(
            f'<header>Today {noise}</header><nav><a href="/">Home {noise}</a></nav>'
            f'<div class="ad-slot"><p>Try {noise}, the drink of champions!</p></div>'
            f"{main.replace('VALUE', value)}<aside>Trending: {noise}</aside>"
            f'<div id="cookie-banner">{noise}</div><p hidden>{noise}</p>'
            f"<script>token = '{noise}'</script><footer>Served by {noise}</footer>",
            head,
        ).text

    assert "4817" in text("4817", "fizz")
    assert text("4817", "fizz") == text("4817", "buzz")
    assert text("4818", "fizz") == text("4817", "fizz").replace("4817", "4818")


def test_main_text_of_real_articles() -> None:
    pages = articles.load(shared_data("articles"))
    texts = [articles.with_nightcrawl(body) for body, _ in pages]
    *_, f1 = articles.score(texts, [truth for _, truth in pages])
    assert f1 >= 0.96
    assert [articles.with_nightcrawl(body) for body, _ in pages[:10]] == texts[:10]


def test_comments_are_content_only_in_a_thread() -> None:
    body = f'<article>{PROSE}</article><div class="comment"><p>Move the buoy back.</p></div>'
    thread = '<script type="application/ld+json">{"@type": "DiscussionForumPosting"}</script>'
    assert "Move the buoy" not in extract(body, ARTICLE).text
    assert "Move the buoy" in extract(body, thread).text


def test_a_selector_overrides_detection() -> None:
    body = f"{PROSE}<footer><table><tr><td class=n>4 <b class=n>left</b><td>x<td class=n>£3</table>"
    assert extract(body, selector="table > tbody .n").text == "4 left\n£3"
    assert extract(body, selector="#absent") == extract(body)
    with pytest.raises(InputError, match="not a CSS selector"):
        extract(body, selector="td[[")


@pytest.mark.parametrize("tag", ["<sup>", "<q>", "<s><code>", "<pre><div>", "<math><msqrt>"])
def test_deep_inline_nesting_keeps_its_words(tag: str) -> None:
    assert "deep" in extract(f"{tag * (240 // tag.count('<'))}deep").text


@pytest.mark.parametrize("depth", [80, 120, 250, 20_000])
@pytest.mark.parametrize("tags", ["<div>", "<blockquote>", "<ul><li>", "<table><tr><td>", "<b>"])
def test_deep_nesting_keeps_its_words(tags: str, depth: int) -> None:
    content = extract(f"<p>first</p>{tags * depth}deep<script>x</script>", "<title>T</title>")
    assert (content.title, content.text) == ("T", "first\ndeep")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<meta property="article:published_time" content="2024-03-09T11:00+09:00">', (9, 2)),
        ('<script type="application/ld+json">{"datePublished":"2024-03-09",}</script>', (9, 0)),
        ('<meta name="date" content="March 9, 2024">', (9, 0)),
        ('<meta name="pubdate" content="Sat, 09 Mar 2024 05:00:00 GMT">', (9, 5)),
        ('<article><time datetime="2024.3.9"></time></article>', (9, 0)),
        ('<meta name="date" content="0001-01-01T00:00:00+09:00">', None),
        ('<meta name="date" content="03/09/2024">', None),
        ('<article><time datetime="2024-03-09"></time></article>' * 3, None),
    ],
)
def test_dates(markup: str, expected: tuple[int, int] | None) -> None:
    date = expected and datetime(2024, 3, *expected, tzinfo=UTC)
    assert extract(markup).published_at == date


def test_titles() -> None:
    assert extract("<h1>Other</h1>", "<title> Fish &amp;\n chips </title>").title == "Fish & chips"
    assert extract("<svg><title>Icon</title></svg><h1>Menu</h1>").title == "Menu"


def test_the_text_outweighs_a_stale_declaration() -> None:
    def korean(markup: str) -> Content:
        content = read(Capture("http://a.test/", "text/html", None, markup.encode("cp949")))
        assert content is not None
        return content

    sentence = "똠방각하는 오늘 아침 서울에서 새로운 정책을 발표했습니다."
    content = korean(f"<html lang=en><meta charset=euc-kr><p>{sentence}")
    assert (content.text, content.language) == (sentence, "ko")
    assert korean("<html lang=de-AT><p>42").language == "de"


@pytest.mark.slow
@pytest.mark.parametrize("markup", ["<p>{}</p>", "<pre>{}</pre>", "<div>" * 1000 + "{}"], ids=len)
def test_a_run_of_text_past_libxml2s_10_mb_is_kept(markup: str) -> None:
    text = "so it goes. " * 900_000 + "End."
    is_whole = extract(markup.format(text)).text == text
    assert is_whole
