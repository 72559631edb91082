"""Delete or update rows in immutable files, by rewriting only the files that hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from nightcrawl.storage import row_groups, views
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.rewrite.copy_rows import copy_rows
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.verify.parquet import require_intact
from nightcrawl.storage.views import ROW
from nightcrawl.storage.writer import Writer


@dataclass(frozen=True, slots=True)
class Update:
    """In rows that meet the SQL condition `where`, set columns to SQL expressions."""

    where: str
    values: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Revision:
    """Deletes and updates for one table. They also apply to replaced rows in older files.

    So in a keyed table, `drop` must hold for all the rows of a key or for none.
    """

    table: Table
    drop: str = "false"
    updates: Sequence[Update] = ()


@dataclass(slots=True)
class Swap:
    """Files for one commit to add and to drop."""

    add: list[Part] = field(default_factory=list)
    drop: list[Part] = field(default_factory=list)

    def rows_lost(self, table: Table) -> int:
        before, after = (
            sum(part.rows for part in parts if part.table == table.name)
            for parts in (self.drop, self.add)
        )
        return before - after


def revise(writer: Writer, revisions: Sequence[Revision]) -> Swap:
    """Write the revised files, one revision a table. Nothing shows until the caller commits."""
    swap = Swap()
    for revision in revisions:
        affected = _affected(writer, revision)
        require_intact(writer.store.files, affected)
        swap.drop += affected
        swap.add += filter(None, (_revised(writer, revision, part) for part in affected))
    return swap


def _affected(writer: Writer, revision: Revision) -> list[Part]:
    if not (parts := writer.manifest.of(revision.table.name)):
        return []
    conditions = [revision.drop, *(update.where for update in revision.updates)]
    found = writer.con.sql(
        f"SELECT DISTINCT file_index FROM {views.scan(writer.store.files, parts, 'file_index')} "
        f"WHERE ({') OR ('.join(conditions)}) ORDER BY 1"
    )
    return [parts[index] for (index,) in found.fetchall()]


def _revised(writer: Writer, revision: Revision, part: Part) -> Part | None:
    """Rows keep their file, order and commit number: a file of `pending` is a batch, in order."""
    table = revision.table
    schema = views.file_schema(table)
    columns = {ROW: ROW}
    for update in revision.updates:
        for name, value in update.values.items():
            otherwise = columns.get(name, f'"{name}"')
            columns[name] = f"CASE WHEN {update.where} THEN {value} ELSE {otherwise} END"
    selected = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
    rows = views.scan(writer.store.files, [part], ROW)
    choice = f"SELECT {selected} FROM {rows} WHERE ({revision.drop}) IS NOT true"
    batches = row_groups.gather(copy_rows(writer, part, choice), table.group_rows)
    if (first := next(batches, None)) is None:
        return None
    revised = writer.store.write_batches(table, schema, chain([first], batches), delta=part.delta)
    return replace(revised, ranged=part.ranged)
