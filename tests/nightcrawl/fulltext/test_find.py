import json
import sys
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nightcrawl.cli import main
from nightcrawl.fulltext import find
from nightcrawl.fulltext.index import current_searcher
from nightcrawl.fulltext.snippets import snippet
from tests.corpus import SEED, Corpus, url
from tests.crawler import prose

CAT = "The jaguar hunts deer and caiman in the rainforest, stalking its prey along the river."
TEXTS = {
    "cat": ("Big cats", CAT),
    "cat-copy": ("Big cats", CAT + " Syndicated."),
    "puma": ("Puma", "A puma hunts deer by stalking its prey, in the rainforest or the hills."),
    "car": ("Jaguar", "This jaguar saloon has a turbo engine, leather seats and a new gearbox."),
    "van": ("Vans", "A van with a diesel engine, a manual gearbox and three seats."),
    "code": ("Tools", "Call pg_dump --force from C++ at the Café, then rm -rf the folder."),
    "c": ("Plain", "Written in C, which can dump core. PG rated."),
    "ko": ("일기", "집에서 똠얌꿍을 끓였다. 데비안패키지는 설치가 쉽다. 배가 들어온다."),
    "ja": ("案内", "東京都の天気は晴れです。パッケージ管理を学ぶ。"),
    "kyoto": ("旅", "京都の東にある寺を訪ねた。"),
    "zh": ("指南", "我们配置Linux防火墙来保护网络，猫在睡觉。"),
    "th": ("ข่าว", "วันนี้อากาศดีมาก"),
    "hi": ("समाचार", "यह किताब नई है"),
    "hostile": ("\x1b]0;title\x07", "An escapee \x1b[2J\x9b2J clears the screen."),
    "long": ("Long", f"{prose(1, 300)} A quokka. {prose(2, 300)} The quokka smiled. {prose(3)}"),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Corpus(tmp_path_factory.mktemp("store")) as corpus:
        corpus.publish(TEXTS)
        corpus.copies("cat-copy", "cat")
    return corpus.store


@pytest.fixture(scope="module")
def searcher(store):
    return current_searcher(store)


@pytest.fixture
def command(store, capsys):
    def run(name, *args, code=0):
        assert main([name, "--store", store.location, *args]) == code
        return capsys.readouterr()

    return run


def names(results):
    return [page.url.removeprefix(SEED) for _, page, _ in results.hits]


@pytest.mark.parametrize(
    ("words", "expected", "marked"),
    [
        ("jaguar", ["car", "cat"], ["jaguar"]),  # a title counts more; a duplicate is left out
        ("HUNTING caimans", ["cat"], ["hunts", "caiman"]),
        ('"manual gearbox"', ["van"], ["manual", "gearbox"]),
        ("cafe", ["code"], ["Café"]),
        ("pg_dump", ["code"], ["pg", "dump"]),
        ("C++", ["code"], ["C++"]),
        ("rm -rf", ["code"], ["rm", "rf"]),
        ("똠얌꿍", ["ko"], ["똠얌꿍"]),
        (unicodedata.normalize("NFD", "패키지를 설치"), ["ko"], ["패키지", "설치"]),
        ("배", ["ko"], ["배"]),
        ("東京", ["ja"], ["東京"]),
        ("ﾊﾟｯｹｰｼﾞ管理", ["ja"], ["パッケージ管理"]),
        ("linux 防火墙", ["zh"], ["Linux防火墙"]),
        ("猫", ["zh"], ["猫"]),
        ("อากาศ", ["th"], ["อากาศ"]),
        ("किताब", ["hi"], ["किताब"]),
    ],
)
def test_words_find_their_pages(searcher, words, expected, marked):
    results = find.search(searcher, words, 10)

    assert (names(results), results.relaxed) == (expected, False)
    passage = results.hits[0][2]
    assert [passage.text[start:end] for start, end in passage.highlights] == marked


@pytest.mark.parametrize(
    ("words", "best"),
    [("如何配置防火墙", "zh"), ("turbo zeppelin", "car"), ('"gearbox manual"', "van")],
)
def test_with_no_page_for_all_the_words_some_will_do(searcher, words, best):
    results = find.search(searcher, words, 10)
    assert (names(results)[0], results.relaxed) == (best, True)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text() | st.text('"():*^~[]{}\\+-/ ANDORtitle東배'))
@example("\udcff")
@example("x" * 70_000)
@example(" ".join(f"w{n}" for n in range(2000)))
def test_any_text_is_a_query(searcher, text):
    assert "car" in names(find.search(searcher, f"{text} turbo", 100))
    assert all(page.url for _, page, _ in find.search(searcher, text, 100).hits)


def test_a_snippet_is_the_passage_with_most_of_the_words():
    passage = snippet(TEXTS["long"][1], {"quokka", "smile"})
    assert "The quokka smiled." in passage.text and len(passage.text) <= 202
    assert passage.text[0] == passage.text[-1] == "…"


def test_an_example_settles_which_sense_is_meant(store, searcher):
    puma, van = (find.example(store, url(name)).page for name in ("puma", "van"))
    assert names(find.search(searcher, "jaguar", 10, [puma])) == ["cat", "car"]
    assert names(find.search(searcher, "jaguar", 10, [van])) == ["car", "cat"]
    assert names(find.search(searcher, "", 1, [van])) == ["car"]


def test_similar_lists_copies_and_then_the_same_subject(command):
    copy, puma = json.loads(command("similar", url("cat#top"), "--json", "--limit", "2").out)

    assert (copy["url"], copy["duplicate_of"]) == (url("cat-copy"), url("cat"))
    assert puma["url"] == url("puma") and 0 < puma["similarity"] < copy["similarity"] < 1
    assert command("similar", url("cat-copy")).out.splitlines()[1].strip() == url("cat")
    assert "no page at" in command("similar", url("absent"), code=2).err


def test_the_command_prints_json_and_says_when_nothing_matches(command):
    (hit,) = json.loads(command("search", "--json", "--", "--force").out)

    assert (hit["url"], hit["title"], hit["snippet"]) == (url("code"), *TEXTS["code"])
    assert json.loads(command("search", "?!", "--json").out) == []
    assert command("search", "zeppelin") == ("", "No page matches.\n")
    assert "Give some words" in command("search", code=2).err


def test_a_page_cannot_drive_the_terminal(command, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    shown = command("search", "escapee").out.replace("\x1b[1;33mescapee\x1b[0m", "MARKED")
    as_json = command("search", "escapee", "--json").out

    assert r"An MARKED \x1b[2J" in shown and not set(shown + as_json) & set("\x1b\x07\x9b")
    assert json.loads(as_json)[0]["snippet"] == TEXTS["hostile"][1]
