import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tasks.extract.html.pages import ARTICLE, PROSE, as_shown, extract


def rows_of(table: str, head: str = "") -> list[list[str]]:
    shown = as_shown(extract(f"<article>{PROSE}<table>{table}</table></article>", head))
    return [[cell.text_content() for cell in row] for row in shown.iter("tr")]


@pytest.mark.parametrize(
    "table",
    [
        "<thead><tr><th>a<th>b</thead><tr><td>c<td>d<tr><td>e<td>f",
        "<thead><tr><th>a<th>b<tfoot><tr><td>e<td>f<tbody><tr><td>c<td>d",
        "<tbody><tr><td>c<td>d</tbody><tr><td>e<td>f</tr><thead><tr><th>a<th>b</thead>",
        "<tr><th>a<th class=share>b<tr><td class=ad>c<td class=comment>d<tr><td>e<td>f",
        "<tr><th>a<th hidden>x<th><h3>b</h3><tr><td>c<td hidden>y<td>d<tr><td>e<td><pre>f</pre>",
        "<tr><th>a<th>b<tbody><tr><td rowspan=9>c<td>d</tbody><tbody><tr><td>e<td>f",
    ],
)
def test_rows_and_cells_stand_where_a_browser_puts_them(table: str) -> None:
    assert rows_of(table) == [["a", "b"], ["c", "d"], ["e", "f"]]


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.integers(2, 5), st.integers(3, 5), st.sampled_from(["", ARTICLE]), st.data())
def test_every_slot_holds_the_cell_that_covers_it(height, width, head, data) -> None:
    grid = [[""] * width for _ in range(height)]
    table = ""
    for y in range(height):
        table += "<tr>"
        for x in range(width):
            if not grid[y][x]:
                free = next((n for n in range(width - x) if grid[y][x + n]), width - x)
                across = data.draw(st.integers(1, min(free, width - 1)))
                down = data.draw(st.integers(1, height - y))
                table += f"<td colspan={across} rowspan={down}>r{y}c{x}</td>"
                for row in grid[y : y + down]:
                    row[x : x + across] = [f"r{y}c{x}"] * across
        table += "</tr>"
    assert rows_of(table, head) == grid


def test_an_empty_corner_keeps_the_headings_over_their_columns() -> None:
    assert extract("<table><tr><td><th>May<tr><th>Rain<td>4</table>").text == "\tMay\nRain\t4"


def test_spans_cannot_blow_a_small_page_up() -> None:
    table = f"<table>{'<tr><td rowspan=0 colspan=999>word<td>b' * 500}</table>"
    assert len(extract(table).markdown) < len(table)
