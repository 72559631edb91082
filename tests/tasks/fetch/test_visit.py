import pytest

from nightcrawl.tasks.entry import Entry
from tests.tasks.fetch.scripted import Scripted, answer
from tests.tasks.frontier.in_memory import NOW, SECOND, SITE

URL = SITE + "a"


@pytest.fixture
def visit(tmp_path):
    """Answers one URL in lease after lease, each with the entry that the last one left."""
    entry = Entry(URL, URL, seed=SITE)

    def visit(*args, **fields):
        nonlocal entry
        lease = Scripted(tmp_path / str(len(list(tmp_path.iterdir()))))
        lease.host.queue.add(entry)
        lease.robots(404)
        lease.next().conclude(answer(URL, *args, **fields))
        following, rows = lease.next(), lease.results()
        (row,) = rows["visits"]
        entry = entry._replace(**row | {"role": entry.role})
        return row | {
            "outcome": rows["fetches"][-1]["outcome"],
            "pending": [pending["sight"] for pending in rows["pending"]],
            "noindex": [pending["noindex"] for pending in rows["pending"]],
            "found": {found["key"]: found["reason"] for found in rows["found"]},
            "next": following and following.entry.url,
        }

    return visit


def pick(row, names):
    return tuple(row[name] for name in names.split())


def test_a_body_is_queued_for_extraction_and_its_links_are_judged(visit):
    links = '<a href=/b>b</a><a href=/c rel=nofollow>c</a><a href="http://other.test/">d</a>'
    row = visit(200, links, {"ETag": '"1"'})
    assert pick(row, "state outcome etag pending next") == (
        "fetched",
        "ok",
        '"1"',
        ["body"],
        SITE + "b",
    )
    assert row["found"] == {
        SITE + "b": None,
        SITE + "c": "nofollow",
        "http://other.test/": "out_of_scope",
    }


@pytest.mark.parametrize(("status", "outcome"), [(304, "not_modified"), (200, "unchanged")])
def test_the_same_body_refers_to_its_first_capture(visit, status, outcome):
    first = visit(200, "<p>One", {"ETag": '"1"'})
    row = visit(status, "<p>One" if status == 200 else "")
    assert pick(row, "outcome pending etag capture_id") == (
        outcome,
        ["same"],
        '"1"',
        first["capture_id"],
    )


def test_a_new_robots_header_counts_as_a_new_body(visit):
    visit(200, "<p>One")
    row = visit(200, "<p>One", {"X-Robots-Tag": "noarchive"})
    assert pick(row, "outcome reason pending") == ("withheld", "noarchive", ["withheld"])


def test_an_error_is_tried_again_and_leaves_the_capture(visit):
    capture = visit(200, "<p>One")["capture_id"]
    rows = [visit(500, "<p>Oops") for _ in range(3)]
    assert [row["state"] for row in rows] == ["retry", "retry", "failed"]
    assert [(row["next_visit_at"] - NOW) / SECOND for row in rows[:2]] == [2, 4]
    assert [pick(row, "capture_id pending") for row in rows] == [(capture, [])] * 3


@pytest.mark.parametrize(("status", "pending"), [(404, [[], ["gone"]]), (410, [["gone"]])])
def test_a_page_is_gone_after_two_404s_or_one_410(visit, status, pending):
    visit(200, "<p>One")
    assert [visit(status)["pending"] for _ in pending] == pending


@pytest.mark.parametrize(("status", "pending"), [(301, ["moved"]), (302, ["detour"])])
def test_a_redirect_is_followed_next_and_a_permanent_one_moves_the_page(visit, status, pending):
    visit(200, "<p>One")
    row = visit(status, headers={"Location": "/b"})
    assert pick(row, "state redirects_to next pending") == (
        "redirect",
        SITE + "b",
        SITE + "b",
        pending,
    )


@pytest.mark.parametrize(
    ("status", "headers"),
    [(304, {}), (206, {}), (302, {}), (302, {"Location": "ftp://site.test/"})],
)
def test_an_answer_that_makes_no_sense_is_a_failure(visit, status, headers):
    assert pick(visit(status, headers=headers), "outcome reason pending") == (
        "failed",
        "bad_response",
        [],
    )


def test_a_validator_that_cannot_be_sent_back_is_not_kept(visit):
    assert visit(200, "<p>One", {"ETag": "a\0b"})["etag"] is None


def test_a_robots_header_on_a_304_replaces_the_stored_one(visit):
    visit(200, "<p>One", {"ETag": '"1"'})
    row = visit(304, headers={"X-Robots-Tag": "noindex"})
    assert pick(row, "state etag noindex") == ("fetched", '"1"', [True])
    assert pick(visit(304), "state etag") == ("fetched", '"1"')
    row = visit(304, headers={"X-Robots-Tag": "noindex, noarchive"})
    assert pick(row, "reason pending") == ("noarchive", ["withheld"])
    assert pick(visit(304, headers={"X-Robots-Tag": "all"}), "state etag") == ("queued", None)
    assert pick(visit(200, "<p>One"), "pending noindex") == (["body"], [False])


def test_a_page_that_stops_redirecting_is_read_again(visit):
    visit(200, "<p>One")
    visit(301, headers={"Location": "/b"})
    assert visit(200, "<p>One")["pending"] == ["body"]


def test_an_unchanged_page_is_junk_no_longer_once_its_pattern_is_open(tmp_path):
    first, second = Scripted(tmp_path / "first"), Scripted(tmp_path / "second")
    first.queue("a")
    first.robots(404)
    (visit := first.next()).conclude(answer(URL, 200, "<p>One"))
    (row,) = first.results()["visits"]

    second.host.queue.add(visit.entry._replace(**row | {"role": visit.entry.role, "junk": True}))
    second.robots(404)
    second.next().conclude(answer(URL, 304))
    assert [row["junk"] for row in second.results()["visits"]] == [False]
