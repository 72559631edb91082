"""Failures that a user can foresee and mend. Each message names the cause and the remedy."""


class NightcrawlError(Exception):
    """The work could not be done. The command line exits with 1."""


class InputError(NightcrawlError, ValueError):
    """A flag, setting or file is wrong. The command line exits with 2."""


class StoreError(NightcrawlError):
    """The store cannot be read or written."""
