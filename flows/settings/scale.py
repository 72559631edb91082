"""Going beyond one machine: a cluster under one writer, or shards that stand alone."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from nightcrawl.tasks.frontier.shards.shard import Shard, ShardMode
from nightcrawl.tasks.settings import Seconds, StageSettings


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
