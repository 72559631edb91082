"""What a run is asked to do."""

import hashlib
import json
from datetime import timedelta
from typing import Any, Literal

from pydantic import BaseModel, Field, SecretStr
from pydantic_core import to_json

from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.ids import new_id
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.frontier.seeds.remembered import OPTIONS
from nightcrawl.tasks.settings import Render


class Request(BaseModel, frozen=True):
    """With neither `seeds` nor `pages`, it is whatever is due under the remembered seeds."""

    settings: Settings
    kind: Literal["crawl", "nightly", "adhoc", "monitor", "reprocess"] = "crawl"
    seeds: tuple[str, ...] = ()
    pages: tuple[str, ...] = ()  # wanted for themselves: their links are not followed
    render: dict[str, Render] = {}  # how the watches that want those pages render, by domain
    given: frozenset[str] = frozenset()  # the settings that came as flags or flow parameters
    once: bool = False  # do not remember the seeds
    refresh: bool = False  # every known URL in scope is due; for reprocess, every stored version
    clock_offset: timedelta = timedelta(0)
    id: str = Field(default_factory=new_id)
    flow_run_id: str | None = None  # of the flow run that asks, which may not be the writer's

    @property
    def clock(self) -> Clock:
        return Clock(self.clock_offset)

    @property
    def options(self) -> dict[str, Any]:
        """The given settings that are remembered with a seed."""
        return self.settings.model_dump(mode="json", include=set(self.given) & set(OPTIONS))

    @property
    def signature(self) -> str:
        """Equal for a run that may resume this one. Pages asked for again are fetched again."""
        settings = self.settings.model_dump(mode="json", exclude={"store", "workers"})
        asked = self.kind, self.seeds, self.once, self.refresh, self.pages and self.id
        return hashlib.sha256(json.dumps([settings, asked]).encode()).hexdigest()[:32]

    def reveal(self) -> bytes:
        """As JSON with its credentials, to be sealed for the writer that will serve it."""
        return to_json(_revealed(self.model_dump()), timedelta_mode="float")


def _revealed(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _revealed(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_revealed, value))
    return value.get_secret_value() if isinstance(value, SecretStr) else value
