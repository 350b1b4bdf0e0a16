"""From evidence and directions to masks and beams.

Each source is a complex angular central Gaussian (Ito et al., 2016), whose shape starts as a plane wave or a
diffuse field and follows the evidence. Each track's beam is the MVDR of Souden et al. (2010).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.separation.cells import BINS, CELLS, CELLS_HZ, CELLS_UNDER_4_KHZ, TINY, spread
from hearward.separation.guide import Cast, Direction
from hearward.separation.knowledge import Evidence, wave_from
from hearward.separation.matrices import Hermitian, scaled
from hearward.separation.sound import Moments

# Before any evidence: a talker's diffuse share, and the share of the background that is each channel's own.
REVERBERANCE, SELF_NOISE = 0.2, 0.005
# So many frames of evidence weigh as much as that first shape, and all of it at most so many times as much.
SHAPE_FRAMES, MOST_TRUST = 3.0, 5.0
# A talker's covariance starts as so many frames of a plane wave, at this share of the sound's level.
SEED_FRAMES, SEED_LEVEL = 2.0, 0.2
FIXED_LOADING, LOADING = 0.015, 1e-4
VOTERS = slice(4, CELLS_UNDER_4_KHZ)


class Geometry:
    """What the array's shape alone says."""

    def __init__(self, array: MicArray) -> None:
        self.array, self.matrices = array, Hermitian(len(array))
        coherence, identity = array.acoustics.diffuse_coherence(CELLS_HZ), np.eye(len(array))
        self.diffuse = self.matrices.packed(coherence + SELF_NOISE * identity)
        self._inverse = self.matrices.packed(np.linalg.inv(coherence + FIXED_LOADING * identity))
        self.toward = lru_cache(16)(self._toward)

    def _toward(self, direction: Direction) -> tuple[np.ndarray, np.ndarray]:
        """A plane wave's covariance, and the superdirective beam that passes it unchanged."""
        wave = wave_from(self.array, direction)
        beam = self.matrices.times(self._inverse, wave)
        return self.matrices.outer(wave), scaled(beam, 1 / (wave.conj() * beam).sum(0).real)


class Sorted(NamedTuple):
    """Some frames, sorted by source. All are (frames, cells), after a first axis of tracks or sources."""

    masks: np.ndarray
    likelihoods: np.ndarray
    """Logarithms, for each source."""
    fixed_power: np.ndarray
    """That of a beam which knows the direction alone."""
    difference_power: np.ndarray
    """That of the difference between that beam and the track's own."""


class Beams:
    def __init__(self, geometry: Geometry, cast: Cast, evidence: Evidence) -> None:
        count, matrices = len(cast), geometry.matrices
        waves, fixed = zip(*(geometry.toward(direction) for _, direction in cast), strict=True)
        covariances, masks, frames = evidence
        self.frames = frames[1:]
        amplitudes = matrices.mean_diagonal(covariances)
        self.level = (1 / (frames + 1e-3)) @ amplitudes + 1e-9
        """The mean amplitude in each cell."""
        # Microphones differ in gain, which a direction alone does not say.
        gains = covariances[:, : matrices.size, 8:CELLS_UNDER_4_KHZ].sum((0, 2)).real + TINY
        gains = np.sqrt(gains * (len(gains) / gains.sum()) + 1e-4).astype(np.complex64)[:, None]
        ideals = np.array([geometry.diffuse, *waves]) * matrices.outer(gains)
        fixed_beams = np.array(fixed) * (1 / gains)

        shapes = scaled(covariances, np.minimum(masks / SHAPE_FRAMES, MOST_TRUST) / (amplitudes + TINY))
        shapes[0] += ideals[0]
        shapes[1:] += (ideals[1:] + REVERBERANCE * ideals[0]) * (1 / (1 + REVERBERANCE))
        sums = covariances + scaled(ideals, SEED_FRAMES * SEED_LEVEL * self.level)
        # Summed afresh for each track: taking a loud one from the total would leave only rounding.
        shares = (1 - np.eye(count + 1, dtype="f4")[1:]) / (frames + SEED_FRAMES)
        rests = (shares @ sums.view("f4").reshape(count + 1, -1)).view("c8").reshape(sums[1:].shape)
        inverses, log_determinants = matrices.inverses(np.concatenate([shapes, rests]), LOADING)
        self._log_determinants = log_determinants[: count + 1, None]

        traces = matrices.trace_of_product(inverses[count + 1 :], sums[1:])
        weights = scaled(
            matrices.times(inverses[count + 1 :], matrices.times(sums[1:], fixed_beams)), 1 / traces
        )
        self.contrast = traces / (matrices.mean_diagonal(rests) * (self.frames[:, None] + SEED_FRAMES))
        """How far each track stands out from the rest, as (tracks, cells)."""
        self.leak = np.abs(matrices.trace_of_product(matrices.outer(weights), rests)) * self.level
        """About how much power of the rest gets into each beam."""
        self._filters = spread(weights.conj())[:, None]

        # Every power is a quadratic form, so one product with the sound's moments gives them all.
        others = matrices.outer(np.concatenate([fixed_beams, weights - fixed_beams]))
        forms = np.concatenate([others, inverses[: count + 1]]).view("f4") * matrices.counts[:, None]
        by_cell = forms.view("c8").reshape(-1, CELLS).T.copy()
        self._forms = by_cell.view("f4").reshape(CELLS, len(forms), -1).mT
        self._count, self._size = count, matrices.size

    def listen(self, spectra: np.ndarray) -> np.ndarray:
        """Each track's beam, as (tracks, frames, bins)."""
        heard = self._filters[:, :, 0] * spectra[:, 0, :BINS]
        for microphone in range(1, self._size):
            heard += self._filters[:, :, microphone] * spectra[:, microphone, :BINS]
        return heard

    def sort(self, moments: Moments, priors: np.ndarray) -> Sorted:
        """`priors` is each source's weight in each frame, as (sources, frames)."""
        count, powers = self._count, (moments.products @ self._forms).T.copy()
        # Rounding can leave a power of next to nothing below 0.
        powers = np.abs(powers, powers) + TINY
        likelihoods = -self._size * np.log(powers[2 * count :]) - self._log_determinants
        chances = np.exp(np.maximum(likelihoods - likelihoods.max(0), -30))
        # Who speaks in a frame is the same at all frequencies, so the cells vote on the weights.
        totals = np.einsum("stc,st->tc", chances, priors)
        votes = np.vecdot(chances[..., VOTERS], 1 / totals[:, VOTERS]) / (VOTERS.stop - VOTERS.start)
        masks = chances * ((votes + 0.01) * priors)[..., None]
        masks /= masks.sum(0)
        return Sorted(masks, likelihoods, powers[:count], powers[count : 2 * count])
