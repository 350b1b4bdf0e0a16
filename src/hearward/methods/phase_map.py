"""Runs a phase-map network, which reads the raw phases of the one array that it was trained for."""

from pathlib import Path
from typing import Any

import numpy as np

from hearward.arrays import MicArray
from hearward.arrays.acoustics import phasors
from hearward.arrays.geometry import MAX_DELAY_S
from hearward.errors import HearwardError
from hearward.methods.averaging import Averaged, BlockAverage, RecursiveAverage
from hearward.methods.graph import Graph
from hearward.methods.model import Description, numbers

AVERAGES: dict[str, type[BlockAverage | RecursiveAverage]] = {
    "block": BlockAverage,
    "recursive": RecursiveAverage,
}


def phase_map(spectra: np.ndarray) -> np.ndarray:
    """The networks' input (Bohlender et al., equation 2)."""
    return np.arctan2(np.ascontiguousarray(spectra.imag), np.ascontiguousarray(spectra.real))


def mounting(array: MicArray) -> dict[str, Any]:
    """What shapes an array's phases besides its positions, as a model's settings hold it."""
    found: dict[str, Any] = {}
    if array.sphere_radius_m is not None:
        found["body"] = f"a sphere with a radius of {1000 * array.sphere_radius_m:.0f} mm"
    elif array.has_body:
        found["body"] = "a measured body"
    if array.delays_s is not None:
        found["delays_s"] = array.delays_s.tolist()
    return found


class PhaseMap(Averaged):
    def __init__(self, array: MicArray, folder: Path, description: Description) -> None:
        self.array, self.stft, self.threshold = array, description.stft, description.threshold
        self.grid_deg = np.array(description.grid_deg)
        kind, frames = description.settings["averaging"]
        self.average = AVERAGES[kind](numbers("averaging", frames, 1, 10_000).item())
        trained, given = description.settings, mounting(array)
        bodies = [each.get("body", "no body") for each in (trained, given)]
        if bodies[0] != bodies[1]:
            raise HearwardError(
                f"This model was trained for microphones on {bodies[0]}, and these are on {bodies[1]}: "
                "use the array that it was trained for, or the default model."
            )
        trained_s, given_s = (
            numbers(
                "delays_s", each.get("delays_s", [0] * len(array)), -MAX_DELAY_S, MAX_DELAY_S, (len(array),)
            )
            for each in (trained, given)
        )
        later_s = given_s - trained_s
        self._advance = phasors(self.stft.frequencies_hz, later_s).T if later_s.any() else None
        self._graph = Graph(folder)

    def frame_scores(self, spectra: np.ndarray) -> np.ndarray:
        if self._advance is not None:
            spectra = spectra * self._advance
        (probabilities,) = self._graph.run(phases=phase_map(spectra)[None])
        # Digital silence has the same phase everywhere, just like a talker at broadside.
        return probabilities[0] * np.any(spectra.reshape(len(spectra), -1), 1, keepdims=True)

    def reset(self) -> None:
        self._graph.reset()
        self.average.reset()

    def use_microphones(self, working: tuple[int, ...]) -> None:
        if len(working) < len(self.array):
            raise HearwardError(
                f"A phase-map model needs all {len(self.array)} of its microphones, and only {len(working)} "
                "work: the default model can carry on without the rest."
            )
