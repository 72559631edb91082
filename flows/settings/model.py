"""The settings of a run: every stage's, and the few that belong to the flow."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    ByteSize,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from nightcrawl.flows.settings.schedule import ScheduleSettings
from nightcrawl.storage.memory import DEFAULT, MemoryPlan, least
from nightcrawl.tasks.frontier.shards.shard import Shard, ShardMode
from nightcrawl.tasks.maintenance.repair.settings import RepairSettings
from nightcrawl.tasks.revisit.settings import RevisitSettings
from nightcrawl.tasks.settings import Duration, Seconds, StageSettings
from nightcrawl.tasks.watches.kafka.settings import StreamSettings
from nightcrawl.tasks.watches.settings import MonitorSettings


class ScaleSettings(StageSettings):
    dask: str | None = Field(
        default=None,
        min_length=1,
        description="The address of a Dask scheduler, whose workers then fetch and extract.",
    )
    shard: Annotated[str, AfterValidator(lambda text: str(Shard.parse(text)))] | None = Field(
        default=None,
        description="I/N: crawl share I of the domains, as one of N crawlers with a store each.",
    )
    shard_mode: ShardMode = Field(
        default="exchange",
        description="What a shard does with links to other shards' domains: exchange hands them "
        "over, firewall drops them, and crossover follows them once its own work is done. "
        "Crossover alone may put two shards on one host at once.",
    )
    shard_batches: str | None = Field(
        default=None,
        min_length=1,
        description="A folder or s3:// URL that all shards share, for the URLs they exchange.",
    )
    shard_wait: Seconds = Field(
        default=0,
        description="How long an exchanging shard that has run out of work waits for more.",
    )

    @property
    def own_shard(self) -> Shard | None:
        return Shard.parse(self.shard) if self.shard else None

    @model_validator(mode="after")
    def _check_exchange(self) -> Self:
        if self.shard and self.shard_mode == "exchange" and not self.shard_batches:
            raise ValueError(
                "Shards exchange URLs through a folder or s3:// URL that they all share. "
                "Name it with --shard-batches, or choose --shard-mode firewall"
            )
        return self


class Settings(
    MonitorSettings,
    ScaleSettings,
    ScheduleSettings,
    StreamSettings,
    RevisitSettings,
    RepairSettings,
):
    store: str = Field(default="crawl", min_length=1, description="The store's folder or URL.")
    workers: int | None = Field(
        default=None,
        ge=1,
        le=1024,
        description="Processes for fetching, and as many for extraction. By default one for each "
        "core, up to 8, as far as max_memory has room.",
    )
    max_memory: ByteSize = Field(
        default=ByteSize(DEFAULT),
        description="Memory for all of a run's processes together, such as 8GB. Workers, batches, "
        "buffers and DuckDB are sized from it.",
    )
    retention: Duration | None = Field(
        default=None,
        description="When compacting, drop requests, captures and old versions past this age, such "
        "as 90d. What a page's latest version needs is always kept. Unset, all history is kept.",
    )
    reader_grace: Duration = Field(
        default=timedelta(hours=12),
        description="How long superseded files are kept for readers that still have them open.",
    )

    @property
    def memory(self) -> MemoryPlan:
        # With Dask, the workers are the cluster's.
        return MemoryPlan(int(self.max_memory), None if self.dask else self.workers)

    @field_validator("max_memory", mode="wrap")
    @classmethod
    def _is_enough(cls, value: object, read: ValidatorFunctionWrapHandler) -> ByteSize:
        try:
            size: ByteSize = read(value)
        except ValidationError:
            raise ValueError(f"{value!r} is not a size; write it like 2GB or 1800MB") from None
        if size < least():
            raise ValueError(f"{value} is too little; write {least() / 1e9:g}GB or more")
        return size

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        """Workers that were asked for are refused only by a limit that was asked for too."""
        workers = self.memory.workers
        if self.max_memory != DEFAULT and self.max_memory < least(workers):
            raise ValueError(
                f"max_memory has no room for {workers} workers. Raise it to "
                f"{least(workers) / 1e9:g}GB or more, or leave workers unset"
            )
        return self
