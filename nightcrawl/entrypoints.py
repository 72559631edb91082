"""What deployments point at, such as `nightcrawl.entrypoints.nightly`."""

import logging

from prefect.exceptions import CancelledRun, FailedRun

from nightcrawl.flows.deployed import adhoc, maintenance, monitor, nightly

__all__ = ["adhoc", "maintenance", "monitor", "nightly"]


def _is_not_repeat(record: logging.LogRecord) -> bool:
    """Drop the traceback that Prefect logs for a run already reported as Failed or Cancelled."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun | CancelledRun))


logging.getLogger("prefect.flow_runs").addFilter(_is_not_repeat)
