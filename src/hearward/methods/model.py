"""A trained model: a folder with an ONNX graph and its description. Loading one runs no code from it."""

import json
import reprlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hearward.arrays import MicArray
from hearward.audio import RATE
from hearward.audio.stft import Stft
from hearward.errors import HearwardError

FORMAT_VERSION = 2
GRAPH_FILE = "model.onnx"
LITE_FILE = "litert.npz"
# A `steered` model has a LiteRT graph for each of these numbers of steps. Longer ones outgrow the cache.
LITE_STEPS = 4, 1
DESCRIPTION_FILE = "model.json"
DEFAULT_MODEL = Path(__file__).parents[1] / "models" / "steered"
ANY_SOUND_MODEL = DEFAULT_MODEL.with_name("any-sound")
# A graph's output `next_x` is its input `x` in the next call. Each starts as zeros.
NEXT = "next_"
SAME_POSITION_M = 0.001


def numbers(name: str, value: Any, low: float, high: float, shape: tuple[int, ...] = ()) -> np.ndarray:
    """A field of a description, or a ValueError that names it. In `shape`, -1 is any length."""
    array = np.array(value, object)
    fits = array.ndim == len(shape) and all(map(lambda n, m: n and m in (n, -1), array.shape, shape))
    if fits and all(type(each) in (int, float) and low <= each <= high for each in array.flat):
        return np.array(value)
    wanted = f"a list of {f'{shape[0]} ' * (shape[0] > 0)}numbers" if shape else "a number"
    raise ValueError(f"{name} must be {wanted} from {low:g} to {high:g}, not {reprlib.repr(value)}")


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

    @property
    def sounds(self) -> str:
        """What the model has learned to locate: `speech`, or `any` sound."""
        return self.training.get("sounds", "speech")

    def check(self) -> None:
        """Raise a ValueError for a field that no model can have."""
        if self.stft.rate != RATE:
            raise ValueError(f"stft.rate must be {RATE}, which all models run at, not {self.stft.rate!r}")
        numbers("stft.size", self.stft.size, 16, 8192)
        numbers("stft.hop", self.stft.hop, 16, self.stft.size)
        if type(self.stft.size + self.stft.hop) is not int:
            raise ValueError("stft.size and stft.hop must be whole numbers")
        numbers("threshold", self.threshold, 0, 1)
        steps_deg = np.diff(numbers("grid_deg", self.grid_deg, -360, 720, (-1,)))
        if not (steps_deg.size and steps_deg[0] > 0 and np.allclose(steps_deg, steps_deg[0])):
            raise ValueError("grid_deg must rise in even steps")
        if self.positions_m is not None:
            numbers("positions_m", self.positions_m, -1e9, 1e9, (-1, 3))
        if not (isinstance(self.settings, dict) and isinstance(self.training, dict)):
            raise ValueError("settings and training must be objects")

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
