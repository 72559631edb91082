"""Error pages that answer 200, in languages that no word list knows."""

from functools import partial
from itertools import count

import pytest

from nightcrawl.tasks.web.urls.probes import is_probe
from tests.crawler import prose
from tests.tasks.changes.outages.nights import Site

pytestmark = pytest.mark.slow
PATHS = ["", *(f"{folder}/{n}" for folder in ("a", "b") for n in range(10))]
NEW = [f"c/{name}" for name in ("kot", "pies", "ryba", "ptak")]
MISSING = "Nie znaleziono", "Strona /{path} nie istnieje albo została przeniesiona gdzie indziej."
LOGIN = "Giriş yapın", "/{path} sayfasını görmek için lütfen üye girişi yapın."
CHECK = "Xác minh", "Chúng tôi đang kiểm tra trình duyệt của bạn. Mã yêu cầu: {id}."
DOCUMENTS = "SELECT count(*) FROM stored.pages WHERE quality IN ('ok', 'thin') AND NOT gone"
_ids = count(70_000)


def plain(heading, text):
    return f"<title>{heading}</title><main><h1>{heading}</h1><p>{text}</p></main>"


def framed(heading, text):
    """One title for all pages, and more words in the frame than in the page."""
    top, bottom = (f"<p>{prose(place, 100)}</p>" for place in ("top", "bottom"))
    return f"<title>Sklep</title><main>{top}<h2>{heading}</h2><p>{text}</p>{bottom}</main>"


def answer(path, *, errors=(), error=None, unknown=None, layout=plain):
    """`unknown` is the error page for a URL that does not exist, or None for a real error."""
    if path in errors or path not in PATHS:
        notice = error if path in errors else unknown
        return notice and layout(notice[0], notice[1].format(path=path, id=next(_ids)))
    return layout(prose(f"heading {path}", 3), prose(path))


@pytest.mark.parametrize("errors", [PATHS[3:4], PATHS[4:]], ids=["one", "17 of 21"])
@pytest.mark.parametrize(("error", "layout"), [(MISSING, framed), (LOGIN, plain), (CHECK, framed)])
def test_an_error_page_replaces_no_text(error, errors, layout):
    sound = partial(answer, layout=layout)
    site, broken = Site(PATHS, sound, batch=11), partial(sound, errors=errors, error=error)
    assert site.night(PATHS, broken) == site.night(errors, broken) == []
    assert site.night(PATHS, sound) == []
    assert site.column("SELECT key FROM stored.held WHERE state IN ('held', 'postponed')") == []


def test_one_text_on_many_urls_is_never_believed_though_it_reaches_them_night_by_night():
    site, broken = Site(PATHS, answer, batch=21), partial(answer, errors=PATHS[1:4], error=CHECK)
    for path in PATHS[1:4]:
        assert site.night([path], broken) == []
    assert site.night(PATHS, broken, days=30) == []


@pytest.mark.parametrize(("error", "layout"), [(MISSING, framed), (CHECK, plain)])
@pytest.mark.parametrize(("deleted", "due"), [(["a/3"], ["a/3"]), (PATHS[2:6], PATHS)])
def test_a_page_that_answers_like_one_that_cannot_exist_is_gone(deleted, due, error, layout):
    sound = partial(answer, layout=layout, unknown=error)
    site, after = Site(PATHS, sound, batch=21), partial(sound, errors=deleted, error=error)
    assert site.night(due, after) == []
    assert sum(map(is_probe, site.requests)) == 1
    assert site.night(deleted, after) == [(path, "gone") for path in deleted]
    assert site.night(deleted, after, days=30) == []
    assert site.night(deleted, sound) == [(path, "back") for path in deleted]


@pytest.mark.parametrize("due", [PATHS, ["b/1"]])
def test_a_login_on_a_whole_folder_makes_no_page_gone(due):
    def walled(path):
        return answer(path, errors=[path] if path.startswith("b/") else (), error=LOGIN)

    site = Site(PATHS, answer, batch=21)
    assert [site.night(due, walled) for _ in range(3)] == [[], [], []]


