"""Dates and times in running text, which differ between pages that say the same."""

import re

_DATES = re.compile(
    r"(?=[\d월화수목금토일星]|\b[adfjmnostw][aceghopru])"  # spares most places the long list
    r"(?:\b\d{1,4}[-/.]\d\d?[-/.]\d{1,4}t?"
    r"|\d\d?:\d\d(?::\d\d)?(?:\.\d+)?(?:z|[+-]\d\d:?\d\d| ?[ap]m\b)?"
    r"|(?<!\d)\d{1,4} ?[년월일年月日]|[월화수목금토일]요일|星期."
    r"|\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)\b)"
)


def without_dates(text: str) -> str:
    """`text` is in lower case."""
    return _DATES.sub(" ", text)
