"""The public cases of reported faults. Their format is in ../shared/data/reported/README.md."""

import json
import re

from tests.outside import shared_data


def cases(name: str, area: str) -> dict[str, dict]:
    """By id. `serve` maps each path to the file's own path and the headers to send with it."""
    folder, found = shared_data(name), {}
    for case in json.loads((folder / "cases.json").read_bytes()):
        if case["area"] == area:
            served = {
                path: {"file": each} if isinstance(each, str) else each
                for path, each in case["serve"].items()
            }
            case["serve"] = {
                path: (folder / each["file"], each.get("headers", {}))
                for path, each in served.items()
            }
            found[case["id"]] = case
    return found


def unmet(expect: dict, page: dict) -> list:
    """The expectations that a page's `text`, `markdown` and `quality` do not meet."""
    failed = []
    for name, wanted in expect.items():
        if name == "any_of":
            failed += [wanted] if all(unmet(each, page) for each in wanted) else []
        elif name == "quality_not":
            failed += [wanted] if page["quality"] == wanted else []
        elif name != "page":
            failed += [rule for rule in wanted.items() if not holds(*rule, page[name] or "")]
    return failed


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
