"""Carry out a repair. It makes no request, and deletes damaged files only to finish a purge."""

import json
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime

from nightcrawl.storage import catalog, manifest, search
from nightcrawl.storage.errors import ManifestError, StoreError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.storage.own_files import PURGING
from nightcrawl.storage.rewrite.revise import Revision, revise
from nightcrawl.storage.sql import load
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.verify import Damage
from nightcrawl.storage.verify.audit import verify
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.maintenance.purge import finish_purge
from nightcrawl.tasks.maintenance.repair.archive import repair_archive
from nightcrawl.tasks.maintenance.repair.frontier import repair_frontier
from nightcrawl.tasks.maintenance.repair.plan import Repair, plan, step_for
from nightcrawl.tasks.maintenance.repair.settings import RepairSettings
from nightcrawl.tasks.maintenance.repair.staged_writer import StagedWriter
from nightcrawl.tasks.maintenance.repair.state import repair_state
from nightcrawl.tasks.maintenance.repair.text import TextRepair
from nightcrawl.tasks.pool import Pool
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity


def repair(
    store: Store,
    settings: RepairSettings,
    parsers: Pool,
    now: datetime,
    memory: MemoryPlan | None = None,
) -> Repair:
    """Repair what `plan` finds, in one commit. An undamaged store is left as it is."""
    began, files = time.monotonic(), store.files
    with suppress(ManifestError):
        store.require()
    if (lock := files.try_lock(fence=lambda: _fence(store))) is None:
        raise StoreError(
            f"Another nightcrawl is writing to {store.location}. Try again when it has ended."
        )
    try:
        if not (done := plan(store)).steps:
            return done
        staged = StagedWriter(store, lock, memory or MemoryPlan())
        with staged.con:
            done.counts = dict(+_rebuild(staged, done, settings, parsers))
            done.run_id, seconds = new_id(), time.monotonic() - began
            run = {"run_id": done.run_id, "kind": "repair", "seeds": [], "settings": "{}"}
            run |= {"outcome": "finished", "stop_reason": "done", "counts": json.dumps(done.counts)}
            times = {"started_at": now, "updated_at": now, "seconds": seconds}
            staged.commit({RUNS: RUNS.rows([run | times])})
            staged.publish()
        if any(step.place == search.NAME for step in done.steps):
            search.discard_index(store)
        catalog.refresh(store, staged.manifest)
        if files.exists(PURGING):
            writer = Writer(store, lock, memory or MemoryPlan())
            with writer.con:
                finish_purge(writer)
        done.remaining = verify(store).damage
        return done
    finally:
        lock.release()


def _rebuild(
    staged: StagedWriter, done: Repair, settings: RepairSettings, parsers: Pool
) -> Counter[str]:
    places = [step.place for step in done.steps]
    unplanned = [path for path in staged.damaged_files if path not in places]  # of a lost manifest
    done.steps += [step_for(Damage(path, "is missing or damaged")) for path in unplanned]
    staged.damaged_files += [place for place in places if place.startswith(f"{manifest.FOLDER}/")]
    if any(place.startswith("table ") for place in places):
        staged.distrust_derived_tables()
    for name, function in ("identity_of", identity), ("host_of", host_of), ("domain_of", domain_of):
        staged.con.create_function(name, function, ["VARCHAR"], "VARCHAR")
    _keep_purged_out(staged)

    counts = Counter(f"damaged:{step.subject}" for step in done.steps)
    # With the latest manifest lost, `verify` has not seen all of the archive.
    unseen = any(step.subject == manifest.FOLDER for step in done.steps)
    counts += repair_archive(staged, None if unseen else places, settings)
    staged.con.execute(load(__file__, "captures"))
    counts += repair_frontier(staged, settings)
    counts += TextRepair(staged, settings, parsers).run()
    counts += repair_state(staged, settings)
    counts["set_aside"] = sum(map(staged.store.files.exists, staged.damaged_files))
    return counts


def _keep_purged_out(staged: StagedWriter) -> None:
    """An unfinished purge's old files are still on disk, so drop their rows about its target."""
    unfinished = staged.store.files.exists(PURGING)
    staged.con.execute(
        f"CREATE TEMP TABLE purged AS SELECT page_id FROM stored.erased WHERE {unfinished}"
    )
    if not (unfinished and staged.has_no_manifest):
        return
    revisions = []
    for table in TABLES.values():
        names = table.columns.keys() & {"key", "source_key", "target_key", "url", "seed"}
        if tests := [f"md5({name}) IN (FROM purged)" for name in sorted(names)]:
            revisions.append(Revision(table, drop=" OR ".join(tests)))
    swap = revise(staged, revisions)
    staged.commit(add=swap.add, drop=swap.drop)


def _fence(store: Store) -> None:
    with suppress(ManifestError):  # then there is no commit to repeat
        manifest.fence(store.files)
