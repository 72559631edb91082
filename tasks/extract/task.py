"""The Prefect task in front of extraction."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.store import Store
from nightcrawl.tasks.extract.batch import LostParsers, extract_batch
from nightcrawl.tasks.extract.settings import ExtractSettings
from nightcrawl.tasks.pool import Pool


@task(task_run_name="extract {part.rows} captures", cache_policy=NO_CACHE, persist_result=False)
def extract(
    part: Part, ticket: str, store: Store, settings: ExtractSettings, pool: Pool
) -> LostParsers:
    """Read one batch of captures from the archive, in supervised parser processes."""
    return extract_batch(store, part, ticket, settings, pool)
