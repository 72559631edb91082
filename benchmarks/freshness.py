"""How fresh each revisit policy keeps real pages, or a simulated web.

    python -m benchmarks.freshness --history FILE [--budget 0.1] [--json]
    python -m benchmarks.freshness [--budget 0.1] [--plot FILE.png] [--seed N]

tests/tasks/revisit/histories.py describes a history and its score. The simulated web has 20,000
pages and 120 nights. Its freshness is the importance-weighted share of time that the stored copy is
current, over the last 60 nights. The worlds are seeded, and every policy meets the same changes.
"""

import argparse
import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from nightcrawl.tasks.revisit.rates import Floats
from nightcrawl.tasks.revisit.settings import RevisitSettings
from tests.tasks.revisit.histories import HistoryError, read_history, replay
from tests.tasks.revisit.simulation import (
    PAGES,
    Changes,
    Oracle,
    Pages,
    Production,
    Revisitor,
    World,
    make_world,
    simulate,
)

BUDGETS = (0.02, 0.05, 0.1, 0.2, 0.4)


class Nutch:
    """Wait 40% longer after no change and 20% less after one; take due pages by importance."""

    def __init__(self, score: Floats, budget: int) -> None:
        self.by_score, self.budget = np.argsort(-score, kind="stable"), budget
        self.visited = np.zeros(len(score))
        self.interval = np.full(len(score), len(score) / budget)

    def choose(self, night: int) -> Pages:
        due = self.visited + self.interval <= night + 0.5
        return self.by_score[due[self.by_score]][: self.budget]

    def record(self, night: int, pages: Pages, changed: Changes) -> None:
        self.visited[pages] = night
        if changed is not None:
            self.interval[pages] = (self.interval[pages] * np.where(changed, 0.8, 1.4)).clip(1, 60)


def compare(title: str, world: World, share: float) -> dict[str, float]:
    budget = max(1, round(share * PAGES))
    production = partial(Production, world.host, world.importance, budget)
    contenders: dict[str, Callable[[], Revisitor]] = {
        "uniform": partial(production, "uniform"),
        "oracle": partial(Oracle, world.rates, world.importance, budget),
        "lambda": partial(production, "lambda"),
        "bandit": partial(production, "bandit"),
        "Nutch's rule": partial(Nutch, world.importance, budget),
    }
    results = {name: simulate(world, build()) for name, build in contenders.items()}
    floor, ceiling = results["uniform"][0], results["oracle"][0]
    print(f"\n{title}, budget {share:.0%} a night")
    for name, (freshness, fetched) in results.items():
        closed = (freshness - floor) / (ceiling - floor)
        line = f"freshness {freshness:.4f}  gap closed {closed:6.1%}  fetched {fetched:.1%}"
        print(f"  {name:13} {line}", flush=True)
    return {name: freshness for name, (freshness, _) in results.items()}


def plot(sweep: dict[float, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axes = figure.subplots()
    styles = {
        "oracle": "k--",
        "lambda": "o-",
        "bandit": ".-",
        "uniform": "s-",
        "Nutch's rule": "^-",
    }
    for name, style in styles.items():
        axes.plot(list(sweep), [scores[name] for scores in sweep.values()], style, label=name)
    axes.set(xscale="log", xlabel="Pages fetched a night, at most", ylabel="Weighted freshness")
    axes.set_title(f"Freshness against budget: {PAGES:,} simulated pages")
    axes.set_xticks(list(sweep), [f"{share:.0%}" for share in sweep])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def report_history(path: Path, share: float, *, as_json: bool) -> None:
    world = read_history(path)
    policies = {"uniform": "uniform", "default": RevisitSettings().policy}
    with ProcessPoolExecutor(len(policies), get_context("spawn")) as pool:
        replays = pool.map(partial(replay, world, share), policies.values())
        scores = dict(zip(policies, replays, strict=True))
    if as_json:
        print(json.dumps({name: score._asdict() for name, score in scores.items()}))
        return
    print(f"{path.name}: {len(world.host):,} pages, budget {share:.0%} a night")
    for name, score in scores.items():
        print(f"  {name:8} staleness {score.staleness:.4f}  fetched {score.requests:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--history", type=Path, help="a CSV file of when real pages changed")
    parser.add_argument("--budget", type=float, default=0.1, help="share of the pages, a night")
    parser.add_argument("--json", action="store_true", help="print a history's scores as JSON")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, help="also try other budgets, and draw them here")
    options = parser.parse_args()
    if not 0 < options.budget <= 1:
        parser.error("--budget is a share of the pages, above 0 and at most 1, such as 0.1")
    if options.history and options.plot:
        parser.error("--plot draws the simulated web; leave out --history")
    if options.history:
        try:
            report_history(options.history, options.budget, as_json=options.json)
        except HistoryError as error:
            parser.exit(2, f"{options.history}: {error}\n")
        return
    if options.json:
        parser.error("--json needs --history")
    steady = make_world(options.seed)
    shares = BUDGETS if options.plot else (options.budget,)
    sweep = {share: compare("Steady rates", steady, share) for share in shares}
    if options.plot:
        plot(sweep, options.plot)
    compare("Equal importance", make_world(options.seed, equal=True), options.budget)
    compare("Bursts and drift", make_world(options.seed, restless=True), options.budget)
    freshness, fetched = simulate(
        steady, Production(steady.host, steady.importance, None, "lambda")
    )
    print(f"\nNo budget, lambda: freshness {freshness:.4f}, fetched {fetched:.1%} a night")


if __name__ == "__main__":
    main()
