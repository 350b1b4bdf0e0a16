"""One stream through a `steered` model, and its ONNX form. `lite_stream.py` has the quicker one."""

import copy
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

OUTPUTS = ["scores", "elevation_deg", "hints"]
HINTS = 4

StepOutputs = tuple[np.ndarray, np.ndarray, list[list[float]]]
"""For each step. Its hints are its log odds against a voice, and its leanings: see `steep.py`."""


class ModelStream(ABC):
    def hear_with(self, tables: dict[str, np.ndarray], heard: list[int]) -> None:
        """Go on with the tables of the microphones `heard`, among those of the spectra."""
        self._tables, self._heard = tables, heard

    @property
    @abstractmethod
    def state(self) -> dict[str, np.ndarray]:
        """It may be changed in place, until the next call."""

    @abstractmethod
    def __call__(self, spectra: np.ndarray) -> StepOutputs:
        """From contiguous complex64 (frames, microphones, bins)."""

    @abstractmethod
    def another(self) -> "ModelStream":
        """A second stream of the same weights, whatever has become of their folder. It has no tables yet."""

    def reset(self) -> None:
        for values in self.state.values():
            values.fill(0)


class OnnxStream(ModelStream):
    def __init__(self, folder: Path) -> None:
        from hearward.methods.graph import Graph  # late, since ONNX Runtime is slow to import

        self._graph = Graph(folder, OUTPUTS)

    def another(self) -> ModelStream:
        other = copy.copy(self)
        other._graph = copy.copy(self._graph)
        other._graph.state = {name: np.zeros_like(values) for name, values in self.state.items()}
        return other

    @property
    def state(self) -> dict[str, np.ndarray]:
        return self._graph.state

    def __call__(self, spectra: np.ndarray) -> StepOutputs:
        tables = {name: table for name, table in self._tables.items() if name in self._graph.shapes}
        heard = spectra.take(self._heard, 1).view(np.float32)
        scores, elevation_deg, *hints = self._graph.run(spectra=heard, **tables)
        return scores, elevation_deg, hints[0].tolist() if hints else []
