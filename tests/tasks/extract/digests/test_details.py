"""What the digests of a capture see, and what they are blind to."""

from datetime import UTC, datetime, timedelta
from html import escape
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.extract.digests.details import details_of, text_digest
from nightcrawl.tasks.extract.digests.ignored import GAP, with_gaps, without
from nightcrawl.tasks.extract.digests.stamps import Difference, Kind, follow, judge, stamp
from nightcrawl.tasks.extract.files import markup
from nightcrawl.tasks.extract.handlers import read

NOW = datetime(2026, 3, 1, 12, 30, tzinfo=UTC)
SEEDED = settings(derandomize=True, deadline=None, max_examples=60)
BLOCKS = (
    "<p>{}</p>",
    "<h2>{}</h2>",
    "<h3>{}</h3>",
    "<ul><li>{}</ul>",
    "<ol><li>{}</ol>",
    "<blockquote>{}</blockquote>",
    "<p><code>{}</code></p>",
    '<p><a href="/a">{}</a></p>',
    '<p><a href="/b">{}</a></p>',
    "<pre>{}</pre>",
)
WORDS = st.sampled_from(["tide", "7", "1.", "-", "#", "[a]", "a_b*", "é", "한글", "|", "\\", "`"])
LINES = st.lists(WORDS, min_size=1, max_size=4).map(lambda words: escape(" ".join(words)))
PAGES = st.lists(st.tuples(st.sampled_from(BLOCKS), LINES), min_size=1, max_size=5)


def written(blocks):
    html = "".join(block.format(words) for block, words in blocks)
    capture = Capture("http://a.test/", "text/html", None, b"", markdown_links=True)
    content = markup.write(markup.parse_html(html), capture)
    return Content(content.text, markdown=content.markdown)


def digests(content, *ignore, media_type=""):
    found = details_of(content, ignore, media_type)
    return text_digest(content.text, ignore), found.details, stamps.values(found.stamps)


@SEEDED
@given(PAGES, st.sampled_from(["  ", "\n", "&nbsp;", " \t"]))
def test_white_space_in_prose_and_unicode_form_do_not_count(page, space):
    other = [
        (block, normalize("NFD", words if "pre" in block else words.replace(" ", space)))
        for block, words in page
    ]
    assert digests(written(other)) == digests(written(page))


@SEEDED
@given(PAGES, st.data())
def test_another_kind_of_block_counts_with_the_same_words(page, data):
    place = data.draw(st.integers(0, len(page) - 1))
    block = data.draw(st.sampled_from([one for one in BLOCKS if one != page[place][0]]))
    other = [*page[:place], (block, page[place][1]), *page[place + 1 :]]
    counter = [("<p>{}</p>", "Visitors: 7")]
    assert digests(written(other)) != digests(written(page))
    assert digests(written(other + counter), "Vis.*") != digests(written(page + counter), "Vis.*")


@SEEDED
@given(PAGES, st.sampled_from(BLOCKS), st.integers(0, 5), st.lists(st.integers(-9, 9), max_size=3))
def test_ignored_text_does_not_count_however_it_is_marked_up(page, block, place, numbers):
    def seen(number):
        line = block, f"Visitors: [{number}]"
        return digests(written([*page[:place], line, *page[place:]]), r"^Visitors: \[-?\d+\]$")

    assert len({seen(number) for number in [812, *numbers]}) == 1


@pytest.mark.parametrize("block", [*BLOCKS, "<table><tr><td>{}<td>&nbsp;</table>"])
def test_ignored_text_may_come_and_go(block):
    page = [("<h2>{}</h2>", "Tides"), ("<p>{}</p>", "High at 7")]
    more = [page[0], (block, "Visitors: 7"), ("<p>{}</p>", "High at 7 (2 new)")]
    ignore = r"^Visitors: \d+", r"\(\d+ new\)"
    assert digests(written(more), *ignore) == digests(written(page), *ignore)


def test_ignored_words_that_only_the_markdown_has_do_not_count():
    def seen(alt):
        return digests(Content("Tides", markdown=f"Tides\n\n## {alt}"), r"^Visitors: \d+$")

    assert seen("Visitors: 7") == seen("Visitors: 812") != seen("A chart")


