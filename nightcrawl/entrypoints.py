"""What deployments point at, such as `nightcrawl.entrypoints.nightly`.

Prefect loads an entrypoint with the working folder first on the path, where the user may keep a
`tasks.py` or `flows/` of their own. So the names are claimed before the flows are imported.
"""

import logging

from prefect.exceptions import CancelledRun, FailedRun

from nightcrawl.isolation import claim_names

claim_names()

from flows.deployed import adhoc, maintenance, monitor, nightly  # noqa: E402

__all__ = ["adhoc", "maintenance", "monitor", "nightly"]


def _is_news(record: logging.LogRecord) -> bool:
    """Prefect logs a run that ends Failed or Cancelled once more, as a traceback of its own."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun | CancelledRun))


logging.getLogger("prefect.flow_runs").addFilter(_is_news)
