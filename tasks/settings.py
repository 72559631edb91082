"""The base class and the field types for every stage's settings."""

import re
from datetime import timedelta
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


def check_css(selector: str) -> str:
    import turbohtml  # slow to import, and few settings have a selector

    try:
        turbohtml.Element("p").matches(selector)
    except turbohtml.SelectorSyntaxError:
        raise ValueError(f"{selector!r} is not a CSS selector") from None
    return selector


Render = Literal["never", "auto", "always"]
Seconds = Annotated[float, Field(ge=0, le=86400), BeforeValidator(parse_duration)]
Selector = Annotated[str, AfterValidator(check_css)]
Duration = Annotated[
    timedelta,
    Field(gt=timedelta(0), le=timedelta(days=36500)),
    BeforeValidator(parse_duration),
    PlainSerializer(timedelta.total_seconds, when_used="json"),
]
Regex = Annotated[str, AfterValidator(_check_pattern)]
