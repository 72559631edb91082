"""The Prefect task in front of extraction."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.store import Store
from nightcrawl.tasks.extract.batch import extract_batch
from nightcrawl.tasks.extract.settings import ExtractSettings


@task(task_run_name="extract {part.rows} captures", cache_policy=NO_CACHE, persist_result=False)
def extract(part: Part, ticket: str, store: Store, settings: ExtractSettings) -> bool:
    """Read one batch of captures from the archive, in supervised parser processes."""
    return extract_batch(store, part, ticket, settings)
