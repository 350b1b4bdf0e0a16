"""Narrowband SRP-PHAT: each bin votes for the direction with the highest steered response power."""

import numpy as np

from hearward.directions import unit_vector
from hearward.methods.averaging import NEGLIGIBLE
from hearward.methods.narrowband import CLASS_DEG, SLOWEST, Narrowband

# Steering this many bins at a time keeps their power maps in the processor's cache.
BAND_BINS = 16
# Reverberation and diffuse noise shrink the delays. Offered only whole ones, such bins would all vote for
# the azimuth along which the array is narrowest.
DELAY_SHARES = (1, 0.85, 0.55)


class SrpPhat(Narrowband):
    def _prepare(self) -> None:
        directions, outliers = self._candidates()
        self._class_of_direction = np.append(self._classes(directions), [len(self.grid_deg)] * len(outliers))
        paths_m = self._baselines_m @ np.vstack([directions, outliers]).T
        phases = np.multiply.outer(self._wavenumbers.astype(np.float32), paths_m.astype(np.float32))
        # Real and imaginary parts in turn, as complex numbers lie in memory: (bins, 2 * pairs, candidates).
        self._steering = np.stack([np.cos(phases), np.sin(phases)], 2).reshape(
            len(phases), -1, phases.shape[2]
        )

    def _candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """The waves to steer to, as (candidates, 3): those that vote, and those that only draw noise away."""
        array, azimuths_deg = self._heard_by, np.arange(0, 360, CLASS_DEG)
        circle = unit_vector(azimuths_deg)
        if array.is_one_sided:
            past_the_end = np.cross(array.front, [0, 0, 1]) * (2 * SLOWEST - 1)
            return array.fold(circle[circle @ array.front > -0.04]), np.array([past_the_end, -past_the_end])
        if len(self._elevations_deg) > 1:
            rings = [unit_vector(azimuths_deg, elevation_deg) for elevation_deg in self._elevations_deg]
        else:
            rings = [share * circle for share in DELAY_SHARES]
        return np.concatenate(rings), np.zeros((1, 3))

    def _votes(self, cross: np.ndarray) -> np.ndarray:
        whitened = (cross * (1 / (np.abs(cross) + NEGLIGIBLE))).view(cross.real.dtype).transpose(1, 0, 2)
        bands = [slice(start, start + BAND_BINS) for start in range(0, len(whitened), BAND_BINS)]
        best = np.concatenate([(whitened[band] @ self._steering[band]).argmax(-1) for band in bands])
        return self._class_of_direction[best.T]
