from nightcrawl.tasks.entry import Entry, Role
from nightcrawl.tasks.fetch.host import HostQueue

WAITING = {
    "view": {"capture_id": "id", "junk": True, "score": 9},
    "postponed": {"reason": "junk", "score": 9},
    "feed": {"role": Role.FEED},
    "sitemap": {"role": Role.SITEMAP},
    "known": {"capture_id": "id"},
    "new": {},
}


def order(allowance):
    queue, taken = HostQueue(allowance), []
    for name, fields in WAITING.items():
        queue.add(Entry(name, name, **fields))
    while queue:
        taken.append(queue.take().entry.key)
    return taken


def test_junk_goes_after_everything_else():
    assert order(None) == ["new", "sitemap", "known", "feed", "view", "postponed"]


def test_feeds_and_junk_spend_the_allowance_and_sitemaps_do_not():
    assert order(3) == ["new", "sitemap", "known", "feed", "view"]
    assert order(0) == ["sitemap", "known"]
