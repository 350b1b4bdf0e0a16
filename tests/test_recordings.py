"""The default model, on audio as users really have it."""

import numpy as np
import pytest
import soxr
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import hearward
from hearward.directions import azimuth_gap_deg, azimuth_of, unit_vector

RATE, RING = 16_000, "ring:6:45mm"


def talker(voice, array, azimuth_deg):
    """Speech as a plane wave, in a little noise."""
    speech = voice[: 3 * RATE].astype(float)
    leads_s = hearward.load_array(array).centred_m @ unit_vector(azimuth_deg) / 343
    turns = np.exp(2j * np.pi * np.fft.rfftfreq(len(speech), 1 / RATE)[:, None] * leads_s)
    audio = np.fft.irfft(np.fft.rfft(speech / speech.std())[:, None] * turns, axis=0)
    return 0.03 * audio + np.random.default_rng(0).normal(0, 0.002, audio.shape)


def assert_finds(azimuth_deg, audio, array=RING, rate=RATE):
    result = hearward.locate(audio, array, rate, talkers=1)
    found = [one.azimuth_deg for frame in result.frames if frame.time_s > 1.5 for one in frame.talkers]
    assert np.isfinite(result.scores).all()
    assert len(found) > 20
    reported_deg = azimuth_of(hearward.load_array(array).fold(unit_vector(azimuth_deg)))
    assert np.median(azimuth_gap_deg(found, reported_deg)) < 10


@settings(derandomize=True, deadline=None, max_examples=12, phases=[Phase.generate])
@given(
    st.sampled_from([8_000, 11_025, 16_000, 44_100, 48_000, 192_000]),
    st.sampled_from([1e-100, 1e-12, 1e-5, 1, 32768, 2e9, 1e100]),
    st.integers(4, 8),
    st.integers(0, 359),
)
def test_any_rate_level_and_place_of_the_array(voice, rate, gain, count, azimuth_deg):
    tilt = Rotation.from_euler("y", 15, degrees=True)
    positions_m = hearward.load_array(f"ring:{count}:5cm").positions_m.copy()
    positions_m = tilt.apply(positions_m) + np.array([4, -2, 1])
    audio = soxr.resample(talker(voice, positions_m, azimuth_deg), RATE, rate)
    assert_finds(azimuth_deg, audio * gain, positions_m, rate)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda audio: audio + np.array([0.4, 0.4, -0.3, 0.4, 0, 0.1]),
        lambda audio: audio.clip(-0.03, 0.03),
        lambda audio: audio * [1, 3.2, 1, 1, 0.5, 1],
        lambda audio: audio * [1, 0, 1, 1, 1e-3, 1],
        lambda audio: np.where(np.arange(len(audio))[:, None] % 9000 == 0, np.nan, audio),
        lambda audio: np.where(np.arange(len(audio))[:, None] == 2000, 1e35, audio).astype("f4"),
        lambda audio: (audio * 2**31).astype("i4"),
    ],
    ids=["offset", "clipping", "gains", "broken", "nan", "wild sample", "integers"],
)
def test_spoilt_audio_gives_the_same_direction(voice, spoil):
    assert_finds(130, spoil(talker(voice, RING, 130)))


@pytest.mark.parametrize(("array", "azimuth_deg"), [("ring:4:50mm", 60), ("ring:8:10cm", 45), (RING, 0)])
def test_sound_without_a_room_raises_no_alarm(voice, caplog, array, azimuth_deg):
    audio = talker(voice, array, azimuth_deg)
    hearward.locate(audio, array, RATE)
    assert not hearward.check(audio, array, RATE).problems
    assert not caplog.text


@pytest.mark.parametrize(
    ("audio", "rate", "cause"),
    [(np.zeros((6, RATE)), RATE, "transposed"), (np.zeros((RATE, 6)), None, "need their rate")],
)
def test_mistakes_in_python_are_named(audio, rate, cause):
    with pytest.raises(hearward.HearwardError, match=cause):
        hearward.locate(audio, RING, rate)
