"""What people wrote on a page stays, in markup that is rich enough for the extractors to judge."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tasks.extract.html.pages import ARTICLE, PROSE, extract

LINKS = "".join(f"<li><a href=/{n}>Elsewhere</a></li>" for n in range(6))
PARTS = ["top", "tools", "trail", "account", "projects", "languages", "quick", "tabs", "help"]
ABOVE = "".join(f"<div id={name}><ul class={name}-items>{LINKS}</ul></div>" for name in PARTS)
BELOW = f"<div class=formats><ul class=downloads>{LINKS}</ul></div>"
PRODUCT = '<meta property="og:type" content="product">'
HEADS = {"undeclared": "", "product": PRODUCT, "article": ARTICLE}
BODIES = {"long": PROSE, "short": "<p>The buoy has drifted.</p>"}


def text_of(content, head=""):
    body = f"<div id=page>{ABOVE}<div id=middle>{content}</div>{BELOW}</div>"
    text = extract(body, f"<title>Buoy 7 adrift - Harbour</title>{head}").text
    assert "Elsewhere" not in text
    return text


def ticket(body, before="", after=""):
    return (
        f"<div class=item><h1>Buoy 7 adrift</h1>{before}<div class=words>{body}</div></div>{after}"
    )


REPLIES = {
    "named": "<div class=change><h3>by kim</h3><div class='comment wiki'><p>{}</p></div></div>",
    "bare comment": "<div class=comment>{}</div>",
    "answer": "<div class=answer><div class=votes>3</div><div class=answer-body>{}</div></div>",
    "review": "<article class=review><h3><a href=/r>Fine</a></h3><p>{}</p></article>",
    "camel case": "<div class=ReviewCard_root__x1><span>kim</span><div class=t>{}</div></div>",
    "microdata": "<div itemscope itemtype=https://schema.org/Comment><div class=t>{}</div></div>",
    "dated": "<div class=wpis><div class=kto>kim, 3.04.2024</div><div class=tresc>{}</div></div>",
    "timed": "<div class=eintrag><div><b>kim</b> <time>gestern</time></div><div>{}</div></div>",
    "permalink": "<div class=kiroku id=n4><h4><a href=#n4>#4</a> kim</h4><div>{}</div></div>",
    "rows": "<table class=m><tr><th>kim<th>2024-04-03<tr><td colspan=2><pre>{}</pre></table>",
}


@pytest.mark.parametrize("words", [["+1"], ["同じです", "Thanks", "Same here, on the north pier."]])
@pytest.mark.parametrize("head", ["", PRODUCT])
@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_replies_stay_however_short(reply, body, head, words):
    replies = "".join(map(reply.format, words))
    text = text_of(ticket(body, after=f"<div id=history>{replies}</div>"), head)
    assert [each for each in words if each not in text] == []


@pytest.mark.parametrize(
    ("head", "post"),
    [
        (ARTICLE, "div"),
        ('<script type="application/ld+json">{"@type": "BlogPosting"}</script>', "div"),
        ("", "article class='post hentry'"),
        ("", "div itemscope itemtype=https://schema.org/NewsArticle"),
    ],
)
@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_declared_post_loses_its_readers_comments(head, post, body):
    comments = "<div id=comments><div class=comment><p>Move it back at once.</p></div></div>"
    text = text_of(f"<{post}>{ticket(body)}</{post.split()[0]}>{comments}", head)
    assert "buoy" in text
    assert "Move it back" not in text


@pytest.mark.parametrize(
    "beside",
    [
        "<input class=search-entry>",
        "<div class=rich-entry-form><p>Write to the harbour master.</p></div>",
        "<div class=hentry><h3><a href=/news>Open day</a></h3><p>Come and see us.</p></div>",
        "<div class=hentry><h3>Open day</h3><p>Come and see us on Sunday.</p></div>",
        "<aside><div class=h-entry><p>Come and see us on Sunday.</p></div></aside>",
        "<div itemscope itemtype=https://schema.org/NewsArticle><a href=/news>Open day</a></div>",
    ],
)
def test_a_post_beside_a_ticket_does_not_make_it_one(beside):
    comments = "<div id=comments><div class=comment><p>Move it back at once.</p></div></div>"
    for body in BODIES.values():
        assert "Move it back" in text_of(ticket(body, after=comments) + beside)
        assert "Move it back" in text_of(beside + ticket(body, after=comments))


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ("<a href=https://a.test/chart>https://a.test/chart</a>", "https://a.test/chart"),
        ("<p><a href=/chart>The chart</a></p>", "The chart"),
    ],
)
@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_a_reply_that_is_only_a_link_stays(reply, body, link, words):
    replies = reply.format("Where is it now?") + reply.format(link)
    assert words in text_of(ticket(body, after=f"<div id=history>{replies}</div>"))


def test_links_above_the_headline_are_no_menu_inside_the_article():
    parts = "<ul><li><a href=/1>Part one: the storm</a><li><a href=/2>Part two: the search</a></ul>"
    text = text_of(f"<article>{parts}{ticket(BODIES['short'])}</article>")
    assert "Part two: the search" in text


@pytest.mark.parametrize(
    "name", ["entry share", "live-match-comments", "content sidebar", "social"]
)
def test_a_body_stays_whatever_it_is_named(name):
    parts = "".join(f"<div class=ticker-comment><p>{p}</div>" for p in PROSE.split("<p>")[1:])
    text = text_of(f"<h1>Buoy 7 adrift</h1><div class='{name}'>{parts}</div>", ARTICLE)
    assert text.count("harbour pilots") == 8


def test_a_body_for_readers_without_scripts_is_read():
    assert "day 8" in text_of(ticket(f"<noscript>{PROSE}</noscript>"), ARTICLE)


VALUES = {
    "classes": "<div class=attribute><div class=label>Stan</div><div class=value>{}</div></div>",
    "colon": "<div class=a><div class=b>状態：</div><div class=c><a href=/s>{}</a></div></div>",
    "list": "<dl class=facts><dt>Status</dt><dd><a href=/s>{}</a></dd></dl>",
    "table": "<table class=properties><tr><th>Status<td><a href=/s>{}</a></table>",
    "one line": "<ul class=facts><li><b>Status:</b> {}</li></ul>",
    "in a sidebar": "<div class=sidebar><dl><dt>Status</dt><dd><a href=/s>{}</a></dd></dl></div>",
    "no colon": "<div class=row><div class=k>Status</div><div class=v>{}</div></div>",
}


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_labelled_values_beside_the_content_stay(value, body, place):
    assert "Reopened" in text_of(ticket(body, **{place: value.format("Reopened")}))


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_state_stays_as_a_badge_and_as_an_event(body):
    event = "<div class=event><a href=/kim>kim</a> gave it the label urgent <time>now</time></div>"
    history = f"<div id=history>{REPLIES['named'].format('Seen')}{event}</div>"
    text = text_of(ticket(body, "<div class=pill>Fermé</div>", history))
    assert "Fermé" in text
    assert "label urgent" in text


@pytest.mark.parametrize("head", ["", PRODUCT])
@pytest.mark.parametrize("frame", ["article", "main", "div"])
@pytest.mark.parametrize(
    "warning",
    ["<p>{}</p>", "<div class=hint>{}</div>", "<aside class=x>{}</aside>", "<footer>{}</footer>"],
)
def test_a_sentence_in_the_pages_own_content_stays(warning, frame, head):
    if frame == "div" and warning.startswith(("<aside", "<footer")):
        frame = "section"  # Otherwise they are the site's.
    said = warning.format("Keep away from open flame")
    page = f"<{frame}><h1>Buoy 7 adrift</h1><div class=words>{PROSE}</div>{said}</{frame}>"
    assert "open flame" in text_of(page, head)


@pytest.mark.parametrize("head", HEADS.values(), ids=HEADS)
@pytest.mark.parametrize(
    "part",
    [
        "<figure class=wp-block-table><table><tr><td>Toll<td>KEPT<tr><td>A<td>B</table></figure>",
        "<figure class=wide><table><tr><th>Toll<th>KEPT<tr><td>1<td>2</table></figure>",
        "<figure><img src=a.png><figcaption>KEPT</figcaption></figure>",
        "<ul><li><a href=/1>KEPT</a><li><a href=/2>Slip</a><li><a href=/3>Pier</a></ul>",
        "<ul class=list-disc><li><a href=/1>KEPT</a><li><a href=/2>Slip</a></ul>",
        "<div class=text><ol><li><a href=/1>KEPT</a><li><a href=/2>Slip</a></ol></div>",
        "<div class='alert alert-warning'>KEPT</div>",
        "<blockquote class=pull><p>KEPT</p></blockquote>",
    ],
)
@pytest.mark.parametrize("is_last", [False, True])
def test_what_an_author_put_in_the_body_stays(part, head, is_last):
    first, _, second = PROSE.partition("<p>On day 5")
    rest = "" if is_last else f"<p>On day 5{second}"
    assert "KEPT" in text_of(ticket(f"{first}<p>These are the places:</p>{part}{rest}"), head)


@pytest.mark.parametrize("box", ["<div class=hinweis>{}</div>", "<aside><p>{}</p></aside>"])
def test_a_statement_between_paragraphs_stays_on_a_richly_marked_up_article(box):
    rich = "".join(f"<div class=part-{n}><a href=/{n}>Elsewhere</a></div>" for n in range(30))
    first, _, second = PROSE.partition("<p>On day 5")
    body = f"{first}{box.format('Keep away from open flame')}<p>On day 5{second}"
    assert "open flame" in text_of(rich + ticket(body), ARTICLE)


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize(
    "layout",
    [
        "<div class=article-body>{}</div><div class=ad>Oars</div><div class=article-body>{}</div>",
        "<div class=entry-content>{}</div><div class=more>{}</div>",
        "<div class=r><div class=post-body>{}</div></div><div class=r><div class=b>{}</div></div>",
        "<section class=story-content>{}</section><hr><section class=paywall>{}</section>",
        "<article>{}</article><article>{}</article>",
    ],
)
@pytest.mark.parametrize("count", [1, 4])
def test_a_split_article_is_whole(layout, head, count):
    end = "".join(
        f"<p>Chart {n} will be printed in the spring, when the pilots have sounded the channel.</p>"
        for n in range(count)
    )
    text = text_of(ticket(layout.format(PROSE, f"<h2>Later</h2>{end}<p>That is all.</p>")), head)
    assert text.count("will be printed") == count
    assert "Later" in text
    assert "That is all." in text


PANELS = {
    "one class": ("", "<div class=pane>{}</div><div class=pane style='display:none'>{}</div>"),
    "by link": (
        "<div><a href=#a>Use</a> <a href=#b>Care</a></div>",
        "<div id=a>{}</div><div id=b style='DISPLAY: none;'>{}</div>",
    ),
    "by script": (
        "<div><button onclick=\"show('a')\">Use</button>"
        "<button onclick=\"show('b')\">Care</button></div>",
        "<section id=a>{}</section><section id=b hidden>{}</section>",
    ),
    "by role": ("", "<div role=tabpanel>{}</div><div role=tabpanel style='display:none'>{}</div>"),
}


@pytest.mark.parametrize("head", HEADS.values(), ids=HEADS)
@pytest.mark.parametrize(("tabs", "panels"), PANELS.values(), ids=PANELS)
def test_closed_tabs_stay(tabs, panels, head):
    unseen = "<div class=toast style='display:none'>Copied</div>"
    text = text_of(ticket(tabs + panels.format(PROSE, "<p>Rinse it</p>") + unseen), head)
    assert "Rinse it" in text
    assert "Copied" not in text


def test_a_page_of_one_sentence_is_without_its_menus():
    page = f"<main><nav><ul>{LINKS * 9}</ul></nav><article><h1>Buoy 7</h1><p>Gone.</p></article>"
    assert extract(page, "<meta name=generator content=mkdocs>").text == "Buoy 7\nGone."
    assert text_of("<h1>Buoy 7 adrift</h1><p>Gone.</p>") == "Buoy 7 adrift\nGone."


def test_a_table_of_contents_is_not_repeated():
    contents = "<button>On this page</button><ul><li><a href=#t>Tides</a></ul>"
    page = (
        f"<main><h1>Sea</h1>{contents}<h2 id=t>Tides</h2><ul><li><a href=/x>Tides</a></ul></main>"
    )
    assert extract(page).text == "Sea\nTides\nTides"


def test_a_hidden_state_is_no_closed_tab():
    states = "<div class=stock>In stock</div><div class=stock hidden>Sold out</div>"
    text = text_of(ticket(PROSE, states), PRODUCT)
    assert "In stock" in text
    assert "Sold out" not in text


@pytest.mark.parametrize("head", ["", ARTICLE, "<meta name=generator content=Docutils>"])
def test_a_footnote_stays(head):
    cited = "<p>The sandbank has moved by forty metres since the last survey of the channel"
    note = "<aside id=n1><a href=#r1>1</a> <p><a href=/s>Survey of 1911</a></p></aside>"
    body = f"{PROSE}{cited}<a id=r1 href=#n1>[1]</a>, and it is moving still.</p>"
    assert "Survey of 1911" in text_of(f"<article>{ticket(body, after=note)}</article>", head)


TAGS = ["div", "p", "ul", "li", "a href=#n1", "h1", "h2", "table", "td", "dt", "form", "aside", "b"]
TAGS += ["nav", "button", "figure", "figcaption", "pre", "article", "time", "main", "noscript"]
NAMES = ["", "id=n1", "hidden", "role=tabpanel", "class=comment", "class=ad", "class=post-body"]
NAMES += ["class=sidebar", "class=label", "class=wp-block-x"]
WORDS = ["", "Status:", "£5", "2024-03-09", "Fine.", "&#1;\xad", "Buoy 7 adrift", PROSE[:170]]
SOUP = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: st.builds(
        lambda tag, name, parts: f"<{tag} {name}>{''.join(parts)}</{tag.split()[0]}>",
        *(st.sampled_from(TAGS), st.sampled_from(NAMES), st.lists(inner, max_size=4)),
    ),
    max_leaves=12,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(SOUP, SOUP, st.sampled_from(list(HEADS.values())), st.sampled_from(["", ABOVE]))
def test_no_markup_around_a_body_takes_a_paragraph_from_it(before, after, head, menus):
    extract(f"{menus}{before}{after}", head)  # nor does it fail with no body at all
    before, after = (each.replace("main", "section") for each in (before, after))
    page = f"{menus}<div>{before}</div>{ticket(PROSE)}<div>{after}</div>"
    text = extract(page, head).text
    assert [day for day in range(2, 9) if f"On day {day} " not in text] == []
