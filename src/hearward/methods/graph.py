"""Runs a model's ONNX graph."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from hearward.errors import HearwardError
from hearward.methods.model import GRAPH_FILE, NEXT


class Graph:
    """Runs a model's graph on one core, and carries its state from call to call."""

    def __init__(self, folder: Path, wanted: Sequence[str] = ()) -> None:
        """It gives those of the outputs `wanted` that the model has, or else all."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            graph = (folder / GRAPH_FILE).read_bytes()
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise HearwardError(f"{folder} is not a model: it has no readable {GRAPH_FILE}.") from error
        self.shapes = {given.name: given.shape for given in self._session.get_inputs()}
        names = [output.name for output in self._session.get_outputs()]
        self.outputs = [name for name in wanted or names if name in names and not name.startswith(NEXT)]
        kept = [name.removeprefix(NEXT) for name in names if name.startswith(NEXT)]
        self._fetched = self.outputs + [NEXT + name for name in kept]
        self.state = {name: np.zeros(self.shapes[name], np.float32) for name in kept}
        """It may be changed in place."""

    def reset(self) -> None:
        for values in self.state.values():
            values.fill(0)

    def run(self, **inputs: np.ndarray) -> list[np.ndarray]:
        try:
            results = self._session.run(self._fetched, inputs | self.state)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ValueError(f"its sizes are not those of {GRAPH_FILE}") from error
        for kept, fresh in zip(self.state.values(), results[len(self.outputs) :], strict=True):
            kept[:] = fresh
        return results[: len(self.outputs)]
