"""How fresh each revisit policy keeps a simulated web of 20,000 pages over 120 nights.

    python -m benchmarks.freshness [--plot docs/freshness.png] [--seed N]

Freshness is the importance-weighted share of time that the stored copy is current, over the last
60 nights. The worlds are seeded, and every policy meets the same changes.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.revisitors import Nutch, Oracle, Production, Revisitor
from nightcrawl.tasks.revisit.rates import Floats

PAGES, HOSTS, NIGHTS = 20_000, 200, 120
BUDGETS = (0.02, 0.05, 0.1, 0.2, 0.4)


@dataclass(frozen=True)
class World:
    host: np.ndarray
    importance: Floats
    rates: Floats  # by night and page
    first_change: Floats  # days from each night to the page's next change


def make_world(seed: int, *, equal: bool = False, restless: bool = False) -> World:
    chance = np.random.default_rng(seed)
    host = np.arange(PAGES) % HOSTS
    log_rate = chance.normal(np.log(1 / 30), 1.3, HOSTS)[host] + chance.normal(0, 1.3, PAGES)
    importance = 1 + chance.pareto(1.5, PAGES)
    rates = np.tile(np.exp(log_rate), (NIGHTS, 1))
    if restless:
        # Each page's log rate drifts by 0.1 a night. A host bursts to ten times its rates about
        # once in a hundred nights, for five.
        rates *= np.exp(chance.normal(0, 0.1, rates.shape).cumsum(axis=0))
        for night, bursting in zip(*np.nonzero(chance.random((NIGHTS, HOSTS)) < 0.01), strict=True):
            rates[night : night + 5, host == bursting] *= 10
    importance = np.ones(PAGES) if equal else importance / importance.mean()
    return World(host, importance, rates, chance.exponential(1 / rates))


def simulate(world: World, revisitor: Revisitor) -> tuple[float, float]:
    """Return the freshness, and the share of pages fetched a night."""
    stale = np.zeros(PAGES, dtype=bool)
    revisitor.record(0, np.arange(PAGES), None)
    freshness, fetched = [], []
    for night in range(1, NIGHTS):
        stale |= world.first_change[night - 1] < 1
        chosen = revisitor.choose(night)
        revisitor.record(night, chosen, stale[chosen])
        stale[chosen] = False
        current = ~stale * world.first_change[night].clip(max=1)
        freshness.append(np.average(current, weights=world.importance))
        fetched.append(len(chosen) / PAGES)
    return float(np.mean(freshness[-60:])), float(np.mean(fetched[-60:]))


def compare(title: str, world: World, share: float) -> dict[str, float]:
    budget = round(share * PAGES)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, help="also try other budgets, and draw them here")
    options = parser.parse_args()
    steady = make_world(options.seed)
    shares = BUDGETS if options.plot else (0.1,)
    sweep = {share: compare("Steady rates", steady, share) for share in shares}
    if options.plot:
        plot(sweep, options.plot)
    compare("Equal importance", make_world(options.seed, equal=True), 0.1)
    compare("Bursts and drift", make_world(options.seed, restless=True), 0.1)
    freshness, fetched = simulate(
        steady, Production(steady.host, steady.importance, None, "lambda")
    )
    print(f"\nNo budget, lambda: freshness {freshness:.4f}, fetched {fetched:.1%} a night")


if __name__ == "__main__":
    main()
