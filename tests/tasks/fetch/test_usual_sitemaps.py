import pytest

from nightcrawl.tasks.entry import Entry
from tests.tasks.fetch.scripted import Scripted, answer
from tests.tasks.frontier.in_memory import SITE, rules_for

ARTICLES = [f"2026/{number}/" for number in range(4)]


def sitemaps(folder, seeds, path, *links, robots=""):
    """Those that a visit to `path` finds, where it has these links."""
    lease = Scripted(folder, rules_for(*(SITE + seed for seed in seeds)), sitemaps=True)
    lease.host.queue.add(Entry(SITE + path, SITE + path, seed=SITE + seeds[0]))
    lease.robots(200, robots)
    visit = lease.next()
    visit.conclude(answer(SITE + path, body="".join(f"<a href={link}>a</a>" for link in links)))
    found = lease.results()["found"]
    return sorted(row["url"].removeprefix(SITE) for row in found if row["role"] == "sitemap")


@pytest.mark.parametrize("seed", ["2.0/", "2.0/index.html"])
def test_the_folder_of_a_seed_is_asked_for_a_sitemap(tmp_path, seed):
    assert sitemaps(tmp_path, [seed], seed) == ["2.0/sitemap.xml", "sitemap.xml"]


def test_it_is_asked_though_robots_txt_names_another(tmp_path):
    found = sitemaps(tmp_path, ["2.0/"], "2.0/", robots="Sitemap: /all.xml")
    assert found == ["2.0/sitemap.xml", "all.xml"]


@pytest.mark.parametrize(
    ("seed", "path"), [("", ""), ("a/b.html", "a/b.html"), ("?a=/", "?a=/"), ("", "a/")]
)
def test_no_other_folder_is_asked(tmp_path, seed, path):
    assert sitemaps(tmp_path, [seed], path) == ["sitemap.xml"]


def test_among_many_seeds_only_a_folder_with_pages_is_asked(tmp_path):
    of_article = "amp/", "?reply=1", "?reply=2", "../1/", "../2/"
    assert sitemaps(tmp_path / "a", ARTICLES, ARTICLES[0], *of_article) == ["sitemap.xml"]
    found = sitemaps(tmp_path / "b", ["2.0/", *ARTICLES], "2.0/", "a", "b", "c/d")
    assert found == ["2.0/sitemap.xml", "sitemap.xml"]
