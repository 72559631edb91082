"""Write a part of the store, as of one commit, to a file or to standard output."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import duckdb

from nightcrawl.explore.output import tabular
from nightcrawl.explore.output.atomic import replacing
from nightcrawl.explore.when import parse_time
from nightcrawl.storage.errors import InputError, StoreError
from nightcrawl.storage.export.documents import Documents
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.export.shape import Shape
from nightcrawl.storage.store import Store


def documents(
    store: Store,
    selection: Selection,
    shape: Shape,
    format: str,
    output: Path | None,
    *,
    since: str | None = None,
    save_cursor: Path | None = None,
    at: datetime | None = None,
) -> int:
    save_cursor = save_cursor and save_cursor.expanduser()
    for cursor in (save_cursor, since and Path(since)):
        if cursor and output and cursor.resolve() == output.resolve():
            raise InputError(f"{output} cannot be both the cursor and the output. Name two files.")
    start = None if since is None else _start(since)
    with rows(store, selection, shape, start, save_cursor, at) as chosen:
        count = tabular.write(chosen, format, output, cut=False)
        sys.stdout.flush()
    return count


@contextmanager
def rows(
    store: Store,
    selection: Selection,
    shape: Shape,
    since: Path | datetime | None,
    save_cursor: Path | None,
    at: datetime | None = None,
) -> Iterator[duckdb.DuckDBPyRelation]:
    """The rows to export. The new cursor is saved last, so a failed export can be run again.

    First, the old cursor records which rows are about to be sent. The consumer may apply some of
    them and crash, and the store may change again before the next export.
    """
    if at and isinstance(since, datetime):
        raise InputError(
            "--since DATE cannot end at an earlier time. Export with --at DATE --save-cursor FILE, "
            "then with --at and --since FILE; or use `nightcrawl diff --from DATE --to DATE`."
        )
    commit = store.manifest()
    with store.connect(commit, at=at) as con, ExitStack() as cursor_file:
        if since is None or (isinstance(since, Path) and not since.exists()):
            selection.require_known_tags(con)  # later, a removed tag just gives deletes
        try:
            chosen = Documents(con, store.files, commit, selection, shape)
            if isinstance(since, datetime):
                result = chosen.since_time(since)
            elif since:
                result = chosen.since_cursor(since)
                chosen.require_own_pages(since)
                _note_unconfirmed(chosen, since, is_needed=since == save_cursor)
            else:
                if save_cursor and not save_cursor.exists():
                    chosen.since_cursor(save_cursor)
                    _note_unconfirmed(chosen, save_cursor, is_needed=True)
                result = chosen.whole()
            if save_cursor and save_cursor != since:  # a path that is wrong should fail first
                chosen.save_cursor(cursor_file.enter_context(replacing(save_cursor)))
            yield result
            if save_cursor and save_cursor == since:
                with replacing(save_cursor) as temporary:
                    chosen.save_cursor(temporary)
        except duckdb.Error as error:
            raise StoreError(
                f"The export stopped: {str(error).splitlines()[0]}. Run it again; if it still "
                "fails, check the free space, and the store with `nightcrawl verify`."
            ) from error


def archive(
    store: Store,
    selection: Selection,
    format: str,
    output: Path | None,
    *,
    since: str | None = None,
    until: datetime | None = None,
) -> int:
    from nightcrawl.storage.archive import cdxj, wacz

    if format == "wacz" and not output:
        raise InputError("A WACZ is a ZIP file. Name it with --output, such as site.wacz.")
    if format == "warc" and not output:
        raise InputError(
            "A WARC is written to a file. Name it with --output, such as site.warc.gz."
        )
    period = (None if since is None else parse_time(since, start=True), until)
    with store.connect() as con:
        selection.require_known_tags(con)
        if not (count := selection.choose_captures(con, *period)):
            raise InputError(
                "No capture matches. `nightcrawl status` shows the store's hosts and runs."
            )
        if output is None:
            sys.stdout.writelines(cdxj.lines(con))
            return count
        with replacing(output) as temporary:
            if format == "wacz":
                software = f"nightcrawl {version('nightcrawl')}"
                wacz.write(con, store.files, temporary, title=output.stem, software=software)
            elif format == "warc":
                from nightcrawl.storage.archive import warc_export

                warc_export.write(con, store.files, temporary)
            else:
                with temporary.open("w", encoding="utf-8", newline="") as file:
                    file.writelines(cdxj.lines(con))
        return count


def _note_unconfirmed(chosen: Documents, cursor: Path, *, is_needed: bool) -> None:
    """Record the rows about to be sent. A cursor that is not being saved may be read-only."""
    try:
        with replacing(cursor) as temporary:
            chosen.save_unconfirmed(temporary)
    except InputError as error:
        if is_needed:
            raise
        print(f"{error} If loading these rows fails, load them again.", file=sys.stderr)


def _start(since: str) -> Path | datetime:
    if (cursor := Path(since).expanduser()).is_file():
        return cursor
    try:
        return parse_time(since, start=True)
    except InputError:
        raise InputError(
            f"{since!r} is neither a cursor file nor a date like 2026-03-01 or 2026-03-01T14:30. "
            "To get a first cursor, export with --save-cursor FILE and without --since."
        ) from None
