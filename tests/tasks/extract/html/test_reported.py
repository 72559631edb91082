"""The public cases of area `text` that need only a page's bytes, and no server."""

import json
import re

import pytest

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from tests.outside import shared_data

FOLDER = shared_data("reported")
CASES = {
    case["id"]: case
    for case in json.loads((FOLDER / "cases.json").read_bytes())
    if case["area"] == "text" and str(case["serve"][case["start"]]).endswith(".html")
}


def holds(rule: str, value, written: str) -> bool:
    folded = " ".join(written.split())
    lines = [" ".join(line.split()) for line in written.splitlines()]
    rows = [[cell.strip() for cell in line.split("|")] for line in lines if line.startswith("|")]
    remaining = iter(lines)
    match rule:
        case "must":
            return all(each in folded for each in value)
        case "must_not":
            return not any(each in folded for each in value)
        case "in_order":
            return bool(re.search(".*".join(map(re.escape, value)), folded))
        case "lines":
            return all(each in remaining for each in value)
        case "match":
            return all(re.search(each, written, re.M) for each in value)
        case "no_match":
            return not any(re.search(each, written, re.M) for each in value)
    assert rule == "columns"
    under = {pair for row in rows[1:] for pair in zip(row, rows[0], strict=False)}
    return under >= set(map(tuple, value))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_reported_case(case) -> None:
    body = (FOLDER / case["serve"][case["start"]]).read_bytes()
    content = read(Capture(f"http://a.test{case['start']}", "text/html", "text/html", body))
    for column, rules in case["expect"].items():
        written = getattr(content, column)
        for rule, value in rules.items():
            assert holds(rule, value, written), (column, rule, value, written)
