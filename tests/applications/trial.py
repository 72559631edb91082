"""The edits that an application is given between two crawls, and how the crawls are scored."""

import time
from dataclasses import dataclass

import nightcrawl

BUDGET = 400
EDITED, DELETED, MOVED, REVERTED = slice(0, 5), 5, 6, 7  # places among its titles
NEW_TITLE = "Quiet anchorage"
ADDITION = "The tide tables were revised in spring."


@dataclass
class Figures:
    first: int  # requests
    found: int
    junk: int
    refresh: int = 0
    real: int = 0
    reported: int = 0


def change(site):
    """Returns the URLs that have really changed."""
    time.sleep(1)  # Last-Modified counts in seconds
    titles = site.titles
    for title in (*titles[EDITED], titles[REVERTED]):
        site.edit(title, ADDITION)
    site.edit(titles[REVERTED], "")
    changed = list(titles[EDITED])
    if hasattr(site, "delete"):
        site.delete(titles[DELETED])
        changed.append(titles[DELETED])
    if hasattr(site, "move"):
        site.move(titles[MOVED], NEW_TITLE)
        site.pages[NEW_TITLE] = site.url(NEW_TITLE)
        changed += [titles[MOVED], NEW_TITLE]
    site.settle()
    return {site.pages[title] for title in changed if title in site.pages}


def score_documents(site, store):
    """A real page is found if it, or the copy that is kept in its place, is a document."""
    with nightcrawl.connect(store) as con:
        documents = {url for (url,) in con.sql("SELECT url FROM documents").fetchall()}
        kept = dict(con.sql("SELECT url, coalesce(duplicate_of, url) FROM pages").fetchall())
    real = documents & {kept.get(url) for url in site.pages.values()}
    return {"found": len(real), "junk": len(documents - real)}


def score_changes(store, run_id, changed):
    with nightcrawl.connect(store) as con:
        rows = con.execute("SELECT url FROM changes WHERE run_id = ?", [run_id]).fetchall()
    return sum(url in changed for (url,) in rows), len(rows)
