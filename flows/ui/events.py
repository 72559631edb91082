"""The events that an automation can act on. Their names and payloads are public."""

from typing import Any
from uuid import UUID

from prefect.events import emit_event


def emit(event: str, kind: str, name: str, payload: dict[str, Any], id: UUID | None = None) -> None:
    """`kind` and `name` say what it is about: a flow, a site or a rule."""
    resource = {"prefect.resource.id": f"nightcrawl.{kind}.{name}", "prefect.resource.name": name}
    emit_event(f"nightcrawl.{event}", resource=resource, payload=payload, id=id)
