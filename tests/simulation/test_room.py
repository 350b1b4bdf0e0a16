import numpy as np
import pyroomacoustics as pra
import pytest
from scipy import signal

from hearward.simulation.room import Room, impulse_response

RATE = 16_000
MICROPHONES_M = np.array([[2.0, 1.7, 1.2], [2.13, 1.75, 1.2]])
SOURCE_M = np.array([3.6, 2.9, 1.55])
ROOMS = [Room((5, 4, 2.8), 0.25), Room((6, 4.5, 3.2), 0.5)]


def speech_band(response):
    return signal.sosfiltfilt(signal.butter(4, [300, 6000], "band", fs=RATE, output="sos"), response)


def ours(room, **options):
    return impulse_response(
        room, MICROPHONES_M, SOURCE_M, np.random.default_rng(0), samples=12_000, **options
    ).T


def theirs(room, walls=None):
    """The same room by pyroomacoustics, with the walls that Eyring's formula asks for."""
    x, y, z = room.size_m
    absorption = 1 - np.exp(-0.161 * x * y * z / (2 * (x * y + y * z + x * z) * room.t60_s))
    box = pra.ShoeBox(room.size_m, RATE, materials=walls or pra.Material(absorption), max_order=45)
    box.add_source(SOURCE_M)
    box.add_microphone_array(MICROPHONES_M.T)
    box.compute_rir()
    return [each[0][pra.constants.get("frac_delay_length") // 2 :] for each in box.rir]


def arrival(response):
    return np.argmax(signal.resample(speech_band(response)[:150], 150 * 50)) / 50


def direct_to_reverberant_db(response):
    energy, end = speech_band(response) ** 2, round(arrival(response)) + 24
    return 10 * np.log10(energy[:end].sum() / energy[end:].sum())


def t60_s(response, decay_db=30):
    return pra.experimental.measure_rt60(speech_band(response), RATE, decay_db)


@pytest.mark.parametrize("room", ROOMS)
def test_direct_delay_and_direct_to_reverberant_ratio_match_pyroomacoustics(room):
    for microphone_m, mine, other in zip(MICROPHONES_M, ours(room), theirs(room), strict=True):
        assert arrival(mine) == pytest.approx(np.linalg.norm(SOURCE_M - microphone_m) / 343 * RATE, abs=0.06)
        assert arrival(mine) == pytest.approx(arrival(other), abs=0.06)
        assert direct_to_reverberant_db(mine) == pytest.approx(direct_to_reverberant_db(other), abs=1.2)


@pytest.mark.parametrize("room", ROOMS)
def test_the_room_decays_in_its_t60(room):
    assert t60_s(ours(room)[0]) == pytest.approx(room.t60_s, rel=0.07)


@pytest.mark.parametrize("room", ROOMS)
def test_the_pure_image_method_decays_as_pyroomacoustics_does(room):
    assert t60_s(ours(room, images_s=np.inf)[0], 20) == pytest.approx(t60_s(theirs(room)[0], 20), rel=0.07)


def test_a_talker_who_turns_away_loses_direct_sound():
    toward = (MICROPHONES_M[0] - SOURCE_M) / np.linalg.norm(MICROPHONES_M[0] - SOURCE_M)
    facing, plain, away = (
        np.abs(ours(ROOMS[0], facing=each)[0, :110]).max() for each in (toward, None, -toward)
    )
    assert facing == pytest.approx(plain, rel=0.01)
    assert away < 0.4 * plain


def test_uneven_walls_reflect_as_pyroomacoustics_does():
    losses = dict(
        zip(["west", "east", "south", "north", "floor", "ceiling"], [0.2, 3, 1, 0.4, 0.1, 6], strict=True)
    )
    room = Room((5, 4, 2.8), 0.25, wall_losses=tuple(losses.values()))
    walls = {name: pra.Material(1 - room.reflection[0] ** (2 * loss)) for name, loss in losses.items()}
    other = theirs(room, walls)[0][:700]
    assert np.corrcoef(speech_band(ours(room)[0, :700]), speech_band(other))[0, 1] > 0.98
    assert np.corrcoef(speech_band(ours(ROOMS[0])[0, :700]), speech_band(other))[0, 1] < 0.9


def test_furniture_and_casings_echo_only_after_the_direct_sound():
    plain = ours(ROOMS[0], images_s=np.inf)[0]
    for cluttered in (
        ours(Room((5, 4, 2.8), 0.25, furniture=0.5), images_s=np.inf)[0],
        ours(ROOMS[0], images_s=np.inf, casing=0.5)[0],
    ):
        assert arrival(cluttered) == pytest.approx(arrival(plain), abs=0.5)
        assert np.abs(cluttered - plain).max() > 0.02 * np.abs(plain).max()
        assert not (cluttered - plain)[: round(arrival(plain)) - 8].any()
