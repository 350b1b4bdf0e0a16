"""Talkers far above or below the array, where the network's rings of directions do not reach.

The network works for any array, so it is given a second view: the array laid on its side, which puts both
poles on its horizon. That doubles the work, so it runs only while the first view's cells lean to a pole.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.directions import azimuth_gap_deg, azimuth_of, elevation_of, unit_vector
from hearward.methods.base import Scores
from hearward.methods.steering import STRIDE
from hearward.methods.streams import ModelStream

# Takes a direction, as a row, to the second view, where +z is +x.
ON_ITS_SIDE = np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]])
SIDE_RINGS = ((0, (-50, -25, 0, 25, 50)), (0.15, (-50, -32, -16, 0, 16, 32, 50)))
# Beyond these elevations the second view is believed, if this share of trusted cells has lately leant there.
TOP_DEG, BOTTOM_DEG, TOP_SHARE, BOTTOM_SHARE = 58.0, -33.0, 0.11, 0.16
FADING, LEAST_TRUST = 0.85, 2.0
# The second view goes on for so many steps after a lean, or for the fewer until it has found a talker.
HOLD_STEPS, TRIAL_STEPS = 15, 6
# Some rooms always lean a little. So each look in vain raises the shares by a factor, up to a limit, and
# each step without a look lowers them again.
WARIER, WARIEST, BOLDER = 1.03, 1.8, 0.9997
LEAST_SCORE = 0.2
# Between these the first view has the right azimuth. Beyond them, it may have a weak peak anywhere.
LOST_BELOW_DEG, LOST_ABOVE_DEG = -50.0, 74.0
BUMP_DEG, SAME_DEG, SHADOW_DEG = 4.5, 10.0, 27.0
# The second view overrules a peak of the first only with this share of its score.
CONVINCING = 0.6
# Right by a pole the azimuth is noise, so it stays within this much over the squared cosine of the elevation.
SLACK_DEG = 0.35


class Steep(NamedTuple):
    score: float
    azimuth_deg: float
    elevation_deg: float

    @property
    def is_lost(self) -> bool:
        return not LOST_BELOW_DEG < self.elevation_deg < LOST_ABOVE_DEG

    @property
    def cosine(self) -> float:
        return max(math.cos(math.radians(self.elevation_deg)), 0.01)


class SteepTalkers:
    """Adds them to the first view's scores."""

    def __init__(self, array: MicArray, grid_deg: np.ndarray, open_view: Callable[[], ModelStream]) -> None:
        self._array, self._grid_deg, self._open_view = array, grid_deg, open_view
        # Below a flat array that is nearer level than upright lie only mirror images.
        has_bottom = array.shape == "solid" or abs(array.front[2]) < 0.5
        self._bottom_share = BOTTOM_SHARE if has_bottom else math.inf
        self._trios: np.ndarray = (np.arange(len(grid_deg))[:, None] + [-1, 0, 1]) % len(grid_deg)
        # Each of the second view's azimuths is at its steepest on that view's horizon.
        reach_deg = elevation_of(unit_vector(grid_deg) @ ON_ITS_SIDE.T)
        is_steep = (reach_deg > TOP_DEG - grid_deg[1]) | (has_bottom & (reach_deg < BOTTOM_DEG + grid_deg[1]))
        self._may_be_steep = (is_steep | (array.shape == "flat" and not array.is_level)).tolist()
        self._view: ModelStream | None = None
        self.reset()

    def reset(self) -> None:
        self._top = self._bottom = self._trust = 0.0
        self._top_steps = self._bottom_steps = 0
        self._held_deg: dict[bool, float] = {}
        self._is_fresh, self._hold_steps, self._wariness = True, TRIAL_STEPS, 1.0

    def add(self, scores: Scores, spectra: np.ndarray, hints: list[list[float]]) -> None:
        """A step's hints are its doubt of a voice, and its trust in cells that lean up, down and any way."""
        for step, (doubt, top, bottom, trust) in enumerate(hints):
            if doubt > 0:
                top = bottom = trust = 0.0
            self._top, self._bottom = FADING * self._top + top, FADING * self._bottom + bottom
            self._trust = FADING * self._trust + trust
            trust = self._wariness * (self._trust + LEAST_TRUST)
            if self._top > TOP_SHARE * trust:
                self._top_steps = self._hold_steps
            if self._bottom > self._bottom_share * trust:
                self._bottom_steps = self._hold_steps
            if self._top_steps or self._bottom_steps:
                assert scores.elevation_deg is not None
                self._look(spectra[STRIDE * step :][:STRIDE], scores.values[step], scores.elevation_deg[step])
                self._top_steps -= self._top_steps > 0
                self._bottom_steps -= self._bottom_steps > 0
            else:
                self._is_fresh, self._hold_steps = True, TRIAL_STEPS
                self._wariness = max(BOLDER * self._wariness, 1.0)

    def _look(self, spectra: np.ndarray, values: np.ndarray, elevations_deg: np.ndarray) -> None:
        """Run the second view for one step, and put its talkers into the first's scores and elevations."""
        view = self._view = self._view or self._open_view()
        if self._is_fresh:
            view.reset()
            self._is_fresh = False
        (side_values,), (side_elevations_deg,), _ = view(spectra)
        talkers = [
            each
            for each in self._peaks(side_values, side_elevations_deg)
            if (self._top_steps and each.elevation_deg > TOP_DEG)
            or (self._bottom_steps and each.elevation_deg < BOTTOM_DEG)
        ]
        if talkers:
            self._hold_steps, self._wariness = HOLD_STEPS, 1.0
        elif self._hold_steps == TRIAL_STEPS:
            self._wariness = min(WARIER * self._wariness, WARIEST)
        if lost := [talker.score for talker in talkers if talker.is_lost]:
            np.power(values, 1 + 3 * max(lost), out=values)
        for talker in sorted(talkers):
            if talker.is_lost or not self._lift(values, elevations_deg, talker):
                self._paint(values, elevations_deg, talker)

    def _peaks(self, values: np.ndarray, elevations_deg: np.ndarray) -> Iterator[Steep]:
        """Those of one step of the second view, as the first would have them."""
        for column in (values > LEAST_SCORE).nonzero()[0].tolist():
            before, score, after = values[self._trios[column]].tolist()
            # Most peaks are of level talkers, so those are passed over before the costly part.
            if score < max(before, after) or not self._may_be_steep[column]:
                continue
            shift = (after - before) / (before + score + after)
            direction = (
                unit_vector((column + shift) * self._grid_deg[1], elevations_deg[column]) @ ON_ITS_SIDE.T
            )
            direction = direction if self._array.is_level else self._array.fold(direction)
            yield Steep(score, float(azimuth_of(direction)), float(elevation_of(direction)))

    def _is_peak(self, values: np.ndarray) -> np.ndarray:
        return (values > LEAST_SCORE) & (values >= values[self._trios].max(1))

    def _gaps_deg(self, azimuth_deg: float) -> np.ndarray:
        return azimuth_gap_deg(self._grid_deg, azimuth_deg)

    def _around(self, azimuth_deg: float, reach_deg: float) -> np.ndarray:
        """Which azimuths are near this one or, for an upright array, near its mirror image."""
        near = self._gaps_deg(azimuth_deg) < reach_deg
        if self._array.is_one_sided:
            near |= (
                self._gaps_deg(float(azimuth_of(self._array.mirror(unit_vector(azimuth_deg))))) < reach_deg
            )
        return near

    def _lift(self, values: np.ndarray, elevations_deg: np.ndarray, talker: Steep) -> bool:
        """If the first view has a peak for the talker, give that its elevation and score."""
        own = values * self._is_peak(values) * (self._gaps_deg(talker.azimuth_deg) < SAME_DEG / talker.cosine)
        if not own.any():
            return False
        if talker.score > CONVINCING * own.max():
            own_deg = self._held_deg[talker.elevation_deg > 0] = self._grid_deg[own.argmax()]
            elevations_deg[self._around(own_deg, SAME_DEG)] = talker.elevation_deg
            values[self._gaps_deg(own_deg) < 2 * SAME_DEG] *= max(talker.score / own.max(), 1)
            np.minimum(values, 1, out=values)
        return True

    def _paint(self, values: np.ndarray, elevations_deg: np.ndarray, talker: Steep) -> None:
        """Give the talker a peak of its own."""
        slack_deg, side = min(SLACK_DEG / talker.cosine**2, 180), talker.elevation_deg > 0
        held_deg = self._held_deg.get(side, talker.azimuth_deg)
        if slack_deg > SHADOW_DEG and values[self._gaps_deg(held_deg) < 2 * SAME_DEG].max() > 0.5:
            held_deg += SAME_DEG  # out of another talker's way
        ahead_deg = (held_deg - talker.azimuth_deg + 180) % 360 - 180
        self._held_deg[side] = talker.azimuth_deg + min(max(ahead_deg, -slack_deg), slack_deg)
        gaps_deg = self._gaps_deg(self._held_deg[side])
        shadow = self._around(self._held_deg[side], SHADOW_DEG)
        if slack_deg <= SHADOW_DEG and talker.score > CONVINCING * values[shadow].max():
            values[shadow] = 0  # the same talker, as the first view has it
        bump = talker.score * np.exp((gaps_deg.min() ** 2 - gaps_deg**2) / (2 * BUMP_DEG**2))
        elevations_deg[bump > values] = talker.elevation_deg
        np.maximum(values, bump, out=values)
