"""Microphone arrays, and the ways to name one."""

import json
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hearward.arrays.geometry import MicArray

ArraySource = MicArray | str | PathLike[str] | ArrayLike

__all__ = ["ArraySource", "MicArray", "load_array"]


def load_array(source: ArraySource) -> MicArray:
    if isinstance(source, MicArray):
        return source
    if isinstance(source, str | PathLike):
        path = Path(source)
        return MicArray(json.loads(path.read_bytes())["positions_m"], path.stem)
    return MicArray(np.asarray(source))
