"""Refines an array from a recording of one person who talks while walking round it."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.arrays.geometry import MAX_DELAY_S, MAX_GAIN_DB
from hearward.arrays.json_file import write_array
from hearward.audio import RATE
from hearward.audio.intake import Intake
from hearward.diagnosis.calibration.adjustment import Adjusted, Freedom, adjust, sector_counts
from hearward.diagnosis.calibration.shapes import end_error_m, on_a_sphere, sized_by_its_ends, straightened
from hearward.diagnosis.calibration.walk import Steps, Walk
from hearward.diagnosis.calibration.wording import changes, unknowable
from hearward.diagnosis.check import diagnose
from hearward.errors import HearwardError
from hearward.events import log_event

SHORTEST_S = 8.0
MOST_MICROPHONES = 32
LEAST_STEPS, LEAST_SECTORS = 16, 2.5
WALK = "Talk for half a minute while you walk slowly all the way round the array."
# What a change must gain in `Adjusted.cost`, and the least share of it. Straightening needs less.
CLEAR_GAIN, CLEAR_SHARE, STRAIGHTENING_GAIN = 10.0, 0.5, 3.0
# In `Walk.misfit`: the share that a body or a large delay must leave, and how much worse is no worse.
BETTER_START, NO_WORSE = 0.9, 1.07
SPHERE_SIZES, BARE_SIZES = (1, 0.85, 0.93, 1.07, 1.15, 1.25), (1, 1.15, 1.3, 1.45)
LEAST_GAIN_DB = 1.5
# Past these, the array is not slightly off but wrong. The noise has a fixed part, and one per metre.
LARGEST_MISFIT, LARGEST_NOISE_M = 0.33, (0.0015, 0.03)
NO_FIT = (
    "The sound fits no array that is near this one. Check the channels' order and the coordinates, "
    "and record one talker, from nearer or in a quieter room."
)


class ArrayCalibration(NamedTuple):
    array: MicArray
    changes: tuple[str, ...]
    """A sentence for each kind of change. With none, `array` is the array that was given."""
    error_before_mm: float
    error_after_mm: float
    """By how much the sound's paths to the microphones differ from those that the array predicts."""
    notes: tuple[str, ...]
    """What this recording cannot tell."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the array as a JSON file. It replaces only a file that hearward wrote and nobody edited."""
        write_array(self.array, Path(path))


def calibrate_samples(samples: np.ndarray, rate: float, given: MicArray) -> ArrayCalibration:
    """From (samples, channels). A fault that `check` finds, and that refining leaves, is an error."""
    intake = Intake(given, rate, RATE, log_event)
    if len(given) > MOST_MICROPHONES:
        raise HearwardError(f"Calibration takes {MOST_MICROPHONES} microphones at most.")
    if len(samples) < SHORTEST_S * rate:
        raise HearwardError(f"The recording is only {len(samples) / rate:.1f} s long. {WALK}")
    audio = np.concatenate([run[0] for piece in intake.pieces(samples) for run in intake.push(piece)])
    intake.finish()
    try:
        found = refine(audio, given)
        # A sphere only roughly stands for a body, so its fit is judged here alone.
        allowed = () if found.array.is_bare else ("scale", "misfit")
        if any(problem.kind not in allowed for problem in diagnose(samples, rate, found.array).problems):
            raise HearwardError(NO_FIT)
    except HearwardError as error:
        report = diagnose(samples, rate, given)
        if not report.problems:
            raise
        causes = " ".join(problem.text for problem in report.problems)
        fix = f" Calibrate again with {report.options}" * bool(report.options)
        raise HearwardError(f"The set-up must be right before it is refined. {causes}{fix}") from error
    return found


