import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.tasks.dedup import index
from nightcrawl.tasks.dedup.judge import judge, rejudge, unjudged
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.extract.digests.fingerprint import Fingerprint, fingerprint
from tests.memory_store import memory_store, reader, upsert

SITE = "http://site.test/"
DEFAULTS = DedupSettings()
WORDS = [f"w{number}" for number in range(3000)]


def text(start=0, length=399):
    """Every seventh word of WORDS ends a sentence."""
    return " ".join(WORDS[n] + "." * (n % 7 == 6) for n in range(start, start + length))


def page(key, body, day=0, canonical=None, eligible=True, title=None):
    mark = fingerprint(body, title) if isinstance(body, str) else body
    return {
        "key": f"{SITE}{key}",
        "url": f"{SITE}{key}",
        **vars(mark),
        "canonical": canonical and f"{SITE}{canonical}",
        "first_seen_at": datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day),
        "eligible": eligible,
    }


def commit(con, *pages, rules=DEFAULTS):
    rows = judge(reader(con), FINGERPRINTS.rows(pages), rules)
    upsert(con, FINGERPRINTS, rows)
    return sorted(key.removeprefix(SITE) for key in rows["key"].to_pylist())


def copies(con, column="duplicate_of"):
    rows = con.sql(f"SELECT key, {column} FROM stored.fingerprints").fetchall()
    return {key.removeprefix(SITE): url.removeprefix(SITE) for key, url in rows if url}


@pytest.fixture
def con():
    return memory_store(FINGERPRINTS)


def test_a_copy_points_at_the_page_seen_first(con):
    commit(con, page("z", text()), page("other", text(1000)))
    assert commit(con, page("a", text(), day=1)) == ["a"]
    assert copies(con) == {"a": "z"}


def test_pages_that_share_only_a_template_are_not_copies(con):
    commit(con, *(page(f"p{n}", text() + " " + text(500 + 50 * n, 50)) for n in range(40)))
    assert copies(con) == {}


def test_empty_and_ineligible_pages_are_neither_kept_nor_copies(con):
    commit(con, page("a", ""), page("b", " … "), page("c", text(), eligible=False))
    commit(con, page("d", text(), day=1), page("e", text(), day=2, eligible=False))
    assert copies(con) == {}


def test_a_page_is_not_a_copy_of_its_earlier_version(con):
    commit(con, page("a", text()))
    commit(con, page("a", text(length=406)))
    assert copies(con) == {}


@pytest.mark.parametrize("fate", [page("a", text(1000)), page("a", text(), eligible=False)])
def test_copies_are_judged_again_when_the_kept_page_changes_or_goes(con, fate):
    commit(con, *(page(key, text()) for key in "abc"))
    commit(con, fate)
    assert copies(con) == {"c": "b"}


def test_a_small_change_to_the_kept_page_rewrites_no_copy(con):
    commit(con, *(page(key, text()) for key in "abc"))
    assert commit(con, page("a", text(length=406))) == ["a"]


def test_preference_beats_canonical_which_beats_age(con):
    rules = DedupSettings(prefer=("/best", "/good"))
    commit(con, page("old", text()), page("named", text(), day=2), rules=rules)
    commit(con, page("print", text(), day=1, canonical="named"), rules=rules)
    assert copies(con) == {"old": "named", "print": "named"}
    commit(con, page("print", text(), day=1, canonical="print"), rules=rules)
    assert copies(con) == {"named": "old", "print": "old"}
    commit(con, page("good", text(), day=3), page("best", text(), 4, "named"), rules=rules)
    assert set(copies(con).values()) == {"best"}


def test_a_canonical_link_alone_makes_no_copy(con):
    commit(con, page("home", text()), page("story", text(1000), canonical="home"))
    assert copies(con) == {}


def test_drift_does_not_hide_a_page_behind_one_unlike_it(con):
    commit(con, *(page(key, text(length=399 - 28 * n)) for n, key in enumerate("abc")))
    assert copies(con) == {"b": "a"}
    commit(con, page("a", text(), eligible=False))
    assert copies(con) == {"c": "b"}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_of_two_texts_the_fuller_is_kept(con, order):
    for day, key in enumerate(order):
        commit(con, page(key, text(length={"a": 399, "b": 406}[key]), day))
    assert copies(con) == {"a": "b"}


