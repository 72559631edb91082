"""When known pages are fetched again."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from nightcrawl.tasks.settings import Duration, StageSettings, parse_duration

_FRESHNESS = 0.9


class RevisitSettings(StageSettings):
    policy: Literal["uniform", "lambda", "bandit"] = Field(
        default="lambda",
        description="How revisits are chosen: uniform (oldest first), lambda (by importance and "
        "learned change rate) or bandit (lambda, with more trials of uncertain pages).",
    )
    min_revisit: Duration = Field(
        default=timedelta(days=1), description="Shortest time between visits to a page."
    )
    max_revisit: Duration = Field(
        default=timedelta(days=60), description="Longest time between visits to a page."
    )
    freshness_target: float = Field(
        default=_FRESHNESS,
        gt=0,
        lt=1,
        description="Share of the time that a page of average importance should be up to date.",
    )
    outage_grace: Annotated[
        timedelta,
        BeforeValidator(parse_duration),
        PlainSerializer(timedelta.total_seconds, when_used="json"),
    ] = Field(
        default=timedelta(days=7),
        ge=timedelta(0),
        le=timedelta(days=36500),
        description="How long a site that has collapsed as a whole keeps its last good pages.",
    )

    @property
    def sets_intervals(self) -> bool:
        """Whether the user has said how often to come back, or has asked for less freshness."""
        is_lowered = self.freshness_target < _FRESHNESS
        return is_lowered or bool(self.model_fields_set & {"min_revisit", "max_revisit"})

    @model_validator(mode="after")
    def _check_revisit_bounds(self) -> Self:
        if self.min_revisit > self.max_revisit:
            raise ValueError(
                f"min_revisit ({self.min_revisit}) is longer than max_revisit "
                f"({self.max_revisit}); lower the first or raise the second"
            )
        return self
