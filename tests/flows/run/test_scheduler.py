from collections import Counter

import pytest

from nightcrawl.flows.run.scheduler import WEIGHTS, FairShare


def turns(shares, count):
    """One worker, which each run in turn has for a lease of four seconds."""
    taken = []
    for _ in range(count):
        taken.append(shares.in_turn()[0])
        shares.record({taken[-1]: 1}, 4)
    return taken


def sharing(*names):
    shares = FairShare()
    for name in names:
        shares.add(name, WEIGHTS[name.split()[0]])
    return shares


def test_runs_that_arrive_together_go_by_their_kind():
    assert turns(sharing("nightly", "adhoc", "monitor"), 3) == ["monitor", "adhoc", "nightly"]


@pytest.mark.parametrize("kind", WEIGHTS)
def test_a_newcomer_goes_next_and_does_not_keep_the_worker(kind):
    shares = sharing("nightly")
    turns(shares, 1000)
    shares.add("new", WEIGHTS[kind])
    assert turns(shares, 1) == ["new"]
    assert "nightly" in turns(shares, 14)


def test_beside_a_full_queue_the_nightly_crawl_has_a_turn_every_minute():
    taken = turns(sharing("nightly", "monitor", *(f"adhoc {n}" for n in range(4))), 300)
    assert all("nightly" in taken[n : n + 15] for n in range(285))
    counts = Counter(taken)
    assert counts["monitor"] > counts["adhoc 0"] > counts["nightly"]
