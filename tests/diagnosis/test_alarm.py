"""What a stream does while it does not fit its array."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from hearward import Locator, load_array
from hearward.diagnosis.alarm import Alarm
from hearward.diagnosis.tape import Tape
from tests.deaf import Deaf
from tests.diagnosis.set_ups import second_card
from tests.rooms import RATE, record

RING, SWAPPED = "ring:6:45mm", [0, 3, 2, 1, 4, 5]


def stream(audio, array=RING, rate=RATE, block=1600, **options):
    """The events, as (kind, channel, is_over, time), and the locator."""
    events = []
    locator = Locator(array, rate, **{"method": Deaf()} | options, on_event=events.append)
    for start in range(0, len(audio), block):
        locator.push(audio[start : start + block])
    return [(one.kind, one.channel, one.is_over, one.time_s) for one in events], locator


def repeated(array, repeats):
    return np.tile(record(array), (repeats, 1))


def test_a_right_array_is_left_alone():
    assert stream(repeated(RING, 10))[0] == []


def test_a_misfit_gives_empty_frames_until_it_is_put_right():
    audio = np.r_[repeated(RING, 2)[:, SWAPPED], repeated(RING, 4)]
    events = []
    locator = Locator(RING, method="srp-phat", talkers=1, on_event=events.append)
    frames = locator.push(audio)
    began, ended = events
    assert (began.kind, ended.kind, ended.is_over) == ("misfit", "misfit", True)
    assert "are swapped" in began.message and began.time_s < 4 and 8 < ended.time_s < 22
    assert not any(frame.talkers for frame in frames if began.time_s + 0.1 < frame.time_s < ended.time_s)
    assert frames[-1].talkers and locator.faults == ()


@pytest.mark.parametrize(
    "spoil", [lambda audio: audio[:, SWAPPED], lambda audio: second_card(audio, late=20)]
)
def test_a_misfit_that_begins_later_is_found(spoil):
    events, locator = stream(np.r_[repeated(RING, 4), spoil(repeated(RING, 8))])
    assert [event[:3] for event in events] == [("misfit", None, False)]
    assert events[0][3] > 16 and locator.working == ()


def test_shifted_slots_are_told_from_dead_microphones():
    shifted = np.roll(np.pad(record(RING), ((0, 0), (0, 2))), 2, 1)
    locator = stream(shifted, load_array(RING, "0-5"))[1]
    assert locator.working == () and "--channels 2,3,4,5,6,7" in locator.faults[-1].message


def test_polarity_is_put_right_and_a_copy_left_out_without_touching_the_callers_audio():
    right, heard = repeated(RING, 3), []
    wrong = (right * np.array([1, -1, 1, 1, 1, 1], "f4"))[:, [0, 1, 2, 3, 4, 4]]
    before = wrong.copy()
    locator = stream(wrong, on_heard=lambda piece: heard.append(piece.audio.copy()))[1]
    assert {(one.kind, one.channel) for one in locator.faults} == {("inverted", 1), ("copied", 5)}
    assert locator.working == (0, 1, 2, 3, 4)
    np.testing.assert_array_equal(np.concatenate(heard)[4 * RATE :, :5], right[4 * RATE :, :5])
    np.testing.assert_array_equal(wrong, before)


def test_a_trusted_array_is_not_tested():
    assert stream(record(RING)[:, SWAPPED], trust_array=True)[0] == []


@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_the_split_into_blocks_changes_no_event(rate):
    audio = signal.resample_poly(record(RING)[:, SWAPPED].clip(-0.05, 0.05), rate // 100, 160).clip(
        -0.04, 0.04
    )
    whole = stream(audio, rate=rate, block=len(audio))[0]
    assert {event[0] for event in whole} == {"misfit", "clipping"}
    assert stream(audio, rate=rate, block=333)[0] == whole


@pytest.mark.parametrize("gain", [40, 10_000])
def test_clipping_is_named_and_held(gain):
    audio = repeated(RING, 4)
    audio[: 2 * RATE, 2] = (gain * audio[: 2 * RATE, 2]).clip(-1, 1)
    began, ended = stream(audio)[0]
    assert began[:3] == ("clipping", 2, False) and began[3] < 2
    assert ended[:3] == ("clipping", 2, True) and 10 < ended[3] < 13


def test_faint_whole_numbers_do_not_clip():
    assert stream((record(RING) * 20).round().astype("i2"), trust_array=True)[0] == []


def test_a_level_under_what_was_just_reached_is_no_limit():
    audio = np.random.default_rng(0).normal(0, 0.1, (6 * RATE, 1)) * np.ones(6)
    audio[3 * RATE :] = audio[3 * RATE :].clip(-0.1, 0.1)
    assert stream(audio, trust_array=True)[0] == []
    assert stream(audio[3 * RATE :], trust_array=True)[0] != []


def test_a_muted_device_is_named_but_lost_audio_is_not():
    events = stream(np.r_[np.zeros((5 * RATE, 6), "f4"), record(RING)])[0]
    assert [event[:3] for event in events] == [("empty", None, False), ("empty", None, True)]
    locator = stream(record(RING))[1]
    for _ in range(60):
        locator.skip(RATE)
    assert locator.faults == ()


@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_a_test_after_a_rest_hears_the_same_audio_however_it_was_cut(rate, monkeypatch):
    audio, heard, test = signal.resample_poly(repeated(RING, 5), rate, RATE), [], Alarm._test
    monkeypatch.setattr(Alarm, "_test", lambda *given: heard[-1].append(given[1]) or test(*given))
    for block in len(audio), 701:
        heard.append([])
        stream(audio, rate=rate, block=block)
    assert len(heard[0]) > 2
    for whole, cut in zip(*heard, strict=True):
        np.testing.assert_array_equal(whole, cut)


@settings(max_examples=30)
@given(st.lists(st.integers(1, 300), min_size=1, max_size=12), st.integers(1, 82), st.data())
def test_the_tape_gives_what_came_before_any_sample_of_the_last_block(sizes, wanted, data):
    tape, whole, start = Tape(rate=10), np.arange(sum(sizes))[:, None], 0
    tape.keep(8.2)
    for size in sizes:
        tape.add(block := whole[start : start + size].copy())
        end = data.draw(st.integers(start + 1, start + size))
        np.testing.assert_array_equal(tape.before(end, wanted / 10), whole[max(end - wanted, 0) : end])
        block[:], start = -1, start + size
