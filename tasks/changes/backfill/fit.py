"""Compare imported visits with the states of their pages just before and after them.

They may add versions and changes, and show that a version is older than was known. A page's present
text stays, since a later visit has seen it.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.tables.text import OF_TEXT, TEXTS
from nightcrawl.tasks.changes.backfill.history import History, Row, State, load_histories
from nightcrawl.tasks.changes.pages import READABLE, Observation, Page, with_version
from nightcrawl.tasks.changes.versions import Versions
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.fetch_status import REEXTRACTIONS, FetchStatus

DAY = timedelta(days=1)


@dataclass
class Past:
    """What the visits add to a batch's comparison."""

    pages: dict[str, Page] = field(default_factory=dict)
    new_texts: dict[str, Row] = field(default_factory=dict)
    corrected_texts: dict[str, Row] = field(default_factory=dict)
    fingerprints: dict[str, Row] = field(default_factory=dict)
    changes: list[Row] = field(default_factory=list)
    withdrawn: list[Row] = field(default_factory=list)  # stored rows of `changes`
    exclusions: list[Row] = field(default_factory=list)
    edits: list[Observation] = field(default_factory=list)
    visits: list[Observation] = field(default_factory=list)  # for the model of change rates


class Backfill:
    """`visits` are those of a batch that are imported, and no later than their page's last."""

    def __init__(
        self, reader: Reader, pages: Mapping[str, Page], rows: list[Observation], versions: Versions
    ) -> None:
        self._reader, self._versions, self._past = reader, versions, Past()
        imported = [
            seen
            for seen in rows
            if seen["imported"] and seen["key"] in pages and seen["sight"] not in REEXTRACTIONS
        ]
        # A page that is gone has a change after its last good visit.
        keys = {
            seen["key"]
            for seen in imported
            if (page := pages[seen["key"]]).gone or seen["fetched_at"] <= page.fetched_at
        }
        self._histories = load_histories(reader, [pages[key] for key in keys])
        self.visits = [
            seen
            for seen in imported
            if seen["key"] in keys and seen["fetched_at"] <= self._histories[seen["key"]].until
        ]

    def fit(self, pages: Mapping[str, Page], corrected: Mapping[str, Row]) -> Past:
        """`pages` and the `corrected` texts are as the batch's re-extractions have left them."""
        by_key = defaultdict(list)
        for seen in self.visits:
            by_key[seen["key"]].append(seen)
        for key, visits in by_key.items():
            history, captures = self._histories[key], {}
            for seen in visits:
                if state := self._state(history, seen):
                    self._note_visit(history, state, seen)
                    history.add(state, seen["run_id"])
                    captures.update({state.version_id: seen} if seen["quality"] else {})
            if history.run_id:
                self._conclude(history, pages[key], captures)
                last = {"fetched_at": self._past.pages[key].fetched_at, "changed": None}
                self._past.visits.append(visits[-1] | last)
        self._backdate(corrected)
        return self._past

    def _state(self, history: History, seen: Observation) -> State | None:
        """None if the visit says nothing of the page's text, as with an error page."""
        at, status = seen["fetched_at"], seen["sight"]
        before, after = history.around(at)
        if status in (FetchStatus.GONE, FetchStatus.MOVED) and before:
            moved_to = seen["canonical"] if status == FetchStatus.MOVED else None
            return replace(before, at=at, gone=True, moved_to=moved_to)
        if status == FetchStatus.UNCHANGED and before:
            return replace(before, at=at, gone=False, moved_to=None)
        if status != FetchStatus.BODY or seen["quality"] not in READABLE:
            return None
        versions, hidden = self._versions, seen["noindex"] or seen["is_follow_only"]
        neighbours = [state.version_id for state in (before, after) if state]
        alike = (one for one in neighbours if versions.is_like(one, seen))
        if not (version_id := next(alike, None) or versions.equal_to(seen)):
            row = seen | {"version_id": (version_id := seen["fetch_id"]), "url": history.page.url}
            is_stored = versions.get(version_id) and version_id not in self._past.new_texts
            (self._past.corrected_texts if is_stored else self._past.new_texts)[version_id] = row
            versions.add(row)
            for other in neighbours:
                self._past.edits.append(seen | {"read_before": versions.get(other).get("reading")})
        return State(at, version_id, hidden=bool(hidden))

    def _note_visit(self, history: History, state: State, seen: Observation) -> None:
        before, _ = history.around(state.at)
        if before and not (state.gone or before.gone):
            changed = before.version_id != state.version_id
            self._past.visits.append(
                seen | {"days": (state.at - before.at) / DAY, "changed": changed}
            )

    def _conclude(self, history: History, page: Page, captures: Mapping[str, Observation]) -> None:
        past, changes = self._past, history.changes()
        added, withdrawn = history.difference(changes)
        past.changes += added
        past.withdrawn += withdrawn
        past.exclusions += history.earlier_exclusions(changes)
        # No later visit has seen any text, if the page has since gone or shown only error pages.
        if (version_id := changes[-1]["version_id"]) != history.page.version_id:
            problem = page.problem if page.quality in READABLE else page.quality
            gone = changes[-1]["kind"] == "gone"
            page = with_version(page, captures[version_id], version_id)
            page = replace(page, problem=problem, gone=gone)
            past.fingerprints[page.key] = {name: captures[version_id][name] for name in OF_TEXT}
        if page.version_id == version_id:  # unless extracting it again has just made a later one
            edits = [row for row in changes if row["version_id"] != row["previous_version_id"]]
            page = replace(page, last_changed_at=(edits or changes)[-1]["seen_at"])
        if page.last_reported is not None:
            told = [row["version_id"] for row in changes if not row["hidden"]] or [""]
            is_behind = changes[-1]["hidden"] or not page.is_content
            page = replace(page, last_reported=told[-1] if is_behind else None)
        first = min(page.first_seen_at, changes[0]["seen_at"])
        last = max([page.fetched_at, *(state.at for state in history.states if not state.gone)])
        past.pages[page.key] = replace(page, first_seen_at=first, fetched_at=last)

    def _backdate(self, corrected: Mapping[str, Row]) -> None:
        """A text with relative times keeps its date, from which their ages are counted."""
        past, dates = self._past, {}
        for change in sorted(past.changes, key=lambda row: row["seen_at"], reverse=True):
            had = self._versions.get(change["version_id"])
            if (
                had
                and change["seen_at"] < had["fetched_at"]
                and not stamps.has_times(had["stamps"])
            ):
                dates[change["version_id"]] = change["seen_at"]
        rows = {**corrected, **past.corrected_texts, **past.new_texts}
        if unread := dates.keys() - rows.keys():
            rows |= {
                row["version_id"]: row for row in self._reader.look_up(TEXTS, unread).to_pylist()
            }
        for version_id, date in dates.items():
            texts = past.new_texts if version_id in past.new_texts else past.corrected_texts
            texts[version_id] = rows[version_id] | {"fetched_at": date}
            self._versions.add(texts[version_id])
