"""When to learn and when to listen: what the schedules for live audio and for recordings share.

Each cuts the frames into spans with one cast, at places that the frames alone decide.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.separation.beams import Beams, Geometry
from hearward.separation.cells import BINS, CELLS, spread
from hearward.separation.clues import beamed
from hearward.separation.dereverberation import Dereverberator, Prediction
from hearward.separation.guide import Cast, Cue
from hearward.separation.knowledge import Evidence, Knowledge
from hearward.separation.post_filter import PostFilter, by_mask
from hearward.separation.sound import Dereverberated

# The weight of a track that is in the cast but not reported, beside 1 for the background.
UNREPORTED = 0.1


class Filtered(NamedTuple):
    """Finished frames. There may be no tracks."""

    track_ids: tuple[int, ...]
    spectra: np.ndarray
    """(tracks, frames, bins)"""


def nobody(frames: int) -> Filtered:
    return Filtered((), np.empty((0, frames, BINS), np.complex64))


def priors_of(cues: list[Cue]) -> np.ndarray:
    weights = [1.0 if is_reported else UNREPORTED for cue in cues for is_reported in (True, *cue.reported)]
    return np.array(weights, np.float32).reshape(len(cues), -1).T


class Schedule(ABC):
    """Takes spectra with a cue for each frame, and gives every frame back once, in order."""

    IS_CAUSAL: bool
    PREDICTION: Prediction

    def __init__(self, array: MicArray, post_filter: PostFilter) -> None:
        self._geometry, self._knowledge, self._post_filter = Geometry(array), Knowledge(array), post_filter
        self._dereverberator = Dereverberator(len(array), self.PREDICTION)
        self._raw = [np.zeros((self._dereverberator.taps, len(array), BINS + 1), np.complex64)]
        """The frames that the dereverberator has yet to learn from, after those that predict the first."""
        self._states: dict = {}

    @abstractmethod
    def push(self, spectra: np.ndarray, cues: list[Cue]) -> Iterator[Filtered]: ...

    def finish(self) -> Iterator[Filtered]:
        yield from ()

    def _beams_for(self, cast: Cast, evidence: Evidence) -> Beams | None:
        return Beams(self._geometry, cast, evidence) if cast else None

    def _listen(
        self, beams: Beams | None, sound: Dereverberated, cues: list[Cue], trial: dict | None = None
    ) -> tuple[Filtered, np.ndarray]:
        """Filter some frames, and give the masks to learn from. A trial has its own post-filter states."""
        states = self._states if trial is None else trial
        for track_id in states.keys() - dict(cues[0].cast).keys():
            del states[track_id]
        if not beams:
            return nobody(len(cues)), np.ones((1, len(cues), CELLS), "f4")
        found = beams.sort(sound.moments, priors_of(cues))
        given = beamed(beams, found, cues, sound, self.IS_CAUSAL)
        gains = self._post_filter(given._replace(first=cues[0].number if trial is None else None), states)
        # The post-filter knows better than the masks what is the talker's, so the next beams heed it.
        masks = found.masks
        masks[1:] *= gains / by_mask(given, {})
        total = masks[1:].sum(0)
        masks[1:] /= np.maximum(total, 1)
        masks[0] = np.maximum(1 - total, 0)
        return Filtered(given.track_ids, spread(gains.astype(np.complex64)) * given.spectra), masks
