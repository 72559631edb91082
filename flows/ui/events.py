"""The events that an automation can act on. Their names and payloads are public."""

from typing import Any

from prefect import Flow, State
from prefect.client.schemas.objects import FlowRun
from prefect.events import emit_event

from nightcrawl.flows.run.health import Collapse


def run_failed(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A flow's `on_failure` hook, so that it follows every way of failing."""
    emit_event(
        "nightcrawl.run.failed",
        resource={
            "prefect.resource.id": f"nightcrawl.flow.{flow.name}",
            "prefect.resource.name": flow.name,
        },
        payload={"message": state.message, "flow_run_id": str(flow_run.id)},
    )


def site_collapsed(collapse: Collapse, run_id: str) -> None:
    emit_event(
        "nightcrawl.site.collapsed",
        resource={
            "prefect.resource.id": f"nightcrawl.site.{collapse.host}",
            "prefect.resource.name": collapse.host,
        },
        payload=vars(collapse) | {"run_id": run_id},
    )
