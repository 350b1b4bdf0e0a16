"""Audio in, frames out. Files and live audio take this one path."""

from os import PathLike

import numpy as np

from hearward.arrays import ArraySource, load_array
from hearward.audio.intake import Intake
from hearward.audio.stft import StftStream
from hearward.methods import Method, open_method
from hearward.peaks import PeakFinder
from hearward.results import Frame

# Work on this much audio at a time: it stays in the processor's cache, whatever the caller pushes.
PIECE_SAMPLES = 8192


class Locator:
    """Locates the talkers in a stream of audio.

    `talkers` skips detection and gives that many directions in every frame; `max_talkers` only caps the count.
    """

    def __init__(
        self,
        array: ArraySource,
        rate: float = 16_000,
        *,
        method: str | Method | None = None,
        model: str | PathLike[str] | None = None,
        talkers: int | None = None,
        max_talkers: int = 4,
    ) -> None:
        self.array = load_array(array)
        self.rate = rate
        self.method = method if isinstance(method, Method) else open_method(self.array, method, model)
        self._peaks = PeakFinder(self.array, self.method.grid_deg)
        self._floor = 0.0 if talkers else self.method.threshold
        self._most = talkers or max_talkers
        self.reset()

    @property
    def grid_deg(self) -> np.ndarray:
        """The azimuths that a frame's scores belong to."""
        return self.method.grid_deg

    @property
    def frame_s(self) -> float:
        return self.method.stride * self.method.stft.hop / self.method.stft.rate

    def reset(self) -> None:
        """Start a new stream, at time 0."""
        self._intake = Intake(self.array, self.rate, self.method.stft.rate)
        self._stft = StftStream(self.method.stft, len(self.array), self.method.stride)
        self._working = tuple(range(len(self.array)))
        self._frame_count = 0
        self.method.use_microphones(self._working)
        self.method.reset()

    def push(self, block: np.ndarray, last: bool = False) -> list[Frame]:
        """Take audio of any length, as (samples, channels), and return the frames that it finishes."""
        frames: list[Frame] = []
        for audio, working in self._intake.push(block, last):
            if working != self._working:
                self.method.use_microphones(working)
                self._working = working
            for start in range(0, len(audio), PIECE_SAMPLES):
                spectra = self._stft.push(audio[start : start + PIECE_SAMPLES])
                if len(spectra):
                    frames += self._frames(
                        spectra if len(working) == len(self.array) else spectra[:, working]
                    )
        return frames

    def finish(self) -> list[Frame]:
        """End the stream, and return the frames that were still held back."""
        return self.push(np.empty((0, len(self.array)), np.float32), last=True)

    def _frames(self, spectra: np.ndarray) -> list[Frame]:
        scores = self.method.push(spectra)
        frames = []
        for talkers, values in zip(self._peaks(scores, self._floor, self._most), scores.values, strict=True):
            self._frame_count += 1
            frames.append(Frame(self._frame_count * self.frame_s, tuple(talkers), values))
        return frames
