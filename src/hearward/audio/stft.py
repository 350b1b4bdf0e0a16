"""The causal short-time Fourier transform that training and locating share.

Frame `i` ends at sample `(i + 1) * hop`, with zeros before the start. Spectra are (frames, channels, bins).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hearward.audio import RATE

# So many samples are windowed and transformed at a time, while they are in the processor's cache.
BATCH_VALUES = 1 << 16


@dataclass(frozen=True)
class Stft:
    """A method's framing, under a square-root Hann window."""

    rate: int = RATE
    size: int = 512
    hop: int = 256

    @cached_property
    def window(self) -> np.ndarray:
        return np.sin(np.pi * np.arange(self.size) / self.size).astype(np.float32)

    @property
    def frequencies_hz(self) -> np.ndarray:
        return np.fft.rfftfreq(self.size, 1 / self.rate)

    def __call__(self, audio: np.ndarray) -> np.ndarray:
        """The spectra of whole audio, given as (samples, channels)."""
        return StftStream(self, audio.shape[1]).push(audio)


class StftStream:
    """Takes audio in blocks of any size, and gives frames in whole groups of `stride`."""

    def __init__(self, stft: Stft, channels: int, stride: int = 1) -> None:
        self._stft, self._stride = stft, stride
        self._pending = np.zeros((stft.size - stft.hop, channels), np.float32)
        # NumPy transforms in single precision, which is twice as fast, only when it also normalises.
        self._window = stft.window * np.float32(stft.size)
        self._lengths = 0, 0

    def push(self, audio: np.ndarray) -> np.ndarray:
        if (lengths := (len(self._pending), len(audio))) != self._lengths:
            self._lay_out(*lengths)
        self._old[...] = self._pending
        self._new[...] = audio
        self._pending = self._rest
        spectra: np.ndarray = np.empty(self._shape, np.complex64)
        for rows, frames, windowed in self._batches:
            np.fft.rfft(np.multiply(frames, self._window, windowed), norm="forward", out=spectra[rows])
        return spectra

    def _lay_out(self, kept: int, added: int) -> None:
        """Live blocks are nearly all of one length, so the buffers and their views are used again."""
        size, hop, channels = self._stft.size, self._stft.hop, self._pending.shape[1]
        count = (kept + added - size + hop) // (hop * self._stride) * self._stride
        samples = np.empty((channels, kept + added), np.float32)
        self._old, self._new, self._rest = samples.T[:kept], samples.T[kept:], samples.T[count * hop :]
        row, step = samples.strides
        frames = np.ndarray((count, channels, size), np.float32, samples, 0, (hop * step, row, step))
        batch = max(BATCH_VALUES // (channels * size), 1)
        windowed = np.empty((min(batch, count), channels, size), np.float32)
        self._batches = [
            (rows := slice(first, first + batch), frames[rows], windowed[: count - first])
            for first in range(0, count, batch)
        ]
        self._lengths, self._shape = (kept, added), (count, channels, size // 2 + 1)
