"""A trained model: a folder with an ONNX graph and its description. Loading one runs no code from it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from hearward.arrays import MicArray
from hearward.audio.stft import Stft
from hearward.errors import HearwardError

FORMAT_VERSION = 1
GRAPH_FILE = "model.onnx"
DESCRIPTION_FILE = "model.json"
DEFAULT_MODEL = Path(__file__).parents[1] / "models" / "steered"
# A graph's output `next_x` is its input `x` in the next call. Each starts as zeros.
NEXT = "next_"
SAME_POSITION_M = 0.001


@dataclass(frozen=True)
class Description:
    family: str
    """Which method runs the graph: `steered` or `phase-map`."""
    arch: str
    stft: Stft
    grid_deg: list[float]
    threshold: float
    positions_m: list[list[float]] | None = None
    """The array that the model is for, or None for any."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What else the family needs to run the graph."""
    training: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def check_array(self, array: MicArray) -> None:
        """Refuse any array but the one that the model was trained for, wherever its origin lies."""
        if self.positions_m is None:
            return
        trained_m = MicArray(np.array(self.positions_m)).centred_m
        if len(trained_m) != len(array) or np.abs(trained_m - array.centred_m).max() > SAME_POSITION_M:
            raise HearwardError(
                f"This model was trained for another array, of {len(trained_m)} microphones: "
                f"use the positions in its {DESCRIPTION_FILE}, or the default model."
            )

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"

    @classmethod
    def read(cls, folder: Path) -> "Description":
        try:
            fields = json.loads((folder / DESCRIPTION_FILE).read_bytes())
            newer = fields["format_version"] > FORMAT_VERSION
            description = None if newer else cls(**fields | {"stft": Stft(**fields["stft"])})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise HearwardError(f"{folder} is not a model: it has no readable {DESCRIPTION_FILE}.") from error
        if description is None:
            raise HearwardError(f"The model in {folder} was made by a newer hearward; upgrade to use it.")
        return description


class Graph:
    """Runs a model's graph on one core, and carries its state from call to call."""

    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                (folder / GRAPH_FILE).read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise HearwardError(f"{folder} is not a model: it has no readable {GRAPH_FILE}.") from error
        names = [output.name for output in self._session.get_outputs()]
        self._state_names = [name.removeprefix(NEXT) for name in names if name.startswith(NEXT)]
        self._outputs = [name for name in names if not name.startswith(NEXT)]
        self._result_count = len(self._outputs)
        self._outputs += [NEXT + name for name in self._state_names]
        self.shapes = {given.name: given.shape for given in self._session.get_inputs()}
        self.reset()

    def reset(self) -> None:
        self._state = {name: np.zeros(self.shapes[name], np.float32) for name in self._state_names}

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        outputs = self._session.run(self._outputs, inputs | self._state)
        self._state = dict(zip(self._state_names, outputs[self._result_count :], strict=True))
        return outputs[: self._result_count]