def refine(audio: np.ndarray, given: MicArray) -> ArrayCalibration:
    """From the microphones' audio at 16 kHz, as (samples, microphones)."""
    walk = Walk(audio)
    if len(walk) < LEAST_STEPS:
        raise HearwardError(f"Too little speech was heard. {WALK}")
    start = _starting_point(walk, given)
    sized = (
        min((start.scaled(size) for size in SPHERE_SIZES), key=walk.misfit)
        if start.sphere_radius_m
        else start
    )
    first = adjust(sized, walk.steps(sized), _freedom(start, True)).array
    steps = walk.steps(first)
    noise_m = float(np.median(adjust(first, steps, _freedom(start, True)).errors_m))
    before = adjust(given, steps, Freedom(), noise_m)
    best = _likeliest(before, start, steps, noise_m)
    if walk.misfit(best.array) > LARGEST_MISFIT or noise_m > np.dot(LARGEST_NOISE_M, [1, given.aperture_m]):
        raise HearwardError(NO_FIT)
    if (1 / sector_counts(best.directions)).sum() < LEAST_SECTORS:
        raise HearwardError(f"The talker hardly moved. {WALK}")
    array = _with_gains(walk, given if best is before else _rounded(best.array), best.directions)
    are_lines = given.shape == array.shape == "line"
    before_mm, after_mm = (
        1000
        * float(np.hypot(np.sqrt((each.errors_m**2).mean()), are_lines and end_error_m(each.array, steps)))
        for each in (before, best)
    )
    return ArrayCalibration(
        array, changes(given, array), before_mm, after_mm, unknowable(array, best.directions)
    )


def _starting_point(walk: Walk, given: MicArray) -> MicArray:
    """Small steps find neither a body nor a long delay, and each of the two can pass for the other."""
    plain = _with_body(walk, given)
    late = [_with_body(walk, _with_rough_delays(walk, given)), _with_rough_delays(walk, plain)]
    return min([plain, *late], key=lambda each: walk.misfit(each) * (BETTER_START if each is plain else 1))


def _likeliest(before: Adjusted, start: MicArray, steps: Steps, noise_m: float) -> Adjusted:
    """Of the array as it is, straightened and moved, without and with new delays, the plainest that fits."""
    rivals = []
    for shape in filter(None, (straightened(start), start)):
        sized = sized_by_its_ends(shape, steps)
        if shape is start and sized is shape and start.has_body == before.array.has_body:
            rivals.append((0.0, before))
        for delays_s, has_delays in (before.array.delays_s, False), (start.delays_s, True):
            adjusted = adjust(replace(sized, delays_s=delays_s), steps, _freedom(sized, has_delays), noise_m)
            rivals.append((has_delays + (1 if shape is start else STRAIGHTENING_GAIN / CLEAR_GAIN), adjusted))
    # Where nothing fits closely the room bends the leads more than is assumed, and a change must gain more.
    clear = max(CLEAR_GAIN, CLEAR_SHARE * min(each.cost for _, each in rivals))
    return min(rivals, key=lambda rival: rival[0] * clear + rival[1].cost)[1]


def _freedom(array: MicArray, delays: bool) -> Freedom:
    is_settled = array.measured is not None or (array.shape == "line" and (array.has_body or len(array) == 2))
    return Freedom(not is_settled, array.has_body and not is_settled, delays)


def _with_body(walk: Walk, array: MicArray) -> MicArray:
    """A body lengthens the delays, so it must also explain the sound no worse than a larger array does."""
    if (sphere := on_a_sphere(array)) is None:
        return array
    on_body = min(walk.misfit(sphere.scaled(size)) for size in SPHERE_SIZES)
    in_air = [walk.misfit(array.scaled(size)) for size in BARE_SIZES]
    return sphere if on_body < min(BETTER_START * in_air[0], NO_WORSE * min(in_air)) else array


def _with_rough_delays(walk: Walk, array: MicArray) -> MicArray:
    delays_s = walk.rough_delays_s(array, MAX_DELAY_S) + (0 if array.delays_s is None else array.delays_s)
    return replace(array, delays_s=delays_s.clip(-MAX_DELAY_S, MAX_DELAY_S))


def _with_gains(walk: Walk, array: MicArray, directions: np.ndarray) -> MicArray:
    gains_db = walk.gains_db(array, directions).clip(-MAX_GAIN_DB, MAX_GAIN_DB)
    change_db = gains_db - (0 if array.gains_db is None else array.gains_db)
    return (
        replace(array, gains_db=gains_db.astype(float).round(1) + 0)
        if np.ptp(change_db) > LEAST_GAIN_DB
        else array
    )


def _rounded(array: MicArray) -> MicArray:
    """To a hundredth of a millimetre, and a tenth of a microsecond from the middle delay."""
    radius_m, delays_s = array.sphere_radius_m, array.delays_s
    return replace(
        array,
        positions_m=array.positions_m.round(5) + 0,
        sphere_radius_m=radius_m and round(radius_m, 5),
        delays_s=None
        if delays_s is None
        else (delays_s - np.median(delays_s)).round(7).clip(-MAX_DELAY_S, MAX_DELAY_S),
    )
