"""Spares the network while nobody talks and the sound stays as it is: its answer would stay too.

Each decision falls on a fixed step and rests on earlier ones, so blocks may be cut anyhow.
"""

from collections import deque

import numpy as np

from hearward.methods.steering import FIRST_BIN, LAST_BIN, STRIDE, STRIP_BINS, STRIPS

# After so many steps in a row with at least this log odds against a voice, the last few set what is usual.
# They are well over a call's steps, or each short pause would cut a file's call in two.
QUIET_STEPS, LEAST_DOUBT, USUAL_STEPS = 94, 2.0, 16
# It wakes when any 375 Hz is this many times its usual power, or the whole spectrum is under this share.
GROUP_STRIPS, RISE, FALL = 4, 2.5, 0.6
TINY = 1e-24


def strip_powers(spectra: np.ndarray) -> np.ndarray:
    """As (steps, strips)."""
    parts = spectra[..., FIRST_BIN:LAST_BIN].view(np.float32)
    parts = parts.reshape(-1, STRIDE * spectra.shape[1], parts.shape[2])
    return np.einsum("smp,smp->sp", parts, parts).reshape(-1, STRIPS, 2 * STRIP_BINS).sum(2) + TINY


class Doze:
    def __init__(self) -> None:
        self.steps_awake = QUIET_STEPS
        """The network must run for at least so many more. At 0, ask `steady_steps`."""
        self._recent: deque[np.ndarray] = deque(maxlen=USUAL_STEPS)

    def note(self, spectra: np.ndarray, hints: list[list[float]]) -> None:
        """Take what the network has just heard, and each step's hints, led by its doubt of a voice."""
        for doubt, _, _, _ in hints:
            self.steps_awake = self.steps_awake - 1 if doubt > LEAST_DOUBT else QUIET_STEPS
        if self.steps_awake < USUAL_STEPS:
            self._recent += list(strip_powers(spectra[-STRIDE * USUAL_STEPS :]))
            if not self.steps_awake:
                groups = np.eye(STRIPS // GROUP_STRIPS, dtype=np.float32).repeat(GROUP_STRIPS, 0)
                self._weights = groups / (GROUP_STRIPS * np.mean(self._recent, 0)[:, None].astype(float))

    def steady_steps(self, spectra: np.ndarray) -> int:
        """How many of these steps pass before the sound changes. If it does, the network is due again."""
        steps = (strip_powers(spectra) @ self._weights).tolist()
        for step, ratios in enumerate(steps):
            if max(ratios) > RISE or sum(ratios) < FALL * len(ratios):
                self.steps_awake = QUIET_STEPS
                return step
        return len(steps)
