"""What is real is fetched whole, in any order. Views and recombined queries are sampled."""

import calendar
import random
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode

import pytest

from nightcrawl.tasks.frontier.patterns.learner import Patterns
from nightcrawl.tasks.frontier.patterns.stats import Fault
from tests.tasks.frontier.in_memory import DAY, NOW
from tests.tasks.frontier.patterns.sites import WORDS, Crawl, Page, number, prose, sentence

any_order = pytest.mark.parametrize("seed", [None, 1, 2])
FIRST_DAY = date(2026, 3, 1)


def shop(view, answer, item="/catalogue/{}", items=60):
    """Each item links to one view of itself, whose page `answer` gives by the item's number."""
    pages = {"/": lambda: Page("Welcome", [item.format(n) for n in range(100, 100 + items)])}
    for n in range(100, 100 + items):
        pages[item.format(n)] = lambda n=n: Page(prose(n), [view.format(n)])
        pages[view.format(n)] = lambda n=n: answer(n)
    return lambda path: pages[path]()


@any_order
@pytest.mark.parametrize(
    ("item", "view"),
    [
        ("/catalogue/{}", "/catalogue/{}/reviews"),
        ("/catalogue/{}", "/catalogue/{}?tab=reviews"),
        ("/catalogue/{}", "/avis.php?produit={}"),
        ("/index.php?id={}", "/index.php?id={}&do=reviews"),
    ],
)
@pytest.mark.parametrize(
    "empty",
    [lambda n: "No reviews yet", lambda n: sentence(f"{n} 0"), lambda n: f"{prose(n)}\nなし"],
    ids=["a notice", "a part of the item", "the item and a notice"],
)
@pytest.mark.slow
def test_reviews_are_fetched_though_few_items_have_any(item, view, empty, seed):
    site = shop(view, lambda n: Page(prose(-n) if n in (231, 248) else empty(n)), item, 150)
    assert len(Crawl(site, "/", seed=seed).requested) == 301


@any_order
@pytest.mark.parametrize("bolt", ["/bolts/{}", "/bolts/m8-{}", "/item.php?sku={}"])
def test_items_that_differ_only_in_their_figures_are_fetched(bolt, seed):
    def site(path):
        n = number(path)
        if "page" not in path:
            return Page(f"Hex bolt\nLength {n % 30 * 5 + 500} mm\nPrice {n // 30 * 0.05:.2f}")
        links = [bolt.format(n * 10 + i) for i in range(10)]
        return Page("Hex bolt\n" * 10, [*links, f"/bolts?page={min(n + 1, 30)}"])

    assert len(Crawl(site, "/bolts?page=1", seed=seed).requested) == 330


@pytest.mark.parametrize("photo", ["/photo/{}", "/gallery.php?album=sea&photo={}"])
def test_pages_that_differ_only_in_their_picture_are_fetched(photo):
    def site(path):
        n = number(path)
        return Page("Next", [photo.format(min(n + 1, 400))], pictures=["/logo.png", f"/{n}.jpg"])

    assert len(Crawl(site, photo.format(1)).requested) == 400


@any_order
@pytest.mark.parametrize(
    "day", ["/rates/{:%Y-%m-%d}", "/rates/{:%Y/%m/%d}", "/kurs?am={:%d.%m.%Y}", "/fx?d={:%d%b%y}"]
)
@pytest.mark.slow
def test_daily_rates_are_followed_back_over_weekends_while_their_future_is_cut(day, seed):
    days = {day.format(FIRST_DAY + timedelta(n)): n for n in range(-400, 4000)}

    def site(path):
        n = days[path]
        links = [day.format(FIRST_DAY + timedelta(m)) for m in (max(n - 1, -400), n + 1)]
        rate = f"EUR {random.Random(n).uniform(1.05, 1.09):.3f}"
        return Page("No rate" if n > 0 or n % 7 > 4 else rate, links)

    fetched = [days[path] for path in Crawl(site, day.format(FIRST_DAY), seed=seed).requested]
    assert sum(n <= 0 for n in fetched) == 401
    assert max(fetched) < 1500


