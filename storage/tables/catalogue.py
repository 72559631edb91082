"""Every table of a store."""

from nightcrawl.storage.tables import crawl, imports, outage, revisit, text, watch
from nightcrawl.storage.tables.table import Table

TABLES: dict[str, Table] = {
    table.name: table
    for module in (crawl, text, revisit, outage, watch, imports)
    for table in vars(module).values()
    if isinstance(table, Table)
}
