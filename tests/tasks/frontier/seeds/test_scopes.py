"""The index of scopes, in Python and in SQL, against a plain reading of what a scope covers."""

import pickle
import random
from itertools import product

import pyarrow as pa

from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER, SEEDS
from nightcrawl.tasks.entry import Entry, Role, State
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.merge import admit
from nightcrawl.tasks.frontier.seeds.remembered import choose_scopes
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of
from tests.memory_store import memory_store, reader, upsert
from tests.tasks.frontier.in_memory import DAY, NOW, SITE, Frontier, found, rules_for

ORIGINS = (
    "http://a.test",
    "https://www.a.test",
    "http://b.a.test",
    "http://a.test:81",
    "http://c.test",
)
PATHS = "/", "/d", "/d/", "/d?q=/e/", "/de", "/d/e", "/d/e/f", "/d/e?q", "/d/i.html", "/x/y/"
URLS = [origin + path for origin, path in product(ORIGINS, PATHS)]


def plainly_covers(scope, url):
    (_, _, place, path), (_, _, own, start) = url.split("/", 3), scope.seed.split("/", 3)
    if scope.kind == "domain":
        return domain_of(host_of(url)) == domain_of(host_of(scope.seed))
    start = "" if scope.kind == "host" else start.split("?")[0].removesuffix("i.html")
    beginnings = (start,) if start[-1:] in "/" else (f"{start}/", f"{start}?")
    same_place = place.removeprefix("www.") == own.removeprefix("www.")
    return url == scope.seed or (same_place and path.startswith(beginnings))


def due_keys(frontier, rules):
    due = DueQuery(rules, Budget(rules.settings, {}), NOW, False, 90 * DAY)
    categories = [
        {"host": host, "category": "discovery", "urls": 99} for host in set(map(host_of, URLS))
    ]
    categories.append({"host": "site.test", "category": "discovery", "urls": 99})
    rows = due.ask(frontier.con, "take", NOW, {"wanted": pa.Table.from_pylist(categories)}, most=99)
    return set(rows["key"].to_pylist())


def test_python_and_sql_find_the_urls_of_other_seeds_that_a_scope_covers():
    frontier, dice = Frontier(), random.Random(1)
    frontier.merge(found(url, seed=dice.choice([SITE, None])) for url in URLS)
    for _ in range(15):
        kinds = ["prefix"] * 8 + ["host", "domain"]
        scopes = [Scope(seed, dice.choice(kinds)) for seed in dice.sample(URLS, 4)]
        rules = rules_for(*scopes[:2]).adopting(scopes[2:])
        expected = {url for url in URLS if any(plainly_covers(scope, url) for scope in scopes)}
        judged = {url for url in URLS if not rules.judge(url, url, Role.PAGE, 1, None, None)[1]}
        assert judged == due_keys(frontier, rules) == expected


def test_a_refusal_stands_in_sql_until_the_scopes_of_its_domain_change():
    frontier, url, seed = Frontier(), SITE + "a", "http://c.test/"
    rules = rules_for(SITE, SITE + "b", seed)
    refused = Entry(url, url, seed=SITE, state=State.SKIPPED, next_visit_at=NOW)
    frontier.merge([found(url)], [refused._replace(rules=rules.digest("site.test"))])
    assert due_keys(frontier, rules_for(SITE + "b", SITE)) == set()
    assert due_keys(frontier, rules_for(SITE, seed)) == {url}
    rules.follow_start(seed, SITE + "c")
    assert due_keys(frontier, rules) == {url}


def test_a_link_that_its_own_scope_refuses_goes_to_the_first_that_takes_it():
    shallow = [Scope(f"{SITE}{n}", max_depth=0) for n in range(50)]
    rules = rules_for(*shallow, SITE + "deep", SITE + "deeper")
    scope, refusal = rules.judge(SITE + "a", SITE + "a", Role.PAGE, 1, SITE + "7", None)
    assert (scope.seed, refusal) == (SITE + "deep", None)


def test_many_redirects_are_all_kept():
    rules = rules_for(*(f"{SITE}{n}" for n in range(40)))
    assert all(rules.follow_start(f"{SITE}{n}", f"http://to{n}.test/") for n in range(40))
    assert [scope.moved_to for scope in rules.scopes.values()] == [
        (f"http://to{n}.test/",) for n in range(40)
    ]


def test_a_long_list_reaches_a_worker_through_a_file(tmp_path):
    rules = rules_for(*(Scope(f"{SITE}{n}/", "prefix") for n in range(20_001)))
    sent = pickle.dumps(rules.shared(iter([Scratch(Store(tmp_path).files, "leases", "a")])))
    assert len(sent) < 10_000
    url, received = SITE + "12345/a", pickle.loads(sent)
    assert received.judge(url, url, Role.PAGE, 1, None, None)[0].seed == SITE + "12345/"
    assert received.digest("site.test") == rules.digest("site.test")


def test_a_seed_is_admitted_again_only_if_that_changes_its_row():
    frontier, rules = Frontier(), rules_for(SITE, SITE + "a")
    frontier.merge([found(SITE + "a", depth=2)])
    (merged,) = admit(reader(frontier.con), rules, NOW)
    assert (merged.fresh["key"].to_pylist(), merged.updated["depth"].to_pylist()) == ([SITE], [0])
    for rows in (merged.fresh, merged.updated):
        upsert(frontier.con, FRONTIER, FRONTIER.conform(rows))
    assert not list(admit(reader(frontier.con), rules, NOW))


def choose(con, urls=(), given=(), remember=True, **settings):
    settings = FrontierSettings(**settings)
    scopes, changed = choose_scopes(con, settings, urls, dict(given), NOW, remember=remember)
    upsert(con, SEEDS, changed)
    return {scope.seed: scope for scope in scopes}, {row["url"]: row for row in changed.to_pylist()}


def test_a_seed_is_remembered_once_with_its_options_and_its_first_spelling():
    con, first, other = memory_store(SEEDS), SITE + "?b&a", "http://c.test/"
    given = {"max_depth": 2, "exclude": ["x"]}
    assert list(choose(con, [first, SITE + "?a&b"], given)[1]) == [first]
    assert choose(con, [SITE + "?a&b"], given)[1] == {}
    assert choose(con, [other, first], remember=False) == (
        {first: Scope(first), other: Scope(other)},
        {},
    )
    choose(con, [other])
    assert choose(con) == (
        {first: Scope(first, exclude=("x",), max_depth=2), other: Scope(other)},
        {},
    )
    assert choose(con, given={"max_depth": 5})[0][first].max_depth == 5


def test_a_sites_seed_lasts_while_it_is_listed_and_lends_its_tags_to_its_host():
    con, site = memory_store(SEEDS), [{"seeds": [SITE], "tags": ["t"], "max_depth": 1}]
    scopes, changed = choose(con, [SITE + "a"], site=site)
    assert [(seed, scope.max_depth) for seed, scope in scopes.items()] == [(SITE + "a", 1)]
    assert {url: (row["source"], row["tags"]) for url, row in changed.items()} == {
        SITE: ("config", ["t"]),
        SITE + "a": ("command", ["t"]),
    }
    assert set(choose(con, site=site)[0]) == {SITE, SITE + "a"}
    assert set(choose(con)[0]) == {SITE + "a"}
