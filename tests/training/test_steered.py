import numpy as np
import pytest
import torch

from hearward import load_array
from hearward.directions import azimuth_gap_deg, unit_vector
from hearward.methods import Scores, open_method
from hearward.methods.model import DEFAULT_MODEL
from hearward.methods.steering import FIRST_BIN, GRID_DEG, STFT, steering_tables
from hearward.training.steered.features import FIT_SCALE, TUNING, Tables, in_steps, joined, observe
from hearward.training.steered.model import TABLE_NAMES, Streaming, describe, load_network, save_model
from hearward.training.steered.network import SteeredNetwork, Widths

TETRAHEDRON = 0.04 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])


def tables_of(array, names=Tables._fields):
    return [torch.from_numpy(steering_tables(array, TUNING)[name]) for name in names]


def steps_of(spectra, streams=1):
    return in_steps(torch.from_numpy(spectra.view("f4")), streams)


def plane_wave(array, voice, azimuth_deg):
    audio = voice[:81_920, None] + 1e-3 * np.random.default_rng(0).normal(size=(81_920, len(array)))
    leads_s = array.centred_m @ unit_vector(azimuth_deg, 20) / 343
    return STFT(audio) * np.exp(2j * np.pi * leads_s[:, None] * STFT.frequencies_hz).astype("c8")


@pytest.mark.parametrize(
    "array", ["line:2:80mm", "line:8:40mm", "ring:1+6:43mm", "grid:4x4:42mm", TETRAHEDRON]
)
def test_the_shipped_graphs_in_pieces_and_in_steps_equal_the_torch_network_on_the_whole(array, voice):
    array, network = load_array(array), load_network(DEFAULT_MODEL)
    spectra, tables = plane_wave(array, voice, 70), tables_of(array, TABLE_NAMES)
    with torch.no_grad():
        expected = Streaming(network)(torch.from_numpy(spectra.view("f4")), *tables, *network.first_state())
    method = open_method(array)
    parts = [method.push(part) for part in np.split(spectra, [2, 4, 200, *range(202, 260, 2)])]
    values, elevation_deg = Scores.joined(parts)[:2]
    assert values.max() > 0.2
    np.testing.assert_allclose(values, expected[0], atol=1e-3)
    np.testing.assert_allclose(elevation_deg, expected[1], atol=0.05)


def test_streams_in_a_batch_get_what_each_would_alone(voice):
    network, heard = load_network(DEFAULT_MODEL), []
    for name, azimuth_deg in ("ring:4:30mm", 70), ("line:5:60mm", 130):
        array = load_array(name)
        heard.append((steps_of(plane_wave(array, voice, azimuth_deg), 2), Tables(*tables_of(array))))
    with torch.no_grad():
        batch = network(joined([observe(*each) for each in heard]), network.first_state(4))
        alone = [
            network(observe(stream, tables), network.first_state())
            for steps, tables in heard
            for stream in steps.unbind(1)
        ]
    for part, stream_axis in enumerate([1, 0]):
        expected = [
            torch.stack(each, stream_axis) for each in zip(*(one[part] for one in alone), strict=True)
        ]
        torch.testing.assert_close(list(batch[part]), expected, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("microphones", "band", "strips"), [(5, 3, [3]), (9, 31, [31]), (4, 33, [34, 35]), (16, 0, [0])]
)
def test_a_cell_s_fit_is_the_whitened_beam_s_share_of_its_coherence(microphones, band, strips):
    rng = np.random.default_rng(band)
    array = load_array(rng.uniform(-0.015, 0.015, (microphones, 3)))
    spectra = rng.normal(size=(2, microphones, 514)).astype("f4")
    cells = observe(steps_of(spectra)[:, 0], Tables(*tables_of(array)))

    parts = [np.hstack(spectra.view("c8")[..., FIRST_BIN + 3 * strip :][..., :3]) for strip in strips]
    cell = np.hstack([part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts])
    band_hz = (FIRST_BIN + 1 + 3 * np.mean(strips)) * 31.25
    elevations_deg, distances_m = np.array(TUNING.rings(array))[..., None]
    sources_m = (distances_m[..., None] * unit_vector(GRID_DEG, elevations_deg)).reshape(-1, 1, 3)
    waves = np.exp(-2j * np.pi * band_hz / 343 * np.linalg.norm(sources_m - array.centred_m, axis=2))
    diffuse = array.acoustics.diffuse_coherence(np.array([band_hz]))[0]
    whitener = np.linalg.inv(diffuse + TUNING.loadings[0] * np.eye(microphones))
    beams = np.linalg.norm(waves.conj() @ whitener @ cell, axis=1) ** 2
    fits = (
        beams / (waves.conj() @ whitener * waves).sum(1).real / np.trace(whitener @ cell @ cell.conj().T).real
    )
    np.testing.assert_allclose(cells.fits[0, band] / FIT_SCALE, fits - fits.mean(), atol=0.01 * np.ptp(fits))


@pytest.mark.parametrize("axis_deg", [0, 17, 101])
def test_a_line_s_two_sides_are_averaged_wherever_it_points(axis_deg):
    def bump(at_deg):
        return np.exp(-0.5 * (azimuth_gap_deg(GRID_DEG, at_deg) / 10) ** 2)

    line = load_array(np.arange(4)[:, None] * 0.04 * unit_vector(axis_deg))
    averaged = bump(axis_deg + 50) @ steering_tables(line, TUNING)["mirror_mean"]
    np.testing.assert_allclose(averaged, (bump(axis_deg + 50) + bump(axis_deg - 50)) / 2, atol=0.01)


@pytest.mark.parametrize("array", ["ring:4:40mm", TETRAHEDRON])
def test_an_array_without_two_sides_is_not_averaged(array):
    np.testing.assert_allclose(
        steering_tables(load_array(array), TUNING)["mirror_mean"], np.eye(64), atol=1e-6
    )


def test_a_narrow_network_that_is_sure_of_no_voice_loads_by_its_widths_and_scores_nothing(voice, tmp_path):
    network, array = SteeredNetwork(Widths(8, 2, 8, 8, 3, 4, 8, 8, 2)), load_array("line:2:80mm")
    network.voice.bias.data[:] = -60
    save_model(network, tmp_path, describe(0.5, (1, 0), None, {}))
    assert load_network(tmp_path).widths == network.widths
    assert open_method(array, model=tmp_path).push(plane_wave(array, voice, 70)).values.max() < 1e-6
