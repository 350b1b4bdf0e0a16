"""From the user's audio to what a method hears: the microphones' channels, at the method's rate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr

from hearward.arrays import MicArray
from hearward.errors import HearwardError


class Stretch(NamedTuple):
    """Audio, as (samples, microphones), throughout which the same microphones are working."""

    audio: np.ndarray
    working: tuple[int, ...]


class Intake:
    def __init__(self, array: MicArray, rate: float, method_rate: int) -> None:
        self._array = array
        self._resampler = soxr.ResampleStream(rate, method_rate, len(array)) if rate != method_rate else None

    def push(self, block: np.ndarray, last: bool = False) -> Iterator[Stretch]:
        """Take a block, as (samples, channels), of any length. `last` drains the resampler."""
        if len(block) and block.shape[1] != len(self._array):
            raise HearwardError(
                f"The audio has {block.shape[1]} channels, but the array has {len(self._array)} microphones."
            )
        audio = np.asarray(block, np.float32).reshape(-1, len(self._array))
        if self._resampler:
            audio = self._resampler.resample_chunk(np.ascontiguousarray(audio), last)
        yield Stretch(audio, tuple(range(len(self._array))))
