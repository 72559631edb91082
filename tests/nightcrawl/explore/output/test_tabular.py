import csv
import io
import json
from decimal import Decimal

import duckdb
import pyarrow.parquet as pq
import pytest

from nightcrawl.explore.output import terminal
from nightcrawl.explore.output.tabular import write
from nightcrawl.storage.errors import InputError


@pytest.fixture
def sql():
    with duckdb.connect() as con:
        con.execute("SET TimeZone = 'UTC'")
        yield con.sql


def test_json_keeps_times_numbers_and_nesting(sql, capsys):
    query = """
        SELECT TIMESTAMPTZ '2026-03-01 09:30:00+09' AS t, 1234567890123456.78 AS price,
            18446744073709551615::UBIGINT AS hash, '{"a": [1, 0.10]}'::JSON AS meta,
            [{'on': DATE '2026-03-01', 'j': '[1]'::JSON}] AS days, 'nan'::DOUBLE AS odd,
            '{"a": 1}' AS text, NULL AS text, INTERVAL 90 SECOND AS span, MAP {1: 'x'} AS map
    """
    assert write(sql(query), "json", None) == 1
    assert json.loads(capsys.readouterr().out, parse_float=Decimal) == [
        {
            "t": "2026-03-01T00:30:00+00:00",
            "price": Decimal("1234567890123456.78"),
            "hash": 2**64 - 1,
            "meta": {"a": [1, Decimal("0.10")]},
            "days": [{"on": "2026-03-01", "j": [1]}],
            "odd": None,
            "text": '{"a": 1}',
            "text_1": None,
            "span": "PT90S",
            "map": {"1": "x"},
        }
    ]


@pytest.mark.parametrize("count", [0, 1, 700])
def test_every_format_holds_every_row(sql, tmp_path, count):
    readers = {
        "json": lambda path: [row["n"] for row in json.loads(path.read_text())],
        "jsonl": lambda path: [json.loads(line)["n"] for line in path.read_text().splitlines()],
        "csv": lambda path: [int(line) for line in path.read_text().splitlines()[1:]],
        "table": lambda path: [int(line) for line in path.read_text().splitlines()[2:]],
        "parquet": lambda path: pq.read_table(path)["n"].to_pylist(),
    }
    for format, read in readers.items():
        assert write(sql(f"SELECT range AS n FROM range({count})"), format, tmp_path / "f") == count
        assert read(tmp_path / "f") == list(range(count))


def test_a_csv_file_is_for_excel(sql, tmp_path, capsys):
    query = """
        SELECT '=1+1' AS "@a", ' -2+3' AS b, -2 AS c, E'바다, "x"\\ny' AS d,
            repeat('😀', 20000) AS e
    """
    write(sql(query), "csv", tmp_path / "f.csv")
    assert "Cut 1 cell" in capsys.readouterr().err
    write(sql(query), "csv", None)

    saved, printed = (tmp_path / "f.csv").read_bytes().decode(), capsys.readouterr().out
    row = ["'=1+1", "' -2+3", "-2", '바다, "x"\ny']
    assert list(csv.reader(io.StringIO(saved))) == [
        ["\ufeff'@a", *"bcde"],
        [*row, "😀" * 16383 + "…"],
    ]
    assert list(csv.reader(io.StringIO(printed))) == [["'@a", *"bcde"], [*row, "😀" * 20000]]


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_a_query_that_fails_midway_leaves_the_old_file(sql, tmp_path, format):
    (output := tmp_path / "f").write_text("yesterday")
    failing = sql("SELECT if(range < 9000, range, error('late')) FROM range(10000)")
    with pytest.raises(duckdb.Error, match="late"):
        write(failing, format, output)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "yesterday")]


def test_a_place_that_cannot_be_written_is_named(sql, tmp_path):
    for place in (tmp_path, tmp_path / "missing" / "f"):
        with pytest.raises(InputError, match=place.name):
            write(sql("SELECT 1"), "csv", place)


@pytest.mark.parametrize("format", ["table", "csv", "json", "jsonl"])
def test_a_terminal_gets_no_control_character(sql, capsys, monkeypatch, format):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    write(sql("SELECT 'a' || chr(27) || '[2J' || chr(155) || chr(8238) || 'z'"), format, None)
    out = capsys.readouterr().out
    assert "[2J" in out and not {"\x1b", "\x9b", "\u202e"} & set(out)


def test_a_table_fits_its_width_and_never_cuts_a_number():
    assert terminal.table(["title", "n"], [["바다" * 20, 10**13]], width=30).splitlines() == [
        "title                        n",
        "──────────────  ──────────────",
        "바다바다바다 …  10000000000000",
    ]
