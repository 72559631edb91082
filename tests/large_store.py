"""Lower the sizes at which a store counts as large, so that a few dozen rows take those paths."""

from nightcrawl.storage import checkpoints, reader, totals
from nightcrawl.storage.rewrite import merge
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.tasks.dedup import judge
from nightcrawl.tasks.frontier import deferred_links, due_counts, ready_hosts


def as_if_large(patch, group_rows=4):
    for table in TABLES.values():
        if table.order or table.name == "texts":
            patch.setitem(vars(table), "group_rows", group_rows)
    for module, sizes in {
        reader: {"_FEW_GROUPS": 0},
        merge: {"_FEW_LOOSE": 5, "_MANY_LOOSE": 20, "FULL_SIZE": 12_000},
        due_counts: {"WINDOW": 2, "_MAX_WINDOW": 4},
        ready_hosts: {"WINDOW": 2},
        deferred_links: {"_SLICES": 1},
        judge: {"_LARGE": 3},
        checkpoints: {"_LARGE": 3},
        totals: {"_MOST_TOUCHED": 1},
    }.items():
        for name, size in sizes.items():
            patch.setattr(module, name, size)
