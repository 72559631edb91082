"""Which host goes next: Mercator's heap of ready times, with a cap for each IP address."""

import heapq
from collections import Counter, deque
from datetime import datetime
from itertools import count

from nightcrawl.tasks.fetch.host import Host


class Schedule:
    """Each host is either idle, waiting (in the heap or for an address slot), or in flight."""

    def __init__(self, address_slots: int, address_load: dict[str, int]) -> None:
        self._slots, self._elsewhere = address_slots, address_load
        self._heap: list[tuple[datetime, int, Host]] = []
        self._order = count()
        self._waiting: set[Host] = set()
        self._crowded: dict[str, deque[Host]] = {}
        self._load: Counter[str | None] = Counter()
        self.in_flight: dict[Host, str | None] = {}

    @property
    def next_at(self) -> datetime | None:
        return self._heap[0][0] if self._heap else None

    def is_idle(self, host: Host) -> bool:
        return host not in self._waiting and host not in self.in_flight

    def wake(self, host: Host, now: datetime) -> None:
        if self.is_idle(host):
            self._waiting.add(host)
            heapq.heappush(self._heap, (host.state.ready_at or now, next(self._order), host))

    def take_ready(self, now: datetime) -> Host | None:
        while self._heap and self._heap[0][0] <= now:
            host = heapq.heappop(self._heap)[2]
            self._waiting.remove(host)
            if (host.state.ready_at or now) <= now:
                return host
            self.wake(host, now)  # its pause has grown while it waited
        return None

    def has_room(self, host: Host, address: str | None) -> bool:
        """Whether the address has a free slot. If not, the host waits for one."""
        if address is None:
            return True
        if self._load[address] < max(1, self._slots - self._elsewhere.get(address, 0)):
            return True
        self._waiting.add(host)
        self._crowded.setdefault(address, deque()).append(host)
        return False

    def start(self, host: Host, address: str | None) -> None:
        self.in_flight[host] = address
        self._load[address] += 1

    def finish(self, host: Host, now: datetime) -> None:
        address = self.in_flight.pop(host)
        self._load[address] -= 1
        self.wake_next_at(address, now)

    def wake_next_at(self, address: str | None, now: datetime) -> None:
        """Wake the host that has waited longest for a slot at this address."""
        if address and (crowd := self._crowded.get(address)):
            self._waiting.remove(following := crowd.popleft())
            self.wake(following, now)
