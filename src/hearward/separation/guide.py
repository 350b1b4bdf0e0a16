"""From the locator's frames to cues: whom to separate in each frame, and from where."""

import math
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray

Direction = tuple[float, float, float]
"""A unit vector in the array's frame."""
Cast = tuple[tuple[int, Direction], ...]
"""The tracks to separate, by rising id, each with its direction."""

# In frames: how long a track stays in the cast after its last report, and how many reports are averaged.
HOLD, SMOOTHING = 16, 6
# With foresight: how long before its first report a track joins, and how far the average reaches both ways.
LEAD, FORESIGHT = 8, 12
# A direction stays put until the talker has moved this far, so that a still talker's beam can settle.
STEP = math.radians(5)


class Sighting(NamedTuple):
    direction: Direction
    is_located: bool = True
    """False for a direction that was asked for, while the locator finds nobody there."""


class Cue(NamedTuple):
    number: int
    cast: Cast
    reported: tuple[bool, ...]
    """For each of the cast, whether the locator reports it in this very frame."""


def sensitivity(array: MicArray) -> np.ndarray:
    """A matrix that scales a change of direction by how well the array hears it, the best way by 1."""
    _, lengths, axes = np.linalg.svd(array.centred_m, full_matrices=False)
    return axes * (lengths / lengths[0])[:, None]


class Guide:
    """Takes each frame's sightings. With `foresight`, a frame's cue comes `FORESIGHT` frames later."""

    def __init__(self, array: MicArray, foresight: bool, first: int = 0) -> None:
        self._sensitivity = sensitivity(array).tolist()
        self._ahead, self._lead = (FORESIGHT, LEAD) if foresight else (0, 0)
        self._reach = FORESIGHT if foresight else SMOOTHING - 1
        self._sightings: dict[int, dict[int, Sighting]] = {}
        """By track, and then by frame."""
        self._directions: dict[int, Direction] = {}
        self._first = self._count = first

    def push(self, sightings: dict[int, Sighting]) -> list[Cue]:
        for track_id, sighting in sightings.items():
            self._sightings.setdefault(track_id, {})[self._count] = sighting
        self._count += 1
        return [self._cue(self._count - 1 - self._ahead)] if self._count > self._first + self._ahead else []

    def finish(self) -> list[Cue]:
        return [cue for _ in range(self._ahead) for cue in self.push({})]

    def _cue(self, now: int) -> Cue:
        cast, reported = [], []
        around = range(now - self._reach, now + self._ahead + 1)
        for track_id, sightings in sorted(self._sightings.items()):
            sightings.pop(now - HOLD - 1, None)
            if not sightings:
                del self._sightings[track_id]
                self._directions.pop(track_id, None)
            elif next(iter(sightings)) <= now + self._lead:
                self._follow(track_id, sightings, around)
                cast.append((track_id, self._directions[track_id]))
                reported.append(now in sightings and sightings[now].is_located)
        return Cue(now, tuple(cast), tuple(reported))

    def _follow(self, track_id: int, sightings: dict[int, Sighting], around: range) -> None:
        # This runs for every talker in every frame, where plain Python is quicker than NumPy.
        x = y = z = 0.0
        for number in around:
            if number in sightings:
                dx, dy, dz = sightings[number][0]
                x, y, z = x + dx, y + dy, z + dz
        if not (length := math.hypot(x, y, z)) and track_id in self._directions:
            return
        length = length or 1.0
        x, y, z = x / length, y / length, z / length
        old_x, old_y, old_z = self._directions.setdefault(track_id, (x, y, z))
        dx, dy, dz = x - old_x, y - old_y, z - old_z
        # The array hears no move as longer than it is, which settles most frames at once.
        if math.hypot(dx, dy, dz) <= STEP:
            return
        if math.hypot(*(a * dx + b * dy + c * dz for a, b, c in self._sensitivity)) > STEP:
            self._directions[track_id] = x, y, z
