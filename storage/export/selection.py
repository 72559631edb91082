"""Which sites an export covers."""

from dataclasses import dataclass
from datetime import datetime

import duckdb

from nightcrawl.storage.errors import InputError
from nightcrawl.storage.sql import load


@dataclass(frozen=True, slots=True)
class Selection:
    """Pages on any of the hosts or prefixes, with any of the tags. An empty field matches all."""

    hosts: tuple[str, ...] = ()  # each with its subdomains
    prefixes: tuple[str, ...] = ()  # of URLs, without the scheme
    tags: tuple[str, ...] = ()

    def define(self, con: duckdb.DuckDBPyConnection) -> None:
        """Give SQL the tests `on_site(host, url)` and `tagged(tags)`."""
        for name in ("hosts", "prefixes", "tags"):
            con.execute(f"SET VARIABLE {name} = ?::VARCHAR[]", [list(getattr(self, name))])
        con.execute(load(__file__, "selection"))

    def show_documents(self, con: duckdb.DuckDBPyConnection) -> None:
        """Call `define`, and create the view `selected` of the selected documents."""
        self.define(con)
        con.execute("SET VARIABLE narrows = ?", [narrows := self != Selection()])
        con.execute(
            load(__file__, "selected") if narrows else "CREATE VIEW selected AS FROM documents"
        )

    def choose_captures(
        self, con: duckdb.DuckDBPyConnection, since: datetime | None, until: datetime | None
    ) -> int:
        """Fill the table `captures` with all that a replay needs, and return its size."""
        self.define(con)
        con.execute(load(__file__, "captures"), {"since": since, "until": until})
        return len(con.table("captures"))

    def require_known_tags(self, con: duckdb.DuckDBPyConnection) -> None:
        rows = con.execute("SELECT DISTINCT unnest(tags) FROM stored.seeds ORDER BY 1").fetchall()
        known = [tag for (tag,) in rows]
        for tag in self.tags:
            if tag not in known:
                hint = f"The tags are {', '.join(known)}" if known else "Set `tags` in a [[site]]"
                raise InputError(f"No site has the tag {tag!r}. {hint}.")
