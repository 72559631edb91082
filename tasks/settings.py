"""The base class and the field types for every stage's settings."""

import re
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Annotated, Literal, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationInfo,
    field_validator,
)

_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_TERM = re.compile(r"(\d+(?:\.\d+)?)\s*([wdhms]?)\s*")

# The prefix of attributes that web/dom.py adds to a tree, for tests that turbohtml cannot make.
CSS_HELPER = "data-nightcrawl-css"
_CSS_LITERAL = r"""(?:\\.|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')"""  # an escape or a string
_CSS_COMMENT = re.compile(rf"({_CSS_LITERAL})|/\*.*?(?:\*/|\Z)", re.S)
# turbohtml accepts a class or an unquoted value that starts with a digit, and an empty list.
_CSS_INVALID = re.compile(r"(?:\.|=\s*)-?[0-9]|\(\s*\)")
_CSS_PART = re.compile(
    rf"{_CSS_LITERAL}|:lexbor-contains\((?P<text>(?:{_CSS_LITERAL}|[^)])++)\)|:[\w-]+"
    rf"|\[\s*(?:xlink\|)?(?P<attribute>[\w-]++)(?!\\)(?P<test>(?:{_CSS_LITERAL}|[^]])*+)\]",
    re.I,
)
# Pseudo-classes that turbohtml lacks or reads differently. Its `:empty` ignores white space.
_CSS_ALIASES = {
    ":empty": f":empty:not([{CSS_HELPER}-text])",
    ":blank": ":empty",
    ":current": ":is",
    ":enabled": ":not(:disabled)",
    ":placeholder-shown": ":is(input, textarea)[placeholder]",
}


class StageSettings(BaseModel):
    """Settings are flat: a run's model inherits every stage's, so names must not clash."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _list_of_one(cls, value: object, field: ValidationInfo) -> object:
        """Take a lone value for a list: `exclude = "/tag/"`, or `[site]` for `[[site]]`."""
        kind = cls.model_fields[str(field.field_name)].annotation
        is_list = tuple in map(get_origin, (kind, *get_args(kind)))
        return [value] if is_list and isinstance(value, str | dict) else value


def parse_duration(value: object) -> object:
    """Read `90`, `45s`, `1h30m` or `2d`. A bare number is seconds."""
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if not text or _TERM.sub("", text):
        raise ValueError(f"{value!r} is not a duration; write it like 45s, 30m, 2h or 7d")
    return sum(float(count) * _SECONDS[unit or "s"] for count, unit in _TERM.findall(text))


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


@cache
def translate_css(selector: str) -> str:
    """Rewrite a user's selector for turbohtml. Raises ValueError if it is not valid CSS."""
    import turbohtml

    css = _CSS_COMMENT.sub(r"\1", selector)
    bare = re.sub(_CSS_LITERAL, "x", css)
    css += "]" * (bare.count("[") - bare.count("]")) + ")" * (bare.count("(") - bare.count(")"))
    css = _CSS_PART.sub(_translate_css_part, css)
    with suppress(turbohtml.SelectorSyntaxError):
        turbohtml.Element("p").matches(css)
        if not _CSS_INVALID.search(bare):
            return css
    raise ValueError(f"{selector!r} is not a CSS selector")


def _translate_css_part(part: re.Match[str]) -> str:
    if text := part["text"]:
        return f"[{CSS_HELPER}-text*={text}]"
    name, test = part["attribute"] or "", part["test"]
    # `:not(:not(a, b))` means `:is(a, b)`, but does not forgive errors.
    if name.lower() == "href":  # SVG icons use xlink:href
        return rf":not(:not([href{test}], [xlink\:href{test}]))"
    if name != name.lower():  # turbohtml does not match SVG's attributes such as viewBox
        return f":not(:not([{name}{test}], [{CSS_HELPER}-{name}{test}]))"
    return _CSS_ALIASES.get(part[0].lower(), part[0])


Render = Literal["never", "auto", "always"]
Seconds = Annotated[float, Field(ge=0, le=86400), BeforeValidator(parse_duration)]
Selector = Annotated[str, AfterValidator(lambda css: translate_css(css) and css)]
Duration = Annotated[
    timedelta,
    Field(gt=timedelta(0), le=timedelta(days=36500)),
    BeforeValidator(parse_duration),
    PlainSerializer(timedelta.total_seconds, when_used="json"),
]
Regex = Annotated[str, AfterValidator(_check_pattern)]
