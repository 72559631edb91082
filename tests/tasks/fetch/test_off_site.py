"""Rejecting links as a set gives the rows that judging each link gives."""

from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.tasks.entry import Entry
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.urls.normalize import identity
from tests.tasks.fetch.scripted import Scripted
from tests.tasks.frontier.in_memory import NOW, SECOND, SITE, rules_for

ROAMING = "http://roams.test/"
ORIGINS = [
    "http://site.test", "https://a.other.co.uk", "https://a.other.co.uk:8443", "http://[::1]:81",
    "http://blocked.test", "http://partly.test", "http://site.test.evil.test",
]  # fmt: skip
PATHS = ["/", "/a", "/a?utm_source=x", "/private/b", "/" + "long" * 30]
links = st.builds(
    Link,
    url=st.builds(str.__add__, st.sampled_from(ORIGINS), st.sampled_from(PATHS)),
    nofollow=st.booleans(),
    role=st.sampled_from(["page"] * 4 + ["requisite", "sitemap"]),
    modified=st.sampled_from([None] * 5 + [NOW]),
    action=st.sampled_from([None] * 4 + ["button", "logout"]),
)
pages = st.tuples(st.sampled_from([SITE, SITE, ROAMING, None]), st.lists(links, max_size=25))


@settings(derandomize=True, deadline=None)
@given(st.lists(pages, max_size=4))
def test_links_off_site_get_the_rows_that_they_would_get_one_by_one(tmp_path_factory, pages):
    blocklist = ["blocked.test", "http://partly.test/private/"]
    rules = rules_for(SITE, Scope(ROAMING, kind="any"), blocklist=blocklist, max_url_length=100)
    folder = tmp_path_factory.getbasetemp()
    at_once, one_by_one = (Scripted(folder, rules, sitemaps=True).discovery for _ in range(2))
    for n, (seed, links) in enumerate(pages):
        page = Entry(f"{SITE}p{n}", f"{SITE}p{n}?utm_medium=y", depth=n, seed=seed, capture_id="x")
        at_once.add_links(page, links, f"fetch {n}", NOW + n * SECOND)
        for link in links:
            depth = n + (link.role != "requisite")
            one_by_one.note(page, link, identity(link.url), depth, NOW + n * SECOND)
    found, stored = at_once.hand_over()
    assert found.sort_by("key").to_pylist() == one_by_one.hand_over()[0].sort_by("key").to_pylist()
    assert stored["target"].to_pylist() == [link.url for _, links in pages for link in links]
    assert [rows.num_rows for rows in at_once.hand_over()] == [0, 0]
