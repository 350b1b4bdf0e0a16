"""From a score per direction to the directions that stand out."""

from math import copysign, log

import numpy as np

from hearward.arrays import MicArray
from hearward.directions import STEEP_DEG, azimuth_of, elevation_of, narrowing, unit_vector
from hearward.methods import Scores
from hearward.results import Talker, new_talker
from hearward.tracking.twins import join_twins

# Peaks that fold to within this angle are one talker and its mirror image.
SAME_TALKER_DEG = 7.0
# From this many frames on, NumPy is quicker than plain Python at passing over the flanks of peaks.
MANY_FRAMES = 8

# A peak's score, frame, azimuth and elevation.
_Peak = tuple[float, int, float, float]


class PeakFinder:
    """Finds local maxima, refines them between grid points, and folds them to the side that is reported."""

    def __init__(self, array: MicArray, grid_deg: np.ndarray) -> None:
        self._array = array
        self._first_deg, self._step_deg = float(grid_deg[0]), float(grid_deg[1] - grid_deg[0])
        circle = np.isclose(self._step_deg * len(grid_deg), 360)
        padded = np.pad(columns := np.arange(len(grid_deg)), 1, "wrap" if circle else "reflect")
        self._neighbours = np.column_stack([padded[:-2] - columns, padded[2:] - columns]).tolist()
        self._front_deg, self._up = float(azimuth_of(array.front)), float(array.front[2])
        self._has_mirror = array.shape != "solid" and not array.is_level
        self._is_level, self._is_line = array.is_level, array.shape == "line"

    def __call__(self, scores: Scores, floor: float, most: int) -> list[list[Talker]]:
        """For each frame, up to `most` peaks that score over `floor`, strongest first."""
        values, elevations_deg = scores.values, scores.elevation_deg
        found: list[list[Talker]] = [[]] if len(values) == 1 else [[] for _ in range(len(values))]
        peaks = self._refined(values, elevations_deg, floor)
        # A method without elevation searches the horizontal plane, and a tilted mirror would lift it out.
        if self._has_mirror and peaks and (elevations_deg is not None or self._array.is_one_sided):
            peaks = self._folded(peaks)
        peaks.sort(reverse=True)
        has_elevation = elevations_deg is not None and not self._is_line
        for score, row, azimuth_deg, elevation_deg in peaks:
            if self._is_level:
                elevation_deg = copysign(elevation_deg, self._up)
            if talkers := found[row]:
                may_repeat = self._has_mirror or abs(elevation_deg) > STEEP_DEG
                if len(talkers) == most or (may_repeat and _is_among(azimuth_deg, elevation_deg, talkers)):
                    continue
            elevation = elevation_deg if has_elevation else None
            talkers.append(new_talker((azimuth_deg, elevation, score, None, None, False, True)))
        return found

    def _refined(self, values: np.ndarray, elevations_deg: np.ndarray | None, floor: float) -> list[_Peak]:
        """For so few, plain Python is quicker than NumPy."""
        may_be_peak = values > floor
        if len(values) >= MANY_FRAMES:
            rises = values[:, 1:] > values[:, :-1]
            may_be_peak[:, 1:] &= rises
            may_be_peak[:, :-1] &= ~rises
        peaks: list[_Peak] = []
        flat, neighbours = values.ravel().data, self._neighbours
        count = len(neighbours)
        for cell in may_be_peak.ravel().nonzero()[0].tolist():
            back, on = neighbours[cell % count]
            if (before := flat[cell + back]) < (score := flat[cell]) >= (after := flat[cell + on]):
                # Peaks are near Gaussian, so their logarithm is near a parabola.
                before, after = log(before / score + 1e-9), log(after / score + 1e-9)
                column = cell % count + 0.5 * (before - after) / (before + after - 1e-8)
                azimuth_deg = (self._first_deg + column * self._step_deg + 360.0) % 360.0
                elevation_deg = 0.0 if elevations_deg is None else elevations_deg.item(cell)
                peaks.append((score, cell // count, azimuth_deg, elevation_deg))
        return peaks

    def _folded(self, peaks: list[_Peak]) -> list[_Peak]:
        if self._array.is_one_sided and not self._up:
            # The usual case, an upright mirror, is worth doing without NumPy.
            front_deg = self._front_deg
            return [
                (
                    score,
                    row,
                    at if 90 <= (at - front_deg + 180) % 360 <= 270 else (2 * front_deg + 540 - at) % 360,
                    up,
                )
                for score, row, at, up in peaks
            ]
        scores, rows, azimuths_deg, elevations_deg = zip(*peaks, strict=True)
        if self._array.shape == "flat":
            kept = join_twins(
                np.array(azimuths_deg), np.array(elevations_deg), scores, rows, self._array.front
            )
        else:  # A line's grid is level, whatever elevation a method gives.
            kept = dict(enumerate(self._array.fold(unit_vector(azimuths_deg))))
        folded = np.array([*kept.values()])
        angles_deg = zip(kept, azimuth_of(folded).tolist(), elevation_of(folded).tolist(), strict=True)
        return [(scores[peak], rows[peak], *each) for peak, *each in angles_deg]


def _is_among(azimuth_deg: float, elevation_deg: float, talkers: list[Talker]) -> bool:
    for other in talkers:
        gap_deg = abs((azimuth_deg - other[0] + 180.0) % 360.0 - 180.0)
        if gap_deg * narrowing(elevation_deg, other[1]) < SAME_TALKER_DEG:
            return True
    return False
