"""Failures that a user can foresee and mend. Each message names the cause and the remedy."""

import re


class NightcrawlError(Exception):
    """The work could not be done. The command line exits with 1."""


class InputError(NightcrawlError, ValueError):
    """A flag, setting or file is wrong. The command line exits with 2."""


class StoreError(NightcrawlError):
    """The store cannot be read or written."""


def relayed(error: Exception) -> StoreError | None:
    """DuckDB reads S3 through Python, and passes a failure on as the text of its traceback."""
    found = re.match(r"Traceback (?s:.*)^(?:Store|Input)Error: (.+)", str(error), re.MULTILINE)
    return StoreError(found[1]) if found else None
