"""What `locate` does with a recording that does not fit its array."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import hearward
from hearward import HearwardError, load_array
from hearward.directions import azimuth_gap_deg, even_directions, unit_vector
from tests.deaf import Deaf
from tests.diagnosis.set_ups import TETRAHEDRON, a_format, b_format, heard, second_card
from tests.rooms import RATE, record

SQUARE, RING, LINE, PAIR = "ring:4:40mm", "ring:6:45mm", "line:5:6cm", "line:2:8cm"


def events_of(audio, array, rate=RATE, **options):
    events = []
    hearward.locate(audio, array, rate, method=Deaf(), on_event=events.append, **options)
    return [(event.kind, event.channel) for event in events]


def assert_refused(audio, array, cause):
    with pytest.raises(HearwardError, match=cause) as refusal:
        events_of(audio, array)
    assert "--trust-array" in str(refusal.value)
    return str(refusal.value)


@pytest.mark.parametrize(
    ("order", "signs", "event"),
    [
        ([0, 1, 2, 2], 1, ("copied", 3)),
        ([0, 1, 3, 3], 1, ("copied", 2)),
        (range(4), [1, 1, -1, 1], ("inverted", 2)),
    ],
)
def test_a_certain_repair_is_made_from_the_start_and_said(order, signs, event):
    events, audio = [], record(SQUARE, 100)[:, order] * signs
    result = hearward.locate(audio, SQUARE, RATE, talkers=1, on_event=events.append)
    assert [(one.kind, one.channel, one.time_s) for one in events] == [(*event, 0)]
    found_deg = [one.azimuth_deg for frame in result.frames[10:] for one in frame.talkers]
    assert np.median(azimuth_gap_deg(found_deg, 100)) < 5


def test_a_copy_at_another_gain_and_with_its_own_hiss_is_left_out():
    audio = record(RING)
    audio[:, 1] = 0.3 * audio[:, 4] + np.random.default_rng(5).normal(0, 1e-4, len(audio))
    assert {("copied", 1)} <= set(events_of(audio, RING)) <= {("copied", 1), ("copied", 4)}


@pytest.mark.parametrize(("array", "order"), [(SQUARE, [0, 1, 0, 3]), (SQUARE, [0, 0, 2, 2])])
def test_a_copy_that_could_be_of_either_microphone_is_not_guessed(array, order):
    assert_refused(record(array, 100)[:, order], array, "carries the same sound")


@pytest.mark.parametrize("array", [PAIR, RING])
@pytest.mark.parametrize("hiss", [0, 3e-4])
def test_the_same_sound_on_every_channel_is_refused(array, hiss):
    audio = record(array)[:, :1] * np.linspace(1, 0.5, len(load_array(array)))
    assert_refused(
        audio + np.random.default_rng(0).normal(0, hiss, audio.shape), array, "same sound is on every"
    )


@settings(max_examples=10)
@given(st.permutations(range(5)))
def test_a_line_in_any_other_order_is_refused_and_the_checked_array_mends_it(order):
    audio = record(LINE)[:, order]
    if order in ([0, 1, 2, 3, 4], [4, 3, 2, 1, 0]):
        assert events_of(audio, LINE) == []
        return
    assert_refused(audio, LINE, "--channels")
    mended = hearward.check(audio, LINE, RATE, talker_deg=70).array
    assert mended.channels == tuple(np.argsort(order))
    assert events_of(audio, mended) == []


def test_trusting_the_array_overrides_the_verdict_but_not_health():
    audio = record(RING)[:, [0, 3, 2, 1, 4, 5]] * [1, 1, 1, 1, 1, 0]
    assert_refused(audio, RING, "are swapped.*--talker-at")
    assert events_of(audio, RING, trust_array=True) == [("dead", 5)]


@pytest.mark.parametrize("step", [1, 2, 6])
def test_shifted_slots_are_refused_with_the_channels_that_fit(step):
    array = load_array(RING, "0-5")
    stream = np.roll(np.pad(record(RING), ((0, 0), (0, 2))), step, 1)
    assert_refused(stream, array, "--channels " + ",".join(str((one + step) % 8) for one in range(6)))


def test_a_dead_microphone_beside_spare_ones_is_no_shift():
    audio = record("ring:8:10cm") * [1, 0, 1, 1, 1, 1, 1, 1]
    assert events_of(audio, load_array("ring:8:10cm", "0,1,2,3,x,x,x,x")) == [("dead", 1)]


@pytest.mark.parametrize("array", [PAIR, SQUARE, LINE])
@pytest.mark.parametrize("card", [{"late": 16}, {"late": -700}, {"gained": 24}], ids=str)
def test_a_second_card_is_refused_without_advice_to_scale(array, card):
    assert "--scale" not in assert_refused(second_card(record(array), **card), array, "one sound card")


def test_clocks_that_part_only_late_in_a_recording_are_refused_by_locate_and_check():
    audio = np.tile(record(SQUARE), (8, 1))
    audio[24 * RATE :] = second_card(audio[24 * RATE :], late=20)
    assert_refused(audio, SQUARE, "From about 28 s on.*one sound card")
    assert hearward.check(audio, SQUARE, RATE).problems


def test_speech_is_looked_for_after_a_silent_start():
    audio = np.pad(record(RING)[:, [0, 3, 2, 1, 4, 5]], ((20 * RATE, 0), (0, 0)))
    assert_refused(audio, RING, "swapped")


@pytest.mark.parametrize("before_s", [14, 35])
def test_a_misfit_in_the_only_speech_is_refused_wherever_that_lies(before_s):
    audio = np.pad(record(RING)[:, [0, 3, 2, 1, 4, 5]], ((before_s * RATE, 50 * RATE), (0, 0)))
    assert_refused(audio, RING, "swapped")


def test_a_mix_in_the_first_place_may_hide_a_shift():
    audio = record(SQUARE)
    assert_refused(np.c_[audio.mean(1), audio[:, :3]], SQUARE, "may be shifted")


def test_centimetres_for_millimetres_are_refused():
    assert_refused(record("line:4:35mm"), "line:4:35cm", "--scale 0.(1|09)")


def test_a_mono_announcement_does_not_condemn_what_follows():
    audio = np.tile(record(SQUARE), (6, 1))
    audio[: 10 * RATE] = audio[: 10 * RATE, :1]
    assert events_of(audio, SQUARE) == []


@pytest.mark.parametrize("array", [0.015 * TETRAHEDRON, SQUARE], ids=["tetrahedron", "square"])
def test_b_format_is_refused(array):
    assert_refused(b_format(20), array, "B-format")


@pytest.mark.parametrize(("real", "given"), [(SQUARE, "line:4:35mm"), (LINE, "ring:5:8cm")])
def test_another_devices_array_is_refused(real, given):
    assert_refused(record(real, 100 if real == SQUARE else 70), given, "does not fit")


def test_a_microphone_amid_close_ones_is_no_mix():
    positions_m = 0.022 * np.r_[np.eye(3), -np.eye(3), np.zeros((1, 3))]
    frequencies_hz = np.fft.rfftfreq(2 * RATE, 1 / RATE)
    rng, spectra = np.random.default_rng(0), 0
    for direction in even_directions(60):
        turns = np.exp(2j * np.pi * np.outer(frequencies_hz, positions_m @ direction) / 343)
        spectra = spectra + np.fft.rfft(rng.normal(size=2 * RATE))[:, None] * turns
    assert events_of(np.fft.irfft(spectra, axis=0) / 100, positions_m) == []


def test_directional_capsules_are_no_misfit():
    assert events_of(a_format(290), 0.015 * TETRAHEDRON) == []


@pytest.mark.parametrize(
    ("array", "distance_m", "elevation_deg"), [(SQUARE, 0.06, -70), (RING, 0.04, -90), (RING, 0.1, 10)]
)
def test_a_close_source_is_no_misfit(array, distance_m, elevation_deg):
    audio = heard(array, distance_m * unit_vector(200, elevation_deg))
    assert events_of(audio, array) == []
    assert not hearward.check(audio, array, RATE).problems


@settings(max_examples=12)
@given(st.sampled_from([SQUARE, RING, LINE, PAIR]), st.integers(0, 10**6))
def test_a_ruler_and_unequal_gains_are_no_misfit(array, seed):
    rng, positions_m = np.random.default_rng(seed), load_array(array).positions_m
    audio = record(array) * 10 ** rng.uniform(-0.3, 0.3, len(positions_m))
    measured_m = positions_m + rng.uniform(-0.003, 0.003, positions_m.shape)
    assert not hearward.check(audio, measured_m, RATE).problems


@pytest.mark.parametrize("rate", [8_000, 44_100])
def test_the_verdict_holds_at_any_rate_and_in_whole_numbers(rate):
    audio = (signal.resample_poly(record(RING), rate // 100, 160) * 32767).astype("i2")
    assert events_of(audio, RING, rate) == []
    assert events_of(audio * np.array([1, -1, 1, 1, 1, 1], "i2"), RING, rate) == [("inverted", 1)]


@pytest.mark.parametrize("samples", [1, 100, 5000])
def test_a_moment_of_audio_is_no_misfit(samples):
    assert events_of(record(RING)[:samples], RING, 48_000) == events_of(record(RING)[:samples], RING) == []


def test_more_microphones_and_channels_than_are_tested_still_pass():
    audio = np.random.default_rng(0).normal(size=(RATE, 80))
    assert events_of(audio, load_array("line:40:2cm", "30-69")) == []


def test_one_working_microphone_is_an_error_unless_there_were_directions_before():
    audio = record(PAIR, seconds=4).copy()
    audio[3 * RATE :, 1] = 0
    assert ("too-few", None) in events_of(audio, PAIR)
    with pytest.raises(HearwardError, match="Too few microphones work"):
        events_of(audio * [1, 0], PAIR)


@pytest.mark.parametrize(("whole", "count"), [(6, 4), (8, 4), (8, 6)])
def test_part_of_a_ring_is_not_taken_for_a_whole_one(whole, count):
    assert_refused(record(f"ring:{whole}:46mm", 140)[:, :count], f"ring:{count}:46mm", "part of a ring")
