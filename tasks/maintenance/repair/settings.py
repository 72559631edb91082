"""A repair does the work of several stages again, under their settings."""

from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.extract.settings import ExtractSettings
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.frontier.settings import FrontierSettings


class RepairSettings(DedupSettings, ExtractSettings, FetchSettings, FrontierSettings):
    """It has none of its own."""
