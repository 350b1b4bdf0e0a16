"""Stacks of small Hermitian matrices, in single precision, with one for each frequency.

Each is kept as its upper triangle, the diagonal first. Stacks are (..., entries, frequencies), and vectors
are (..., size, frequencies). An operation then runs along the frequencies, which is several times faster
than a call to LAPACK for each matrix.
"""

import numpy as np

from hearward.separation.cells import TINY


class Hermitian:
    """The operations on matrices of one size."""

    def __init__(self, size: int) -> None:
        self.size, diagonal = size, np.arange(size)
        self._rows, self._columns = (np.r_[diagonal, each] for each in np.triu_indices(size, 1))
        self.entries = len(self._rows)
        self.counts = np.where(self._rows == self._columns, 1, 2).astype(np.float32)
        """How often each entry stands in the whole matrix."""
        self._places = np.empty((size, size), int)
        self._places[self._rows, self._columns] = self._places[self._columns, self._rows] = range(
            self.entries
        )
        self._signed_places = self._places + self.entries * np.tri(size, k=-1, dtype=int)

    def packed(self, matrices: np.ndarray) -> np.ndarray:
        """From (frequencies, size, size)."""
        return np.ascontiguousarray(matrices[:, self._rows, self._columns].T, np.complex64)

    def outer(self, vectors: np.ndarray) -> np.ndarray:
        products = vectors.take(self._rows, -2)
        products *= vectors.conj().take(self._columns, -2)
        return products

    def mean_diagonal(self, matrices: np.ndarray) -> np.ndarray:
        return matrices[..., : self.size, :].sum(-2).real / self.size

    def times(self, matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        whole = np.concatenate([matrices, matrices.conj()], -2).take(self._signed_places, -2)
        return (whole * vectors[..., None, :, :]).sum(-2)

    def trace_of_product(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        parts = self.counts @ (first.view(np.float32) * second.view(np.float32))
        return parts[..., ::2] + parts[..., 1::2]

    def inverses(self, matrices: np.ndarray, loading: float) -> tuple[np.ndarray, np.ndarray]:
        """The inverse and the log determinant of each of a stack, scaled to a mean diagonal of 1.

        `loading` is added to the diagonal, and no pivot is taken to be less, so this cannot fail on a matrix
        that rounding has left singular. It is the sweep operator (Goodnight, 1979).
        """
        swept = scaled(matrices, 1 / (self.mean_diagonal(matrices) + TINY))
        swept[:, : self.size] += loading
        pivots = np.empty((self.size, len(swept), swept.shape[2]), np.float32)
        for index, places in enumerate(self._places):
            root = 1 / np.sqrt(np.maximum(swept[:, index].real, loading, out=pivots[index]))
            root = root.astype(np.complex64)[:, None]
            column = swept.take(places, 1) * root
            column[:, index] = -root[:, 0]
            kept = column * root
            np.conjugate(column[:, index + 1 :], column[:, index + 1 :])
            swept -= self.outer(column)
            swept[:, places] = kept
        np.negative(parts := swept.view(np.float32), parts)
        return swept, np.log(pivots).sum(0)


def scaled(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Matrices or vectors, each times its real factor. NumPy is slow to mix real and complex numbers."""
    return values * factors.astype(np.complex64)[..., None, :]
