"""A run's log. Lines name hosts and counts, and never a header, a setting or a URL's query."""

from prefect.context import FlowRunContext
from prefect.logging.loggers import flow_run_logger, get_logger


def log(level: int, line: str) -> None:
    """Log to the flow run if there is one, even from a task, so that a run has one log."""
    context = FlowRunContext.get()
    if context and context.flow_run:
        flow_run_logger(context.flow_run, context.flow).log(level, line)
    else:
        get_logger("nightcrawl").log(level, line)


def flow_run_id() -> str | None:
    context = FlowRunContext.get()
    return str(context.flow_run.id) if context and context.flow_run else None


def lost_parser(url: str, cause: str) -> str:
    return f"The parser of {url.partition('?')[0]} was killed: {cause}. The page has no text."


def extract_failure(url: str, failure: str, *, again: bool) -> str:
    remedy = "The next run" if again else "Only `nightcrawl reprocess`"
    return (
        f"{url.partition('?')[0]} was not extracted: {failure}. Any text that it had stands. "
        f"{remedy} tries again."
    )
