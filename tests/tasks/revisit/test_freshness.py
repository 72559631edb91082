import pytest

from tests.tasks.revisit.simulation import Oracle, Production, make_world, simulate


@pytest.mark.slow
@pytest.mark.parametrize(("equal", "share"), [(False, 0.85), (True, 0.45)])
def test_learning_closes_much_of_the_gap_from_uniform_to_oracle(equal, share):
    world = make_world(0, equal=equal)
    oracle, _ = simulate(world, Oracle(world.rates, world.importance, 2000))
    (uniform, _), (learned, _) = (
        simulate(world, Production(world.host, world.importance, 2000, policy))
        for policy in ("uniform", "lambda")
    )
    assert (learned - uniform) / (oracle - uniform) >= share
