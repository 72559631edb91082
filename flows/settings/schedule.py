"""When the deployments run, and when a run counts as having gone wrong."""

from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from nightcrawl.tasks.settings import Duration, StageSettings


def shortest_gap(cron: str) -> timedelta:
    """The least time between two runs of a schedule, clock changes aside."""
    from cronsim import CronSim

    times = islice(CronSim(cron, datetime(2024, 1, 1, tzinfo=UTC)), 400)
    return min(later - earlier for earlier, later in pairwise(times))


def _check_cron(cron: str) -> str:
    from cronsim import CronSimError

    try:
        if len(cron.split()) != 5:
            raise CronSimError("it needs five fields")
        shortest_gap(cron)
    except (CronSimError, ValueError) as error:
        raise ValueError(
            f'{cron!r} is not a cron schedule ({error}); "30 2 * * *" is 02:30 every day'
        ) from None
    return cron


def _check_zone(zone: str) -> str:
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{zone!r} is not a time zone; write it like Europe/Paris") from None
    return zone


def _check_interval(interval: timedelta) -> timedelta:
    if interval < timedelta(minutes=1):
        raise ValueError('it must be at least 1 minute; write it like "10m"')
    return interval


Cron = Annotated[str, AfterValidator(_check_cron)]
Zone = Annotated[str, AfterValidator(_check_zone)]


class ScheduleSettings(StageSettings):
    timezone: Zone = Field(default="UTC", description="The time zone of the cron schedules.")
    nightly_cron: Cron = Field(default="0 2 * * *", description="When the nightly crawl starts.")
    nightly_max_time: Duration = Field(
        default=timedelta(hours=4), description="The time budget of the nightly crawl."
    )
    maintenance_cron: Cron = Field(
        default="0 12 * * 0", description="When the store is compacted and verified."
    )
    monitor_interval: Annotated[Duration, AfterValidator(_check_interval)] = Field(
        default=timedelta(minutes=10), description="The time between passes over the watches."
    )
    failed_run_share: float = Field(
        default=0.9,
        gt=0,
        le=1,
        description="A Prefect run is Failed when at least this share of its pages failed.",
    )
