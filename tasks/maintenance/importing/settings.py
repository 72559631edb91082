"""The settings that an import uses."""

from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.frontier.settings import FrontierSettings


class ImportSettings(FetchSettings, FrontierSettings):
    """The fetcher's limits, together with the `[[site]]` tables."""
