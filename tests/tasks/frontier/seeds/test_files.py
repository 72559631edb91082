import re
from io import BytesIO
from itertools import product

import pytest

from nightcrawl.storage.errors import InputError
from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.tasks.frontier.seeds.files import SeedList, load_seed_file, parse_seed, read_seeds
from nightcrawl.tasks.frontier.seeds.seed_urls import SeedUrls


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (" Example.COM ", "https://example.com/"),
        ("<HTTP://example.com/a#b>", "http://example.com/a"),
        ("example.com:8443/@me", "https://example.com:8443/@me"),
        ("example.com/?to=http://a.test", "https://example.com/?to=http://a.test"),
        ("https://example.com:8443/@me", "https://example.com:8443/@me"),
        ("localhost:8000", "http://localhost:8000/"),
        ("news.localhost", "http://news.localhost/"),
        ("192.0.2.1:81", "http://192.0.2.1:81/"),
        ("[::1]:81", "http://[::1]:81/"),
        ("fd00::1", "http://[fd00::1]/"),
        ("my_host.example.com", "https://my_host.example.com/"),
        ("한국.kr", "https://xn--3e0b707e.kr/"),
    ],
)
def test_a_seed(text, url):
    assert parse_seed(text) == url


@pytest.mark.parametrize(
    "text",
    ["", "news", "3.14", "two words.com", "ftp://a.test", "htp://a.test", "http://", "me@a.test"],
)
def test_what_is_no_seed(text):
    with pytest.raises(InputError, match="https://"):
        parse_seed(text)


@pytest.mark.parametrize("prefix", ["https://", "", "//", "ftp://"])
@pytest.mark.parametrize("password", ["hunter2", "hunter2/x", "hunter2#x"])
def test_a_password_is_refused_and_not_echoed(prefix, password):
    with pytest.raises(InputError, match=r"`headers` in a \[\[site\]\]") as caught:
        parse_seed(f"{prefix}me:{password}@example.com/")
    assert "hunter2" not in str(caught.value)


SEEDS = ["https://a.example/", "https://b.example/뉴스".replace("뉴스", "%EB%89%B4%EC%8A%A4")]
FILES = {
    "list": "# mine\n\nhttps://a.example  # first\r\nb.example/뉴스\na.example\n",
    "title": "Sites to crawl, March\na.example\rb.example/뉴스",
    "csv": 'Sites,,\n,,\n이름,URL,n\n"가, ""나""\n다",a.example,1\nb,b.example/뉴스,2\n',
    "headless": "a.example,news\nb.example/뉴스,blog\n",
    "semicolons": "sep=;\nname;Website;price\na;a.example;1,5\nb;b.example/뉴스;2,5\n",
    "tsv": "logo\turl\nhttp://x.example/1\ta.example\nhttp://x.example/2\tb.example/뉴스\n",
    "trailing commas": "url,\na.example,\nb.example/뉴스,\n",
    "stray quote": 'name,url\n"a,a.example\nb,b.example/뉴스\n',
    "notes on some rows": "url,note\na.example\n\nb.example/뉴스\n",
}


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp949"])
def test_every_form_gives_the_same_seeds(form, codec):
    assert read_seeds(FILES[form].encode(codec), "seeds") == SeedList(SEEDS, [])


def test_commas_and_semicolons_inside_urls_are_kept():
    urls = ["https://a.example/map/1.5,2.5;v=1", "https://b.example/?tags=x,y;z"]
    assert read_seeds("\n".join(urls).encode(), "seeds").seeds == urls


def test_a_bad_line_is_reported_by_number_and_the_rest_go_on():
    read = read_seeds(b"htp://x.example\n\na.example\nnot a url\nb.example\n", "seeds.txt")
    assert read.seeds == ["https://a.example/", "https://b.example/"]
    assert [p.partition(":")[0] for p in read.problems] == [
        "seeds.txt, line 1",
        "seeds.txt, line 4",
    ]


def test_a_mistyped_first_line_is_not_taken_for_a_title():
    assert len(read_seeds(b"example..com\na.example\n", "seeds").problems) == 1


@pytest.mark.parametrize(
    "data", [b"PK\x03\x04\x14\x00", b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", b"{\\rtf1 a.example}"]
)
def test_a_binary_file_is_refused(data):
    with pytest.raises(InputError, match=r"seeds\.xlsx is .* save it as CSV"):
        read_seeds(data, "seeds.xlsx")


def test_a_plain_seed_gives_the_url_that_parsing_it_would():
    def parsed(text):
        try:
            return parse_seed(text)
        except InputError:
            return None

    schemes = "", "http://", "https://"
    hosts = "a.com", "A.com", "1.2.3.4", "1.2.3.04", "1.2.3.256", "xn--a.com", "a.localhost", "-.aa"
    ports = "", ":80", ":443", ":08", ":8080", ":64999", ":65536"
    paths = "", "/", "//a", "/a/../b", "/%2E/b", "/a./b?c=/../%", "?a", "/a?"
    for text in map("".join, product(schemes, hosts, ports, paths)):
        assert parsed(text) == parsed(f"<{text}>"), text


@pytest.mark.slow
def test_a_file_that_cannot_fit_is_refused_with_a_limit_that_takes_it():
    data = b"a.example\n" * 4_000_000
    with pytest.raises(InputError, match=r"list has 4,000,000 lines.*2.5GB has no") as error:
        load_seed_file(BytesIO(data), "list", MemoryPlan(cores=2))
    advised = float(re.search(r"Raise it to ([\d.]+)GB", str(error.value))[1])
    assert load_seed_file(BytesIO(data), "list", MemoryPlan(round(advised * 1e9), cores=2)) == data
    assert MemoryPlan(cores=32).has_room_for_seeds(2_000_000, 120_000_000)


def test_seeds_are_kept_once_in_the_order_given():
    first = SeedUrls(["b", "a", "b"])
    assert (first, SeedUrls(first, ["c", "a"]), SeedUrls(SeedUrls(), "aa")) == (
        ["b", "a"],
        ["b", "a", "c"],
        ["a"],
    )