@pytest.mark.parametrize("notice", ["/notices/{}", "/notices?id={}", "/notices/2026/{}/view"])
@pytest.mark.parametrize("is_chain", [False, True])
def test_live_notices_are_found_behind_expired_ones(notice, is_chain):
    def site(path):
        if path == "/notices":
            return Page("Notices", [notice.format(n) for n in range(1 if is_chain else 65)])
        n = number(path)
        links = [notice.format(min(n + 1, 64))] * is_chain
        return Page(prose(n), links) if n >= 45 else Page("Expired", links, Fault.NOINDEX)

    assert len(Crawl(site, "/notices").requested) == 66


@pytest.mark.parametrize("view", ["/de/catalogue/{}", "/catalogue/{}?lang=de"])
def test_translations_are_fetched(view):
    assert len(Crawl(shop(view, lambda n: Page(prose(-n))), "/").requested) == 121


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        (lambda n: Page(prose(n)), "repeated the page that links to them"),
        (lambda n: Page(prose(-n), [], Fault.NOINDEX), "said noindex"),
        (lambda n: Page(fault=Fault.REFUSED), "were refused"),
    ],
)
def test_a_view_is_sampled_across_its_pattern(answer, evidence):
    crawl = Crawl(shop("/catalogue/{}/print", answer, items=100), "/")
    sampled = [number(path) for path in crawl.requested if "print" in path]
    assert sampled == [100, 101, 102, 110, 134, 174]
    last = [*crawl.postponed.values()][-1]
    assert (last.reason, last.detail) == ("junk", f"/catalogue/*/print: 6 samples {evidence}")


def test_a_view_stays_closed_when_a_sample_from_another_kind_of_page_has_the_same_fault():
    def site(path):
        if path == "/":
            return Page("Welcome", [f"/w/Topic_{n}" for n in range(100, 160)])
        n = int(path.partition("Topic_")[2][:3])
        if "oldid" in path:
            return Page(prose(path), [], Fault.NOINDEX)
        links = [f"/w?title=Topic_{n}&oldid={n + 500}"]
        if "redirect" in path:  # the page that a move leaves behind
            return Page(prose(path), [f"/w?title=Topic_{n}&oldid=900"])
        return Page(prose(n), links + [f"/w?title=Topic_{n}&redirect=no"] * (n == 159))

    crawl = Crawl(site, "/")
    [last] = [key for key in crawl.postponed if "oldid=900" in key]
    crawl.entries = {last: crawl.entries[last]} | crawl.entries  # so it is next week's sample
    requested = crawl.visit_all(NOW + 8 * DAY)
    assert [path for path in requested if "oldid" in path] == ["/w?title=Topic_159&oldid=900"]


def test_a_sample_with_content_reopens_its_pattern():
    site = shop("/de/catalogue/{}", lambda n: Page(prose(n if n < 130 else -n)))
    assert len(Crawl(site, "/").requested) == 121


def test_a_closed_pattern_is_sampled_each_week_and_can_reopen():
    is_open = False
    crawl = Crawl(shop("/catalogue/{}/more", lambda n: Page(prose(-n if is_open else n))), "/")
    for days, samples in ((1, 0), (8, 1)):
        crawl.visit_all(NOW + days * DAY)
        assert (crawl.count("/more"), len(crawl.requested)) == (samples, 61 + samples)
    is_open = True
    assert len(crawl.visit_all(NOW + 16 * DAY)) == 121


def test_a_view_that_is_the_only_way_to_content_stays_open():
    views = shop("/catalogue/{}/files", lambda n: Page("Files", [f"/file/{-n}"], Fault.NOINDEX))
    crawl = Crawl(lambda path: Page(prose(path)) if "/file/" in path else views(path), "/")
    assert crawl.count("/file/") == 60


