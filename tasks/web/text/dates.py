"""Dates and times in running text, which differ between pages that say the same."""

import re

from nightcrawl.tasks.web.text.times.find import EPOCH, Time, find_times

# Each pattern opens with one plain character, so that a search skips quickly to the next such.
_NAMES = re.compile(
    r"(\W)(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|mon(?:day)?|tues?(?:day)?"
    r"|wed(?:nes)?(?:day)?|thu(?:rs)?(?:day)?|fri(?:day)?|sat(?:ur)?(?:day)?|sun(?:day)?)\b"
)
_FIGURES = re.compile(
    r"[\d월화수목금토일星](?:(?<=\b\d)\d{0,3}[-/.]\d\d?[-/.]\d{1,4}t?"
    r"|(?<=\d)\d?:\d\d(?::\d\d)?(?:\.\d+)?(?:z|[+-]\d\d:?\d\d| ?[ap]m\b)?"
    r"|(?<=(?<!\d)\d)\d{0,3} ?[년월일年月日]|(?<=[월화수목금토일])요일|(?<=星)期.)"
)


def without_dates(text: str) -> str:
    """`text` is in lower case."""
    return _FIGURES.sub(" ", _NAMES.sub(lambda name: f"{name[1]} ", f" {text}")[1:])


def without_ages(text: str, sign: str = " ") -> str:
    """Replace each past time, such as "3 days ago" or "昨日", with `sign`.

    A future time, as in "ships in 3 days", is content, and stays.
    """
    return _replace(text, [time for time in find_times(text) if time.amount <= 0], sign)


def without_times(text: str) -> str:
    """Replace each relative time and each date with a space."""
    return _replace(text, find_times(text, today=EPOCH), " ")  # their values are not used


def _replace(text: str, times: list[Time], sign: str) -> str:
    starts, ends = [0, *(time.end for time in times)], [*(time.start for time in times), len(text)]
    return sign.join(text[start:end] for start, end in zip(starts, ends, strict=True))
