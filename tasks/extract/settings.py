"""Settings of the extract stage."""

from datetime import timedelta

from pydantic import Field

from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.settings import Duration, Regex, StageSettings


class ExtractSettings(StageSettings):
    extract: bool = Field(
        default=True,
        description="Extract text while crawling. When off, `nightcrawl reprocess` does it later.",
    )
    extract_timeout: Duration = Field(
        default=timedelta(seconds=30),
        description="Longest time to spend on one page's text before labelling it unreadable.",
    )
    ignore_text: tuple[Regex, ...] = Field(
        default=(),
        description="Regular expressions for text, such as a visitor count, that is not a change.",
    )
    markdown_links: bool = Field(
        default=False, description="Keep links and images in `markdown`, as absolute URLs."
    )


class SiteSettings(ExtractSettings, FrontierSettings):
    """The extract settings, together with the `[[site]]` tables and their selectors."""
