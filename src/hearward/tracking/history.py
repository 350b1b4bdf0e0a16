"""The last half minute of a stream: a spectrum for each frame, and the frames themselves."""

from collections import deque

import numpy as np

from hearward.arrays import MicArray
from hearward.methods import Method
from hearward.methods.steered import spread_out
from hearward.results import Frame

# Questions reach back 30 s, and their answers look at the sound before that.
KEPT_S = 36.0
# More would cost memory and time, and add little.
MOST_MICROPHONES = 8
# Neighbouring bins tell much the same, so every other one is kept.
BIN_STEP = 2


class History:
    """Frames are counted from 0. Each one's spectrum is its last from the STFT."""

    def __init__(self, array: MicArray, method: Method) -> None:
        self._whole_array, self._stride, self.stft = array, method.stride, method.stft
        self.frame_s = method.frame_s
        size = round(KEPT_S / self.frame_s)
        self.frames: deque[Frame] = deque(maxlen=size)
        self._kept = spread_out(array, MOST_MICROPHONES)
        columns = slice(None) if len(self._kept) == len(array) else self._kept
        self.frequencies_hz = method.stft.frequencies_hz[::BIN_STEP]
        self._spectra = np.zeros((size, len(self._kept), len(self.frequencies_hz)), np.complex64)
        self._size = size
        self._gains = deque([(0, 1.0)], maxlen=size + 1)
        """Each with the frame from which it holds."""
        self._part = slice(self._stride - 1, None, self._stride), columns, slice(None, None, BIN_STEP)
        self.count = 0
        self.use_microphones(tuple(range(len(array))))

    def use_microphones(self, working: tuple[int, ...]) -> None:
        used = [at for at, microphone in enumerate(self._kept) if microphone in working]
        try:
            self.array = self._whole_array.subset([self._kept[at] for at in used])
        except ValueError:
            return  # Too few of those that are kept still work, so go on with what there was.
        self._used = slice(None) if len(used) == len(self._kept) else used

    def add(self, spectra: np.ndarray, gain: float) -> None:
        spectra = spectra[self._part]
        self._spectra[self._rows(self.count, len(spectra))] = spectra
        if gain != self._gains[-1][1]:
            self._gains.append((self.count, gain))
        self.count += len(spectra)

    def skip(self, count: int) -> None:
        self._spectra[self._rows(self.count, min(count, self._size))] = 0
        self.count += count

    def spectra(self, start: int, stop: int) -> np.ndarray:
        """Of `array`'s microphones, as (frames, microphones, bins), from as near `start` as is kept."""
        start = max(start, self.count - self._size, 0)
        return self._spectra[self._rows(start, max(stop - start, 0))][:, self._used]

    @property
    def oldest_s(self) -> float:
        """The time from which spectra are still kept."""
        return max(self.count - self._size + 0.5, 0) * self.frame_s

    def between(self, start_s: float, end_s: float) -> list[Frame]:
        """The frames whose times lie between two others, and whose spectra are still kept."""
        start_s = max(start_s, self.oldest_s)
        return [frame for frame in self.frames if start_s < frame.time_s < end_s]

    def index(self, frame: Frame) -> int:
        return round(frame.time_s / self.frame_s) - 1

    def spectra_of(self, frames: list[Frame]) -> np.ndarray:
        return self._spectra[[self.index(frame) % self._size for frame in frames]][:, self._used]

    def gain(self, index: int) -> float:
        for first, gain in reversed(self._gains):
            if first <= index:
                return gain
        return gain

    def _rows(self, start: int, count: int) -> slice | np.ndarray:
        size = self._size
        start %= size
        return slice(start, start + count) if start + count <= size else (start + np.arange(count)) % size
