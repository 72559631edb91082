import numpy as np
import pytest

from nightcrawl.tasks.revisit import rates
from nightcrawl.tasks.revisit.intervals import days_for_freshness


def watch(rate, days, visits, evidence=None, pages=300):
    chance = np.random.default_rng(0)
    evidence = rates.no_evidence(pages) if evidence is None else evidence
    for _ in range(visits):
        changed = chance.random(pages) < -np.expm1(-rate * days)
        evidence = rates.observe(evidence, np.full(pages, days), changed)
    return evidence


def typical(evidence):
    return np.median(rates.estimate(rates.posterior_of(evidence)))


@pytest.mark.parametrize(("rate", "days"), [(0.2, 7.0), (2, 1.0), (400, 5 / 1440)])
def test_the_rate_is_recovered_even_when_visits_miss_changes(rate, days):
    assert typical(watch(rate, days, 60)) == pytest.approx(rate, rel=0.15)


def test_a_page_that_always_or_never_changes_has_a_finite_rate():
    assert 3 < typical(watch(1e6, 1.0, 30)) < 100
    assert 1e-4 < typical(watch(0, 10.0, 30)) < 5e-3


def test_a_page_that_wakes_up_is_noticed():
    assert typical(watch(1, 1.0, 60, evidence=watch(0, 30.0, 30))) > 0.25


def test_a_visit_after_no_time_teaches_nothing():
    before = watch(1, 1.0, 3, pages=2)
    assert (rates.observe(before, np.array([0.0, -1.0]), np.array([True, True])) == before).all()


def test_draws_follow_the_belief():
    belief = rates.posterior_of(watch(0.3, 2.0, 10, pages=1)).repeat(999, axis=0)
    draws = rates.quantile(belief, np.arange(1, 1000) / 1000)
    assert (np.diff(draws) > 0).all()
    assert np.exp(np.log(draws).mean()) == pytest.approx(rates.estimate(belief)[0], rel=0.01)


def test_the_interval_meets_the_freshness_target():
    (days,) = days_for_freshness(np.array([0.1]), 0.9)
    assert (1 - np.exp(-0.1 * days)) / (0.1 * days) == pytest.approx(0.9, abs=1e-4)
