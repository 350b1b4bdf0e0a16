import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from hearward import HearwardError, load_array
from hearward.audio.stft import Stft
from hearward.simulation import response_bank
from hearward.simulation.corpus import Corpus
from hearward.simulation.response_bank import TRAINING, VALIDATION, Conditions, ResponseBank
from hearward.simulation.room import Room
from hearward.training.phase_map import kept_scenes
from hearward.training.phase_map.scenes import Cues, PublishedScenes, TrainingSet, bin_owners, mix
from hearward.training.phase_map.shelf import Shelf
from hearward.training.phase_map.sounds import Studio

PAIR = load_array([[0, 0, 0], [0.08, 0, 0]])
GRID_DEG = np.arange(0.0, 181, 5)
DRY = Conditions((Room((9, 9, 6), 0.05),), 1, (0.5,))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEARWARD_CACHE", str(tmp_path))


def studio(frames, speech=None, grid_deg=GRID_DEG, hop=160):
    return Studio(ResponseBank(PAIR, grid_deg, DRY), speech, Stft(hop=hop), frames)


def heard_class(phases):
    """By the delay that fits best, for (frames, microphones, bins). Simulated delays are exact to 6 kHz."""
    cross = np.exp(1j * (phases[:, 1] - phases[:, 0]).numpy()).mean(0) * (Stft().frequencies_hz < 6000)
    leads_s = 0.08 * np.cos(np.radians(GRID_DEG)) / 343
    return (np.exp(-2j * np.pi * np.outer(leads_s, Stft().frequencies_hz)) @ cross).real.argmax()


def assert_same_delays(heard, labelled):
    """The classes at each end of a pair differ by under 1% of its delay."""
    np.testing.assert_allclose(*np.cos(np.radians(GRID_DEG[np.array([heard, labelled])])), atol=0.01)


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


def test_the_label_is_the_direction_that_the_phases_show():
    scenes = PublishedScenes(
        studio(8, hop=512), TrainingSet("noise", source_counts=(1,), snr_range_db=(30, 30)), still=True
    )
    phases, active, _ = scenes.render(scenes.plan(np.random.default_rng(0), 6))
    assert (active.sum(2) == 1).all()
    assert_same_delays([heard_class(scene) for scene in phases], active[:, 0].argmax(1))


def test_kept_sounds_keep_their_labels_as_they_are_replaced(monkeypatch):
    for name, value in (
        ("KEPT_BYTES", 1),
        ("FEWEST_SOURCES", 3),
        ("FRAMES_PER_SOUND", 16),
        ("SNR_RANGE_DB", (40, 40)),
    ):
        monkeypatch.setattr(kept_scenes, name, value)
    scenes = kept_scenes.KeptScenes(studio(256), TrainingSet("noise", source_counts=(1,)), still=False)
    rng, heard, labelled = np.random.default_rng(0), [], []
    for step in range(20):
        phases, active, goes_on = scenes.sequences(rng, 6, 16)
        assert goes_on == (step > 0)
        steady = (active.sum(1).amax(1) == 16).nonzero()[:, 0]
        heard += [heard_class(phases[scene]) for scene in steady]
        labelled += active[steady, 0].argmax(1).tolist()
    assert_same_delays(heard, labelled)
    assert len(set(heard)) > 5


def test_kept_sounds_favour_no_class(monkeypatch):
    monkeypatch.setattr(kept_scenes, "FEWEST_SOURCES", 15)
    monkeypatch.setattr(kept_scenes, "FRAMES_PER_SOUND", 1e9)
    content = TrainingSet("noise", source_counts=(1,))
    scenes = kept_scenes.KeptScenes(studio(256, grid_deg=GRID_DEG[:5]), content, still=True)
    shares = scenes.frames(np.random.default_rng(0), 4000).active.mean((0, 1))
    np.testing.assert_allclose(shares, 1 / 5, atol=0.025)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 5), st.lists(st.lists(st.integers(1, 6), min_size=1, max_size=9), max_size=6))
