"""What has been heard of the background and of each track: spatial covariances, which fade."""

import copy
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.separation.cells import CELLS, CELLS_HZ, FRAME_S
from hearward.separation.guide import Cast, Direction, sensitivity
from hearward.separation.matrices import Hermitian
from hearward.separation.sound import Moments

BACKGROUND = -1
MEMORY_S = 12.0
# Moving this far fades a talker's evidence as much as `MEMORY_S` does.
MEMORY_RAD = math.radians(15)
MOST_TRACKS = 32


@lru_cache(16)
def wave_from(array: MicArray, direction: Direction) -> np.ndarray:
    """As (microphones, cells)."""
    return np.ascontiguousarray(array.acoustics.steering(CELLS_HZ, np.array([direction]))[..., 0].T, "c8")


class Evidence(NamedTuple):
    """Sums over frames. The first axis is the sources: the background, then the cast."""

    covariances: np.ndarray
    """(sources, entries, cells). A frame counts by its mask and its amplitude."""
    masks: np.ndarray
    """(sources, cells)"""
    frames: np.ndarray
    """(sources,)"""

    @classmethod
    def measure(cls, moments: Moments, masks: np.ndarray) -> "Evidence":
        """From the sound and its masks, as (sources, frames, cells)."""
        # By amplitude and not by power, so that a few loud frames do not decide everything.
        weights = (masks / np.sqrt(moments.power)).transpose(2, 0, 1).copy()
        covariances = (weights @ moments.products).view(np.complex64).transpose(1, 2, 0).copy()
        return cls(covariances, masks.sum(1), np.full(len(masks), masks.shape[1], np.float32))

    def plus(self, other: "Evidence", own_share: float = 1.0) -> "Evidence":
        return Evidence(*(own * own_share + theirs for own, theirs in zip(self, other, strict=True)))


class Knowledge:
    """It never changes: `after` gives another, so an earlier one can be taken up again."""

    def __init__(self, array: MicArray) -> None:
        self._array, self._sensitivity, self._matrices = array, sensitivity(array), Hermitian(len(array))
        self._nothing = np.zeros((self._matrices.entries, CELLS), "c8"), np.zeros(CELLS, "f4"), np.float32(0)
        self._sources: dict[int, tuple[Direction | None, tuple]] = {}
        self._recalled: dict[Cast, Evidence] = {}

    def recall(self, cast: Cast) -> Evidence:
        """What is known of the background and the cast, as it would sound from where they are now."""
        if cast not in self._recalled:
            known = [self._recall(*source) for source in ((BACKGROUND, None), *cast)]
            self._recalled = {cast: Evidence(*map(np.array, zip(*known, strict=True)))}
        return self._recalled[cast]

    def after(self, cast: Cast, heard: Evidence) -> "Knowledge":
        """A track fades only while it is in the cast, so a talker who returns has a good beam at once."""
        total = self.recall(cast).plus(heard, math.exp(-heard.frames[0] * FRAME_S / MEMORY_S))
        fresh = {
            source: (direction, tuple(sums[index].copy() for sums in total))
            for index, (source, direction) in enumerate(((BACKGROUND, None), *cast))
        }
        older = [item for item in self._sources.items() if item[0] not in fresh]
        knowledge = copy.copy(self)
        knowledge._sources, knowledge._recalled = dict(older[-MOST_TRACKS:]) | fresh, {cast: total}
        return knowledge

    def _recall(self, source: int, direction: Direction | None) -> tuple:
        old_direction, sums = self._sources.get(source, (direction, self._nothing))
        if direction == old_direction or not (direction and old_direction):
            return sums
        move = self._sensitivity @ np.subtract(direction, old_direction)
        kept = math.exp(-math.hypot(*move) / MEMORY_RAD)
        turn = wave_from(self._array, direction) * wave_from(self._array, old_direction).conj()
        covariances, masks, frames = (each * kept for each in sums)
        return covariances * self._matrices.outer(turn), masks, frames
