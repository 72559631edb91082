"""A copy says nothing of its own. Each pair here is alike enough to be proposed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.tasks.dedup.copies import Text, is_copy, parents_of
from nightcrawl.tasks.web.text.statements import statements_of

ABOVE = "The trust keeps the harbour open all year. Its pilots meet every vessel at the bar."
BELOW = "Questions go to the harbour office. It opens at nine, and closes for lunch."
PLACES = {
    "first": f"{{}}\n{ABOVE}\n{BELOW}",
    "middle": f"{ABOVE}\n{{}}\n{BELOW}",
    "last": f"{ABOVE}\n{BELOW}\n{{}}",
}
SITES = {
    "same site": "http://a.test/two",
    "other site": "http://b.test/two",
    "child": "http://a.test/one/2",
}


def text(body, url="http://a.test/one", title="Harbour rules"):
    return Text(url, statements_of(title, body))


@pytest.mark.parametrize("url", SITES.values(), ids=SITES)
@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "This lease is between the trust and Acme Ltd.",
            "This lease is between the trust and Bolt AG.",
        ),
        ("Release 2.4.1", "Release 2.4.2"),
        ("Location: Leeds", "Location: York"),
        ("Leeds", "York"),
        ("Certificates are always verified.", "Certificates are never verified."),
        ("Always verified.", "Never verified."),
        ("Oat bar: free from nuts", "Peanut bar: contains peanuts"),
        ("We keep your data for 30 days.", "We keep your data for 90 days."),
        ("The excess is £1,500.00 a claim", "The excess is £1,500.50 a claim"),
        ("The excess is £15", "The excess is $15"),
        ("Store above -5 degrees", "Store above +5 degrees"),
        ("Take 10mg, up to 4 times", "Take 4mg, up to 10 times"),
        ("Printed in Germany", "Printed in China"),
        ("First published in 1954", "First published in 1961"),
        ("Get our newsletter for £5", "Get our newsletter for £7"),
        ("Ships in 3 days", "Ships in 5 days"),
        ("Date: 2025-05-03 19:30", "Date: 2025-05-07 19:30"),
        ("Nuts\tyes\nMilk\tno", "Nuts\tno\nMilk\tyes"),
        ("Width\n40\nHeight\n60", "Width\n60\nHeight\n40"),
        ("환불은 7일 이내, 수수료 10%", "환불은 7일 이내, 수수료 15%"),
        ("この製品は卵を含みます。", "この製品は卵を含みません。"),
        ("Nachdruck der Ausgabe von 1890", "Nachdruck der Ausgabe von 1923"),
        ("転載を許可します。", "転載を禁止します。"),
    ],
)
def test_a_page_with_its_own_name_figure_or_statement_is_no_copy(one, other, place, url):
    first, second = text(place.format(one)), text(place.format(other), url)
    assert not is_copy(second, first)
    assert not is_copy(first, second)


@pytest.mark.parametrize("url", SITES.values(), ids=SITES)
@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize(
    "clause",
    [
        "The tenant pays for dredging.",
        "Contains peanuts",
        "Fee: 12",
        "Starts 19:30",
        "Due: 2025-05-03",
    ],
)
def test_the_fuller_text_is_no_copy_of_the_one_that_it_contains(clause, place, url):
    assert not is_copy(text(place.format(clause), url), text(place.format("")))
    assert is_copy(text(place.format(""), url), text(place.format(clause)))


@pytest.mark.parametrize("url", SITES.values(), ids=SITES)
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Oat bar", "Peanut bar"),
        ("Oat bar | Shop", "Peanut bar | Shop"),
        ("Notes", "2.4.2 | Notes"),
    ],
)
def test_a_page_with_its_own_title_is_no_copy(one, other, url):
    assert not is_copy(text(ABOVE, url, other), text(ABOVE, title=one))
    assert not is_copy(text(ABOVE, url, one), text(ABOVE, title=other))


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://b.test/x", True),
        ("http://a.test/2.0/one", True),
        ("http://a.test/red/one", False),
        ("http://a.test/one?c=2", False),
    ],
)
def test_a_titles_last_part_is_the_sites_name_only_elsewhere(url, expected):
    assert is_copy(text(ABOVE, url, "Mug - Red"), text(ABOVE, title="Mug - Blue")) == expected


@pytest.mark.parametrize("url", SITES.values(), ids=SITES)
@pytest.mark.parametrize("place", [PLACES["first"], PLACES["last"]])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("", "Reprinted with permission from the Harbour Gazette."),
        ("", "© 2025 Herald. All rights reserved."),
        ("", "Nachdruck mit Genehmigung der Hafenzeitung"),
        ("Printed 2025-01-02 10:31", "Printed on 13 April 2025"),
        ("", "Sign up for our newsletter!"),
        ("", "Printed copy."),
        ("1,204 views", "1,377 views"),
        ("Posted 3 hours ago", "Posted 5 days ago"),
        ("25日前に追加", "1分前に追加"),
    ],
)
def test_a_credit_a_counter_or_an_age_leaves_it_a_copy(one, other, place, url):
    assert is_copy(text(place.format(other), url), text(place.format(one)))


@pytest.mark.parametrize("place", [PLACES["first"], PLACES["last"]])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("© 2024 Gazette", "© 2025 Herald. All rights reserved."),
        ("Follow us for local news.", "Sign up for our newsletter!"),
        ("Reprinted from the edition of 1890", "Reprinted from the edition of 1923"),
        ("Nachdruck aus dem Jahr 1890", "Nachdruck aus dem Jahr 1923"),
    ],
)
def test_only_another_site_may_give_a_copy_another_credit(one, other, place):
    for site, url in SITES.items():
        expected = site == "other site"
        assert is_copy(text(place.format(other), url), text(place.format(one))) == expected


def test_a_reprint_that_names_its_original_may_have_any_frame():
    original, elsewhere = text(f"{ABOVE}\n{BELOW}"), SITES["other site"]
    framed = f"Coastal Wire\n{ABOVE}\n{BELOW} (Taken over.)"
    assert is_copy(text(framed, elsewhere), original, is_named=True)
    assert not is_copy(text(framed, elsewhere), original)
    assert not is_copy(text(framed, SITES["same site"]), original, is_named=True)
    for other in (
        f"{ABOVE} It is dredged.\n{BELOW}",
        f"{ABOVE}\nIt never opens.",
        f"{framed}\nFee: 12",
    ):
        assert not is_copy(text(other, elsewhere), original, is_named=True)


def test_a_credit_may_end_the_last_paragraph():
    assert is_copy(text(f"{ABOVE} (Reprinted with thanks.)", SITES["same site"]), text(ABOVE))


def test_a_very_long_text_has_few_statements_and_is_still_compared_to_its_end():
    rows = "".join(f"Row {n}\t{n}\n" for n in range(200_000))
    one, other = text(f"{rows}Paid"), text(f"{rows}Owed", SITES["same site"])
    assert len(one.statements) < 40_000
    assert not is_copy(other, one)
    assert is_copy(text(f"{rows}Paid", SITES["same site"]), one)


@pytest.mark.parametrize(
    ("url", "parents"),
    [
        ("/a/b/c", ["/a/b", "/a/b/", "/a", "/a/"]),
        ("/a.pdf", ["/a"]),
        ("/p?id=1&print=1", ["/p?print=1", "/p?id=1", "/p"]),
        ("/a", []),
    ],
)
def test_parents(url, parents):
    assert list(parents_of(f"http://a.test{url}")) == [f"http://a.test{one}" for one in parents]


LINES = st.lists(st.text("abc1 .:\t", min_size=1, max_size=12), min_size=1, max_size=8)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(LINES, LINES, st.sampled_from([SITES["same site"], "http://a.test/two?x=1"]))
def test_on_one_site_a_copy_has_no_letter_that_its_original_lacks(ours, theirs, url):
    ours, theirs = "\n".join([ABOVE, *ours, "zz"]), "\n".join([ABOVE, *theirs, "zz"])
    if is_copy(text(ours.replace("c", "ж"), url), text(theirs)):
        assert "c" not in ours
