"""What a row of the extraction queue says about its URL. The column is called `sight`."""

from enum import StrEnum


class FetchStatus(StrEnum):
    """The values are stored, so they cannot change."""

    BODY = "body"  # a new body, to be extracted
    UNCHANGED = "same"  # a 304, or the same body as before
    WITHHELD = "withheld"  # the page forbids keeping its body
    MOVED = "moved"  # a permanent redirect
    TEMPORARY_REDIRECT = "detour"
    GONE = "gone"
    TRUNCATED = "cut"  # only in queues of store format 2

    # These are no visits. They ask for an archived capture to be extracted again:
    VERSION = "again"  # the capture that a version was made from
    LATEST = "latest"  # the page's latest capture, which was found to equal its current version
    CONFIRMED = "confirmed"  # that same capture, when the server has just said it is unchanged


REEXTRACTIONS = (FetchStatus.VERSION, FetchStatus.LATEST, FetchStatus.CONFIRMED)
WITH_CAPTURE = (FetchStatus.BODY, *REEXTRACTIONS)
VISITS_WITH_TEXT = (FetchStatus.BODY, FetchStatus.UNCHANGED)  # the page's content was there
