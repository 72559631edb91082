"""Have some pages replayed from their first capture, rather than fit older ones into their past.

What a capture means can depend on the one before: a copy of another page may show a rename, and an
error page a deletion. A page that began with such a capture was judged without knowing that.
"""

from nightcrawl.storage.rewrite.revise import Revision, Update, revise
from nightcrawl.storage.sql import load
from nightcrawl.storage.tables.imports import IMPORTS
from nightcrawl.storage.tables.text import CHANGES, EXCLUSIONS, FINGERPRINTS, PAGES, TEXTS
from nightcrawl.storage.writer import Writer

_RESTARTED = "key IN (FROM restarted)"
_COPIED_AGAIN = Update(
    f"fetch_id IN (SELECT fetch_id FROM stored.fetches WHERE role = 'page' AND {_RESTARTED})",
    {"state": "'copied'"},
)


def restart_pages(writer: Writer) -> None:
    """Forget what was made of their captures, which are then planned like new ones."""
    writer.con.execute(load(__file__, "restart"))
    if len(writer.con.table("restarted")):
        tables = PAGES, TEXTS, CHANGES, FINGERPRINTS, EXCLUSIONS
        revisions = [Revision(table, drop=_RESTARTED) for table in tables]
        swap = revise(writer, [*revisions, Revision(IMPORTS, updates=[_COPIED_AGAIN])])
        writer.commit(add=swap.add, drop=swap.drop)
