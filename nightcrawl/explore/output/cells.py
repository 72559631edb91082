"""One DuckDB value as JSON or as a CSV cell. The column's type chooses the encoder, once."""

import base64
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from duckdb.sqltypes import DuckDBPyType

Encoder = Callable[[Any], str]

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@－＝＋＠]")
# JSON allows these raw, but terminals obey them, and `splitlines` breaks a line at some.
_CONTROL = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_NESTED = ("list", "array", "struct", "tuple", "map")


def no_formula(text: str) -> str:
    """A spreadsheet runs a cell that opens like a formula, unless an apostrophe comes first."""
    return f"'{text}" if _FORMULA.match(text) else text


def as_timedelta(interval: Sequence[int]) -> timedelta:
    """Arrow's months, days and nanoseconds. A month has 30 days, as in DuckDB."""
    months, days, nanoseconds = interval
    return timedelta(days=30 * months + days, microseconds=nanoseconds // 1000)


def csv_encoder(kind: DuckDBPyType) -> Encoder:
    return json_encoder(kind, null="") if kind.id in _NESTED else _cell


def json_encoder(kind: DuckDBPyType, null: str = "null") -> Encoder:
    encode = _encoder(kind)
    return lambda value: null if value is None else encode(value)


def object_encoder(names: Sequence[str], kinds: Sequence[Any]) -> Callable[[Iterable[Any]], str]:
    members = [(_string(name), json_encoder(kind)) for name, kind in zip(names, kinds, strict=True)]

    def encode(values: Iterable[Any]) -> str:
        pairs = zip(members, values, strict=True)
        return "{" + ", ".join(f"{name}: {of(value)}" for (name, of), value in pairs) + "}"

    return encode


def _encoder(kind: DuckDBPyType) -> Encoder:
    if str(kind) == "JSON":
        return lambda text: _any(json.loads(text, parse_float=Decimal))
    if kind.id in ("list", "array") and isinstance(child := kind.children[0][1], DuckDBPyType):
        item = json_encoder(child)
        return lambda values: f"[{', '.join(map(item, values))}]"
    if kind.id == "struct":
        members = object_encoder(*zip(*kind.children, strict=True))
        return lambda value: members(value.values()) if isinstance(value, dict) else _any(value)
    return _any


def _any(value: object) -> str:
    match value:
        case str():
            return _string(value)
        case None:
            return "null"
        case float() if not math.isfinite(value):  # JSON has no NaN or infinity
            return "null"
        case bool() | int() | float() | Decimal():
            return _text(value)
        case list() | tuple():
            return f"[{', '.join(map(_any, value))}]"
        case dict():
            return f"{{{', '.join(f'{_string(_text(k))}: {_any(v)}' for k, v in value.items())}}}"
    return _string(_text(value))


def _string(text: str) -> str:
    return _CONTROL.sub(lambda c: f"\\u{ord(c[0]):04x}", json.dumps(text, ensure_ascii=False))


def _cell(value: object) -> str:
    if value is None:
        return ""
    return _text(value) if isinstance(value, int | float | Decimal) else no_formula(_text(value))


def _text(value: object) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case Decimal():
            return f"{value:f}" if abs(value.adjusted()) < 40 else str(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            seconds = f"{abs(value).total_seconds():f}".rstrip("0").rstrip(".")
            return f"{'-' if value < timedelta() else ''}PT{seconds}S"
        case bytes():
            return base64.b64encode(value).decode()
    return str(value)
