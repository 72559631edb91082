from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.tasks.extract.files.packages import (
    ESCAPED,
    FORGERY,
    edited,
    extract,
    saved,
    strict,
)


def workbook(*rows, merged=(), code=None, **settings):
    book = Workbook(iso_dates=settings.get("iso_dates", False))
    book.epoch = settings.get("epoch", book.epoch)
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    if code:
        book.active["A1"].number_format = code
    return saved(book)


def table(body):
    return extract(body).text.removeprefix("Sheet\n")


def test_visible_sheets_and_properties():
    book = Workbook()
    book.properties.title, book.properties.creator = "Dues", "Ann"
    book.properties.created = datetime(2024, 3, 9)  # noqa: DTZ001
    sheet = book.active
    for row in ["Harbour dues"], [], ["Day", "Note", "Fee"], [date(2024, 3, 9), None, -1234.5]:
        sheet.append(row)
    sheet.append([None, FORGERY])
    sheet["A4"].number_format, sheet["C4"].number_format = "d mmm yyyy", BUILTIN_FORMATS[44]
    hidden = book.create_sheet("Hidden")
    hidden["A1"], hidden.sheet_state = "secret", "hidden"

    content = extract(saved(book))

    assert content.text == (
        f"Sheet\nHarbour dues\nDay\tNote\tFee\n9 Mar 2024\t\t$(1,234.50)\n\t{FORGERY}"
    )
    assert content.markdown.endswith(f"| 9 Mar 2024 |  | $(1,234.50) |\n|  | {ESCAPED} |")
    assert (content.title, content.author) == ("Dues", "Ann")
    assert content.published_at == datetime(2024, 3, 9, tzinfo=UTC)


def test_a_sheet_of_far_apart_cells_is_refused():
    book = Workbook()
    for row in range(1, 130):
        book.active.cell(row, 16384, 1)
    assert extract(saved(book)).metadata == {"problem": "the file has more than 2,000,000 cells"}


def test_too_many_cells_are_refused_before_they_are_read():
    body = edited(workbook([1]), "<sheetData>.*", "</c>" * 2_000_001)  # which cannot be parsed
    assert extract(body).metadata == {"problem": "the file has more than 2,000,000 cells"}


def test_escaped_characters_are_read():
    assert table(workbook(["a_x000D_\nb", "_x005F_x0041_", "_xD83D__xDE00_"])) == "a b\t_x0041_\t😀"


@pytest.mark.parametrize(
    "vary",
    [
        strict,
        lambda body: edited(body, "<fill>.*?</fill>", "<fill/>"),
        lambda body: edited(body, '<sz val="11"', '<sz val="large"'),
        lambda body: edited(body, ' r="[A-Z]*[0-9]+"', ""),
        lambda body: edited(body, "Fee</t>", 'Fee</t><rPh sb="0" eb="1"><t>フィー</t></rPh>'),
    ],
    ids=["strict", "empty fill", "bad font", "no references", "phonetic guide"],
)
def test_other_ways_to_write_one_workbook(vary):
    assert table(vary(workbook([0.125, "Fee"], [True, 7], code="0.0%"))) == "12.5%\tFee\nTRUE\t7"


@pytest.mark.parametrize("settings", [{}, {"iso_dates": True}, {"epoch": CALENDAR_MAC_1904}])
def test_each_way_to_store_a_date(settings):
    assert table(workbook([date(2024, 3, 9)], code="d mmm yyyy", **settings)) == "9 Mar 2024"


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (1.5, "[h]:mm", "36:00"),
        (0.75, "h:mm AM/PM", "6:00 PM"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (45360, "mm-dd-yy", "2024-03-09"),
        (1e12, "yyyy-mm-dd", "1000000000000"),
        (5, '[Red]0 "days"', "5 days"),
    ],
)
def test_a_number_counts_days_only_in_the_format_of_a_time(value, code, expected):
    assert table(workbook([value], code=code)) == expected


def test_a_merged_cell_is_in_each_row_and_column_that_holds_something():
    rows = ["Rounds"], ["Area", "Bins", None], ["North", "Mon", "A"], [None, "Tue", "B"]
    content = extract(workbook(*rows, merged=["A1:C1", "B2:C2", "A3:A9", "C4:F4"]))
    assert content.markdown.endswith(
        "Rounds\n\n| Area | Bins | Bins |\n| --- | --- | --- |\n"
        "| North | Mon | A |\n| North | Tue | B |"
    )


def test_a_merge_of_the_whole_sheet_costs_only_its_filled_rows():
    body = workbook(["a", "b"], [None, "c"], merged=["A1:A2"])
    assert table(edited(body, 'ref="A1:A2"', 'ref="A1:XFD1048576"')) == "a\tb\na\tc"


def test_a_workbook_that_lacks_its_strings_says_so():
    body = edited(workbook(["a"]), '<c r="A1".*?</c>', '<c r="A1" t="s"><v>9</v></c>')
    assert "damaged" in extract(body).metadata["problem"]


CELLS = st.one_of(st.integers(-(10**12), 10**12), st.text("ab&<é字", min_size=1, max_size=5))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.lists(CELLS, min_size=28, max_size=28), min_size=1, max_size=3))
def test_what_is_written_is_read(rows):
    assert table(workbook(*rows)) == "\n".join("\t".join(map(str, row)) for row in rows)
