"""Sites as functions from a path to its page, and a crawl of one by the learner alone."""

import random
import re
from collections import deque
from typing import NamedTuple

from nightcrawl.tasks.entry import Entry
from nightcrawl.tasks.frontier.patterns.learner import CHECK_EVERY, Patterns, Sample
from nightcrawl.tasks.frontier.patterns.stats import Fault
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.urls.normalize import identity
from tests.tasks.frontier.in_memory import NOW

SITE = "http://site.test"
WORDS = "heron mill river stone lamp field boat rain apple tower bridge cloud".split()  # noqa: SIM905


class Page(NamedTuple):
    text: str = ""
    links: list[str] = []  # noqa: RUF012
    fault: Fault | None = None
    pictures: list[str] = []  # noqa: RUF012


class Crawl:
    """Breadth first, or shuffled by a seed. The learner's state is stored between leases."""

    def __init__(self, site, *starts, lease=50, limit=5000, seed=None):
        self.site, self.lease, self.limit = site, lease, limit
        self.patterns, self.order = Patterns(), seed is not None and random.Random(seed)
        self.entries = {identity(SITE + p): Entry(identity(SITE + p), SITE + p) for p in starts}
        self.read = 0
        self.visit_all(NOW)

    def visit_all(self, now):
        """Every known URL is due once. `requested` and `postponed` tell of this round alone."""
        self.requested, self.postponed, queue = [], {}, deque(self.entries)
        while queue and len(self.requested) < self.limit:
            queue.rotate(self.order.randrange(len(queue)) if self.order else 0)
            entry = self.entries[queue.popleft()]
            if refusal := self.patterns.refusal(entry, now, now - CHECK_EVERY):
                self.postponed[entry.key] = refusal
                self.entries[entry.key] = entry._replace(visited_at=now)
                continue
            queue += self._fetch(entry, now)
            if self.patterns.reopened:
                queue += self.postponed
                self.postponed, self.patterns.reopened = {}, False
            if len(self.requested) % self.lease == 0:
                self.patterns = Patterns(self.patterns.dump())
        return self.requested

    def _fetch(self, entry, now):
        self.requested.append(path := entry.url.removeprefix(SITE))
        page = Page(*self.site(path))

        def text():
            self.read += 1
            return page.text and f"Home | About\n{page.text}\n© 2026 Example, tel 555 0100"

        links = [Link(SITE + link) for link in page.links]
        junk = self.patterns.observe(
            entry, Sample(page.fault, "", text, page.pictures.copy, links), now
        )
        self.entries[entry.key] = entry._replace(capture_id="id", visited_at=now, junk=junk)
        new = {key: url for url, *_ in links if (key := identity(url)) not in self.entries}
        self.entries |= {
            key: Entry(key, url, discovered_from=entry.url) for key, url in new.items()
        }
        return new

    def count(self, part):
        return sum(part in path for path in self.requested)


def number(path):
    return int(re.findall(r"\d+", path)[-1])


def sentence(seed, alphabet=WORDS, joiner=" "):
    return joiner.join(random.Random(seed).choices(alphabet, k=6))


def prose(seed):
    return ". ".join(sentence(f"{seed} {n}") for n in range(4))
