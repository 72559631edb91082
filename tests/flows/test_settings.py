import re
from datetime import timedelta
from pathlib import Path

import pytest

from nightcrawl.flows.run.request import Request
from nightcrawl.flows.settings.model import Settings
from nightcrawl.flows.settings.sources import load_settings, store_location
from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.frontier.settings import Site

CONFIG = """# 설정
delay = 2
timeout = 9
max_time = "1h30m"
exclude = '/tag/'
proxy = "http://user:hunter2@127.0.0.1:9"

[[site]]
seeds = "example.com"
tags = ["뉴스", "한국어 문서"]
since = 2024-01-31
headers = { Authorization = "Bearer hunter2" }
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "nightcrawl.toml"


def test_a_flag_beats_the_environment_which_beats_the_file(config, monkeypatch):
    config.write_text(CONFIG)
    monkeypatch.setenv("NIGHTCRAWL_DELAY", "3")
    monkeypatch.setenv("NIGHTCRAWL_TIMEOUT", "8")
    monkeypatch.setenv("NIGHTCRAWL_INCLUDE", """['a', "b"]""")
    settings = load_settings({"delay": "4", "timeout": None})
    assert (settings.delay, settings.timeout, settings.max_redirects) == (4, 8, 10)
    assert settings.max_time == timedelta(minutes=90)
    assert (settings.include, settings.exclude) == (("a", "b"), ("/tag/",))
    assert settings.site[0].seeds == ("https://example.com/",)


def test_the_store_lies_beside_its_config(tmp_path):
    (tmp_path / "other.toml").write_text("")
    config = str(tmp_path / "other.toml")
    assert (
        store_location(None, config) == load_settings({}, config).store == str(tmp_path / "crawl")
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_config_reads_the_same_however_it_was_saved(config, encoding, newline):
    config.write_bytes(CONFIG.replace("\n", newline).encode(encoding))
    assert load_settings({}).site[0].tags == ("뉴스", "한국어 문서")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_page = 1", "max_page is not a setting. Did you mean max_pages?"),
        (
            '[[site]]\nseeds = "a.com"\ntag = "x"',
            "site #1 tag is not a setting. Did you mean tags?",
        ),
        ('[[site]]\nseeds = "a.com"\ncontact = "x"', "Move it above the first"),
        ("[[site]]\ndelay = 1", "site #1 seeds is missing"),
        ('[[site]]\nseeds = "a.com"\nselector = "div >"', "is not a CSS selector"),
        ('max_time = "soon"', "write it like 45s"),
        ("delay = -1", "delay"),
        ("exclude = ['(']", "is not a regular expression"),
        ('exclude = "\\d"', "single quotes"),
        ("contact = “me”", "curly quotes"),
        ('proxy = "socks4://user:hunter2@host"', "proxy"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(config, text, message):
    config.write_text(text)
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        load_settings({})
    assert "nightcrawl.toml" in str(caught.value) and "hunter2" not in str(caught.value)


def test_a_request_reaches_the_writer_whole(config):
    config.write_text(CONFIG)
    request = Request(settings=load_settings({}), given={"delay"}, clock_offset=timedelta(days=-2))
    assert Request.model_validate_json(request.reveal()) == request
    assert "hunter2" not in request.model_dump_json()


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert [
        name for name in {*Settings.model_fields, *Site.model_fields} if f"`{name}`" not in page
    ] == []
