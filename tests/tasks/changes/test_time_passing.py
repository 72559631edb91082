"""A time that has aged is no change, and one that was edited is."""

from datetime import UTC, datetime, timedelta

import pytest

from nightcrawl.tasks.extract.content import Content
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.extract.digests.details import details_of
from nightcrawl.tasks.extract.digests.stamps import Difference

NOW = datetime(2026, 3, 1, 9, 30, tzinfo=UTC)  # a Sunday


def difference(old, new, days=1, ignore=()):
    before = details_of(old, ignore, now=[NOW])
    after = details_of(new, ignore, now=[NOW + timedelta(days=days)])
    if before.details != after.details:
        return Difference.CHANGE
    return stamps.judge(before.stamps, before.stamps, after.stamps, lasting=None)


def ticket(words):
    return Content(f"Pump\nAnn: {words}, it leaks.", markdown=f"# Pump\n\nAnn: {words}, it leaks.")


@pytest.mark.parametrize(
    ("old", "new", "days"),
    [
        ("13 days ago", "14 days ago", 1),
        ("13 days ago", "15 days ago", 0),  # the first came from a cache
        ("just now", "a day ago", 1),
        ("23 hours ago", "yesterday", 0.1),
        ("30 hours ago", "yesterday", 0.1),
        ("yesterday", "2 days ago", 1),
        ("2 weeks ago", "2 weeks, 1 day ago", 1),
        ("about 1 year ago", "over 1 year ago", 30),
        ("3 days ago", "about 2 months ago", 50),
        ("約17時間前", "2日前", 1),
        ("vor 29 Tagen", "vor etwa 1 Monat", 1),
        ("in 3 days", "in 2 days", 1),
        ("in 1 week", "in 6 days", 5),
        ("in 2 hours", "22 hours ago", 1),
        ("tomorrow", "today", 1),
        ("5 minutes ago", "Today at 9:25 AM", 0.1),
        ("Today 08:03", "Yesterday 08:03", 1),
        ("Yesterday 14:03", "28 Feb 2026, 14:03", 1),
        ("Yesterday at 2:03 PM", "Saturday at 2:03 PM", 1),
        ("Friday at 2:03 PM", "Feb 27, 2026", 6),
        ("Feb 27 at 14:03", "Feb 27, 2026 at 14:03", 365),
        ("今日", "2026/03/01", 1),
        ("02/28/26: Yesterday 14:03", "02/28/26: 14:03", 1),
    ],
)
def test_a_time_that_has_aged_is_no_change(old, new, days):
    assert difference(ticket(old), ticket(new), days) == Difference.NONE
    assert difference(ticket(f"{old} now here"), ticket(f"{new} nowhere"), days)


@pytest.mark.parametrize(
    ("old", "new", "days"),
    [
        ("Delivery in 3 days", "Delivery in 5 days", 1),
        ("Delivery in 3 days", "Delivery in 4 days", 0),
        ("Delivery in 5 days", "Delivery in 3 days", 0.5),
        ("Delivery in 3 days", "Delivery in 2 days", 3),
        ("Delivery in 3 days", "Delivery in 1 week", 1),
        ("in less than 3 days", "in more than 3 days", 1),
        ("The ferry sails today", "The ferry sails tomorrow", 1),
        ("The ferry sails today", "The ferry sails 2 March 2026", 0),
        ("The ferry sails today", "The ferry sails today at 14:03", 0),
        ("Today 14:03", "Yesterday 15:03", 1),
        ("Valid for 14 days", "Valid for 30 days", 16),
        ("It has been up for 40 days", "It has been up for 47 days", 7),
        ("Updated 3 days ago", "Updated 2 hours ago", 1),
        ("Updated 3 days ago", "Updated 4 days ago", 10),
        ("Founded 10 years ago", "Founded 25 years ago", 1),
        ("last month", "last year", 1),
        ("Yesterday", "3 Jan 2026", 1),
        ("1 March 2026", "2 March 2026", 1),
        ("03/04/2026", "04/03/2026", 1),
        ("Monday 3 March", "Tuesday 3 March", 1),
        ("today or tomorrow", "tomorrow or today", 0),
        ("Paid, sent today", "Paid today, sent", 0),
        ("Sent", "Sent today", 0),
    ],
)
def test_an_edit_is_a_change(old, new, days):
    assert difference(ticket(old), ticket(new), days) == Difference.CHANGE


@pytest.mark.parametrize("column", ["title", "description", "author"])
def test_a_time_ages_in_other_columns_too(column):
    def page(words):
        return Content("It leaks.", **{column: words})

    assert not difference(page("Ann, 3 days ago"), page("Ann, 4 days ago"))
    assert difference(page("Ann, 3 days ago"), page("Ann, 1 day ago"))
    assert difference(page("Ann, 3 days ago"), page("Bo, 4 days ago"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("13 days ago", "[13 days](/t?age=13) ago"), ("2 weeks ago", "[2 weeks](/t?age=14) ago")),
        (("29日前", "[29日](/t)前"), ("約1ヶ月前", "約[1ヶ月](/t)前")),
        (("Yesterday", "[Yesterday](/yesterday)"), ("28.02.2026", "[28.02.2026](/2026/02/28)")),
        (("hier", "![fichier]\n\nhier"), ("il y a 2 jours", "![fichier]\n\nil y a 2 jours")),
    ],
)
def test_a_time_ages_however_it_is_marked_up(old, new):
    assert not difference(*(Content(text, markdown=markdown) for text, markdown in (old, new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[3 May 2026](/a.pdf)", "[3 May 2026](/b.pdf)"),
        ("## 3 May 2026", "### 3 May 2026"),
        ("![4 May 2026](/a.png) 3 May 2026", "![5 May 2026](/a.png) 3 May 2026"),
    ],
)
def test_the_markup_of_a_date_still_counts(old, new):
    assert difference(*(Content("3 May 2026", markdown=markdown) for markdown in (old, new)))


def test_a_byline_that_was_read_from_a_time_ages_with_it():
    day, moment = datetime(2026, 2, 28, tzinfo=UTC), NOW - timedelta(days=7)
    assert not difference(
        Content("By Ann Lee Yesterday", author="Ann Lee Yesterday"),
        Content("By Ann Lee 28 Feb 2026", published_at=day),
    )
    assert not difference(
        Content("A week ago", modified_at=moment),
        Content("A week ago", modified_at=moment + timedelta(days=1)),
    )
    assert difference(
        Content("3 days ago", published_at=moment), Content("4 days ago", published_at=day)
    )


def test_ignored_times_are_not_judged():
    old, new = ticket("seen 3 days ago"), ticket("seen 1 hour ago")
    assert not difference(old, new, ignore=["seen .* ago"])


def test_the_time_of_capture_is_no_part_of_a_version():
    first, second = (
        details_of(ticket("3 days ago"), (), now=[NOW + timedelta(hours=hours)]).stamps
        for hours in (0, 5)
    )
    assert stamps.values(first) == stamps.values(second)
    assert stamps.follow(first, second) == second
