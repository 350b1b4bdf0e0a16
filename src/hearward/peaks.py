"""From a score per direction to the directions that stand out."""

import numpy as np

from hearward.arrays import MicArray
from hearward.arrays.geometry import TILT
from hearward.directions import azimuth_of, elevation_of, unit_vector
from hearward.methods import Scores
from hearward.results import Talker

# Peaks that fold to within this angle are one talker and its mirror image.
SAME_TALKER_DEG = 7.0


class PeakFinder:
    """Finds local maxima, refines them between grid points, and folds them to the side that is reported."""

    def __init__(self, array: MicArray, grid_deg: np.ndarray) -> None:
        self._array = array
        self._grid_deg = grid_deg
        self._step_deg = float(grid_deg[1] - grid_deg[0])
        circle = np.isclose(self._step_deg * len(grid_deg), 360)
        self._padded = np.pad(np.arange(len(grid_deg)), 1, "wrap" if circle else "reflect")
        self._has_mirror = array.shape != "solid" and not array.is_level
        # A method without elevation searches the horizontal plane, and a tilted mirror would lift it out.
        self._mirror_is_upright = self._has_mirror and abs(array.front[2]) < TILT

    def __call__(self, scores: Scores, floor: float, most: int) -> list[list[Talker]]:
        """For each frame, up to `most` peaks that score over `floor`, strongest first."""
        padded = scores.values.take(self._padded, 1)
        middle = padded[:, 1:-1]
        rows, columns = np.nonzero((middle > np.maximum(padded[:, :-2], floor)) & (middle >= padded[:, 2:]))
        found: list[list[Talker]] = [[] for _ in padded]
        if not len(rows):
            return found
        around = padded[rows[:, None], columns[:, None] + np.arange(3)]
        # Peaks are near Gaussian, so their logarithm is near a parabola.
        before, top, after = np.log(around.astype(float) + 1e-12).T
        offset = 0.5 * (after - before) / (2 * top - before - after + 1e-12)
        elevation_deg = 0.0 if scores.elevation_deg is None else scores.elevation_deg[rows, columns]
        directions = unit_vector(self._grid_deg[columns] + offset * self._step_deg, elevation_deg)
        if scores.elevation_deg is not None or self._mirror_is_upright:
            directions = self._array.fold(directions)
        has_elevation = scores.elevation_deg is not None and self._array.shape != "line"
        elevations = elevation_of(directions).tolist() if has_elevation else [None] * len(rows)
        peaks = zip(
            around[:, 1].tolist(), rows.tolist(), azimuth_of(directions).tolist(), elevations, strict=True
        )
        for score, row, azimuth, elevation in sorted(peaks, key=lambda peak: -peak[0]):
            talkers = found[row]
            if len(talkers) < most and not (self._has_mirror and _is_among(azimuth, talkers)):
                talkers.append(Talker(azimuth, elevation, score))
        return found


def _is_among(azimuth_deg: float, talkers: list[Talker]) -> bool:
    return any(
        abs((azimuth_deg - other.azimuth_deg + 180) % 360 - 180) < SAME_TALKER_DEG for other in talkers
    )
