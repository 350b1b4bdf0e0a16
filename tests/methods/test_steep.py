"""The whole sphere, in pyroomacoustics' rooms."""

import shutil
from unittest.mock import Mock

import numpy as np
import pyroomacoustics as pra
import pytest
from scipy.spatial.transform import Rotation

import hearward
from hearward.directions import unit_vector
from hearward.methods import Scores
from hearward.methods.model import DEFAULT_MODEL
from hearward.methods.steep import SteepTalkers
from hearward.methods.steered import Steered

RATE = 16_000
RING = hearward.load_array("ring:6:46mm").centred_m
SOLID = 0.05 * np.vstack([np.eye(3), -np.eye(3)])


def tilted(tilt_deg):
    return Rotation.from_euler("x", tilt_deg, degrees=True).apply(
        hearward.load_array("ring:4:42mm").centred_m
    )


def record(positions_m, *sources):
    room = pra.ShoeBox([6.3, 5.2, 4.1], RATE, materials=pra.Material(0.35), max_order=6)
    centre_m = np.array([3.0, 2.4, 2.0])
    room.add_microphone_array((positions_m + centre_m).T)
    for direction, sound in sources:
        room.add_source(centre_m + 1.4 * direction, sound)
    room.simulate()
    audio = room.mic_array.signals.T[: len(sound)]
    return 0.05 * audio / audio.std() + 1e-3 * np.random.default_rng(0).normal(size=audio.shape)


def errors_deg(frames, direction):
    """For each track, its median angle from the direction."""
    talkers = [talker for frame in frames for talker in frame.talkers]
    cosines = np.array([unit_vector(*talker[:2]) @ direction for talker in talkers]).clip(-1, 1)
    ids = np.array([talker.track_id for talker in talkers])
    return [np.median(np.degrees(np.arccos(cosines[ids == each]))) for each in np.unique(ids)]


@pytest.mark.parametrize(
    ("positions_m", "elevation_deg"),
    [(RING, 68), (RING, 81), (RING, 90), (RING, -86), (tilted(10), 87), (tilted(90), 85)]
    + [(SOLID, each) for each in (88, -48, -70, -90)],
)
def test_a_talker_above_or_below_is_one_track_there_even_after_a_pause(voice, positions_m, elevation_deg):
    direction, array = unit_vector(40, elevation_deg), hearward.MicArray(positions_m)
    audio = record(positions_m, (direction, np.r_[voice[: 2 * RATE], np.zeros(RATE), voice[-RATE:]]))
    frames = hearward.locate(audio, array, RATE).frames
    (error_deg,) = errors_deg(frames, array.fold(direction))
    assert error_deg < 10
    assert sum(bool(frame.talkers) for frame in frames) > 70


def test_a_talker_overhead_and_one_level_are_both_found_whatever_the_blocks(voice):
    above, level = unit_vector(10, 86), unit_vector(200, 10)
    audio = record(RING, (above, voice[: 2 * RATE]), (level, voice[-2 * RATE :]))
    frames = hearward.locate(audio, RING, RATE).frames
    assert len(errors_deg(frames, above)) == 2
    assert max(min(errors_deg(frames, each)) for each in (above, level)) < 10
    locator = hearward.Locator(RING)
    live = [frame for block in np.split(audio, range(512, len(audio), 512)) for frame in locator.push(block)]
    for frame, expected in zip(live + locator.finish(), frames, strict=True):
        np.testing.assert_allclose(frame.scores, expected.scores, atol=1e-3)


def test_two_talkers_under_a_drone_are_two_tracks(voice):
    first, second = unit_vector(80, -58), unit_vector(250, -62)
    audio = record(SOLID, (first, voice[: 2 * RATE]), (second, voice[-2 * RATE :]))
    frames = hearward.locate(audio, SOLID, RATE).frames[16:]
    assert len(errors_deg(frames, first)) == 2
    assert max(min(errors_deg(frames, each)) for each in (first, second)) < 10


@pytest.mark.parametrize("left_out", ["nothing", "litert.npz"])
def test_the_second_view_needs_the_folder_no_more(voice, tmp_path, left_out):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "model", ignore=shutil.ignore_patterns(left_out))
    locator, above = hearward.Locator(RING, model=folder), unit_vector(40, 81)
    shutil.rmtree(folder)
    (error_deg,) = errors_deg(locator.push(record(RING, (above, voice[: 2 * RATE]))), above)
    assert error_deg < 10


def test_a_level_talker_costs_no_second_view(voice, monkeypatch):
    locator = hearward.Locator(RING)
    monkeypatch.setattr(Steered, "_open_side_view", lambda *_: pytest.fail("a second view was opened"))
    assert any(
        frame.talkers for frame in locator.push(record(RING, (unit_vector(70, 25), voice[: 2 * RATE])))
    )


@pytest.mark.parametrize(("top", "fewest", "most"), [(1.5, 1, 40), (5.0, 290, 300)])
def test_a_slight_lean_that_finds_nobody_is_soon_passed_over(top, fewest, most):
    looks, nothing = [], np.zeros((1, 64))
    view = Mock(side_effect=lambda spectra: looks.append(spectra) or (nothing, nothing, []))
    steep = SteepTalkers(hearward.MicArray(RING), np.arange(64) * 360 / 64, lambda: view)
    steep.add(Scores(*np.zeros((2, 300, 64))), np.zeros((600, 6, 257)), [[-5, top, 0, 10]] * 300)
    assert fewest <= len(looks) <= most


@pytest.mark.parametrize(("tilt_deg", "azimuth_deg"), [(40, 45), (40, 135), (40, 200), (65, 30), (25, 330)])
def test_a_tilted_board_has_one_talker(voice, tilt_deg, azimuth_deg):
    direction, array = unit_vector(azimuth_deg), hearward.MicArray(tilted(tilt_deg))
    frames = hearward.locate(record(array.centred_m, (direction, voice[: 2 * RATE])), array, RATE).frames
    (error_deg,) = errors_deg(frames, array.fold(direction))
    assert error_deg < 15
