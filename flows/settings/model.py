"""The settings of a run: every stage's, and the few that belong to the flow."""

import os
from datetime import timedelta

from pydantic import Field

from nightcrawl.flows.settings.maintenance import MaintenanceSettings
from nightcrawl.flows.settings.scale import ScaleSettings
from nightcrawl.flows.settings.schedule import ScheduleSettings
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.extract.settings import ExtractSettings
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.monitor.settings import MonitorSettings
from nightcrawl.tasks.revisit.settings import RevisitSettings
from nightcrawl.tasks.settings import Duration


class Settings(
    MonitorSettings,
    ScaleSettings,
    MaintenanceSettings,
    ScheduleSettings,
    RevisitSettings,
    DedupSettings,
    ExtractSettings,
    FetchSettings,
    FrontierSettings,
):
    store: str = Field(default="crawl", min_length=1, description="The store's folder or URL.")
    workers: int | None = Field(
        default=None,
        ge=1,
        le=1024,
        description="Processes for fetching, and as many for extraction. By default one for each "
        "core, up to 8.",
    )
    reader_grace: Duration = Field(
        default=timedelta(hours=12),
        description="How long superseded files are kept for readers that still have them open.",
    )

    @property
    def worker_count(self) -> int:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return self.workers or min(len(usable) if usable else os.cpu_count() or 1, 8)
