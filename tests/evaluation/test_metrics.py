from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearward.evaluation import Condition, Outcome, pool
from hearward.evaluation.metrics import assigned_errors_deg

azimuths = st.lists(st.integers(0, 359), min_size=1, max_size=4)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(azimuths, azimuths)
def test_assignment_has_the_least_sum_of_all_permutations(truth, estimates):
    def gap(first, second):
        return 180 if second is None else min(abs(first - second), 360 - abs(first - second))

    padded = estimates + [None] * (len(truth) - len(estimates))
    least = min(sum(map(gap, truth, order)) for order in permutations(padded, len(truth)))
    assert assigned_errors_deg(np.array([truth]), np.array([estimates])).sum() == least


@pytest.mark.parametrize("estimates", [[20, 100], [100, 20]])
def test_a_tie_keeps_the_exact_estimate(estimates):
    assert assigned_errors_deg(np.array([[0, 20]]), np.array([estimates])).tolist() == [[100, 0]]


def test_figures_of_pooled_counts():
    one = Outcome("m", Condition(2, 10, 1), np.array([[5.0], [20]]))
    two = Outcome("m", Condition(2, 10, 2), np.array([[0.0, 10], [0, 1]]))
    both = pool([one, two])
    assert both.condition == Condition(2, 10, None)
    assert (both.accuracy(5), both.joint_accuracy(5), both.mae_deg) == (4 / 6, 2 / 4, 6)


def test_no_frames_have_no_figures():
    empty = Outcome("m", Condition(), assigned_errors_deg(np.empty((0, 2)), np.empty((0, 2))))
    assert np.isnan([empty.accuracy(), empty.joint_accuracy(), empty.mae_deg]).all()
