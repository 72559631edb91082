"""Settings for `compact` and the weekly maintenance."""

from pydantic import Field

from nightcrawl.tasks.settings import Duration, StageSettings


class MaintenanceSettings(StageSettings):
    retention: Duration | None = Field(
        default=None,
        description="When compacting, drop requests, captures and old versions past this age, such "
        "as 90d. What a page's latest version needs is always kept. Unset, all history is kept.",
    )
