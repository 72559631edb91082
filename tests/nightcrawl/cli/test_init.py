from pathlib import Path

import pytest

from nightcrawl.cli import main
from nightcrawl.flows.settings.sources import load_settings


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_writes_a_config_that_loads(tmp_path):
    contact = 'https://me.test/"bot"'
    assert main(["init", "a.test", "http://b.test/docs/", "a.test", "--contact", contact]) == 0
    settings = load_settings({})
    assert [site.seeds for site in settings.site] == [
        ("https://a.test/",),
        ("http://b.test/docs/",),
    ]
    assert (settings.contact, settings.store) == (contact, str(tmp_path / "crawl"))


def test_every_suggestion_in_it_is_valid(tmp_path):
    main(["init", "a.test"])
    config = tmp_path / "nightcrawl.toml"
    lines = config.read_text().splitlines()
    config.write_text("\n".join(s.removeprefix("# ") if " = " in s else s for s in lines))
    (site,) = load_settings({}).site
    assert (site.scope, site.exclude, site.max_pages) == ("prefix", ("/tag/", r"\?sort="), 5000)


def test_the_store_is_where_the_flag_said_wherever_the_config_goes(tmp_path):
    assert main(["init", "a.test", "--config", "etc/my.toml", "--store", "data"]) == 0
    assert load_settings({}, "etc/my.toml").store == str(tmp_path / "data")


def test_it_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "nightcrawl.toml").write_text("delay = 5")
    assert main(["init", "a.test"]) == 2
    assert "exists already" in capsys.readouterr().err
    assert (tmp_path / "nightcrawl.toml").read_text() == "delay = 5"


@pytest.mark.parametrize("words", [[], ["ftp://a.test"], ["a.test", "--contact", "two\nlines"]])
def test_bad_input_writes_nothing(tmp_path, words):
    assert main(["init", *words]) == 2
    assert not list(tmp_path.iterdir())


def test_the_prefect_yaml_of_the_repository_is_that_of_the_defaults(tmp_path):
    assert main(["init", "--prefect-yaml"]) == 0
    ours = Path(__file__).parents[3] / "prefect.yaml"
    assert (tmp_path / "prefect.yaml").read_text() == ours.read_text()


def test_prefect_yaml_takes_its_schedules_from_the_config(tmp_path):
    import yaml

    (tmp_path / "nightcrawl.toml").write_text(
        "nightly_cron = '*/30 1 * * *'\ntimezone = 'Asia/Seoul'\nmonitor_interval = '5m'\n"
        "[[watch]]\nname = 'shop'\nlisting = 'https://shop.test/'"
    )
    assert main(["init", "--prefect-yaml"]) == 0
    written = yaml.safe_load((tmp_path / "prefect.yaml").read_text())["deployments"]
    assert {entry["name"]: entry["schedules"] for entry in written} == {
        "nightly": [{"cron": "*/30 1 * * *", "timezone": "Asia/Seoul"}],
        "adhoc": [],
        "maintenance": [{"cron": "0 12 * * 0", "timezone": "Asia/Seoul"}],
        "monitor": [{"interval": 300}],
    }
