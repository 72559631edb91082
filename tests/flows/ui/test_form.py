import pytest
from pydantic import MISSING

from nightcrawl.flows.ui import form
from nightcrawl.storage.errors import InputError


def test_seeds_are_read_as_people_type_them():
    typed = ["Http://A.test/x", " ", "a.test", "HTTPS://a.test/ "]
    assert form.read_seeds(typed) == ("http://a.test/x", "https://a.test/")


@pytest.mark.parametrize(
    ("seeds", "given", "complaint"),
    [
        ([""], {}, "Seeds: give a URL"),
        (["a.test", "ftp://a.test/"], {}, "Seeds #2: 'ftp://a.test/' is not a web address"),
        (["a.test"], {"max_time": "soon"}, "Time budget: 'soon' is not a duration; write it like"),
        (["a.test"], {"exclude": ["/a", "*.pdf"]}, "Skip URLs matching #2: '*.pdf' is not a"),
    ],
)
def test_a_mistake_is_told_under_its_fields_title(seeds, given, complaint):
    with pytest.raises(InputError) as refusal:
        form.read_seeds(seeds)
        form.read_settings(given)
    assert str(refusal.value).startswith(complaint)


def test_only_the_fields_that_are_filled_in_are_given():
    empty = {"scope": form.AS_CONFIGURED, "render": None, "delay": MISSING, "include": []}
    assert form.read_settings(empty | {"max_depth": 0}) == {"max_depth": 0}


@pytest.mark.parametrize(
    ("advice", "reworded"),
    [
        ("pass --allow-private to crawl it", "set allow_private in nightcrawl.toml to crawl it"),
        ("a longer --timeout may help", "a longer timeout in nightcrawl.toml may help"),
        ("night; --refresh tries it now", "night; “Refresh” in the ad-hoc form tries it now"),
        ("pass --render auto, or", "set “Run scripts” to auto in the ad-hoc form, or"),
        ("http://a.test/x--delay", "http://a.test/x--delay"),
        ("`nightcrawl reprocess --pending`", "`nightcrawl reprocess --pending`"),
    ],
)
def test_advice_names_no_flag(advice, reworded):
    assert form.without_flags(advice) == reworded
