"""The deployments, declared once for `serve` and for prefect.yaml."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

from jinja2 import Template

from nightcrawl.flows.settings.model import Settings


@dataclass(frozen=True)
class Deployment:
    """With the defaults, only one of a backlog of missed runs is carried out."""

    name: str  # also that of its flow
    cron: str | None = None
    timezone: str | None = None
    interval: timedelta | None = None
    at_once: int = 1
    when_busy: Literal["CANCEL_NEW", "ENQUEUE"] = "CANCEL_NEW"

    @property
    def entrypoint(self) -> str:
        return f"nightcrawl.entrypoints.{self.name}"


def deployments(settings: Settings) -> list[Deployment]:
    return [
        Deployment("nightly", settings.nightly_cron, settings.timezone),
        Deployment("adhoc", at_once=4, when_busy="ENQUEUE"),
        Deployment("maintenance", settings.maintenance_cron, settings.timezone),
        Deployment(
            "monitor",
            interval=settings.monitor_interval if settings.watch else None,
        ),
    ]


def prefect_yaml(settings: Settings) -> str:
    source = Path(__file__).with_name("prefect.yaml.jinja").read_text(encoding="utf-8")
    template: Template = Template(source, trim_blocks=True, keep_trailing_newline=True)
    return template.render(deployments=deployments(settings))