def tracker(path):
    """Forty tickets, in a list that can be sorted and filtered. It shows 25 a page."""
    if path.startswith("/ticket"):
        return Page(
            f"{sentence(number(path))}\n{prose(path)}", [f"/query?by={WORDS[number(path) % 4]}"]
        )
    query = dict(parse_qsl(path.partition("?")[2]))
    page = int(query.pop("page", 1))
    rows = (
        random.Random(str(query)).sample(range(25), 15)
        if query
        else range(40)[page * 25 - 25 :][:25]
    )
    options = [{key: word} for key in ("sort", "by", "group", "state") for word in WORDS[:6]]
    links = [f"/query?{urlencode(query | one)}" for one in (*options, {"desc": 1}, {"page": 2})]
    return Page("\n".join(map(sentence, rows)), [*links, *(f"/ticket/{n}" for n in rows)])


@pytest.mark.parametrize("seed", [None, *range(5)])
def test_a_sorted_and_filtered_list_costs_little_and_hides_nothing(seed):
    crawl = Crawl(tracker, "/query", seed=seed)
    assert crawl.count("/ticket/") == 40
    assert crawl.count("/query") <= 100
    assert "/…?sort=*" in {one.detail.partition(":")[0] for one in crawl.postponed.values()}


@any_order
def test_a_filter_that_shows_more_is_tried_on_every_list(seed):
    def site(path):
        if path == "/" or "ticket" in path:
            return Page(prose(path), [f"/p/{n}/issues" for n in range(12)])
        start, _, query = path.partition("?")
        tickets = [f"/p/ticket/{number(start)}-{'closed' in query:d}{n}" for n in range(5)]
        filters = [f"{start}?type=all&state={state}" for state in (*WORDS, "closed")]
        shown = tickets if not query or "closed" in query else tickets[:3]
        return Page("\n".join(map(sentence, shown)), [*shown, *filters])

    crawl = Crawl(site, "/", seed=seed)
    assert crawl.count("/ticket/") == 120
    assert crawl.count("state=") <= 60  # of 156


def test_a_page_with_something_of_its_own_is_always_revisited():
    def site(path):
        return Page(prose(path)) if path == "/query?sort=heron" else tracker(path)

    assert "/query?sort=heron" in Crawl(site, "/query").visit_all(NOW + DAY)


def test_a_new_path_is_fetched_whatever_is_known_of_its_parameters():
    def site(path):
        if path.startswith("/story"):
            return Page(prose(path), [f"/story{min(number(path) + 1, 200)}?sort=mill"])
        return tracker(path)

    assert Crawl(site, "/query", "/story1").count("/story") == 200


@pytest.mark.parametrize(
    "link", ["/timeline?from=2026-03-01T10:{}", "/login?next=%2Fcatalogue%2F{}"]
)
def test_a_date_or_a_return_address_names_no_new_thing(link):
    def answer(n):
        return Page("Sign in" if "login" in link else f"{sentence('100 0')}\n{sentence(f'{n} 0')}")

    assert len(Crawl(shop(link, answer), "/").requested) <= 61 + 10


@pytest.mark.parametrize("link", ["/agenda?m={1}&y={0}", "/agenda?mois={0}-{1:02}"])
def test_an_empty_calendar_is_cut_within_three_years(link):
    months = {link.format(2000 + n // 12, n % 12 + 1): n for n in range(600)}

    def site(path):
        n = months[path]
        grid = calendar.month(2000 + n // 12, n % 12 + 1)
        return Page(grid, [link.format(2000 + m // 12, m % 12 + 1) for m in (n - 1, n + 1)])

    assert len(Crawl(site, link.format(2026, 3)).requested) <= 36


def test_the_state_of_other_rules_is_dropped_and_their_postponed_urls_are_reopened():
    old = Patterns(b"x\x01 any bytes")
    assert (old.reopened, old.dump()) == (True, Patterns().dump())
    assert not Patterns(old.dump()).reopened