def test_a_shelf_of_any_size_gives_what_was_asked_for(size, requests):
    loaded = []
    shelf = Shelf(lambda key: loaded.append(key) or np.full(key, key / 2), (size, 6), torch.device("cpu"))
    for keys in requests:
        assert shelf.take(keys).tolist() == [[key / 2] * key + [0] * (6 - key) for key in keys]
    assert len(set(loaded)) > size or len(set(loaded)) == len(loaded)


def test_a_source_is_its_speech_through_its_response(tmp_path):
    soundfile.write(tmp_path / "voice.wav", np.random.default_rng(0).uniform(-1, 1, 64_000), 16_000)
    made = studio(5, Corpus.load(tmp_path))
    (dry,) = made._dry(np.random.default_rng(1), 1).numpy()
    wet = signal.convolve(dry[:, None], made.bank.response(0, 0, 7).astype(float))[: len(dry)]
    expected = Stft(hop=160)(wet[len(wet) % 160 :].astype("f4"))[-5:]
    (spectra,) = made.sources(np.random.default_rng(1), [(0, 0, 7)]).numpy()
    np.testing.assert_allclose(spectra, expected / np.sqrt(np.mean(np.abs(expected) ** 2)), atol=1e-3)


def test_sources_start_active_never_share_a_class_and_move_when_they_return():
    content = TrainingSet("noise", source_counts=(2,), transition_probability=0.1)
    scenes = PublishedScenes(studio(300, grid_deg=GRID_DEG[:3]), content, still=False)
    plan = scenes.plan(np.random.default_rng(0), 1)
    sounding, (active,) = plan["cues"].gains[0, :, :2] > 0, scenes.render(plan).active.numpy()
    assert sounding[0].all()
    assert set(sounding.sum(1)) == {0, 1, 2}
    np.testing.assert_array_equal(active.sum(1), sounding.sum(1))
    assert active.any(0).all()


def test_speech_adds_and_noise_sources_share_out_the_bins_only_while_both_sound():
    sounds = (
        torch.tensor([1, 10, 100], dtype=torch.cfloat)[:, None, None, None].expand(3, 4, 1, 2).contiguous()
    )
    gains = np.array([[[1, 1, 1], [1, 0, 1], [0, 1, 1], [0, 0, 1]]], float)
    cues = Cues(np.broadcast_to([0, 1, 2], gains.shape), np.zeros(gains.shape, int), gains)
    assert mix(sounds, cues)[0, :, 0].real.tolist() == [[111, 111], [101, 101], [110, 110], [100, 100]]
    owners = torch.tensor([False, True]).expand(1, 4, 2)
    assert mix(sounds, cues, owners)[0, :, 0].real.tolist() == [
        [101, 110],
        [101, 101],
        [110, 110],
        [100, 100],
    ]


def test_the_second_chain_switches_at_its_probability():
    (owners,) = bin_owners((1, 2000, 257), 1 / 150, torch.Generator().manual_seed(0)).numpy()
    assert (owners[1:] != owners[:-1]).mean() == pytest.approx(1 / 150, rel=0.06)
    assert 0.4 < owners[0].mean() < 0.6


@pytest.mark.parametrize("diffuse", [True, False])
def test_noise_has_the_right_coherence(diffuse):
    (spectra,) = studio(1500, hop=512).noise(np.random.default_rng(0), 1, diffuse).numpy()
    coherence = (spectra[:, 0] * spectra[:, 1].conj()).mean(0).real / np.square(np.abs(spectra)).mean((0, 1))
    assert np.abs(coherence - np.sinc(2 * Stft().frequencies_hz * 0.08 / 343) * diffuse).max() < 0.1


@pytest.mark.parametrize(("sources", "power"), [("speech", 2), ("noise", 1)])
def test_the_snr_is_against_all_that_sounds(sources, power):
    scenes = PublishedScenes(
        studio(8), TrainingSet(sources, source_counts=(2,), snr_range_db=(12, 12)), still=True
    )
    noise_gains = scenes.plan(np.random.default_rng(0), 3)["cues"].gains[..., -1]
    np.testing.assert_allclose(10 * np.log10(power / noise_gains**2), 12)
