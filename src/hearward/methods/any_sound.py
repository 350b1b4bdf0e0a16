"""Talkers, and beside them sounds of any kind, which a second `steered` network has learned to find."""

from pathlib import Path

import numpy as np

from hearward.arrays import MicArray
from hearward.methods.base import Scores
from hearward.methods.model import ANY_SOUND_MODEL, DEFAULT_MODEL, Description
from hearward.methods.steered import Steered


class AnySound(Steered):
    """The model that is given does the job that it was trained for, and a shipped one does the other."""

    def __init__(self, array: MicArray, folder: Path, description: Description) -> None:
        if description.sounds == "any":
            self._finder = Steered(array, folder, description)
            super().__init__(array, DEFAULT_MODEL, Description.read(DEFAULT_MODEL))
        else:
            self._finder = Steered(array, ANY_SOUND_MODEL, Description.read(ANY_SOUND_MODEL))
            super().__init__(array, folder, description)

    def use_microphones(self, working: tuple[int, ...]) -> None:
        super().use_microphones(working)
        self._finder.use_microphones(working)

    def reset(self) -> None:
        super().reset()
        self._finder.reset()

    def move_memory(self, sources: np.ndarray) -> None:
        super().move_memory(sources)
        self._finder.move_memory(sources)

    def push(self, spectra: np.ndarray) -> Scores:
        values, elevation_deg, *_ = self._finder.push(spectra)
        assert elevation_deg is not None
        # One threshold serves both kinds of score.
        values = values ** np.float32(np.log(self.threshold) / np.log(self._finder.threshold))
        return super().push(spectra)._replace(others=np.stack([values, elevation_deg], 1))
