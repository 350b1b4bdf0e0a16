"""Weighted prediction error (Nakatani et al., 2010): takes away what earlier frames predict of each one."""

from typing import NamedTuple

import numpy as np

from hearward.separation.cells import FRAME_S, TINY

MEMORY_S = 20.0
# A frame is never taken to be quieter than this share of those that predict it.
POWER_FLOOR = 0.1
LOADING = 1e-4


class Prediction(NamedTuple):
    bins: int
    """How many are predicted, from the lowest."""
    predictors: int
    """Earlier frames times microphones, as far as `taps` allows."""
    taps: range
    caution_frames: float
    """Shrinks the prediction as so many frames without reverberation would, so a young one does no harm."""


class Dereverberator:
    """Its spectra come with `taps` earlier frames before them."""

    def __init__(self, microphones: int, prediction: Prediction) -> None:
        bins, predictors, allowed, self._caution_frames = prediction
        self.taps = taps = min(max(predictors // microphones, allowed[0]), allowed[-1])
        self._bins, self._size = bins, taps * microphones
        self._sums = np.zeros((bins, self._size, self._size + microphones), np.complex64)
        self.frames = 0.0
        """How many it has learned from, less those forgotten."""
        self._filters = np.zeros((bins, self._size, microphones), np.complex64)
        self._floor_weights = np.array([POWER_FLOOR / self._size, 0], "f4").repeat(
            [2 * self._size, 2 * microphones]
        )
        self._same_tap = np.kron(np.eye(taps), np.ones((microphones, microphones))).astype(np.float32)

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        clean = spectra[self.taps :].copy()
        if self.frames:
            echoes = self._stacked(spectra)[..., : self._size] @ self._filters
            clean[..., : self._bins] -= echoes.transpose(1, 2, 0).copy()
        return clean

    def learn(self, spectra: np.ndarray, clean: np.ndarray) -> None:
        """Add these frames to what is known, given the best estimate of them so far."""
        stacked, count = self._stacked(spectra), len(clean)
        parts = clean[..., : self._bins].view(np.float32)
        own = np.einsum("tmf,tmf->tf", parts, parts)
        earlier = np.square(stacked.view(np.float32)) @ self._floor_weights
        weights = 1 / ((own[:, ::2] + own[:, 1::2]).T / clean.shape[1] + earlier + TINY)
        weighted = stacked.conj()
        weighted.view(np.float32)[:] *= weights[..., None]
        kept = float(np.exp(-count * FRAME_S / MEMORY_S))
        self._sums = kept * self._sums + weighted[..., : self._size].mT @ stacked
        self.frames = kept * self.frames + count

    def renew(self) -> None:
        square = self._sums[..., : self._size] * (1 + self._caution_frames / self.frames * self._same_tap)
        diagonal = np.einsum("fii->fi", square)
        diagonal += LOADING * diagonal.real.mean(1, keepdims=True) + 1e-6
        self._filters = np.linalg.solve(square, self._sums[..., self._size :])

    def _stacked(self, spectra: np.ndarray) -> np.ndarray:
        """Each frame after those that predict it, as (bins, frames, (taps + 1) * microphones)."""
        frames, width, bins = spectra.shape
        flat = spectra.reshape(-1, bins).T[: self._bins].copy()
        shape, (row, step) = (self._bins, frames - self.taps, self._size + width), flat.strides
        return np.ndarray(shape, np.complex64, flat, 0, (row, width * step, step)).copy()
