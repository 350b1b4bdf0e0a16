import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from hearward.methods.averaging import BlockAverage, RecursiveAverage


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 40), st.lists(st.integers(0, 100), max_size=5))
def test_any_split_gives_equations_3_and_4(frames, cuts):
    values = np.random.default_rng(frames).random((100, 3), np.float32)
    alpha = np.exp(-1 / frames)
    filters = {BlockAverage: (np.ones(frames) / frames, 1), RecursiveAverage: ([1 - alpha], [1, -alpha])}
    for kind, taps in filters.items():
        average = kind(frames)
        found = np.concatenate([average(piece) for piece in np.split(values, sorted(cuts))])
        np.testing.assert_allclose(found, lfilter(*taps, values, axis=0), atol=1e-5)


@pytest.mark.parametrize("kind", [BlockAverage, RecursiveAverage])
def test_reset_forgets(kind):
    average = kind(30)
    average(np.ones((5, 2)))
    average.reset()
    assert not average(np.zeros((5, 2))).any()


def test_long_silence_ends_at_zero_not_among_the_slow_subnormals():
    average = RecursiveAverage(5)
    average(np.ones((5, 2), np.float32))
    average(np.zeros((1000, 2), np.float32))
    assert not average(np.zeros((1, 2), np.float32)).any()
