import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hearward.simulation.random_arrays import as_built, random_body


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_a_body_as_built_is_near_its_description_but_not_the_same(seed):
    rng = np.random.default_rng(seed)
    described = random_body(rng)
    built = as_built(rng, described)
    for array in described, built:
        np.testing.assert_allclose(np.linalg.norm(array.positions_m, axis=1), array.sphere_radius_m)
    assert (
        0
        < np.linalg.norm(built.positions_m - described.positions_m, axis=1).max()
        < described.sphere_radius_m
    )
