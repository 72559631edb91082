import re

import pytest

from nightcrawl.flows.ui.markdown import as_code, as_prose, table

URL = "https://docs.example.org/" + "reference/" * 9 + "x" * 70


def test_a_long_url_is_cut_at_slashes_and_loses_nothing():
    lines = [line.strip("`") for line in as_code(URL).split("<br>")]
    assert "".join(lines) == URL
    assert max(map(len, lines)) == 60
    assert lines[0].endswith("/")


def test_words_are_left_for_the_browser_to_wrap():
    assert as_code("word " * 30 + "end") == f"`{'word ' * 30}end`"
    assert "<br>" not in as_code("https://example.org/" + "a-slug-" * 20)


@pytest.mark.parametrize("write", [as_code, as_prose])
def test_columns_share_the_width_of_the_page(write):
    row = table(["Kind", "Pages", "URL", "Error"], [["new", 1200, URL, [URL, "no"]]], write)
    cells = row.splitlines()[2].replace("\\", "").strip("|").split("|")
    assert 60 < sum(max(map(len, re.split(r"<br>| ", cell))) for cell in cells) <= 72
