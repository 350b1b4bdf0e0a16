import numpy as np
import pytest
import torch

from hearward import load_array
from hearward.directions import unit_vector
from hearward.methods.steering import GRID_DEG, STFT
from hearward.simulation.room import Room
from hearward.simulation.scene import Scene, ScriptedTurn
from hearward.simulation.sounding import sounding_turns
from hearward.simulation.waveform import Sounds
from hearward.training.steered.rooms import SAMPLES, KeptRooms, draw_room, mix, nearest_talker


@pytest.fixture(scope="module")
def room(voice_folder):
    return draw_room(np.random.default_rng(0), Sounds.load(voice_folder), load_array("ring:3:40mm"))


@pytest.mark.parametrize(("array", "peaks_deg"), [("ring:4:40mm", [225]), ("line:4:40mm", [135, 225])])
def test_the_truth_marks_the_talker_and_its_mirror_image_while_it_talks(array, peaks_deg):
    array, turn = load_array(array), ScriptedTurn(0, 0.5, 1.0, tuple(2 * unit_vector(225)))
    scene = Scene(array.centred_m, Room((6, 6, 3), 0.3), (3, 3, 1), 2, (turn,), 10, 0)
    before, during, after = nearest_talker(array, scene, np.array([0.49, 0.7, 1.01]))[0, 0]
    assert GRID_DEG[during < 1].tolist() == peaks_deg
    assert before.min() == after.min() == 180


def test_a_clock_counts_only_while_it_ticks_and_a_motor_throughout():
    hiss, times_s = np.random.default_rng(0).normal(size=48_000), np.arange(48_000) / 16_000
    clock, motor = (ScriptedTurn(0, 1, 4, (1, 0, 0), dry=hiss * gain) for gain in (times_s % 1 < 0.01, 1))
    spans_s = [[(each.start_s, each.end_s) for each in sounding_turns(turn)] for turn in (clock, motor)]
    np.testing.assert_allclose(spans_s[0], [(1, 1.12), (2, 2.12), (3, 3.12)], atol=0.017)
    np.testing.assert_allclose(spans_s[1], [(1, 4)], atol=0.017)


def test_rooms_for_any_sound_label_each_source_while_it_is_loud(voice_folder):
    room = draw_room(np.random.default_rng(1), Sounds.load(voice_folder), load_array("ring:3:40mm"), True)
    assert not room["parts"][6:8].any()
    powers = room["parts"][:6, 0, : 352 * 256].float().reshape(6, 352, 256).square().mean(2)
    is_labelled = room["truth"][:, 0].amin(2) < 180
    # The truth lags by two frames.
    assert powers[:, :-2][is_labelled[:, 2:]].mean() > 5 * powers[:, :-2][~is_labelled[:, 2:]].mean()


@pytest.mark.parametrize("plan", range(3))
def test_a_mix_is_the_spectrum_that_locating_takes_of_its_parts_sum(room, plan):
    picks = zip(*(room[name][plan].tolist() for name in ("chosen", "starts", "gains")), strict=True)
    audio = sum(
        gain * room["parts"][part, :, start // 4 * 4 :][:, :SAMPLES].float() for part, start, gain in picks
    )
    audio[:, slice(*room["muted"][plan].clamp(min=0))] = 0
    expected = STFT(audio.numpy().T)[1:].view("f4")
    found = mix(room, slice(plan, plan + 1)).spectra.numpy()
    assert np.linalg.norm(found - expected) < 2e-3 * np.linalg.norm(expected)


def test_a_mix_s_truth_follows_its_own_talkers_starts_and_muting(room):
    truth = torch.full_like(room["truth"], 180)
    truth[2, :, 100:200, 7], truth[3, :, :, 30] = 1, 0
    plan = {
        "chosen": torch.tensor([[2, 3, 0, 1, 6, 7, 8, -1]]),
        "starts": torch.full((1, 8), 20 * STFT.hop),
        "gains": torch.tensor([[1.0, 0, 0, 0, 0, 0, 1, 1]]),
        "muted": torch.tensor([[60 * 512 + 1, 70 * 512 + 1]]),
    }
    mixed = mix(room | plan | {"truth": truth}, slice(None))
    steps, azimuths = (mixed.gap_deg[0] < 180).nonzero().T
    assert steps.tolist() == [*range(40, 60), *range(70, 90)]
    assert set(azimuths.tolist()) == {7}
    assert mixed.elevation_deg[0, 45, 7] == 1


def test_some_mixes_have_no_talker_and_most_of_those_have_another_source(room):
    has_talker, has_other = (room["gains"][:, columns].any(1) for columns in (slice(4), slice(4, 6)))
    assert 0.05 < (~has_talker).float().mean() < 0.25
    assert has_other[~has_talker].float().mean() > 0.6


def test_picks_are_of_one_ring_count_in_its_share_and_of_the_newest_rooms_that_fit():
    kept, rng = KeptRooms(most_bytes=10 * (800 + 6)), np.random.default_rng(0)
    for number in range(25):
        rings = 3 if number % 5 else 1
        kept.add(
            {"parts": torch.full((100,), number), "steering": torch.zeros(2, 1, rings, dtype=torch.int8)}
        )
    picks = [kept.pick(rng, 4) for _ in range(20)]
    counts = [{each["steering"].shape[2] for each in pick} for pick in picks]
    assert (counts.count({1}), counts.count({3})) == (4, 16)
    assert {int(each["parts"][0]) for pick in picks for each in pick} == set(range(15, 25))
