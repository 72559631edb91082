import base64
import json

import pytest

from nightcrawl.tasks.web.robots.robots_txt import Robots
from tests.outside import shared_data

SITE = "http://example.com"


def test_standard_cases() -> None:
    cases = json.loads(shared_data("robots_cases.json").read_text())
    assert len(cases) == 427
    for case in cases:
        refusal = Robots(base64.b64decode(case["robots_b64"])).refusal(case["url"], case["agent"])
        assert (refusal is None) == case["allowed"], case["source"]


@pytest.mark.parametrize(
    ("pattern", "barred", "allowed"),
    [
        ("/a%2Fb", "/a%2fb", "/a/b"),
        ("/*[a]", "/x[a]", "/xa"),
        ("/*a?$", "/xa?", "/xab"),
        ("//x", "//x", "/x"),
        ("/한", "/%ED%95%9C", "/x"),
        ("/a$b", "/a$b", "/a"),
        ("/a%2A", "/a*", "/ab"),
        ("/my file", "/my%20file", "/my?file"),
        ("/", "/x", "/robots.txt"),
        ("/a?u=https://b.test", "/a?u=https%3A%2F%2Fb.test", "/a?u=https%3A%2Fb.test"),
        ("/a?u=https://b.test", "/a?u=https%3a//b.test", "/a?u=http://b.test"),
        ("/a?u=https%3A%2F%2Fb.test$", "/a?u=https://b.test", "/a?u=https://b.test/"),
        ("/*&u=https://", "/a?b&u=https%3A%2F%2Fc", "/a?u=https%3A%2F%2Fc"),
        ("/a/b?c", "/a/b?c", "/a%2Fb?c"),
        ("/a?b=c&d", "/a?b=c&d", "/a?b=c%26d"),
        ("/*/b", "/a?next=/b", "/a%2Fb"),
    ],
)
def test_patterns(pattern: str, barred: str, allowed: str) -> None:
    robots = Robots(f"\ufeffUser-agent: *\rDisallow: {pattern} # why\r".encode())
    assert robots.refusal(SITE + barred) == f"Disallow: {pattern}"
    assert robots.refusal(SITE + allowed) is None


def test_the_longest_matching_line_is_named() -> None:
    robots = Robots(
        b"User-agent: *\nDisallow: /\nDisallow: /a\nDisallow: /*cc*bb\nAllow: /a/z\nDisallow: /a/z"
    )
    assert robots.refusal(SITE + "/a/bb/cc") == "Disallow: /a"
    assert robots.refusal(SITE + "/a/cc/bb") == "Disallow: /*cc*bb"
    assert robots.refusal(SITE + "/b") == "Disallow: /"
    assert robots.refusal(SITE + "/a/z") is None


def test_rules_stay_with_their_agents() -> None:
    robots = Robots(
        b"User-agent: a\nUser-agent: nightcrawl/1.0\nDisallow: /both\n"
        b"User-agent: 360Spider\nDisallow: /\nUser-agent: a\nDisallow: /a\n"
    )
    assert robots.refusal(SITE + "/both") == "Disallow: /both"
    assert robots.refusal(SITE + "/a") is None


def test_crawl_delay_and_sitemaps() -> None:
    robots = Robots(
        b"Sitemap: /One.xml\nUser-agent: *\nCrawl-delay: 1.5\n\nUser-agent: slow\nCrawl-delay: 60\n"
        b"Disallow:\nUser-agent: odd\nCrawl-delay: nan\nCrawl-delay: -1\nsitemap: http://a/2\n"
    )
    assert [robots.crawl_delay(name) for name in ("nightcrawl", "slow", "odd")] == [1.5, 60, None]
    assert robots.sitemaps == ("/One.xml", "http://a/2")


def test_ai_refusal_needs_a_named_agent() -> None:
    robots = Robots(
        b"User-agent: *\nDisallow: /all\nUser-agent: gptbot\nDisallow: /news\nAllow: /news/free\n"
        b"User-agent: AI2Bot\nDisallow: /art\n"
    )
    assert robots.ai_refusal(SITE + "/news/1") == "User-agent: GPTBot, Disallow: /news"
    assert robots.ai_refusal(SITE + "/art") == "User-agent: AI2Bot, Disallow: /art"
    assert robots.ai_refusal(SITE + "/news/free") is None
    assert robots.ai_refusal(SITE + "/all") is None


@pytest.mark.parametrize(
    "filler",
    [
        b"Disallow" + b" " * 500_000 + b"x y\n",
        b"Disallow: /" + b"*a" * 200 + b"*b*a$\n",
        b"Disallow: /" + b"*a" * 250_000 + b"\n",
        b"Disallow: /?" + b"*/%3A" * 100_000 + b"\n",
        b"User-agent: *\n" * 15_000 + b"Crawl-delay: 1\nDisallow: /x\n" * 10_000,
    ],
    ids=["spaces", "backtracking", "stars", "query", "agents times rules"],
)
def test_hostile_files_are_read_to_the_end(filler: bytes) -> None:
    robots = Robots(b"User-agent: *\n" + filler + b"Disallow: /a\n")
    assert robots.refusal(SITE + "/" + "a" * 2000 + "b") == "Disallow: /a"
