"""Runs one stream through a `steered` model's LiteRT graphs."""

import copy
import math
import zlib
from pathlib import Path

import numpy as np

from hearward.errors import HearwardError
from hearward.methods.lite import PARTS, Interpreter, open_graph
from hearward.methods.model import GRAPH_FILE, LITE_FILE, LITE_STEPS
from hearward.methods.steering import STRIDE
from hearward.methods.streams import HINTS, ModelStream, OnnxStream, StepOutputs


class LiteStream(ModelStream):
    def __init__(self, folder: Path) -> None:
        try:
            with (folder / LITE_FILE).open("rb") as file:
                self._parts = dict(np.load(file))
            is_its_own = self._parts["checksum"] == zlib.crc32((folder / GRAPH_FILE).read_bytes())
            needed = {"greeting", "weights", *(f"{part}/{steps}" for part in PARTS for steps in LITE_STEPS)}
            is_its_own &= needed <= self._parts.keys()
        except Exception:  # zipfile's errors for a damaged archive share no narrower base
            is_its_own = False
        if not is_its_own:
            OnnxStream(folder)  # which may be the one at fault
            raise HearwardError(f"{folder / LITE_FILE} is damaged, or belongs to another model: remove it.")
        self._shapes = {name[6:]: each.tolist() for name, each in self._parts.items() if name[:6] == "state/"}
        self._ends = np.cumsum([math.prod(shape) for shape in self._shapes.values()])
        self._state = np.zeros(self._ends[-1], np.float32)

    def another(self) -> ModelStream:
        other = copy.copy(self)
        other._state = np.zeros_like(self._state)
        return other

    def hear_with(self, tables: dict[str, np.ndarray], heard: list[int]) -> None:
        super().hear_with(tables, heard)
        self._graphs: dict[int, tuple[Interpreter, int, int]] = {}

    @property
    def state(self) -> dict[str, np.ndarray]:
        parts = zip(self._shapes.items(), np.split(self._state, self._ends), strict=False)
        return {name: values.reshape(shape) for (name, shape), values in parts}

    def __call__(self, spectra: np.ndarray) -> StepOutputs:
        if spectra.shape[1] > len(self._heard):
            spectra = spectra.take(self._heard, 1)
        spectra = spectra.view(np.float32)
        if len(spectra) == STRIDE:
            rows = self._run(spectra)
        else:
            parts = []
            for frames in (STRIDE * steps for steps in LITE_STEPS):
                while len(spectra) >= frames:
                    parts.append(self._run(spectra[:frames]))
                    spectra = spectra[frames:]
            rows = np.concatenate(parts)
        middle = (rows.shape[1] - HINTS) // 2
        # Results keep the scores for long, and should not keep the rest with them.
        return rows[:, :middle].copy(), rows[:, middle:-HINTS], rows[:, -HINTS:].tolist()

    def _run(self, spectra: np.ndarray) -> np.ndarray:
        graph, rows, state = self._graphs.get(len(spectra)) or self._open(spectra.shape)
        graph.set_tensor(0, spectra)
        graph.set_tensor(1, self._state)
        graph.invoke()
        self._state = graph.get_tensor(state)
        return graph.get_tensor(rows)

    def _open(self, shape: tuple[int, ...]) -> tuple[Interpreter, int, int]:
        try:
            graph = open_graph(self._parts, shape[0] // STRIDE, self._tables, shape)
        except (RuntimeError, ValueError) as error:
            raise ValueError(f"its sizes are not those of {GRAPH_FILE}") from error
        rows, state = (each["index"] for each in graph.get_output_details())
        self._graphs[shape[0]] = graph, rows, state
        return self._graphs[shape[0]]
