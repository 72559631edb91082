"""Whether a URL's query names a new thing, or only recombines values that have been fetched.

After "Do Not Crawl in the DUST" (Bar-Yossef, Keidar and Schonfeld), a parameter is judged by what
happens when a link changes it, whatever else the query holds.
"""

from collections import Counter
from itertools import chain, islice

from nightcrawl.tasks.frontier.patterns.novelty import short_hash
from nightcrawl.tasks.frontier.patterns.shapes import Shape

_TABS = 2  # variants of a page, such as ?tab=reviews, that are fetched whatever their parameter
_MAX_VALUES = 1024


class ValueCounts(Counter[str]):
    """How many fetched URLs have had each path and each value. The oldest are forgotten."""

    def add(self, shape: Shape, *, is_good: bool) -> None:
        good = [_filter_of(shape)] if is_good and _filter_of(shape) else []
        for value in map(short_hash, {*shape.subject, *chain(*shape.changes.values()), *good}):
            self[value] = self.pop(value, 0) + 1
        for value in list(islice(self, max(0, len(self) - _MAX_VALUES))):
            del self[value]

    def parameters_to_judge(self, shape: Shape, from_unproductive: bool) -> list[str]:
        """The parameters that the URL counts for: none for a next page or a page's first tabs."""
        if shape.is_nameless or not shape.keys:
            return [*shape.changes]
        if from_unproductive:
            return [] if shape.is_next and len(shape.keys) <= 2 else shape.keys
        is_tab = shape.is_view and not shape.has_own_id and len(shape.changes) == 1
        return [] if shape.is_next or (is_tab and self._uses(shape) < _TABS) else [*shape.changes]

    def new_in(self, shape: Shape) -> list[str]:
        """The parameters that have a new value. A date or a return address does not count.

        A filter that found new content on one list, such as state=closed, is new on every list.
        """
        changes = {} if shape.is_nameless else shape.changes
        if (query := _filter_of(shape)) and short_hash(query) in self:
            return [*changes]
        return [key for key in changes if not all(self[short_hash(v)] for v in changes[key])]

    def has_new_subject(self, shape: Shape) -> bool:
        return not (shape.is_same_path or self._uses(shape))

    def _uses(self, shape: Shape) -> int:
        return min((self[short_hash(value)] for value in shape.subject), default=0)


def _filter_of(shape: Shape) -> str:
    """The URL's whole query, if its parent is the same URL without a query."""
    is_added = shape.is_same_path and len(shape.subject) == 1
    return f"filter {shape.changes}" if is_added else ""
