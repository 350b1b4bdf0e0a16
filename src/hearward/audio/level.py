"""Samples of any number type and any level, as finite float32 that is safe to square."""

import logging
import math

import numpy as np

# Audio between these passes untouched. Every gain is a power of two, so it rounds nothing.
CEILING = 2.0**17
FLOOR = 2.0**-20
USUAL = 2.0**-6
# A first sample over this shows that the whole stream is on another scale.
LOUD_START = 2.0**4
# A gain that has been lowered, perhaps by one wild sample, comes back sooner.
LOWERED_FLOOR = 2.0**-12

log = logging.getLogger("hearward")


class Level:
    """The gain falls at the very sample that is too loud, and rises after a `period` that is too quiet."""

    def __init__(self, period: int) -> None:
        self._period = period
        # The first period is short, so that a faint recording loses little of its start.
        self._left = period // 8
        self._doublings = 0
        self._peak = 0.0
        self._has_sounded = self._has_warned = False

    def push(self, block: np.ndarray) -> np.ndarray:
        if block.dtype.kind == "u":
            half = 2.0 ** (8 * block.itemsize - 1)
            return ((block - half) / half).astype(np.float32)
        if block.dtype.kind == "i" and block.itemsize <= 2:
            return np.multiply(block, np.float32(2.0 ** (1 - 8 * block.itemsize)), dtype=np.float32)
        if block.dtype.kind == "i" or block.itemsize == 2:
            # Wide integers may hold 16, 24 or 32 bits, so they go the way of floats.
            block = block.astype(np.float32) / np.float32(2**23 if block.dtype.kind == "i" else 1)
        if len(block) <= self._left:
            return self._within_period(block)
        pieces = []
        while len(block):
            piece, block = block[: self._left], block[self._left :]
            pieces.append(self._within_period(piece))
        return np.concatenate(pieces)

    def _within_period(self, piece: np.ndarray) -> np.ndarray:
        # One fast sum nearly always shows that every sample is finite and the level ordinary.
        energy = math.nan if self._doublings else float(np.vdot(flat := piece.ravel("K"), flat))
        if self._has_sounded and FLOOR**2 * piece.size < energy < CEILING**2 / 2:
            self._peak = math.inf
        else:
            piece = self._rescale(piece)
        self._left -= len(piece)
        if not self._left:
            if 0 < self._peak < (LOWERED_FLOOR if self._doublings < 0 else FLOOR / 2):
                self._doublings += _doublings(self._peak, USUAL)
            self._left, self._peak = self._period, 0.0
        return piece.astype(np.float32, copy=False)

    def _rescale(self, piece: np.ndarray) -> np.ndarray:
        if not np.isfinite(piece).all():
            if not self._has_warned:
                log.warning("The audio has samples that are NaN or infinite: they are taken as 0.")
            self._has_warned = True
            piece = np.nan_to_num(piece, posinf=0, neginf=0)
        if not self._has_sounded and piece.any():
            self._has_sounded = True
            if (start := float(np.abs(piece[piece.any(1).argmax()]).max())) > LOUD_START:
                self._doublings = _doublings(start, USUAL)
        with np.errstate(over="ignore"):
            scaled = np.ldexp(piece, self._doublings)
            while (peak := float(np.abs(scaled).max(initial=0))) > CEILING:
                first = int(np.argmax(np.abs(scaled).max(1) > CEILING))
                self._doublings = _doublings(np.abs(piece[first]).max(), CEILING / 16)
                scaled[first:] = np.ldexp(piece[first:], self._doublings)
        self._peak = max(self._peak, peak)
        return scaled


def _doublings(level: float, wanted: float) -> int:
    return math.frexp(wanted)[1] - math.frexp(level)[1]
