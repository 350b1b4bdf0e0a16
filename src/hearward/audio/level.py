"""Samples of any number type and any level, as finite float32 that is safe to square."""

import math
from collections.abc import Callable

import numpy as np

# Audio between these passes untouched. Every gain is a power of two, so it rounds nothing.
CEILING = 2.0**17
FLOOR = 2.0**-20
USUAL = 2.0**-6
# A first sample over this shows that the whole stream is on another scale.
LOUD_START = 2.0**4
# A gain that has been lowered, perhaps by one wild sample, comes back sooner.
LOWERED_FLOOR = 2.0**-12
FLOAT32 = np.dtype(np.float32)


class GainControl:
    """The gain falls at the very sample that is too loud, and rises after a `period` that is too quiet."""

    def __init__(self, period: int, on_not_finite: Callable[[], None] = lambda: None) -> None:
        self._period, self._on_not_finite = period, on_not_finite
        # The first period is short, so that a faint recording loses little of its start.
        self._left = period // 8
        self._doublings = 0
        self._peak = 0.0
        self._has_sounded = self._has_warned = False
        self._done = 0
        self._changes: dict[int, int] = {}

    def runs(self, block: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """What `push` gives, cut where the gain changes, with each run's gain."""
        if block.dtype is FLOAT32 and len(block) < self._left and self._is_ordinary(block):
            self._left -= len(block)
            return [(block, 1.0)]
        self._done, self._changes = 0, {0: self._doublings}
        audio = self.push(block)
        if len(self._changes) == 1:
            return [(audio, 2.0 ** min(self._doublings, 1023))]
        runs = np.split(audio, list(self._changes)[1:])
        return [(run, 2.0 ** min(n, 1023)) for run, n in zip(runs, self._changes.values(), strict=True)]

    def push(self, block: np.ndarray) -> np.ndarray:
        if block.dtype.kind == "u":
            half = 2.0 ** (8 * block.itemsize - 1)
            return ((block - half) / half).astype(np.float32)
        if block.dtype.kind == "i" and block.itemsize <= 2:
            return np.multiply(block, np.float32(2.0 ** (1 - 8 * block.itemsize)), dtype=np.float32)
        if block.dtype.kind == "i" or block.itemsize == 2:
            # Wide integers count as 32 bits, but may hold only 16, so they go the way of floats.
            block = block.astype(np.float32) / np.float32(2**31 if block.dtype.kind == "i" else 1)
        if len(block) <= self._left:
            return self._within_period(block)
        pieces = []
        while len(block):
            piece, block = block[: self._left], block[self._left :]
            pieces.append(self._within_period(piece))
        return np.concatenate(pieces)

    def _within_period(self, piece: np.ndarray) -> np.ndarray:
        if not self._is_ordinary(piece):
            piece = self._rescale(piece)
        self._left, self._done = self._left - len(piece), self._done + len(piece)
        if not self._left:
            if 0 < self._peak < (LOWERED_FLOOR if self._doublings < 0 else FLOOR / 2):
                self._change(0, self._doublings + _doublings(self._peak, USUAL))
            self._left, self._peak = self._period, 0.0
        return np.asarray(piece, np.float32)

    def _is_ordinary(self, piece: np.ndarray) -> bool:
        """One fast sum nearly always shows that every sample is finite, and that the gain can stay at 1."""
        if self._doublings or not self._has_sounded:
            return False
        flat = piece.ravel("K")
        if is_ordinary := FLOOR**2 * len(flat) < float(np.vdot(flat, flat)) < CEILING**2 / 2:
            self._peak = math.inf
        return is_ordinary

    def _rescale(self, piece: np.ndarray) -> np.ndarray:
        if not np.isfinite(piece).all():
            if not self._has_warned:
                self._on_not_finite()
            self._has_warned = True
            piece = np.nan_to_num(piece, posinf=0, neginf=0)
        if not self._has_sounded and piece.any():
            self._has_sounded = True
            if (start := float(np.abs(piece[piece.any(1).argmax()]).max())) > LOUD_START:
                self._change(0, _doublings(start, USUAL))
        with np.errstate(over="ignore"):
            scaled = np.ldexp(piece, self._doublings)
            while (peak := float(np.abs(scaled).max(initial=0))) > CEILING:
                first = int(np.argmax(np.abs(scaled).max(1) > CEILING))
                self._change(first, _doublings(np.abs(piece[first]).max(), CEILING / 16))
                scaled[first:] = np.ldexp(piece[first:], self._doublings)
        self._peak = max(self._peak, peak)
        return scaled

    def _change(self, at: int, doublings: int) -> None:
        self._doublings = self._changes[self._done + at] = doublings


def _doublings(level: float, wanted: float) -> int:
    return math.frexp(wanted)[1] - math.frexp(level)[1]