@SEEDED
@given(st.text("ab1 \n", max_size=20), st.lists(st.sampled_from([r"\d", "^a", r"ab\s*", "b*"])))
def test_the_gaps_are_what_the_patterns_remove(text, patterns):
    masked, _ = with_gaps(text, "", patterns)
    assert len(masked) == len(text)
    kept = masked.replace(GAP, "").replace("\n", "")
    assert kept == without(text, patterns).replace("\n", "")


@SEEDED
@given(
    st.lists(st.lists(st.sampled_from(["", " ", "  ", "\t"]), min_size=3, max_size=3), min_size=2)
)
def test_each_indentation_of_a_file_has_its_own_digest(layouts):
    texts = {f"a:\n{one}b:\n{two}c: 1\n\n{three}d: 2" for one, two, three in layouts}
    contents = [
        read(Capture("http://a.test/", "text/plain", None, text.encode())) for text in texts
    ]
    assert len({digests(content, media_type="text/plain") for content in contents}) == len(texts)
    assert len({content.markdown for content in contents}) == len(texts)


def test_only_the_indented_paragraphs_of_plain_text_become_code():
    opening = "The pilots have agreed to move the buoy before the winter comes,"
    text = f"  {opening}\nand *soon*.\n\na:\n  b: 1\n\n  c: 2\n\nEnd"
    assert read(Capture("http://a.test/", "text/plain", None, text.encode())).markdown == (
        f"{opening}\nand \\*soon\\*.\n\n```\na:\n  b: 1\n\n  c: 2\n```\n\nEnd"
    )


def link(url):
    return Content("a", markdown=f"[a](http://a.test/{url})")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (link("?page=1"), link("?page=2"), Difference.CHANGE),
        (link("?v=dQw4w9WgXcQ"), link("?v=9bZkp7q19f0"), Difference.CHANGE),
        (link("?id=1&csrf_token=a"), link("?id=2&csrf_token=b"), Difference.CHANGE),
        (link("?id=1&csrf_token=a"), link("?id=1&csrf_token=b"), Difference.NONE),
        (link("?PHPSESSID=a"), link("?PHPSESSID=b"), Difference.NONE),
        (link("?X-Amz-Date=1"), link("?X-Amz-Date=2"), Difference.NONE),
        (link("?t=1700000000"), link(f"?t={NOW.timestamp():.0f}123"), Difference.NONE),
        (link("l/email-protection#a1b2c3d4"), link("l/email-protection#abcdefab"), Difference.NONE),
        (Content("a", "Open at 10:00"), Content("a", "Open at 11:00"), Difference.CHANGE),
        (Content("a", metadata={"pages": 1}), Content("a", metadata={}), Difference.CHANGE),
        (Content("a", metadata={"k": ["x y"]}), Content("a", metadata={"k": ["x  y"]}), 0),
        (Content("a"), Content("a", modified_at=NOW), Difference.NONE),
        (Content("a"), Content("a", modified_at=NOW.replace(hour=0, minute=0)), Difference.NONE),
        (Content("a"), Content("a", modified_at=NOW - timedelta(hours=3)), Difference.UNREPORTED),
        (Content("a"), Content("a", published_at=NOW - timedelta(hours=3)), Difference.CHANGE),
        (Content("a", language="en"), Content("a", language="de"), Difference.UNREPORTED),
        (Content("a\nBy Ann", author="Ann"), Content("a\nBy Bo", author="Bo"), Difference.NONE),
    ],
)
def test_the_first_difference(old, new, expected):
    before, after = (details_of(one, ["^By .*"], now=[NOW]) for one in (old, new))
    found = judge(before.stamps, before.stamps, after.stamps, lasting=None)
    assert (found if before.details == after.details else Difference.CHANGE) == expected


@SEEDED
@given(st.sampled_from(Kind), st.lists(st.booleans(), max_size=12))
def test_a_value_that_is_sent_twice_is_never_lost_and_a_stamp_is_one_change_at_most(kind, moves):
    version = last = [stamp("place", "0", kind)]
    value = running = 0
    for moved in moves:
        value += moved
        running = running + 1 if moved else 0
        now = [stamp("place", str(value), kind)]
        if difference := judge(version, last, now, lasting=None):
            version = now
        last = follow(last, now)
        if not moved or kind is Kind.EDIT:
            assert version == now
        elif running > 1:
            assert not difference
