"""Offline scores: each frame's is a weighted mean of the causal scores that follow it.

A causal method is late to see a talker start or stop, and has heard more of each a moment later.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hearward.methods.base import Scores

# The weights rise until the first, and fall to nothing by the second. Both were chosen on simulated scenes.
PEAK_S, REACH_S = 0.14, 0.56


class LookAhead:
    """Holds the newest frames back until those after them have come."""

    def __init__(self, frame_s: float, azimuths: int) -> None:
        ahead_s = np.arange(0, REACH_S, frame_s)
        weights = np.interp(ahead_s, [-frame_s, PEAK_S, REACH_S], [0, 1, 0])
        self._weights = (weights / weights.sum()).astype(np.float32)
        # Scores, and scores times elevation, so that an elevation counts only where there is a talker.
        self._held = np.zeros((0, 2, azimuths), np.float32)
        self._has_elevation = False

    def push(self, scores: Scores) -> Scores:
        self._has_elevation |= scores.elevation_deg is not None
        elevation_deg = 0 if scores.elevation_deg is None else scores.elevation_deg
        return self._advance(np.stack([scores.values, scores.values * elevation_deg], 1, dtype=np.float32))

    def finish(self) -> Scores:
        """The frames that were held back, as if the last had gone on."""
        return self._advance(self._held[-1:].repeat(len(self._weights) - 1, 0))

    def _advance(self, fresh: np.ndarray) -> Scores:
        frames = np.concatenate([self._held, fresh])
        ready = max(len(frames) - len(self._weights) + 1, 0)
        self._held = frames[ready:]
        means = sliding_window_view(frames, len(self._weights), 0) @ self._weights if ready else frames[:0]
        values, moments = means.transpose(1, 0, 2)
        sounding = frames[:ready, 0].any(1, keepdims=True)
        return Scores(values * sounding, moments / (values + 1e-30) if self._has_elevation else None)
