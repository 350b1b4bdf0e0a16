import numpy as np
import pytest
import soundfile

from hearward import HearwardError, load_array
from hearward.audio.stft import Stft
from hearward.simulation import response_bank
from hearward.simulation.corpus import Corpus
from hearward.simulation.phase_map_scenes import PhaseMapScenes, Recipe, bin_owners
from hearward.simulation.response_bank import TRAINING, VALIDATION, Conditions, ResponseBank
from hearward.simulation.room import Room

PAIR = load_array([[0, 0, 0], [0.08, 0, 0]])
GRID_DEG = np.arange(0.0, 181, 5)
DRY = Conditions((Room((9, 9, 6), 0.05),), 1, (0.5,))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEARWARD_CACHE", str(tmp_path))


def scenes(independent=False, speech=None, grid_deg=GRID_DEG, **recipe):
    recipe = Recipe("speech" if speech else "noise", **recipe)
    return PhaseMapScenes(ResponseBank(PAIR, grid_deg, DRY), recipe, speech, Stft(hop=160), independent)


@pytest.mark.parametrize(("conditions", "count"), [(TRAINING, 10_360), (VALIDATION, 3 * 4 * 4 * 37)])
def test_the_bank_is_table_two(conditions, count):
    bank = ResponseBank(PAIR, GRID_DEG, conditions)
    shape = len(bank.sites), len(conditions.distances_of_way_to_wall), len(GRID_DEG)
    assert np.prod(shape) == count
    for site, (room, centre_m) in enumerate(bank.sites):
        microphones_m = (centre_m + PAIR.centred_m)[:, :2]
        assert min(microphones_m.min(), (room.size_m[:2] - microphones_m).min()) >= 0.5
        for distance, share in enumerate(conditions.distances_of_way_to_wall):
            x, y, z = centre_m
            assert bank.source_m(site, distance, 18) == pytest.approx(
                [x, y + share * (room.size_m[1] - y), z]
            )
            assert bank.source_m(site, distance, 36) == pytest.approx([x - share * x, y, z])


def test_a_response_is_made_once_for_each_array(monkeypatch):
    first = ResponseBank(PAIR, GRID_DEG, DRY).response(0, 0, 3)
    monkeypatch.setattr(response_bank, "impulse_response", None)
    np.testing.assert_array_equal(ResponseBank(PAIR, GRID_DEG, DRY).response(0, 0, 3), first)
    with pytest.raises(TypeError):
        ResponseBank(load_array(PAIR.positions_m[::-1]), GRID_DEG, DRY).response(0, 0, 3)


def test_an_array_that_the_rooms_cannot_hold_is_refused():
    with pytest.raises(HearwardError, match=r"1\.00 m"):
        ResponseBank(load_array([[0, 0, 0], [2, 0, 0]]), GRID_DEG, TRAINING)


@pytest.mark.parametrize("seed", range(5))
def test_the_label_is_the_direction_that_the_phases_show(seed):
    spectra, active = scenes(True, snr_range_db=(30, 30)).draw(np.random.default_rng(seed), 8, 1)
    assert (active.sum(1) == 1).all()
    cross = (spectra[:, 1] * spectra[:, 0].conj()).mean(0)
    leads_s = 0.08 * np.cos(np.radians(GRID_DEG)) / 343
    fit = (np.exp(-2j * np.pi * np.outer(leads_s, Stft().frequencies_hz)) @ cross).real
    assert fit.argmax() == active[0].argmax()


def test_sources_start_active_never_share_a_class_and_move_when_they_return():
    drawn = scenes(grid_deg=GRID_DEG[:3], transition_probability=0.1)
    sources, active = drawn.draw_sources(np.random.default_rng(0), 300, 2)
    sounding = sources.any((2, 3))
    assert sounding[:, 0].all()
    assert set(sounding.sum(0)) == {0, 1, 2}
    np.testing.assert_array_equal(active.sum(1), sounding.sum(0))
    assert active.any(0).all()


def test_noise_sources_share_out_the_bins_only_while_both_sound():
    sources, active = scenes(transition_probability=0.05).draw_sources(np.random.default_rng(1), 200, 2)
    owners = (sources[:, :, 0] != 0).sum(0)
    assert (owners == active.any(1)[:, None]).all()
    assert 0.4 < (sources[0, active.sum(1) == 2, 0] != 0).mean() < 0.6


def test_speech_sources_are_simply_added(tmp_path):
    soundfile.write(tmp_path / "voice.wav", np.random.default_rng(0).uniform(-1, 1, 32_000), 16_000)
    sources, _ = scenes(True, Corpus.load(tmp_path)).draw_sources(np.random.default_rng(0), 8, 2)
    assert (sources[..., 1:-1] != 0).all()


def test_the_second_chain_switches_at_its_probability():
    owners = bin_owners(np.random.default_rng(0), 2000, 257, 1 / 150)
    assert (owners[1:] != owners[:-1]).mean() == pytest.approx(1 / 150, rel=0.06)
    assert 0.4 < owners[0].mean() < 0.6


@pytest.mark.parametrize("noise", ["diffuse", "white"])
def test_a_scene_of_no_source_is_noise_of_the_right_coherence(noise):
    spectra, active = scenes(True, noise=noise).draw(np.random.default_rng(0), 1500, 0)
    assert not active.any()
    coherence = (spectra[:, 0] * spectra[:, 1].conj()).mean(0).real / np.square(np.abs(spectra)).mean((0, 1))
    expected = np.sinc(2 * Stft().frequencies_hz * 0.08 / 343) * (noise == "diffuse")
    assert np.abs(coherence - expected).max() < 0.1


def test_the_snr_is_the_one_asked_for():
    quiet, noisy = (
        scenes(True, snr_range_db=(snr_db, snr_db)).draw(np.random.default_rng(0), 8, 2).spectra
        for snr_db in (100, 12)
    )
    assert 20 * np.log10(np.linalg.norm(quiet) / np.linalg.norm(noisy - quiet)) == pytest.approx(12, abs=0.01)
