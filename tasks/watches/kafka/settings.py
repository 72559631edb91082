"""The [kafka] table."""

from importlib.util import find_spec
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from nightcrawl.tasks.settings import StageSettings
from nightcrawl.tasks.web.session.settings import Secret

Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]*$", max_length=249)]


class Kafka(StageSettings):
    servers: str = Field(min_length=1, description="Brokers, as host:port, parted by commas.")
    events_topic: Topic = Field(default="nightcrawl.events", description="Empty for none.")
    changes_topic: Topic = Field(default="nightcrawl.changes", description="Empty for none.")
    config: dict[str, Secret] = Field(default={}, description="librdkafka's own properties.")

    @field_validator("config", mode="before")
    @classmethod
    def _flat(cls, config: Any) -> Any:
        """In TOML, `sasl.username` without quotes is a table within a table."""
        if not isinstance(config, dict):
            return config
        flat: dict[str, Any] = {}
        for name, value in config.items():
            if isinstance(value, dict):
                flat |= {f"{name}.{inner}": one for inner, one in cls._flat(value).items()}
            else:
                flat[name] = str(value).lower() if isinstance(value, int | float) else value
        return flat

    @model_validator(mode="after")
    def _check_installed(self) -> Self:
        if not find_spec("confluent_kafka"):
            raise ValueError("it needs confluent-kafka. In a clone, run: pip install '.[kafka]'")
        return self


class StreamSettings(StageSettings):
    kafka: Kafka | None = Field(default=None, description="Where to send events and changes.")
