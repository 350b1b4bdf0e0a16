import numpy as np
import pytest
import torch

from hearward import load_array
from hearward.directions import diffuse_coherence, unit_vector
from hearward.methods import open_method
from hearward.methods.model import DEFAULT_MODEL
from hearward.methods.steering import BAND_HZ, FIRST_BIN, GRID_DEG, LOADING, STFT, rings, steering_tables
from hearward.simulation.room import Room
from hearward.simulation.scene import Scene, Turn
from hearward.simulation.waveform import Sounds
from hearward.training.steered_examples import draw_clips, targets
from hearward.training.steered_features import Tables, split_cells, steer
from hearward.training.steered_network import State, Streaming
from hearward.training.steered_sums import sum_maps
from hearward.training.steered_task import Learner, load_weights

TETRAHEDRON = 0.04 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])


@pytest.mark.parametrize(
    "array", ["line:2:80mm", "line:8:40mm", "ring:1+6:43mm", "grid:4x4:42mm", TETRAHEDRON]
)
def test_the_shipped_graph_in_pieces_equals_the_torch_network_on_the_whole(array, voice):
    array = load_array(array)
    audio = voice[:40_960, None] + 1e-3 * np.random.default_rng(0).normal(size=(40_960, len(array)))
    leads_s = array.centred_m @ unit_vector(70, 20) / 343
    spectra = STFT(audio) * np.exp(2j * np.pi * leads_s[:, None] * STFT.frequencies_hz).astype("c8")
    learner = Learner()
    load_weights(learner, DEFAULT_MODEL)
    tables = [torch.from_numpy(steering_tables(array)[name]) for name in Tables._fields]
    with torch.no_grad():
        expected = Streaming(learner.steered)(torch.from_numpy(spectra.view("f4")), *tables, *State.zeros(1))
    scores = open_method(array).push(spectra)
    assert scores.values.max() > 0.2
    np.testing.assert_allclose(scores.values, expected[0], atol=1e-3)
    np.testing.assert_allclose(scores.elevation_deg, expected[1], atol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_cell_s_fit_is_the_whitened_beam_s_share_of_its_coherence(seed):
    rng = np.random.default_rng(seed)
    array, band, azimuth = load_array(rng.uniform(-0.03, 0.03, (5, 3))), rng.integers(12), rng.integers(64)
    spectra = rng.normal(size=(2, 5, 514)).astype("f4")
    tables = Tables(**{name: torch.from_numpy(table) for name, table in steering_tables(array).items()})
    maps = steer(split_cells(torch.from_numpy(spectra)).unit, tables)

    cell = np.hstack(spectra.view("c8")[..., FIRST_BIN + 3 * band :][..., :3])
    cell /= np.linalg.norm(cell, axis=1, keepdims=True)
    elevations_deg, distances_m = rings(array)
    source_m = distances_m[0] * unit_vector(GRID_DEG[azimuth], elevations_deg[0])
    wave = np.exp(-2j * np.pi * BAND_HZ[band] / 343 * np.linalg.norm(source_m - array.centred_m, axis=1))
    whitener = np.linalg.inv(diffuse_coherence(array.centred_m, BAND_HZ)[band] + LOADING * np.eye(5))
    beam = np.linalg.norm(wave.conj() @ whitener @ cell) ** 2 / (wave.conj() @ whitener @ wave).real
    assert maps.values[band, 0, azimuth] + maps.means[band, 0, 0] == pytest.approx(beam, rel=0.01)
    assert maps.traces[band, 0, 0] == pytest.approx(np.trace(whitener @ cell @ cell.conj().T).real, rel=1e-3)


def test_clips_hold_voices_and_noises_without_any(voice_folder):
    rng, sounds = np.random.default_rng(0), Sounds.load(voice_folder)
    has_voice = torch.cat([draw_clips(rng, sounds)["voice"].amax(0) for _ in range(3)])
    assert 0.1 < has_voice.mean() < 0.7


def test_the_fused_sums_have_the_values_and_gradients_of_the_plain_formula():
    torch.manual_seed(0)
    maps = torch.rand(7, 3, 64)
    inputs = [(30 * torch.rand(3, 7)).requires_grad_(), *torch.rand(2, 3, 7, 4, requires_grad=True)]
    sharpness, sharp_trust, plain_trust = inputs
    sharp = torch.softmax(maps * sharpness.T[..., None], 2)
    plain = torch.einsum("sck,csd->skd", sharp_trust, sharp), torch.einsum("sck,csd->skd", plain_trust, maps)
    fused = sum_maps(maps, maps.amax(2), *inputs)
    torch.testing.assert_close(fused, plain, atol=1e-4, rtol=1e-3)
    weights = list(torch.randn(2, 3, 4, 64))
    gradients = [torch.autograd.grad(sums, inputs, weights) for sums in (fused, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("array", "peaks_deg"), [("ring:4:40mm", [225]), ("line:4:40mm", [135, 225])])
def test_targets_mark_the_talker_and_its_mirror_image_while_it_talks(array, peaks_deg):
    array = load_array(array)
    turn = Turn(0, 0.5, 1.0, tuple(2 * unit_vector(225)))
    target = targets(array, Scene(array.centred_m, Room((6, 6, 3), 0.3), (3, 3, 1), 2, (turn,), 10, 0), 60)[
        "target"
    ]
    assert GRID_DEG[target[24] > 0.9].tolist() == peaks_deg
    assert not target[:15].any() and not target[34:].any()
