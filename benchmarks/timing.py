"""Time whole processes, start-up included."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass(frozen=True)
class Timed:
    seconds: float
    memory: list[tuple[float, int]]  # the resident bytes of all the processes, second by second
    outputs: list[Any]  # what each printed, as JSON

    @property
    def peak(self) -> int:
        return max(size for _, size in self.memory)


def timed(*commands: Sequence[object]) -> Timed:
    """Run the commands side by side."""
    began, memory = time.monotonic(), [(0.0, 0)]
    running = [psutil.Popen(list(map(str, c)), stdout=subprocess.PIPE) for c in commands]
    outputs = []
    for process in running:
        while True:
            with suppress(subprocess.TimeoutExpired):
                output, _ = process.communicate(timeout=1)
                break
            with suppress(psutil.Error):
                family = [p for top in running for p in (top, *top.children(recursive=True))]
                memory.append((time.monotonic() - began, sum(p.memory_info().rss for p in family)))
        if process.returncode:
            raise SystemExit(f"{process.args[:5]} exited with {process.returncode}")
        outputs.append(json.loads(output) if output.startswith(b"{") else None)
    return Timed(time.monotonic() - began, memory, outputs)


def nightcrawl(*args: object) -> list[object]:
    return [sys.executable, "-m", "nightcrawl", *args]


def crawl(store: Path, seeds: Sequence[str], *flags: object) -> Timed:
    return timed(nightcrawl("crawl", *seeds, "--store", store, "--json", *flags))
