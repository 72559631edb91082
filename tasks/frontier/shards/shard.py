"""Which of several crawlers, or of several leases, a domain belongs to."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from xxhash import xxh3_64_intdigest

from nightcrawl.tasks.web.reasons import Reason, Refusal

# Cho and Garcia-Molina, "Parallel Crawlers" (2002).
ShardMode = Literal["firewall", "crossover", "exchange"]


def place_of(domain: str, places: int) -> int:
    """One of `range(places)`. Adding a place moves only the domains that the new one gets.

    This is Lamping and Veach's jump hash. Shards on different versions must agree on it.
    """
    name, place, jump = domain.encode(), 0, 0
    while jump < places:
        place = jump
        jump = ((place + 1) << 64) // (xxh3_64_intdigest(name, seed=place) + 1)
    return place


@dataclass(frozen=True, slots=True)
class Shard:
    number: int  # from 1
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
        if not (found and 1 <= int(found[1]) <= int(found[2])):
            raise ValueError(f"{text!r} is not a shard; write I/N with I from 1 to N, such as 2/3")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def owner_of(self, domain: str) -> "Shard":
        return Shard(place_of(domain, self.count) + 1, self.count)

    def refusal(self, domain: str) -> Refusal | None:
        if (owner := self.owner_of(domain)) == self:
            return None
        return Refusal(Reason.OTHER_SHARD, f"{domain} belongs to shard {owner}")
