"""Failures that a user can fix. Each message names the cause and the remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class NightcrawlError(Exception):
    """The work could not be done. The command line exits with 1."""


class InputError(NightcrawlError, ValueError):
    """A flag, setting or file is wrong. The command line exits with 2."""


class StoreError(NightcrawlError):
    """The store cannot be read or written."""


REPAIR_HINT = "`nightcrawl verify` lists what to restore, and `nightcrawl repair` rebuilds it."


class ManifestError(StoreError):
    """The latest manifest is missing or damaged. To go on could delete files that it listed."""

    def __init__(self, location: str, path: str, problem: str) -> None:
        super().__init__(location, path, problem)
        self.location, self.path, self.problem = location, path, problem

    def __str__(self) -> str:
        return (
            f"{self.location}/{self.path} {self.problem}, so the store is left as it is. "
            "Restore that from a backup, or run `nightcrawl repair`."
        )


def damaged(path: str) -> StoreError:
    return StoreError(f"{path} is missing or damaged. {REPAIR_HINT}")


def unreadable(error: Exception) -> StoreError:
    """For DuckDB's failure to read a table's file."""
    return StoreError(
        f"A file of the store is missing or damaged: {str(error).splitlines()[0]}. {REPAIR_HINT}"
    )


def from_duckdb_error(error: Exception) -> StoreError | None:
    """Recover our error from DuckDB's, which holds only the traceback of a failed S3 read."""
    found = re.match(r"Traceback (?s:.*)^(?:Store|Input)Error: (.+)", str(error), re.MULTILINE)
    return StoreError(found[1]) if found else None


@contextmanager
def store_errors() -> Iterator[None]:
    """Turn a failure of the file system or the bucket into a StoreError."""
    try:
        yield
    except (BrokenPipeError, NightcrawlError):
        raise
    except OSError as error:
        name = error.filename or "A file"
        raise StoreError(f"{name} could not be used: {error.strerror or error}.") from error
    except Exception as error:
        if cause := from_duckdb_error(error):
            raise cause from error
        raise
