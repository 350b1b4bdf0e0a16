"""What the microphones hear in each cell. Masks and evidence both rest on it, so it is worked out once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hearward.separation.cells import BINS, CELLS, TINY, cell_power, pooled
from hearward.separation.matrices import Hermitian

# So many rows of products are made at a time, while they are in the processor's cache.
BATCH_ROWS = 80


class Moments(NamedTuple):
    products: np.ndarray
    """The mean outer product, as (cells, frames, entries), with each entry as two real numbers."""
    power: np.ndarray
    """(frames, cells)"""

    @classmethod
    def of(cls, spectra: np.ndarray, matrices: Hermitian) -> "Moments":
        products = np.empty((CELLS, len(spectra), 2 * matrices.entries), np.float32)
        batch = max(BATCH_ROWS // matrices.entries, 1)
        for first in range(0, len(spectra), batch):
            outer = matrices.outer(spectra[first : first + batch])
            by_bin = outer.reshape(-1, outer.shape[2]).T[:BINS].copy().view(np.float32)
            pooled(by_bin, products[:, first : first + batch].reshape(CELLS, -1))
        means = np.zeros(products.shape[2], np.float32)
        means[: 2 * matrices.size : 2] = 1 / matrices.size
        power = (products.reshape(-1, len(means)) @ means).reshape(CELLS, -1)
        return cls(products, np.add(power.T, TINY, order="C"))

    @classmethod
    def joined(cls, parts: Sequence["Moments"]) -> "Moments":
        if len(parts) == 1:
            return parts[0]
        products, powers = zip(*parts, strict=True)
        return cls(np.concatenate(products, 1), np.concatenate(powers))

    def during(self, frames: slice) -> "Moments":
        return Moments(self.products[:, frames], self.power[frames])


class Dereverberated(NamedTuple):
    """Some frames after dereverberation."""

    spectra: np.ndarray
    moments: Moments
    raw_power: np.ndarray
    """As it was before, as (frames, cells)."""

    @classmethod
    def of(cls, raw: np.ndarray, clean: np.ndarray, matrices: Hermitian) -> "Dereverberated":
        return cls(clean, Moments.of(clean, matrices), cell_power(raw))

    def during(self, frames: slice) -> "Dereverberated":
        return Dereverberated(self.spectra[frames], self.moments.during(frames), self.raw_power[frames])