@pytest.mark.parametrize("variant", ["guide/1", "guide?r=7", "guide.txt"])
def test_the_plain_url_is_kept_though_it_came_later(con, variant):
    commit(con, page(variant, f"Kim, 2025-03-01 10:00\n{text()}"))
    commit(con, page("guide", text(), day=1))
    assert copies(con) == {variant: "guide"}


def test_a_threads_second_page_is_kept_and_not_the_url_of_one_of_its_posts(con):
    commit(con, page("t?post=29", text()), page("t?p=7", text()))
    commit(con, page("t?page=2", text(), day=1))
    assert set(copies(con).values()) == {"t?page=2"}


def test_a_fuller_variant_stays_beside_the_plain_url(con):
    commit(con, page("guide/1", text(length=406)), page("guide", text(), day=1))
    assert copies(con) == {}


def test_near_copies_that_stay_name_their_closest_neighbours(con):
    commit(con, page("a", text(0)), page("far", text(21)))
    commit(con, page("b", text(7)), page("other", text(1000)))
    assert copies(con, "similar_to") == {"a": "b", "b": "a", "far": "b"}
    commit(con, page("b", text(2000)))
    assert copies(con, "similar_to") == {"a": "far", "far": "a"}


def test_a_twin_is_found_in_a_crowd_of_near_copies(con):
    commit(con, *(page(f"p{n:03}", f"{text()} Bolt {n} is here.") for n in range(100)))
    commit(con, page("twin", f"{text()} Bolt 99 is here.", day=1))
    assert copies(con) == {"twin": "p099"}


def test_copies_can_be_kept_for_all_sites_or_for_one(con):
    commit(
        con,
        *(
            page(f"{site}/{n}", text(), n) | {"seed": f"{SITE}{site}/"}
            for site in "ab"
            for n in (1, 2)
        ),
    )
    for rules, expected in [
        (DedupSettings(deduplicate=False), []),
        (
            DedupSettings(
                site=[{"seeds": [f"{SITE}a/"]}, {"seeds": [f"{SITE}b/"], "deduplicate": False}]
            ),
            ["a/2"],
        ),
        (
            DedupSettings(
                deduplicate=False,
                site=[{"seeds": [f"{SITE}a/"]}, {"seeds": [f"{SITE}b/"], "deduplicate": True}],
            ),
            ["b/1", "b/2"],
        ),
    ]:
        upsert(con, FINGERPRINTS, rejudge(reader(con), rules))
        assert sorted(copies(con)) == expected


def test_new_settings_are_applied_a_few_pages_at_a_time(con):
    commit(con, *(page(key, text()) for key in "abcde"))
    assert not rejudge(reader(con), DEFAULTS).num_rows
    while (rows := rejudge(reader(con), DedupSettings(prefer=("/d$",)), limit=2)).num_rows:
        upsert(con, FINGERPRINTS, rows)
    assert copies(con) == dict.fromkeys("abce", "d")


def test_the_store_and_the_batch_propose_the_same_candidates(con):
    chance = random.Random(1)
    originals, variants, distances = [], [], {}
    for number in range(400):
        simhash, sketch = chance.getrandbits(64), chance.randbytes(512)
        distances[f"v{number}"] = distance = number % 16
        flipped = simhash ^ sum(1 << bit for bit in chance.sample(range(64), distance))
        originals.append(page(f"o{number}", Fingerprint(simhash, sketch, [number << 20])))
        variants.append(page(f"v{number}", Fingerprint(flipped, sketch, [number << 20])))
    commit(con, *originals)
    commit(con, *variants)
    together = memory_store(FINGERPRINTS)
    commit(together, *originals, *variants)
    assert copies(con) == copies(together)
    assert {key for key, bits in distances.items() if bits <= 7} < copies(con).keys()


@pytest.mark.slow
def test_a_cluster_costs_one_comparison_a_page(con, monkeypatch):
    compared, similarity = [], index.similarity

    def counting(sketch, others):
        compared.append(len(np.unique(others, axis=0)))
        return similarity(sketch, others)

    monkeypatch.setattr(index, "similarity", counting)
    for day in range(3):
        commit(
            con,
            *(page(f"{day}-{n}", f"{text()}\nPrinted from id{day}x{n}", day) for n in range(50)),
        )
    assert len(copies(con)) == sum(compared) == 149


