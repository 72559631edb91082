import csv
from io import StringIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.files.delimited import read_csv


def extract(body):
    return read_csv(Capture("http://a.test/fetch.php?media=wiki:dues.csv", "text/csv", None, body))


@pytest.mark.parametrize(
    "body",
    [
        'Port,Fee\nKöln,"1,50"\nRío,007\n'.encode(),
        "Port;Fee\r\nKöln;1,50\r\n;\r\nRío;007".encode("utf-8-sig"),
        "Port\tFee\rKöln\t1,50\rRío\t007\r".encode("utf-16"),
        "sep=;\nPort;Fee;\nKöln;1,50;\nRío;007;\n".encode(),
    ],
)
def test_however_it_was_saved(body):
    content = extract(body)
    assert (content.title, content.text) == ("dues.csv", "Port\tFee\nKöln\t1,50\nRío\t007")


def test_a_title_above_the_header_is_a_caption():
    assert extract(b"# Dues,\nPort,Fee\nHull,5").markdown == (
        "\\# Dues\n\n| Port | Fee |\n| --- | --- |\n| Hull | 5 |"
    )


CELL = st.text('a1[]()<>!|\\`*_&;,"#~\n', min_size=1, max_size=8).filter(str.strip)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), max_size=4), st.sampled_from(",;\t"))
def test_every_cell_comes_out_in_order_and_as_text(rows, delimiter):
    rows = [("h", "i"), *rows]
    csv.writer(output := StringIO(), delimiter=delimiter).writerows(rows)
    tokens = MarkdownIt().enable("table").parse(extract(output.getvalue().encode()).markdown)
    cells = [[(each.type, each.content) for each in t.children] for t in tokens if t.children]
    assert cells == [[("text", " ".join(cell.split()))] for row in rows for cell in row]
