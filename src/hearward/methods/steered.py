"""`steered`, the default method: one recurrent network for any array."""

import logging
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from hearward.arrays import MicArray
from hearward.methods.base import Method, Scores
from hearward.methods.doze import Doze
from hearward.methods.model import LITE_FILE, Description, numbers
from hearward.methods.steep import ON_ITS_SIDE, SIDE_RINGS, SteepTalkers
from hearward.methods.steering import STRIDE, Tuning, steering_tables
from hearward.methods.streams import ModelStream, OnnxStream

# Steps in one call: an ONNX graph takes at most 256. A file's blocks hold this many, so none is left over.
LONGEST_CALL = 64
# The states that go round the circle: with features for each sector, or with a value for each azimuth.
BY_SECTOR = "first_memory", "first_cell", "second_memory", "second_cell"
BY_AZIMUTH = "ring_mass", "ring_lift", "ring_sums"
# The most that the network has trained on. The cost grows with the square of the count.
MOST_MICROPHONES = 16


def spread_out(array: MicArray, most: int) -> list[int]:
    """Up to `most` microphones, each as far as can be from those before it, whatever their order."""
    by_place = np.lexsort(array.centred_m.round(6).T)
    distances_m = array.distances_m[np.ix_(by_place, by_place)].round(6)
    chosen = [0]
    while len(chosen) < min(most, len(array)):
        chosen.append(int(distances_m[chosen].min(0).argmax()))
    return sorted(by_place[chosen].tolist())


def open_stream(folder: Path) -> ModelStream:
    if (folder / LITE_FILE).exists():
        if find_spec("ai_edge_litert"):
            from hearward.methods.lite_stream import LiteStream  # late, since some platforms lack LiteRT

            return LiteStream(folder)
        logging.getLogger("hearward").info("LiteRT is not installed, so the slower ONNX Runtime is used.")
    return OnnxStream(folder)


class Steered(Method):
    stride = STRIDE

    def __init__(self, array: MicArray, folder: Path, description: Description) -> None:
        self.array, self.stft, self.threshold = array, description.stft, description.threshold
        self.grid_deg = np.array(description.grid_deg)
        self.piece_samples = LONGEST_CALL * STRIDE * self.stft.hop
        if not np.allclose(self.grid_deg, np.linspace(0, 360, len(self.grid_deg), endpoint=False)):
            raise ValueError("grid_deg must go round the circle from 0")
        curve = description.settings.get("calibration", self.calibration)
        self.calibration = tuple(numbers("calibration", curve, -20, 20, (2,)).tolist())
        numbers("the slope of the calibration", self.calibration[0], 0.01, 20)
        self._tuning = Tuning(**description.settings.get("tuning", {}))
        self._tuning.check(self.stft)
        self._stream = open_stream(folder)
        if "first_memory" in self._stream.state:
            self.memory_sectors = self._stream.state["first_memory"].shape[-2]
        self._working: tuple[int, ...] = ()
        self.use_microphones(tuple(range(len(array))))

    def use_microphones(self, working: tuple[int, ...]) -> None:
        if working != self._working:
            array = self.array.subset(working)
            self._heard = spread_out(array, MOST_MICROPHONES)
            self._working, self._heard_by = working, array.subset(self._heard)
            self._steer(self._stream, self._tuning)
            self._steep = None
            if array.shape != "line":
                self._steep = SteepTalkers(self._heard_by, self.grid_deg, self._open_side_view)
            self._start_afresh()

    def _steer(self, stream: ModelStream, tuning: Tuning, turn: np.ndarray | None = None) -> ModelStream:
        tables = steering_tables(self._heard_by, tuning, self.grid_deg, turn)
        stream.hear_with(tables, self._heard)
        return stream

    def _open_side_view(self) -> ModelStream:
        tuning = self._tuning._replace(other_rings=SIDE_RINGS)
        return self._steer(self._stream.another(), tuning, ON_ITS_SIDE)

    def reset(self) -> None:
        self._stream.reset()
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Forget what is kept outside the network."""
        self._doze = Doze()
        if self._steep:
            self._steep.reset()

    def move_memory(self, sources: np.ndarray) -> None:
        for name, values in self._stream.state.items():
            if name in BY_SECTOR or name in BY_AZIMUTH:
                each = values.shape[-1] if name in BY_SECTOR else len(self.grid_deg) // len(sources)
                sectors = values.reshape(-1, len(sources), each)
                sectors[:] = sectors[:, sources] * (sources >= 0)[:, None]

    def push(self, spectra: np.ndarray) -> Scores:
        spectra = np.ascontiguousarray(spectra, np.complex64)
        if len(spectra) == STRIDE and self._doze.steps_awake:
            return self._listen(spectra)
        parts = []
        while len(spectra):
            if steps := min(self._doze.steps_awake, len(spectra) // STRIDE, LONGEST_CALL):
                parts.append(self._listen(spectra[: STRIDE * steps]))
            elif steps := self._doze.steady_steps(spectra[: STRIDE * LONGEST_CALL]):
                parts.append(
                    Scores(*(each[-1:].repeat(steps, 0) for each in self._latest[:2] if each is not None))
                )
            spectra = spectra[STRIDE * steps :]
        return Scores.joined(parts)

    def _listen(self, spectra: np.ndarray) -> Scores:
        values, elevation_deg, hints = self._stream(spectra)
        scores = self._latest = Scores(values, elevation_deg)
        if hints:  # which a graph of format 1 does not give
            self._doze.note(spectra, hints)
            if self._steep:
                self._steep.add(scores, spectra, hints)
        return scores