KEYS = "abcdefg"
VERSIONS = st.tuples(
    st.sampled_from([0, 0, 7, 14, 21, 28, 35, 42]),  # neighbours are alike, the ends are not
    st.sampled_from([None, None, None, *KEYS]),
    st.sampled_from([True, True, True, False]),
)


@settings(derandomize=True, deadline=None, max_examples=8)
@given(
    st.lists(st.dictionaries(st.sampled_from(KEYS), VERSIONS, min_size=1), min_size=3, max_size=5)
)
def test_verdicts_depend_only_on_the_final_pages(batches):
    rules = DedupSettings(prefer=("/e",))
    stepwise, at_once, final = memory_store(FINGERPRINTS), memory_store(FINGERPRINTS), {}
    for batch in batches:
        pages = {
            key: page(key, text(start % 3 * 7, 399 - start), ord(key) % 3, canonical, eligible)
            for key, (start, canonical, eligible) in batch.items()
        }
        commit(stepwise, *pages.values(), rules=rules)
        final |= pages
    commit(at_once, *reversed(final.values()), rules=rules)
    everything = "FROM stored.fingerprints ORDER BY key"
    assert stepwise.sql(everything).fetchall() == at_once.sql(everything).fetchall()


def test_a_canonical_link_hides_no_figure(con):
    commit(con, page("a", f"{text()} for 3 days"), page("b", f"{text()} for 4 days", canonical="a"))
    assert (copies(con), copies(con, "similar_to")) == ({}, {"a": "b", "b": "a"})


def test_a_site_has_its_own_threshold(con):
    pages = [
        page(f"{seed}/{n}", text(start, 399 - 7 * n), day=n) | {"seed": f"http://site.test/{seed}/"}
        for seed, start in (("legal", 0), ("blog", 1001))
        for n in range(2)
    ]
    commit(con, *pages)
    assert copies(con) == {"legal/1": "legal/0", "blog/1": "blog/0"}
    strict = {"seeds": ["http://site.test/legal/"], "duplicate_similarity": 1}
    rules = DedupSettings(site=[strict, {"seeds": ["http://site.test/blog/"]}])
    upsert(con, FINGERPRINTS, rejudge(reader(con), rules))
    assert copies(con) == {"blog/1": "blog/0"}


@pytest.mark.slow
def test_a_crowd_of_one_template_costs_each_page_the_same_and_hides_no_copy(con, monkeypatch):
    compared, similarity = [], index.similarity
    monkeypatch.setattr(
        index,
        "similarity",
        lambda one, others: compared.append(len(others)) or similarity(one, others),
    )

    def own(n):
        return " ".join(f"own{n:x}z{word:x}z" for word in range(70))

    crowd, costs = [page(f"p{n}", f"{text()} {own(n)}", day=n) for n in range(1200)], []
    for start in range(0, 1200, 300):
        compared.clear()
        commit(con, *crowd[start : start + 300])
        costs.append(sum(compared))
    assert copies(con) == {} and costs[3] < 2 * costs[1]
    commit(
        con,
        *(
            page(f"c{n}", f"{text()} {own(n)}\nPrinted from the web", day=2000)
            for n in range(0, 1200, 20)
        ),
    )
    assert copies(con) == {f"c{n}": f"p{n}" for n in range(0, 1200, 20)}


@pytest.mark.parametrize("length", [1, 5, 40])
def test_short_texts_are_found_among_many_others(con, length):
    commit(con, *(page(f"p{n}", text(2 * n, length)) for n in range(0, 1400, max(1, length))))
    commit(con, page("copy", text(2400, length), day=1))
    assert copies(con) == {"copy": "p1200"}


def test_pages_that_wait_get_the_verdicts_that_they_would_have_got(con):
    at_once = memory_store(FINGERPRINTS)
    first = page("a", text()), page("b", text(), 1), page("c", text(), 2, canonical="b")
    then = page("c", text(), 2), page("d", text(), 3), page("e", text(1000))
    for pages in (first, then):
        commit(at_once, *pages)
        upsert(con, FINGERPRINTS, unjudged(FINGERPRINTS.rows(pages)))
        upsert(con, FINGERPRINTS, rejudge(reader(con), DEFAULTS))
        assert copies(con) == copies(at_once)
    assert copies(con) == dict.fromkeys("bcd", "a")
