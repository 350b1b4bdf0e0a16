"""What locating gives back. All of it is immutable."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Talker(NamedTuple):
    """One talker in one frame. What is not estimated is None."""

    azimuth_deg: float
    elevation_deg: float | None
    confidence: float
    track_id: int | None = None


class Frame(NamedTuple):
    """Who talks at `time_s`, and the score, 0 to 1, for each azimuth of the method's grid."""

    time_s: float
    talkers: tuple[Talker, ...]
    scores: np.ndarray


@dataclass(frozen=True)
class Result:
    """The frames of a whole recording."""

    frames: tuple[Frame, ...]
    grid_deg: np.ndarray

    @property
    def times_s(self) -> np.ndarray:
        return np.array([frame.time_s for frame in self.frames])

    @property
    def scores(self) -> np.ndarray:
        """The score for every direction, as (frames, azimuths of `grid_deg`)."""
        return np.array([frame.scores for frame in self.frames]).reshape(-1, len(self.grid_deg))
