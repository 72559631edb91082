"""The families that a URL belongs to. Each is the URL with its numbers and one name left open."""

import re
from functools import lru_cache
from typing import NamedTuple

from nightcrawl.tasks.web.names import names_of, plain, split

_NUMBER = re.compile(r"\d+|(?=[a-f]*\d)[\da-f]{7,}")
_NAMESPACE = re.compile(r"(?:.*(?::|%3A|/|%2F))?", re.I)  # as in Talk:Name
_MAX_SLOTS = 12
_MAX_PATTERN = 200


class Membership(NamedTuple):
    pattern: str  # /index.php?action=edit&section=#&title=*
    name: str  # what stands for its asterisk
    is_view: bool  # that is the name of the page which links to it


@lru_cache(maxsize=4096)  # once at the gate, and once for the answer
def families_of(url: str, found_on: str | None) -> tuple[Membership, ...]:
    segments, pairs = split(url)
    slots = [*segments, *(value for _, value in pairs)]
    if len(slots) > _MAX_SLOTS:
        return ()
    masked = ["#" if _NUMBER.fullmatch(slot) else slot for slot in slots]

    def member(open_slots: dict[int, str], is_view: bool) -> Membership:
        own = [open_slots.get(place, slot) for place, slot in enumerate(masked)]
        query = "&".join(f"{k}={v}" for (k, _), v in zip(pairs, own[len(segments) :], strict=True))
        pattern = f"/{'/'.join(own[: len(segments)])}{query and '?'}{query}"
        name = " ".join(slots[place] for place in open_slots)
        return Membership(pattern[:_MAX_PATTERN], name, is_view)

    parent = names_of(found_on) if found_on else frozenset()
    echoes = {place: left for place, slot in enumerate(slots) if (left := _echo(slot, parent))}
    found = [member(echoes, True)] if echoes and len(slots) > 1 else []
    ends = range(len(segments), len(slots)) if pairs else range(len(slots))[-1:]
    found += [member({place: f"{_namespace(slots[place])}*"}, False) for place in ends]
    return tuple({one.pattern: one for one in reversed(found)}.values())


def _echo(slot: str, names: frozenset[str]) -> str | None:
    """The slot with the name that it repeats left open."""
    if plain(slot) in names:
        return "*"
    space = _namespace(slot)
    return f"{space}*" if space and plain(slot[len(space) :]) in names else None


def _namespace(slot: str) -> str:
    found = _NAMESPACE.match(slot)
    return found[0] if found else ""
