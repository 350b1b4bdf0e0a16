"""Averaging over time, for streams: equations 3 and 4 of Bohlender et al. (2021).

Frames lie along the first axis, and frames before the start count as zeros.
"""

import math
from abc import abstractmethod

import numpy as np

from hearward.methods.base import Method, Scores

# Left to decay below this, single precision turns subnormal, which is many times slower.
NEGLIGIBLE = 1e-30


class BlockAverage:
    """Equation 3: the mean of the last `frames` frames. One frame means no averaging."""

    def __init__(self, frames: int) -> None:
        self.frames = frames
        self.reset()

    def reset(self) -> None:
        self._past: np.ndarray | None = None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self._past is None:
            self._past = np.zeros((self.frames, *values.shape[1:]), values.dtype)
        joined = np.concatenate([self._past, values])
        self._past = joined[-self.frames :]
        if self.frames == 1:
            return values
        sums = joined.cumsum(0, np.float64)
        return ((sums[self.frames :] - sums[: -self.frames]) / self.frames).astype(values.dtype)


class RecursiveAverage:
    """Equation 4: a mean that forgets with a time constant of `frames` frames."""

    def __init__(self, frames: float) -> None:
        self.alpha = math.exp(-1 / frames)
        self.reset()

    def reset(self) -> None:
        self._last: np.ndarray | float = 0.0

    def __call__(self, values: np.ndarray) -> np.ndarray:
        averages = (1 - self.alpha) * values
        last = self._last
        for index in range(len(averages)):
            averages[index] += self.alpha * last
            last = averages[index]
        self._last = last * (np.abs(last) > NEGLIGIBLE)
        return averages


class Averaged(Method):
    """A method that scores each frame and then averages. The papers' protocols step in between the two."""

    average: BlockAverage | RecursiveAverage

    @abstractmethod
    def frame_scores(self, spectra: np.ndarray) -> np.ndarray:
        """Score the next spectra before any averaging, as (frames, azimuths)."""

    def push(self, spectra: np.ndarray) -> Scores:
        return Scores(self.average(self.frame_scores(spectra)))
