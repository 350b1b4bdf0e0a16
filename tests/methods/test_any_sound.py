"""`sounds="any"`, in pyroomacoustics' rooms."""

from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import pytest

import hearward
from hearward.directions import azimuth_gap_deg, unit_vector

RATE = 16_000
RING = hearward.load_array("ring:6:46mm").centred_m
HISS = np.random.default_rng(1).normal(size=3 * RATE)
TIMES_S = np.arange(3 * RATE) / RATE
CLAPS = HISS * np.exp(-((TIMES_S - 0.4) % 0.9) / 0.005) * (TIMES_S > 0.4)
BEEPS = np.sign(np.sin(2 * np.pi * 1000 * TIMES_S + 0.1)) * (TIMES_S * 3 % 1 > 0.4)


def record(*sources):
    room = pra.ShoeBox([6.3, 5.2, 3.4], RATE, materials=pra.Material(0.35), max_order=8)
    centre_m = np.array([3.0, 2.4, 1.4])
    room.add_microphone_array((RING + centre_m).T)
    for azimuth_deg, sound in sources:
        room.add_source(centre_m + 1.6 * unit_vector(azimuth_deg, 10), sound / sound.std())
    room.simulate()
    audio = room.mic_array.signals.T[: len(sound)]
    return 0.02 * audio / audio.std() + 1e-3 * np.random.default_rng(0).normal(size=audio.shape)


def turns(audio, **options):
    return hearward.locate(audio, RING, RATE, sounds="any", **options).turns


@pytest.mark.parametrize("offline", [False, True])
def test_each_clap_is_a_turn_of_its_own(offline):
    found = turns(record((130, CLAPS)), offline=offline)
    assert [turn.start_s for turn in found] == pytest.approx([0.4, 1.3, 2.2], abs=0.1)
    assert [turn.azimuth_deg for turn in found] == pytest.approx([130] * 3, abs=6)
    assert not any(turn.is_speech for turn in found)


@pytest.mark.parametrize("sound", [HISS, BEEPS], ids=["machine", "alarm"])
def test_a_lasting_sound_is_one_turn_and_by_default_none(sound):
    audio = record((250, sound))
    (turn,) = turns(audio)
    assert turn.azimuth_deg == pytest.approx(250, abs=8)
    assert turn.end_s - turn.start_s > 2.4 and not turn.is_speech
    assert not hearward.locate(audio, RING, RATE).turns


@pytest.mark.parametrize("turn_deg", [0, 100])
def test_a_talker_beside_a_machine_is_the_one_marked_as_speech(voice, turn_deg):
    audio = record((40, voice[: 3 * RATE]), (200, HISS))
    locator = hearward.Locator(RING, sounds="any", rotate_deg=turn_deg)
    found = [talker for frame in locator.push(audio, heading_deg=turn_deg / 2) for talker in frame.talkers]
    for true_deg, is_speech in (40, True), (200, False):
        marks = [each.is_speech for each in found if azimuth_gap_deg(each[0], true_deg + 1.5 * turn_deg) < 10]
        assert len(marks) > 60 and np.mean(np.equal(marks, is_speech)) > 0.95


def test_live_blocks_give_the_frames_of_a_file_and_noise_from_nowhere_gives_none():
    audio = np.r_[1e-3 * np.random.default_rng(2).normal(size=(RATE, 6)), record((130, CLAPS))]
    whole, locator = hearward.locate(audio, RING, RATE, sounds="any"), hearward.Locator(RING, sounds="any")
    live = [frame for block in np.split(audio, range(512, len(audio), 512)) for frame in locator.push(block)]
    np.testing.assert_allclose([frame.scores for frame in live + locator.finish()], whole.scores, atol=1e-3)
    assert whole.turns[0].start_s > 1.3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sounds": "all"}, "'speech' or 'any'"),
        ({"sounds": "any", "method": "srp-phat"}, "cannot tell speech"),
    ],
)
def test_what_cannot_mark_speech_is_refused(options, cause):
    with pytest.raises(hearward.HearwardError, match=cause):
        hearward.Locator(RING, **options)


# For tests/methods/test_any_sound.py; it needs `from pathlib import Path`.
@pytest.mark.parametrize("model", [None, Path(__file__).parents[1] / "stored" / "format1"])
def test_a_machine_keeps_its_place_when_a_microphone_dies_beside_a_model_of_either_format(model):
    audio = record((250, HISS))
    audio[RATE:, 2] = 0
    (turn,) = turns(audio, model=model)
    assert turn.azimuth_deg == pytest.approx(250, abs=8) and turn.end_s > 2.9 and not turn.is_speech


def test_a_turn_of_the_body_moves_the_memory_of_other_sounds_too():
    method = hearward.Locator(RING, sounds="any").method
    spectra = method.stft(record((90, HISS)))
    before = method.push(spectra[:120]).others[-1, 0]
    method.move_memory((np.arange(32) + 8) % 32)
    after = method.push(method.stft(1e-3 * np.random.default_rng(3).normal(size=(512, 6)))).others[0, 0]
    found_deg = method.grid_deg[[before.argmax(), after.argmax()]]
    assert azimuth_gap_deg(found_deg, [90, 0]).max() <= method.grid_deg[1]
