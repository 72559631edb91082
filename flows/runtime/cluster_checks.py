"""What is asked of a cluster's workers before they get any work."""

from typing import Any

import httpx
from distributed import Client
from prefect.events.clients import NullEventsClient
from prefect.events.worker import EventsWorker
from prefect.settings import get_current_settings

from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.tasks.fetch.context import software
from nightcrawl.tasks.frontier.lease import FOLDER


def check_workers(client: Client, store: Store) -> None:
    """Each must have this version of nightcrawl, and see a file that was just put in the store."""
    probe = Scratch(store.files, FOLDER, new_id())
    probe.put("probe", True)
    try:
        answers = _ask(client, _look, store.location, probe.owner)
    except ImportError as error:
        raise NightcrawlError(
            f"A Dask worker cannot import nightcrawl ({error}). Install {software()} with its "
            "extras [dask,s3] on every worker, and on the scheduler."
        ) from error
    finally:
        probe.delete("probe")
    for worker, (theirs, problem) in answers.items():
        if theirs != software():
            raise NightcrawlError(
                f"The Dask worker {worker} has {theirs}, and this is {software()}. "
                "Install the same version everywhere."
            )
        if problem:
            raise NightcrawlError(
                f"The Dask worker {worker} cannot see the store {store.location}. {problem} "
                "Use an s3:// store and give every worker the same AWS_* variables, or a folder "
                "that every worker mounts at the same path."
            )


def reports_task_runs(client: Client) -> bool:
    """Whether there is a Prefect server that takes events, and that every worker can reach."""
    if EventsWorker.instance().client_type is NullEventsClient:  # the embedded one
        return False
    return all(_ask(client, _reaches, get_current_settings().api.url).values())


def _ask(client: Client, function: Any, *args: object) -> dict[str, Any]:
    answers: dict[str, Any] = client.run(function, *args)
    return answers


def _look(location: str, owner: str) -> tuple[str, str | None]:
    try:
        found = Scratch(Store(location).files, FOLDER, owner).get("probe")
    except (NightcrawlError, OSError) as error:
        return software(), str(error)
    return software(), None if found else "A file that was just written is not there."


def _reaches(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", timeout=5).is_success
    except httpx.HTTPError:
        return False
