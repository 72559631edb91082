"""Time whole processes, start-up included."""

import json
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

_STAGES = ("fetch", "extract")  # by what a worker imports


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak: int  # the most bytes that were resident at once, summed over all the processes
    cpu: Counter[str]  # seconds, by stage; "main" is all but the workers
    outputs: list[Any]  # what each printed, as JSON


def timed(*commands: Sequence[object], every: float = 0.5) -> Timed:
    """Run the commands side by side, looking at their processes `every` so many seconds."""
    others, spent = _descendants(), _cpu_of_ended()
    began, peak, outputs = time.monotonic(), 0, []
    used: dict[psutil.Process, tuple[str, float]] = {}
    running = [psutil.Popen(list(map(str, c)), stdout=subprocess.PIPE) for c in commands]
    for process in running:
        while True:
            with suppress(subprocess.TimeoutExpired):
                output, _ = process.communicate(timeout=every)
                break
            resident = 0
            for member in _descendants() - others:
                with suppress(psutil.Error):
                    resident += member.memory_info().rss
                    stage = used[member][0] if member in used else _stage(member)
                    used[member] = stage, sum(member.cpu_times()[:2])
            peak = max(peak, resident)
        if process.returncode:
            raise SystemExit(f"{process.args[:5]} exited with {process.returncode}")
        outputs.append(json.loads(output) if output.startswith(b"{") else None)
    cpu = Counter({"main": _cpu_of_ended() - spent})
    for stage, seconds in used.values():
        cpu[stage] += seconds
        cpu["main"] -= seconds
    return Timed(time.monotonic() - began, peak, cpu, outputs)


def _descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def _cpu_of_ended() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _stage(process: psutil.Process) -> str:
    command = " ".join(process.cmdline())
    return next((stage for stage in _STAGES if f"nightcrawl.tasks.{stage}." in command), "main")


def report(name: str, run: Timed, pages: int | None = None) -> float:
    """Print a run's line, and return its pages a second."""
    pages = pages or sum(output["requests"] for output in run.outputs)
    cpu = ", ".join(f"{stage} {used / pages * 1000:.1f}" for stage, used in run.cpu.items())
    print(
        f"{name:34} {run.seconds:6.1f} s {pages / run.seconds:6.1f} pages/s "
        f"{run.peak / 1e6:5.0f} MB   CPU ms a page: {cpu}",
        flush=True,
    )
    return pages / run.seconds


def nightcrawl(*args: object) -> list[object]:
    return [sys.executable, "-m", "nightcrawl", *args]


def crawl(store: Path, seeds: Sequence[str], *flags: object) -> Timed:
    return timed(nightcrawl("crawl", *seeds, "--store", store, "--json", *flags))
