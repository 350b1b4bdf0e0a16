"""Narrowband SRP-PHAT: each bin votes for the direction with the highest steered response power."""

import numpy as np

from hearward.directions import unit_vector
from hearward.methods.averaging import NEGLIGIBLE
from hearward.methods.narrowband import CLASS_DEG, Narrowband

# Steering this many bins at a time keeps their power maps in the processor's cache.
BAND_BINS = 16


class SrpPhat(Narrowband):
    def _prepare(self) -> None:
        azimuths_deg = np.arange(0, 360, CLASS_DEG)
        directions = np.concatenate([unit_vector(azimuths_deg, ring) for ring in self._elevations_deg])
        if self._is_one_sided:
            directions = self._heard_by.fold(directions[directions @ self._heard_by.front > -0.04])
        self._class_of_direction = self._classes(directions)
        phases = np.multiply.outer(self._wavenumbers, self._baselines_m @ directions.T).astype(np.float32)
        # Real and imaginary parts in turn, as complex numbers lie in memory: (bins, 2 * pairs, directions).
        self._steering = np.stack([np.cos(phases), np.sin(phases)], 2).reshape(
            len(phases), -1, len(directions)
        )

    def _votes(self, cross: np.ndarray) -> np.ndarray:
        whitened = (cross * (1 / (np.abs(cross) + NEGLIGIBLE))).view(cross.real.dtype).transpose(1, 0, 2)
        bands = [slice(start, start + BAND_BINS) for start in range(0, len(whitened), BAND_BINS)]
        best = np.concatenate([(whitened[band] @ self._steering[band]).argmax(-1) for band in bands])
        return self._class_of_direction[best.T]
