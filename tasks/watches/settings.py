"""Settings for watches, alert rules and notifications."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal, Self
from urllib.parse import urlencode

from pydantic import AfterValidator, Field, SecretStr, model_validator

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.frontier.settings import Seed
from nightcrawl.tasks.settings import Duration, Regex, Render, StageSettings
from nightcrawl.tasks.web.selector import Locator

if TYPE_CHECKING:
    from apprise import Apprise

BROKEN = "watch is broken"  # the built-in rule
_OF_A_LISTING = {
    *("listing_pattern", "page_pattern", "next_page", "total", "item", "link", "detail_pattern"),
    *("detail_url", "details", "listing_fields"),
}


def service_for(url: SecretStr) -> "Apprise":
    import apprise  # slow to import

    # Apprise logs the URLs that it cannot use, and they hold credentials.
    logging.getLogger("apprise").disabled = True
    service = apprise.Apprise(asset=apprise.AppriseAsset(app_id="nightcrawl", async_mode=False))
    if not service.add(url.get_secret_value()):
        raise ValueError(
            "it is not a URL that Apprise knows; write one such as slack://TOKEN/#channel, or "
            "jsons://host/path for a webhook at https://host/path"
        )
    return service


def _check_target(url: SecretStr) -> SecretStr:
    service_for(url)
    return url


Name = Annotated[str, Field(min_length=1, max_length=200)]
Target = Annotated[SecretStr, AfterValidator(_check_target)]


class Watch(StageSettings):
    """A catalogue or board. Where the site publishes schema.org data, two settings are enough."""

    name: Name = Field(description="What it is called in `products`, `events` and alerts.")
    listing: tuple[Seed, ...] = Field(
        default=(), description="The first page of its listing, or of each category."
    )
    item_url: tuple[Seed, ...] = Field(
        default=(), description="The pages of single items, in place of a listing."
    )
    listing_pattern: Regex | None = Field(
        default=None, description="Links that match are listing pages too, such as categories."
    )
    page_pattern: str | None = Field(
        default=None, description="The URL of a later listing page, such as ?page={page}."
    )
    next_page: Locator | None = Field(default=None, description="The link to the next page.")
    total: Locator | None = Field(default=None, description="The advertised number of items.")
    max_listing_pages: int = Field(
        default=1000, ge=1, description="The most listing pages that a pass reads."
    )
    item: Locator | None = Field(default=None, description="Each item's entry in the listing.")
    link: Locator | None = Field(default=None, description="In an entry, the link to its page.")
    detail_pattern: Regex | None = Field(
        default=None, description="Links that match are items. A group captures the item code."
    )
    detail_url: str | None = Field(
        default=None, description="An item's page if its entry has no link, such as /item/{sku}."
    )
    details: bool = Field(default=True, description="Whether to read items' own pages.")
    listing_fields: dict[str, Locator] = Field(
        default={}, description="Where each value is in a listing entry."
    )
    detail_fields: dict[str, Locator] = Field(
        default={}, description="Where each value is on an item's own page."
    )
    currency: Annotated[str, Field(pattern="^[A-Z]{3}$")] | None = Field(
        default=None, description="The ISO code for prices with no sign, or an ambiguous one."
    )
    decimal_separator: Literal[".", ","] | None = Field(
        default=None, description="Settles prices such as 1.299. By default it is inferred."
    )
    render: Render | None = Field(default=None, description="Run its pages' scripts.")
    min_revisit: Duration | None = Field(
        default=None, description="Shortest time between unprompted reads of an item's page."
    )
    max_revisit: Duration = Field(
        default=timedelta(hours=6), description="Longest time between reads of an item's page."
    )
    max_rechecks: int = Field(
        default=1000, ge=0, description="The most item pages that a pass reads unprompted."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.listing) == bool(self.item_url):
            raise ValueError("give it a listing, or item_url for single pages, but not both")
        given = self.model_dump(include=_OF_A_LISTING, exclude_defaults=True)
        if self.item_url and (name := next(iter(given), None)):
            raise ValueError(f"{name} is for a listing, and not for item_url; remove it")
        for name, slot in (("page_pattern", "{page}"), ("detail_url", "{sku}")):
            if (pattern := getattr(self, name)) is not None and slot not in pattern:
                raise ValueError(f"{name} needs {slot} where that goes in the URL")
        if self.min_revisit and self.min_revisit > self.max_revisit:
            raise ValueError("min_revisit is longer than max_revisit; raise max_revisit")
        if self.detail_fields and not self.details:
            raise ValueError("detail_fields are never read with details = false; remove one")
        return self

    @property
    def starts(self) -> tuple[str, ...]:
        return self.listing or self.item_url

    @property
    def digest(self) -> str:
        """A digest of the settings that affect values. It is stored as an item's `recipe`.

        When it changes, the next pass is a new baseline, which raises no events.
        """
        apart = {"name", "item_url", "min_revisit", "max_revisit", "max_rechecks"}
        written = self.model_dump_json(exclude=apart, exclude_defaults=True)
        return hashlib.sha256(written.encode()).hexdigest()[:16]


class Rule(StageSettings):
    """An alert rule. Each row that matches its condition raises one alert."""

    name: Name = Field(description="What its alerts are called.")
    on: Literal["events", "changes"] = Field(
        default="events", description="A watch's `events`, or a crawl's `changes` with their text."
    )
    when: str = Field(min_length=1, description="A SQL condition on one row.")
    notify: tuple[Target, ...] | None = Field(
        default=None, description="Apprise URLs to use in place of the general `notify`."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        from nightcrawl.tasks.watches.conditions import check

        if self.name == BROKEN:
            raise ValueError(f"{BROKEN!r} is the name of the built-in rule; choose another")
        check(self.on, self.when)
        return self


def _origin(text: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d+)?/?", text):
        raise ValueError("write a scheme and a host with no path, such as http://crawler.lan:4201")
    return text.rstrip("/")


class MonitorSettings(StageSettings):
    watch: tuple[Watch, ...] = Field(default=(), description="The [[watch]] tables.")
    rule: tuple[Rule, ...] = Field(default=(), description="The [[rule]] tables.")
    notify: tuple[Target, ...] = Field(
        default=(), description="Apprise URLs that are sent a digest of alerts. Never recorded."
    )
    browse_url: Annotated[str, AfterValidator(_origin)] | None = Field(
        default=None,
        description="Where people reach `nightcrawl browse`, for the links in alerts and Prefect's "
        "artifacts. `serve` gives its own address, unless this is set.",
    )

    def browse_link(self, path: str, /, **query: str) -> str | None:
        """It has only characters that are safe in Markdown and in chat."""
        return self.browse_url and f"{self.browse_url}{path}?{urlencode(query)}"

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for table, rows in (("watch", self.watch), ("rule", self.rule)):
            for name, count in Counter(row.name for row in rows).items():
                if count > 1:
                    raise ValueError(f"{count} [[{table}]] tables are named {name!r}; rename one")
        return self

    def watches_named(self, names: Sequence[str]) -> list[Watch]:
        """With no names, every watch."""
        if not self.watch:
            raise InputError(
                "There is nothing to watch. Add a [[watch]] table with a name and a listing or "
                "item_url to nightcrawl.toml; see docs/watches.md."
            )
        known = [watch.name for watch in self.watch]
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"No watch is named {unknown[0]!r}. There are: {', '.join(known)}.")
        return [watch for watch in self.watch if not names or watch.name in names]
