"""The Prefect task that runs a lease."""

from prefect import task

from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.lease_run import run_lease
from nightcrawl.tasks.lease import Batch
from nightcrawl.tasks.pool import Pool

_HUNG_AFTER = 300  # seconds, on top of its last request's timeout


@task(task_run_name="fetch {label}", persist_result=False)
def fetch(lease_id: str, label: str, context: FetchContext, pool: Pool) -> Batch | None:
    """Work one lease in a worker process. It never retries: what is left is still due."""
    [batch] = pool.map(
        run_lease, [(context, lease_id)], timeout=context.settings.timeout + _HUNG_AFTER
    )
    return batch
