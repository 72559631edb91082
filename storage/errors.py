"""Failures that a user can foresee and mend. Each message names the cause and the remedy."""

import re


class NightcrawlError(Exception):
    """The work could not be done. The command line exits with 1."""


class InputError(NightcrawlError, ValueError):
    """A flag, setting or file is wrong. The command line exits with 2."""


class StoreError(NightcrawlError):
    """The store cannot be read or written."""


def damaged(path: str) -> StoreError:
    return StoreError(f"{path} is missing or damaged. `nightcrawl verify` lists what to restore.")


def unreadable(error: Exception) -> StoreError:
    """For DuckDB's failure to read a table's file."""
    return StoreError(
        f"A file of the store is missing or damaged: {str(error).splitlines()[0]}. "
        "`nightcrawl verify` lists what to restore."
    )


def relayed(error: Exception) -> StoreError | None:
    """DuckDB reads S3 through Python, and passes a failure on as the text of its traceback."""
    found = re.match(r"Traceback (?s:.*)^(?:Store|Input)Error: (.+)", str(error), re.MULTILINE)
    return StoreError(found[1]) if found else None
