"""The stages from spectra and sightings to voices: guide, schedule and synthesis."""

from collections.abc import Iterable

import numpy as np

from hearward.arrays import MicArray
from hearward.methods.steered import spread_out
from hearward.separation.causal import Causal
from hearward.separation.context import WithContext
from hearward.separation.guide import Cue, Guide, Sighting
from hearward.separation.post_filter import PostFilter
from hearward.separation.schedule import Schedule
from hearward.separation.synthesis import Synthesis

# More would take a live beam longer to learn than most turns last.
MOST_LIVE_MICROPHONES, MOST_MICROPHONES = 8, 16


class Chain:
    """`start` is the sample at which the first frame begins."""

    def __init__(self, array: MicArray, causal: bool, post_filter: PostFilter, start: int) -> None:
        self._array, self._causal, self._post_filter = array, causal, post_filter
        self.synthesis = Synthesis(start)
        self._count = 0
        self._guide = Guide(array, foresight=not causal)
        self._working: tuple[int, ...] = ()
        self._microphones: list[int] = []
        self._schedule: Schedule | None = None
        self._uncued = np.empty(0, np.complex64)

    def push(
        self, spectra: np.ndarray, working: tuple[int, ...], sightings: Iterable[dict[int, Sighting]]
    ) -> None:
        """Take spectra as (frames, microphones, bins), with each frame's sightings by track."""
        if working != self._working:
            self.rest(0)
            self._use_microphones(working)
        self._count += len(spectra)
        fresh = spectra if len(self._microphones) == spectra.shape[1] else spectra.take(self._microphones, 1)
        self._uncued = np.concatenate([self._uncued, fresh]) if self._uncued.size else fresh
        self._advance([cue for each in sightings for cue in self._guide.push(each)])

    def rest(self, frames: int) -> None:
        """Give out all that was held back, and then pass so many frames in which nothing could be heard."""
        if self._schedule:
            self._advance(self._guide.finish())
            for filtered in self._schedule.finish():
                self.synthesis.push(*filtered)
        if frames:
            self.synthesis.rest(frames)
        self._count += frames
        self._guide = Guide(self._array, not self._causal, self._count)

    def _use_microphones(self, working: tuple[int, ...]) -> None:
        most = MOST_LIVE_MICROPHONES if self._causal else MOST_MICROPHONES
        chosen = spread_out(self._array.subset(working), most)
        self._working, self._microphones = working, [working[index] for index in chosen]
        self._schedule = (Causal if self._causal else WithContext)(
            self._array.subset(self._microphones), self._post_filter
        )
        self._uncued = self._uncued[:0]

    def _advance(self, cues: list[Cue]) -> None:
        if cues and self._schedule:
            spectra, self._uncued = self._uncued[: len(cues)], self._uncued[len(cues) :]
            for filtered in self._schedule.push(spectra, cues):
                self.synthesis.push(*filtered)
