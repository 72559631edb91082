"""How `max_memory` is divided. Every limit in bytes comes from here.

Memory is the resident size of all a run's processes, added up. `python -m benchmarks.memory`
checks the sum.
"""

import os
from dataclasses import dataclass, field, replace

MB = 10**6
DEFAULT = 2500 * MB
# The most bytes in a Parquet row group, before compression. It is fixed, since files outlive
# settings. Each DuckDB thread that reads a row group holds a few times this much.
ROW_GROUP = 16 * MB

# What a process takes on ordinary pages, with its libraries loaded.
_FLOW, _FETCHER, _PARSER = 350 * MB, 150 * MB, 190 * MB
_WAITING_LEASE = 20 * MB
_IDLE_FLOW, _IDLE_WORKER = 250 * MB, 115 * MB
# What a seed on a host of its own takes in the flow, apart from its URL, and in each fetch worker.
_SEED, _SEED_INDEX = 230, 50
_URL_COPIES, _FILE_COPIES = 4, 5
_MARGIN = 200 * MB  # what processes may grow by between two looks at their sizes
_BROWSER, _BROWSER_CODE = 800 * MB, 200 * MB
# The shares of the total for uses other than those processes. The spare share is for a large page,
# and for leases that wait for slow hosts.
_DATABASE, _TEXT, _SPARE, _RESPONSES = 0.2, 0.08, 0.16, 0.04
_FOR_PROCESSES = 1 - _DATABASE - _TEXT - _SPARE - _RESPONSES
_TEXT_COPIES = 4  # as Arrow, as Python, as Arrow again, and on its way into Parquet
_A_THREAD = 8 * ROW_GROUP
_MOST_WORKERS = _MOST_READER_THREADS = 8


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def reader_threads() -> int:
    """DuckDB threads for a user's own queries, which have no other limit."""
    return min(cores(), _MOST_READER_THREADS)


def least(workers: int = 1) -> int:
    """The smallest total that has room for so many workers, rounded up to 100 MB."""
    # There is one more extraction batch under way than there are workers, and so one more parser.
    processes = _FLOW + workers * _FETCHER + (workers + 1) * _PARSER
    return -int(-processes / _FOR_PROCESSES // (100 * MB)) * 100 * MB


@dataclass(frozen=True, slots=True)
class MemoryPlan:
    """Sizes are in bytes."""

    total: int = DEFAULT
    chosen_workers: int | None = None
    cores: int = field(default_factory=cores)

    @property
    def workers(self) -> int:
        fitting = (
            n for n in range(min(self.cores, _MOST_WORKERS), 1, -1) if least(n) <= self.total
        )
        return self.chosen_workers or next(fitting, 1)

    @property
    def database(self) -> int:
        """For the writer's DuckDB, which spills to disk beyond it."""
        return int(self.total * _DATABASE)

    @property
    def threads(self) -> int:
        """DuckDB's threads. The memory that a thread holds cannot spill to disk."""
        return max(1, min(self.cores, self.database // _A_THREAD))

    @property
    def responses(self) -> int:
        """For the responses in flight in one lease. Any beyond this go to disk."""
        return int(self.total * _RESPONSES / self.workers)

    @property
    def parser(self) -> tuple[int, int, int]:
        """The limit for each parser, and the higher limit that one parser at a time may use.

        That one may go on to take what the run is not using, until the run has the third number.
        """
        left = int(self.total * _FOR_PROCESSES) - _FLOW - self.workers * _FETCHER
        share = max(_PARSER, left // (self.workers + 1))
        return share, share + int(self.total * _SPARE), self.total - _MARGIN

    @property
    def waiting_leases(self) -> int:
        """How many leases may wait for slow hosts, beside those that the workers are fetching."""
        return int(self.total * _SPARE) // _WAITING_LEASE

    def has_room_for_seeds(self, count: int, size: int = 0, *, file_size: int = 0) -> bool:
        """`size` is the bytes of their URLs. Seeds borrow the shares of text and large pages."""
        processes = _IDLE_FLOW + (2 * self.workers + 1) * _IDLE_WORKER
        seeds = count * (_SEED + self.workers * _SEED_INDEX) + size * _URL_COPIES
        # The least is for workers that were chosen beyond the plan, and are outside the limit.
        room = max(self.total - self.database - processes, self.total * _SPARE)
        return seeds <= room and file_size * _FILE_COPIES <= self.total

    def remedy_for_seeds(self, count: int, size: int, *, file_size: int = 0) -> str:
        larger = self
        while not larger.has_room_for_seeds(count, size, file_size=file_size):
            larger = replace(larger, total=(larger.total // (100 * MB) + 1) * 100 * MB)
        return (
            f"A max_memory of {self.total / 1e9:.3g}GB has no room for so many seeds. Raise it to "
            f"{larger.total / 1e9:g}GB, or divide the seeds among several stores."
        )

    @property
    def browsers(self) -> int:
        """How many workers may run a browser, in the memory that further workers would take."""
        return max(1, min(self.workers, (self.total - least()) // _BROWSER))

    @property
    def browser(self) -> int:
        """The limit for each browser, not counting its program code."""
        return _BROWSER - _BROWSER_CODE

    @property
    def commit(self) -> int:
        """The most extracted text in one commit."""
        return int(self.total * _TEXT / _TEXT_COPIES)

    @property
    def batch(self) -> int:
        """The limit on the captures in one extraction batch, and on the text from them."""
        return self.commit // (self.workers + 1) // 2
