"""Levels and `direction`, with real speech in pyroomacoustics' rooms."""

import numpy as np
import pyroomacoustics
import pytest

from hearward import HearwardError, Locator, load_array, locate
from hearward.directions import unit_vector
from tests.rooms import RATE

RING, TELEVISION_DEG, PERSON_DEG = load_array("ring:4:40mm"), 200, 70


@pytest.fixture(scope="module")
def stems(voice):
    """A television and a person, each at -30 dB for 6 s."""
    room = pyroomacoustics.ShoeBox([6, 5, 3], RATE, materials=pyroomacoustics.Material(0.4), max_order=6)
    centre_m = np.array([2.9, 2.4, 1.2])
    room.add_microphone_array((RING.centred_m + centre_m).T)
    for azimuth_deg, dry in (TELEVISION_DEG, voice), (PERSON_DEG, np.roll(voice, 2 * RATE)):
        room.add_source(centre_m + 1.5 * unit_vector(azimuth_deg, 10), np.resize(dry, 6 * RATE))
    wet = room.simulate(return_premix=True)[..., : 6 * RATE].mT
    return 10 ** (-30 / 20) * wet / wet.std((1, 2), keepdims=True)


@pytest.fixture(scope="module")
def woken(stems):
    times_s = np.arange(6 * RATE)[:, None] / RATE
    return stems[0] + stems[1] * ((times_s > 4) & (times_s < 4.7))


def mean_levels_db(audio, **options):
    table = locate(audio, RING, RATE, **options).table()
    places_deg = np.add((TELEVISION_DEG, PERSON_DEG), options.get("rotate_deg", 0))
    powers = [10 ** (table["level_db"][abs(table["azimuth_deg"] - at) < 15] / 10) for at in places_deg]
    return [10 * np.log10(each.mean()) for each in powers if len(each)]


@pytest.mark.parametrize("gain_db", [0, -20, 150])
def test_a_lone_talkers_level_is_the_audios(stems, gain_db):
    assert mean_levels_db(stems[0] * 10 ** (gain_db / 20)) == pytest.approx([gain_db - 30], abs=1)


@pytest.mark.parametrize(("dtype", "bits"), [("i2", 16), ("i4", 32), ("i4", 24), ("i4", 16)])
def test_the_level_of_integers_is_relative_to_their_types_full_scale(stems, dtype, bits):
    expected_db = -30 + 20 * np.log10(2.0 ** (bits - 1) / np.iinfo(dtype).max)
    assert mean_levels_db((stems[0] * 2 ** (bits - 1)).astype(dtype)) == pytest.approx([expected_db], abs=1)


@pytest.mark.parametrize("options", [{}, {"offline": True, "rotate_deg": 40}])
def test_two_talkers_each_get_their_own_level(stems, options):
    assert mean_levels_db(stems[0] + stems[1] / 2, **options) == pytest.approx([-30, -36], abs=2)


@pytest.mark.parametrize(("options", "heading_deg"), [({}, None), ({"offline": True, "rotate_deg": 30}, 300)])
def test_a_wake_word_beats_a_television_for_30_seconds(woken, options, heading_deg):
    locator = Locator(RING, **options)
    locator.push(woken, heading_deg=heading_deg)
    locator.skip(28 * RATE)
    turn_deg = options.get("rotate_deg", 0) + (heading_deg or 0)
    word, television = locator.direction(4, 4.7), locator.direction(2, 3)
    assert word.azimuth_deg == pytest.approx((PERSON_DEG + turn_deg) % 360, abs=5)
    assert television.azimuth_deg == pytest.approx((TELEVISION_DEG + turn_deg) % 360, abs=5)
    assert (television.track_id, word.track_id) == (1, 2)
    assert word.level_db == pytest.approx(-30, abs=6)
    locator.skip(20 * RATE)
    with pytest.raises(HearwardError, match="last 30"):
        locator.direction(4, 4.7)


def test_there_is_no_direction_in_silence_or_an_ignored_sector(woken):
    locator = Locator(RING, ignore_deg=[(50, 90)])
    locator.push(np.vstack([woken, np.zeros((2 * RATE, 4))]))
    assert locator.direction(7, 8) is None
    assert not 50 < locator.direction(4, 4.7).azimuth_deg < 90


@pytest.mark.parametrize("span", [(9, 10), (1.8e9, 1.8e9 + 1), (4000, 4700), (-2, -1)])
def test_a_span_outside_the_stream_does_not_pass_for_silence(woken, span):
    locator = Locator(RING, method="srp-phat")
    locator.push(woken)
    with pytest.raises(HearwardError, match="from the stream's start"):
        locator.direction(*span)


def test_a_span_whose_frames_are_held_back_does_not_pass_for_silence(woken):
    locator = Locator(RING, offline=True)
    locator.push(woken[: 5 * RATE])
    with pytest.raises(HearwardError, match="ask again"):
        locator.direction(4, 4.7)
    locator.finish()
    assert locator.direction(4, 4.7).azimuth_deg == pytest.approx(PERSON_DEG, abs=5)


def test_a_span_may_end_between_frames_or_reach_past_the_present(woken):
    locator = Locator(RING)
    locator.push(woken[: 3 * RATE + 250])
    for span in (3.0, 3.01), (2.5, 3.2), (-1, np.inf):
        assert locator.direction(*span).track_id == 1


@pytest.mark.parametrize("span", [(2, 1), (1, 1), (0, float("nan")), ("0", 1), (None, 1)])
def test_a_span_that_is_none_is_refused(span):
    with pytest.raises(HearwardError):
        Locator(RING, method="srp-phat").direction(*span)
