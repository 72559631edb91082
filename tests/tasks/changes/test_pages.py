import re
import unicodedata

from nightcrawl.tasks.extract.digests.details import text_digest


def test_only_the_words_count() -> None:
    digest = text_digest("한글 costs 10", [])
    assert re.fullmatch("[0-9a-f]{32}", digest)
    assert text_digest(unicodedata.normalize("NFD", " 한글\n\tcosts\xa010 "), []) == digest
    assert text_digest("한글 costs 11", []) != digest


def test_ignored_matches_are_no_change() -> None:
    ignore = [r"^Visitors: \d+$"]
    digest = text_digest("Tea\nVisitors: 7\n£3", ignore)
    assert text_digest("Tea\nVisitors: 812\n£3", ignore) == digest
    assert text_digest("Tea\nVisitors: 7\n£4", ignore) != digest
