"""What is damaged, and what a repair will do about it. Planning changes nothing."""

from dataclasses import dataclass, field

from nightcrawl.storage import catalog, manifest, search
from nightcrawl.storage.own_files import PURGING
from nightcrawl.storage.store import Store
from nightcrawl.storage.verify import Damage
from nightcrawl.storage.verify.audit import verify

_LEARNED = "what it knew of how often pages change is learned again"
_BASELINE = "the next pass of each watch is a new baseline, and reports no events"
_FROM_NOW = "rules look only at what happens from now on"
# By table or folder: how it is rebuilt, and what cannot be brought back.
_REMEDIES: dict[str, tuple[str, str | None]] = {
    manifest.FOLDER: ("rebuild the latest manifest; an older one is not needed", None),
    "warc": (
        "keep its intact captures, and have the next crawl fetch the other pages whole",
        "the responses that it lost; text extracted from them stays",
    ),
    "warcs": ("list the archive's files again", None),
    "fetches": (
        "rebuild it from the archive",
        "requests that got no answer, timings, and the wording of errors",
    ),
    "links": ("read the links from the archive again", None),
    "frontier": (
        "rebuild it from the fetch log and the links; the next crawl fetches those URLs whole",
        "their scores and planned visits",
    ),
    "pending": ("queue each URL's latest capture again, if it has no text yet", None),
    "found": ("go on without it", "links that were waiting, until their pages next change"),
    "url_totals": ("have the next run count again", None),
    "page_totals": ("have the next run count again", None),
    "due_times": ("have the next run count again", None),
    "checkpoints": ("have the next run count again", None),
    "held": ("queue each URL's latest answer again, for a new verdict on its site", None),
    "outages": ("have later crawls judge the sites afresh", "when their outages began"),
    "texts": ("extract the text from the archive again", None),
    "pages": ("rebuild it from the changes and the archive", None),
    "fingerprints": (
        "compute it from the text, and judge duplicates again",
        "which pages are lists and forms, until they next change",
    ),
    "exclusions": (
        "judge the views again",
        "when pages became copies or views, so `changes` goes by what they are now",
    ),
    "changes": (
        f"rebuild it from the versions; {_FROM_NOW}",
        "that a page went and came back, or returned to an earlier text",
    ),
    "seeds": (
        "rebuild it from the runs and the frontier; seeds of ad-hoc runs come back paused",
        "which seeds were paused or removed: check `nightcrawl seeds list` before the next crawl",
    ),
    "runs": ("rebuild it from the fetch log", "those runs' kinds, seeds, settings and endings"),
    "hosts": (
        "have robots.txt read again",
        "pauses that hosts asked for, and what was learned of their URL patterns",
    ),
    "robots": ("have robots.txt read again", None),
    "templates": ("have later crawls learn them again", None),
    "estimates": (_LEARNED, None),
    "host_estimates": (_LEARNED, None),
    "milestones": ("go on without it; `export --since DATE` may repeat rows", None),
    "erased": ("go on without it", "purged pages' ids, for `export --since DATE`; cursors work"),
    "erased_items": ("go on without it", "purged items' tombstones that Kafka has not had"),
    "handovers": ("go on without it; other shards may be told of a URL twice", None),
    "cutoffs": ("go on without it", "how far back retention has cut, which `--at` then infers"),
    "imports": ("go on without it", "which files those captures were imported from"),
    "watches": (_BASELINE, "those watches' schedules"),
    "items": (_BASELINE, "what changed in those items since the last pass"),
    "listings": ("have the listings parsed again", None),
    "events": ("go on without it", "that part of the watches' history of events"),
    "prices": ("go on without it", "that part of the watches' history of prices"),
    "alerts": (_FROM_NOW, "those alerts, delivered or not"),
    "rules": (_FROM_NOW, None),
    "judged": (_FROM_NOW, None),
    PURGING: ("finish that purge", "damaged files, which a purge deletes whole"),
    catalog.NAME: ("build it again", None),
    search.NAME: ("have it built again from the text", None),
}


@dataclass(frozen=True, slots=True)
class Step:
    subject: str  # a table or a folder
    place: str
    problem: str
    action: str
    loss: str | None


@dataclass(slots=True)
class Repair:
    """`run_id` and `counts` are set once it has been carried out."""

    steps: list[Step]
    run_id: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    remaining: list[Damage] = field(default_factory=list)  # what `verify` finds afterwards


def plan(store: Store) -> Repair:
    damage = verify(store).damage
    if catalog.is_damaged(store):
        damage.append(Damage(catalog.NAME, "is missing or damaged"))
    if search.is_index_damaged(store):
        damage.append(Damage(search.NAME, "is damaged"))
    return Repair([step_for(found) for found in damage])


def step_for(damage: Damage) -> Step:
    subject = damage.place.removeprefix("tables/").removeprefix("table ").partition("/")[0]
    remedy = _REMEDIES.get(subject, ("go on without it", "its rows"))
    return Step(subject, damage.place, damage.problem, *remedy)
