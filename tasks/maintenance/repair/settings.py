"""A repair does the work of several stages again, under their settings."""

from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.extract.settings import SiteSettings
from nightcrawl.tasks.fetch.settings import FetchSettings


class RepairSettings(DedupSettings, FetchSettings, SiteSettings):
    """A repair has no settings of its own."""
