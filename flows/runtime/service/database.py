"""Keep Prefect's database healthy with no upkeep: make writers wait, and limit its size."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

import sqlalchemy as sa
from prefect.logging import get_logger
from prefect.server.database import provide_database_interface
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config
from prefect.settings import get_current_settings
from sqlalchemy.ext.asyncio import AsyncSession, AsyncSessionTransaction
from starlette.types import ASGIApp, Receive, Scope, Send

# Prefect's vacuum goes by age alone, and keeps a run's tasks for as long as the run: 90 days of
# up to ten thousand a night. By table: the indexed column that dates a row, and how many to keep.
MOST_ROWS = {
    "flow_run": ("end_time", 20_000),
    "task_run": ("updated", 30_000),
    "log": ("timestamp", 200_000),
    "artifact": ("updated", 20_000),
    "events": ("occurred", 30_000),
    "event_resources": ("occurred", 150_000),
}
_BATCH = 200  # rows a transaction, so that no request waits long
_EVERY = 600.0  # seconds
_IN_REQUEST = ContextVar("in_request", default=False)


class _WaitingSqlite(AioSqliteConfiguration):
    @asynccontextmanager
    async def begin_transaction(
        self, session: AsyncSession, with_for_update: bool = False
    ) -> AsyncGenerator[AsyncSessionTransaction, None]:
        async with super().begin_transaction(
            session, with_for_update or _IN_REQUEST.get()
        ) as begun:
            yield begun


def waiting_for_writers(app: ASGIApp) -> ASGIApp:
    """Have each request's transaction begin by waiting for SQLite's write lock.

    Prefect's transactions begin as readers. SQLite refuses a reader's first write at once,
    whatever the busy timeout, if another has written meanwhile. Prefect then answers 503, which
    its UI never retries.
    """

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        _IN_REQUEST.set(scope["type"] == "http")
        await app(scope, receive, send)

    return serve


def configure() -> None:
    """Call before Prefect's app is made."""
    url = get_current_settings().server.database.connection_url
    if url and url.get_secret_value().startswith("sqlite"):
        set_database_config(_WaitingSqlite(connection_url=url.get_secret_value()))


async def keep_pruning() -> None:
    while True:
        try:
            await prune()
        except sa.exc.SQLAlchemyError as error:
            get_logger("nightcrawl").warning("Prefect's database was not pruned: %s", error)
        await asyncio.sleep(_EVERY)


async def prune() -> None:
    """Delete each table's oldest rows. Their states go with them, and SQLite reuses the room."""
    database = provide_database_interface()
    for name, (column, most) in MOST_ROWS.items():
        table = database.Base.metadata.tables[name]
        date = table.c[column]
        newest = sa.select(date).where(date.is_not(None)).order_by(date.desc())
        async with database.session_context() as session:
            oldest_kept = await session.scalar(newest.offset(most - 1).limit(1))
        while oldest_kept:
            batch = sa.select(table.c.id).where(date < oldest_kept).limit(_BATCH)
            async with database.session_context(True, with_for_update=True) as session:
                result: Any = await session.execute(table.delete().where(table.c.id.in_(batch)))
            if result.rowcount < _BATCH:
                break
            await asyncio.sleep(0.1)  # let waiting writers take the lock
