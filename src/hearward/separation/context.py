"""The schedule for recordings: a frame's beams rest on the frames before and after it."""

import copy
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from hearward.arrays import MicArray
from hearward.separation.dereverberation import Prediction
from hearward.separation.guide import Cast, Cue
from hearward.separation.knowledge import Evidence, Knowledge
from hearward.separation.post_filter import PostFilter
from hearward.separation.schedule import Filtered, Schedule, nobody, priors_of
from hearward.separation.sound import Dereverberated


class WithContext(Schedule):
    IS_CAUSAL = False
    CHUNK, CONTEXT = 512, 160
    """In frames. A chunk is given out once the context after it has come."""
    LONGEST_SPAN, PIECE = 64, 128
    PREDICTION = Prediction(bins=320, predictors=32, taps=range(2, 7), caution_frames=5)
    PREDICTION_ROUNDS, ROUNDS = 3, 4

    def __init__(self, array: MicArray, post_filter: PostFilter) -> None:
        super().__init__(array, post_filter)
        self._cues: list[Cue] = []

    def push(self, spectra: np.ndarray, cues: list[Cue]) -> Iterator[Filtered]:
        self._raw.append(spectra)
        self._cues += cues
        while len(self._cues) >= self.CHUNK + self.CONTEXT:
            yield from self._separate(self.CHUNK, self.CHUNK + self.CONTEXT)

    def finish(self) -> Iterator[Filtered]:
        if self._cues:
            yield from self._separate(len(self._cues), len(self._cues))

    def _separate(self, count: int, seen: int) -> Iterator[Filtered]:
        """Give out the first `count` frames, in the light of the first `seen` and of all before them."""
        raw, cues, taps = np.concatenate(self._raw), self._cues[:seen], self._dereverberator.taps
        self._raw, self._cues = [raw[count:].copy()], self._cues[count:]
        if not any(cue.cast for cue in cues):
            yield nobody(count)
            self._states.clear()
            return
        clean = self._dereverberated(raw[: taps + seen], count)
        spans = self._spans(cues[:count], 0) + self._spans(cues[count:], count)
        casts = [cues[span.start].cast for span in spans]
        parts = [(raw[taps:][span], clean[span], cues[span]) for span in spans]
        known = [self._knowledge.recall(cast) for cast in casts]
        for number in range(self.ROUNDS):
            # Without evidence the first beams are too poor for the post-filter to help.
            trial: dict | None = {} if number else None
            heard = [self._heard(*part, each, trial) for part, each in zip(parts, known, strict=True)]
            known = self._both_ways(casts, heard)
        for span, cast, (*spectra, own_cues), own, evidence in zip(
            spans, casts, parts, heard, known, strict=True
        ):
            if span.start < count:
                self._knowledge = self._knowledge.after(cast, own)
                yield self._listen(self._beams_for(cast, evidence), self._sound(*spectra), own_cues)[0]

    def _dereverberated(self, raw: np.ndarray, count: int) -> np.ndarray:
        taps = self._dereverberator.taps
        clean = self._dereverberator(raw)
        edges = sorted({*range(0, len(clean), self.PIECE), count, len(clean)})
        pieces = [slice(*pair) for pair in pairwise(edges)]
        for _ in range(self.PREDICTION_ROUNDS):
            informed = copy.copy(self._dereverberator)
            for piece in pieces:
                informed.learn(raw[piece.start : piece.stop + taps], clean[piece])
                if piece.stop == count:
                    kept = copy.copy(informed)
            informed.renew()
            for piece in pieces:
                clean[piece] = informed(raw[piece.start : piece.stop + taps])
        kept.renew()
        self._dereverberator = kept
        return clean

    def _spans(self, cues: list[Cue], start: int) -> list[slice]:
        spans = []
        for _, run in groupby(cue.cast for cue in cues):
            end = start + len(list(run))
            spans += [
                slice(at, min(at + self.LONGEST_SPAN, end)) for at in range(start, end, self.LONGEST_SPAN)
            ]
            start = end
        return spans

    def _heard(
        self, raw: np.ndarray, clean: np.ndarray, cues: list[Cue], known: Evidence, trial: dict | None
    ) -> Evidence:
        beams, sound = self._beams_for(cues[0].cast, known), self._sound(raw, clean)
        if beams and trial is None:
            masks = beams.sort(sound.moments, priors_of(cues)).masks
        else:
            masks = self._listen(beams, sound, cues, {} if trial is None else trial)[1]
        return Evidence.measure(sound.moments, masks)

    def _sound(self, raw: np.ndarray, clean: np.ndarray) -> Dereverberated:
        """Made anew in each round: with many microphones, a whole chunk's would take too much memory."""
        return Dereverberated.of(raw, clean, self._geometry.matrices)

    def _both_ways(self, casts: list[Cast], heard: list[Evidence]) -> list[Evidence]:
        """For each span, its own evidence with all that comes before and after it."""
        known, earlier, later = [], self._knowledge, Knowledge(self._geometry.array)
        for cast, own in zip(casts, heard, strict=True):
            earlier = earlier.after(cast, own)
            known.append(earlier.recall(cast))
        for index in reversed(range(len(casts))):
            known[index] = known[index].plus(later.recall(casts[index]))
            later = later.after(casts[index], heard[index])
        return known
