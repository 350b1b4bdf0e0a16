"""Spherically diffuse noise: the same power from every direction."""

import numpy as np
from scipy import fft

from hearward.directions import diffuse_coherence
from hearward.simulation.corpus import RATE

BANDS = 256


class DiffuseField:
    """Mixes independent signals, one for each microphone, to the coherence of a diffuse field."""

    def __init__(self, positions_m: np.ndarray) -> None:
        centres_hz = (np.arange(BANDS) + 0.5) * RATE / 2 / BANDS
        values, vectors = np.linalg.eigh(diffuse_coherence(positions_m, centres_hz))
        # The symmetric root treats all microphones alike, and changes smoothly with frequency.
        self._root = ((vectors * np.sqrt(values.clip(0))[:, None]) @ vectors.mT).astype(np.float32)

    def __call__(
        self, rng: np.random.Generator, samples: int, signals: np.ndarray | None = None
    ) -> np.ndarray:
        """Noise as (samples, microphones): white at unit power, or made from `signals` of that shape."""
        count = self._root.shape[1]
        width = fft.next_fast_len(-(-samples // (2 * BANDS)), real=True)
        size = 2 * BANDS * width
        if signals is None:
            spectra = rng.standard_normal((count, size), np.float32) * np.float32(np.sqrt(size / 2))
        else:
            spectra = fft.rfft(signals.T.astype(np.float32), size).view(np.float32)[:, :size]
        mixed = self._root @ spectra.reshape(count, BANDS, -1).transpose(1, 0, 2)
        spectra = np.ascontiguousarray(mixed.transpose(1, 0, 2)).reshape(count, -1).view(np.complex64)
        return fft.irfft(spectra, size)[:, :samples].T


def diffuse_noise(
    rng: np.random.Generator, positions_m: np.ndarray, samples: int, signals: np.ndarray | None = None
) -> np.ndarray:
    """One draw from a `DiffuseField`."""
    return DiffuseField(positions_m)(rng, samples, signals)