def test_a_bot_check_on_most_pages_and_on_unknown_urls_makes_no_page_gone():
    errors = set(PATHS) - {"", "a/0", "a/1", "b/0"}
    site = Site(PATHS, answer, batch=21)
    walled = partial(answer, errors=errors, error=CHECK, unknown=CHECK)
    assert [site.night(PATHS, walled) for _ in range(3)] == [[], [], []]


@pytest.mark.parametrize("layout", [plain, framed])
def test_short_edits_under_their_own_headlines_are_reported_at_once(layout):
    def edited(path):
        return layout(prose(f"heading {path}", 3), "Wyprzedane.")

    sound = partial(answer, layout=layout)
    site = Site(PATHS, sound, batch=21)
    changes = site.night(PATHS, lambda path: (edited if path in PATHS[1:5] else sound)(path))
    assert (changes, site.requests) == ([(path, "changed") for path in PATHS[1:5]], PATHS)


@pytest.mark.parametrize("paths", [PATHS, PATHS[:1]])
def test_a_short_text_under_a_new_title_is_only_postponed(paths):
    site = Site(paths, answer, batch=21)
    rewritten = partial(answer, errors=paths[-1:], error=("Zamknięte", "Dziękujemy za te lata."))
    assert site.night(paths, rewritten) == site.night(paths, rewritten, days=6) == []
    assert site.night(paths, rewritten, days=2) == [(paths[-1], "changed")]


@pytest.mark.parametrize(("error", "unknown", "kept"), [(MISSING, MISSING, 0), (LOGIN, None, 1)])
def test_new_urls_that_show_one_error_page_are_not_each_a_document(error, unknown, kept):
    first = partial(answer, errors=NEW, error=error, unknown=unknown)
    site = Site(PATHS, first, batch=1)
    site.night(NEW, first)
    assert site.column(DOCUMENTS) == [len(PATHS) + kept]


def test_new_pages_that_differ_in_one_figure_are_all_kept_and_cost_no_probe():
    def bolts(path):
        return plain("Śruby", f"Ta śruba ma {NEW.index(path)} mm. Stały adres: /{path}")

    site = Site(PATHS, answer)
    assert (site.night(NEW, bolts), site.requests) == (sorted((path, "new") for path in NEW), NEW)


@pytest.mark.parametrize(("is_missing", "kind"), [(True, "gone"), (False, "changed")])
def test_a_longer_text_under_a_new_title_waits_only_for_the_probe(is_missing, kind):
    text = "Nie znaleziono", prose("advice", 90)
    after = partial(answer, errors=["a/3"], error=text, unknown=text if is_missing else None)
    site = Site(PATHS, answer)
    nights = [site.night(["a/3"], after) for _ in range(2)]
    assert nights == ([[], [("a/3", kind)]] if is_missing else [[("a/3", kind)], []])


def test_a_new_url_behind_a_bot_check_is_no_document_until_it_shows_its_own_text():
    site, due = Site(PATHS, answer, batch=21), [*PATHS[1:4], NEW[0]]
    checked = partial(answer, errors=due, error=CHECK)
    for _ in range(3):
        site.night(due, checked)
        assert site.column(DOCUMENTS) == [len(PATHS)]
    site.night(due, lambda path: answer(path) or plain("Kot", prose(path)))
    assert site.column(DOCUMENTS) == [len(PATHS) + 1]


def in_stock(path):
    """One short template, with a figure of its own for each page and 0 for an unknown URL."""
    amount = 100 + (PATHS + NEW).index(path) if path in PATHS + NEW else 0
    return plain("Stan magazynu", f"W naszym magazynie jest teraz {amount} sztuk tego towaru.")


@pytest.mark.parametrize("unknown", [answer, in_stock])
def test_short_texts_that_differ_in_a_figure_of_their_own_are_only_postponed(unknown):
    def after(path):
        return (in_stock if path in due else unknown if is_probe("/" + path) else answer)(path)

    site, due = Site(PATHS, answer, batch=21), [*PATHS[1:4], NEW[0]]
    assert site.night([*PATHS, NEW[0]], after) == [(NEW[0], "new")]
    assert site.column(DOCUMENTS) == [len(PATHS) + 1]
    assert site.night(due, after) == []
    assert site.night(due, after, days=7) == [(path, "changed") for path in PATHS[1:4]]
