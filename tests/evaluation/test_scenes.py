import numpy as np
import pytest
from pyroomacoustics.experimental import measure_rt60

from hearward import HearwardError, load_array
from hearward.directions import azimuth_gap_deg, azimuth_of
from hearward.evaluation import BlockProtocol, FrameProtocol, meeting_room, read_manifest, two_rooms
from hearward.evaluation.scenes import Scenes
from hearward.evaluation.trials import activity_gate


def test_talkers_move_after_half_of_their_utterances_and_stay_apart(write_manifest, voices):
    data = read_manifest(write_manifest(range(0, 181, 10), "line:2:50mm"))
    moves = 0
    for trial in Scenes(data, FrameProtocol(runs=20, snrs_db=(20,), talkers=(3,)), voices):
        azimuths_deg = azimuth_of(trial.directions)
        assert azimuth_gap_deg(azimuths_deg, np.roll(azimuths_deg, 1, 1)).min() > 19.99
        moves += np.count_nonzero(np.diff(azimuths_deg, axis=0))
    assert moves / (20 * 3 * 4) == pytest.approx(0.5, abs=0.1)


def test_the_snr_holds_at_every_microphone(write_manifest, voices):
    data = read_manifest(write_manifest([0, 90], gains=np.array([1, 1, 1, 3])))
    clean, noisy = Scenes(data, FrameProtocol(runs=1, snrs_db=(200, 6), talkers=(1,)), voices)
    speech = clean.audio * (clean.audio * noisy.audio).sum() / (clean.audio**2).sum()
    assert 10 * np.log10(speech.var(0) / (noisy.audio - speech).var(0)) == pytest.approx([6] * 4, abs=0.1)


def test_a_scene_depends_on_its_seed_and_not_on_the_other_conditions(write_manifest, voices):
    def last(**settings):
        return list(Scenes(data, FrameProtocol(runs=1, utterances=1, **settings), voices))[-1].audio

    data = read_manifest(write_manifest(range(0, 360, 30)))
    assert np.array_equal(last(), last(snrs_db=(20.0,), talkers=(2,)))
    assert not np.array_equal(last(), last(seed=1))


def test_a_response_that_starts_late_does_not_delay_the_speech(write_manifest, voices):
    protocol = FrameProtocol(runs=1, utterances=1, snrs_db=(60,), talkers=(1,))
    early, late = (
        next(iter(Scenes(read_manifest(write_manifest([0], delay_s=s)), protocol, voices)))
        for s in (0.01, 0.5)
    )
    np.testing.assert_allclose(early.audio, late.audio, atol=1e-3)


def test_the_gate_is_10_db_under_the_snr_of_the_whole():
    power = np.repeat([3.7, 0.11, 0.09, 0.1], 1600)
    speech, noise = np.sqrt(power)[:, None], np.ones((6400, 1))
    assert activity_gate(speech, noise)[5:30:10].tolist() == [True, True, False]
    noise[1600:3200] = 2
    assert activity_gate(speech, noise)[5:30:10].tolist() == [True, False, True]


def test_blocks_take_every_pair_at_least_10_degrees_apart_once(write_manifest, voices):
    data = read_manifest(write_manifest(range(0, 31, 5), "line:2:50mm"))
    trials = Scenes(data, BlockProtocol(snrs_db=(20,)), voices)
    pairs = sorted(azimuth_of(trial.directions[0]).round().tolist() for trial in trials)
    assert pairs == [[first, second] for first in range(0, 31, 5) for second in range(first + 10, 31, 5)]


@pytest.mark.parametrize("kind", [FrameProtocol, BlockProtocol])
def test_mirror_images_are_not_two_places(kind, write_manifest, voices):
    with pytest.raises(HearwardError, match="no space for 2 talkers"):
        list(Scenes(read_manifest(write_manifest([60, 300], "line:2:50mm")), kind(talkers=(2,)), voices))


@pytest.mark.parametrize(
    ("make", "counts", "t60s_s"),
    [(meeting_room, {1: 10, 2: 10, 3: 6}, (0.66, 0.66)), (two_rooms, {1.3: 111, 2.1: 111}, (0.38, 0.52))],
)
def test_simulated_rooms_are_the_papers(make, counts, t60s_s):
    items = make(load_array("line:2:50mm")).items
    assert {key: sum(item.distance_m == key for item in items) for key in counts} == counts
    for item, t60_s in zip((items[5], items[-5]), t60s_s, strict=True):
        response = item.audio()[:, 0]
        assert measure_rt60(response, 16000, 30) == pytest.approx(t60_s, rel=0.25)
        assert np.argmax(abs(response) > 0.3 * abs(response).max()) == pytest.approx(
            item.distance_m / 343 * 16000, abs=3
        )
