"""A translated graph gives what torch does, for any weights, array and number of steps."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hearward import MicArray
from hearward.methods.lite_stream import LiteStream
from hearward.methods.model import ANY_SOUND_MODEL, DEFAULT_MODEL
from hearward.methods.steering import steering_tables
from hearward.training.steered.features import TUNING
from hearward.training.steered.model import TABLE_NAMES, Streaming, describe, load_network, save_model
from hearward.training.steered.network import SteeredNetwork, Widths


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("model")
    save_model(SteeredNetwork(Widths(7, 3, 10, 9, 2, 3, 5, 6, 1)), folder, describe(0.5, (1, 0), None, {}))
    return folder


def assert_runs_as_torch(folder, array, spectra):
    network, stream, tables = load_network(folder), LiteStream(folder), steering_tables(array, TUNING)
    stream.hear_with(tables, list(range(len(array))))
    inputs = spectra.view("f4"), *(tables[name] for name in TABLE_NAMES)
    with torch.no_grad():
        expected = Streaming(network)(*map(torch.from_numpy, inputs), *network.first_state())
    for found, wanted in zip([*stream(spectra), *stream.state.values()], expected, strict=True):
        np.testing.assert_allclose(np.ravel(found), wanted.ravel(), atol=2e-3, rtol=1e-3)


def noise(rng, steps, microphones):
    return rng.normal(size=(2 * steps, microphones, 514)).astype("f4").view("c8")


@settings(max_examples=20)
@given(st.integers(2, 16), st.integers(1, 3), st.floats(0.02, 0.3), st.integers(1, 20), st.integers(0, 99))
def test_any_array_and_any_number_of_steps(folder, microphones, dimensions, reach_m, steps, seed):
    rng = np.random.default_rng(seed)
    positions_m = rng.uniform(-reach_m, reach_m, (microphones, 3)) * (np.arange(3) < dimensions)
    positions_m[:, 0] = np.linspace(-reach_m, reach_m, microphones)
    spectra = noise(rng, steps, microphones) * (rng.random((2 * steps, 1, 1)) < 0.7)
    assert_runs_as_torch(folder, MicArray(positions_m), spectra)


@pytest.mark.parametrize("shipped", [DEFAULT_MODEL, ANY_SOUND_MODEL])
def test_the_shipped_graphs_are_those_of_the_shipped_weights(shipped):
    assert_runs_as_torch(shipped, MicArray(0.04 * np.eye(4, 3)), noise(np.random.default_rng(0), 11, 4))
