"""Locating the talkers of a whole recording."""

from os import PathLike
from typing import Any

import numpy as np
import soundfile

from hearward.arrays import ArraySource
from hearward.locator import Locator
from hearward.results import Result


def locate(
    audio: str | PathLike[str] | np.ndarray, array: ArraySource, rate: float | None = None, **options: Any
) -> Result:
    """Locate the talkers in a file, or in samples at `rate`. The options are `Locator`'s."""
    samples, rate = (audio, rate) if isinstance(audio, np.ndarray) else soundfile.read(audio, dtype="float32")
    locator = Locator(array, rate, **options)
    return Result((*locator.push(samples), *locator.finish()), locator.grid_deg)
