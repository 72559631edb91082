"""One host, for the length of a lease."""

from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from nightcrawl.tasks.fetch.host_queue import HostQueue
from nightcrawl.tasks.fetch.pace import Pace
from nightcrawl.tasks.frontier.traps.counters import TrapCounters

if TYPE_CHECKING:
    from nightcrawl.tasks.fetch.visit import Visit


@dataclass(frozen=True, slots=True)
class RobotsRequest:
    """A request on the way to an origin's robots.txt. Redirects may take it to other hosts."""

    origin: str
    url: str
    hops: int = 0


@dataclass(slots=True, eq=False)
class Host:
    pace: Pace
    delay: float
    queue: HostQueue
    traps: TrapCounters
    follows: bool = False
    has_more: bool = False
    errands: deque[RobotsRequest] = field(default_factory=deque)
    looked_up: bool = False
    next_step: "RobotsRequest | Visit | None" = None  # chosen already, and waiting for the look-up
    changed: bool = False  # since its state was last handed over

    @property
    def name(self) -> str:
        return self.pace.host
