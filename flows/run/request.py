"""What a run is asked to do."""

import hashlib
import json
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PlainSerializer, PlainValidator, SecretStr, TypeAdapter

from nightcrawl.flows.run.policy import ARCHIVE_ONLY, CRAWL, IMPORT, REPROCESS, WATCH, Policy
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.ids import new_id
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.frontier.routine import Routine
from nightcrawl.tasks.frontier.seeds.remembered import OPTIONS
from nightcrawl.tasks.frontier.seeds.seed_urls import SeedUrls
from nightcrawl.tasks.settings import Render

_JSON = TypeAdapter[Any](Any, config={"ser_json_timedelta": "float"})
_SEEDS_AT_ONCE = 50_000


def _compact(urls: Sequence[str]) -> SeedUrls:
    return SeedUrls(urls)


class Request(BaseModel, frozen=True):
    """Without `seeds` or `pages`, the run fetches whatever is due under the remembered seeds."""

    settings: Settings
    kind: Literal["crawl", "nightly", "adhoc", "monitor", "reprocess", "import"] = "crawl"
    seeds: Annotated[Sequence[str], PlainValidator(_compact), PlainSerializer(tuple)] = ()
    pages: tuple[str, ...] = ()  # the URLs of a watch's round; their links are not followed
    files: tuple[Path, ...] = ()  # the archives to import
    render: dict[str, Render] = {}  # by domain, the `render` setting of the watches
    given: frozenset[str] = frozenset()  # the settings that came as flags or flow parameters
    once: bool = False  # do not remember the seeds
    refresh: bool = False  # every known URL in scope is due; for reprocess, every stored version
    clock_offset: timedelta = timedelta(0)
    id: str = Field(default_factory=new_id)
    flow_run_id: str | None = None  # of the caller's flow run; another process may be the writer

    @property
    def policy(self) -> Policy:
        if self.pages:
            return WATCH
        if self.kind == "reprocess":
            return REPROCESS
        if self.kind == "import":
            return IMPORT
        return CRAWL if self.settings.extract else ARCHIVE_ONLY

    @property
    def routine(self) -> Routine:
        is_off = self.settings.sets_intervals or not self.policy.uses_seeds
        return Routine() if is_off else Routine.of(self.settings)

    @property
    def clock(self) -> Clock:
        return Clock(self.clock_offset)

    @property
    def options(self) -> dict[str, Any]:
        """The given settings that are remembered with a seed."""
        return self.settings.model_dump(mode="json", include=set(self.given) & set(OPTIONS))

    @property
    def signature(self) -> str:
        """Equal for two requests if one may resume the other's run. No round resumes another."""
        settings = self.settings.model_dump(mode="json", exclude={"store", "workers", "browse_url"})
        first = self.seeds[:_SEEDS_AT_ONCE]
        asked = self.kind, first, self.once, self.refresh, self.pages and self.id
        digest = hashlib.sha256(json.dumps([settings, asked]).encode())
        for start in range(len(first), len(self.seeds), _SEEDS_AT_ONCE):
            digest.update("\n".join(self.seeds[start : start + _SEEDS_AT_ONCE]).encode())
        digest.update(b"\n".join(map(bytes, self.files)))
        return digest.hexdigest()[:32]

    def reveal(self) -> bytes:
        """As JSON with its credentials, to be encrypted for the writer that will serve it."""
        settings = self.settings.model_dump(exclude_unset=True)  # a default is not a choice
        return _JSON.dump_json(_revealed(self.model_dump() | {"settings": settings}))


def _revealed(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _revealed(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_revealed, value))
    return value.get_secret_value() if isinstance(value, SecretStr) else value
