"""What the archive does not hold: seeds, runs, and the state of hosts, watches and alert rules."""

from collections import Counter

from nightcrawl.storage.sql import load
from nightcrawl.storage.tables.crawl import HOSTS, ROBOTS, RUNS, SEEDS
from nightcrawl.storage.tables.text import CHANGES
from nightcrawl.storage.tables.watch import ALERTS, ITEMS, JUDGED, RULES, WATCHES
from nightcrawl.tasks.frontier.seeds.remembered import SeedSettings
from nightcrawl.tasks.maintenance.repair.staged_writer import StagedWriter

_FROM_NOW = """SELECT rule, greatest(since, INTERVAL 1 MICROSECOND + (SELECT max(seen_at) FROM (
        SELECT seen_at FROM stored.changes UNION ALL SELECT seen_at FROM stored.events
    ))) AS since FROM stored.rules"""


def repair_state(staged: StagedWriter, settings: SeedSettings) -> Counter[str]:
    lost, counts = staged.lost, Counter[str]()
    if SEEDS.name in lost:
        for seeds in staged.rows(load(__file__, "seeds"), SEEDS.group_rows):
            for seed in seeds:
                seed["tags"] = list(site.tags) if (site := settings.site_of(seed["url"])) else []
            staged.commit({SEEDS: SEEDS.rows(seeds)})
            counts["rebuilt:seeds"] += len(seeds)
    if RUNS.name in lost:
        counts["rebuilt:runs"] = staged.put(RUNS, load(__file__, "runs"))
    if lost & {HOSTS.name, ROBOTS.name}:  # a host learns its Crawl-delay as robots.txt is read
        staged.put(ROBOTS, "SELECT * REPLACE (fetched_at AS expires_at) FROM stored.robots")
    if lost & {ITEMS.name, WATCHES.name}:  # as if their settings had changed, which is no event
        staged.put(WATCHES, "SELECT * REPLACE (NULL AS baseline) FROM stored.watches")
    if ITEMS.name in lost:
        staged.put(ITEMS, "SELECT * REPLACE ('' AS recipe) FROM stored.items")
    if lost & {CHANGES.name, RUNS.name, ALERTS.name, JUDGED.name, RULES.name}:
        staged.put(RULES, _FROM_NOW)
    return counts
