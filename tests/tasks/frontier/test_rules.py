import pytest

from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.shards.shard import Shard
from nightcrawl.tasks.web.urls.normalize import identity
from tests.tasks.frontier.in_memory import SITE, rules_for

DOCS = "https://example.com/docs/"


def reason(rules, url, role=Role.PAGE, depth=1):
    _, refusal = rules.judge(url, identity(url), role, depth, next(iter(rules.scopes)), None)
    return refusal and refusal.reason


@pytest.mark.parametrize(("kind", "reach"), [("prefix", 2), ("host", 3), ("domain", 4), ("any", 6)])
def test_each_scope_reaches_further_than_the_last(kind, reach):
    urls = [
        DOCS + "a", "http://www.example.com/docs/b", "https://example.com/docs-old/",
        "https://blog.example.com/", "https://notexample.com/", "https://example.com.other.test/",
    ]  # fmt: skip
    rules = rules_for(Scope(DOCS, kind))
    assert [reason(rules, url) for url in urls] == [None] * reach + ["out_of_scope"] * (6 - reach)


@pytest.mark.parametrize(
    ("path", "depth", "expected"),
    [
        ("keep/a", 2, None),
        ("keep/a", 3, "max_depth"),
        ("other", 1, "not_included"),
        ("keep/draft", 1, "excluded"),
        ("keep/secret/draft", 1, "blocklist"),
        ("keep/a.zip", 1, "binary"),
        ("keep/a.pdf", 1, None),
        ("keep/" + "a" * 2048, 1, "url_too_long"),
        ("", 9, None),  # the seed itself
    ],
    ids=lambda value: str(value)[:20],
)
def test_filters_apply_in_order(path, depth, expected):
    scope = Scope(SITE, include=("/keep/",), exclude=("draft",), max_depth=2)
    rules = rules_for(scope, blocklist=[SITE + "keep/secret/"])
    assert reason(rules, SITE + path, depth=depth) == expected


def test_a_page_may_be_named_like_a_file():
    pages = "wiki/Chart.js", "blog/why-node.js", "wiki/File:Lock.jpg", "me/app/blob/main/a.png"
    files = "static/app.js", "app.min.css", "wiki/images/a/Lock.jpg", "Lock.jpg", "at-12:30.png"
    reasons = [reason(rules_for(SITE), SITE + path) for path in (*pages, *files)]
    assert reasons == [None] * len(pages) + ["binary"] * len(files)


def test_the_blocklist_covers_subdomains_and_wins_over_a_seed():
    rules = rules_for(Scope(DOCS, "any"), blocklist=["example.com"])
    urls = [DOCS, "http://a.b.example.com./", "http://notexample.com/"]
    assert [reason(rules, url) for url in urls] == ["blocklist", "blocklist", None]


def test_sitemaps_may_live_anywhere_and_requisites_if_asked_for():
    elsewhere = "http://cdn.test/file"
    assert reason(rules_for(SITE), elsewhere, Role.SITEMAP) is None
    assert reason(rules_for(SITE), elsewhere, Role.FEED) == "out_of_scope"
    assert reason(rules_for(SITE), SITE + "a.css", Role.REQUISITE) == "binary"
    assert reason(rules_for(Scope(SITE, requisites=True)), elsewhere, Role.REQUISITE) is None


def test_a_seeds_redirect_widens_the_scope_and_a_links_does_not():
    rules = rules_for(SITE)
    assert not rules.follow_start(SITE + "a", DOCS)
    assert reason(rules, DOCS + "a") == "out_of_scope"
    assert rules.follow_start(SITE, DOCS)
    assert reason(rules, DOCS + "a") is None


def test_a_changed_filter_changes_the_digest_of_its_domain_alone():
    before, after = rules_for(SITE, DOCS), rules_for(Scope(SITE, exclude=("x",)), DOCS)
    assert before.digest("site.test") != after.digest("site.test")
    assert before.digest("example.com") == after.digest("example.com")


def test_one_shard_owns_a_domain_until_the_others_cross_over():
    shards = [rules_for(SITE, shard=Shard(number, 3)) for number in (1, 2, 3)]
    assert sorted(reason(rules, SITE) or "" for rules in shards) == ["", *["other_shard"] * 2]
    assert [reason(rules.crossed_over(), SITE) for rules in shards] == [None] * 3


def test_only_an_address_given_as_a_seed_may_be_private():
    rules = rules_for("http://127.0.0.1:8000/", "http://localhost/", SITE)
    rules.follow_start(SITE, "http://127.0.0.2/")
    rules = rules.adopting([Scope("http://127.0.0.3/")])
    hosts = "127.0.0.1", "127.0.0.2", "127.0.0.3", "localhost", "a.localhost", "site.test"
    places = {(host, port) for host in hosts for port in (80, 443, 800, 8000)}
    allowed = {place for place in places if place in rules.private_allowed}
    assert allowed == {("127.0.0.1", 8000), ("localhost", 80)}
