import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearward.simulation.markov import active_spans, markov_activity


@pytest.mark.parametrize(("p", "p_return"), [(1 / 150, None), (1 / 20, 1 / 60)])
def test_states_last_one_over_p_frames(p, p_return):
    spans = np.array(active_spans(markov_activity(np.random.default_rng(0), 2_000_000, p, p_return)))
    active, silent = spans[:, 1] - spans[:, 0], spans[1:, 0] - spans[:-1, 1]
    assert active.mean() == pytest.approx(1 / p, rel=0.04)
    assert silent.mean() == pytest.approx(1 / (p_return or p), rel=0.04)
    assert active.std() == pytest.approx(np.sqrt(1 - p) / p, rel=0.06)  # geometric: the chain has no memory


@given(st.lists(st.booleans(), min_size=1))
def test_spans_cover_exactly_the_active_frames(activity):
    covered = [frame for start, end in active_spans(np.array(activity)) for frame in range(start, end)]
    assert covered == [frame for frame, active in enumerate(activity) if active]
