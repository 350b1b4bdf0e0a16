"""The schedule for live audio: a frame's beams rest on earlier frames alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.separation.beams import Beams
from hearward.separation.dereverberation import Prediction
from hearward.separation.guide import Cast, Cue
from hearward.separation.knowledge import Evidence, Knowledge
from hearward.separation.post_filter import PostFilter
from hearward.separation.schedule import Filtered, Schedule
from hearward.separation.sound import Dereverberated, Moments


class _Span(NamedTuple):
    knowledge: Knowledge
    """As it was before the span."""
    cast: Cast
    moments: Moments
    masks: np.ndarray

    def knowledge_after(self, frames: int | None = None) -> Knowledge:
        heard = Evidence.measure(self.moments.during(slice(frames)), self.masks[:, :frames])
        return self.knowledge.after(self.cast, heard)


class Causal(Schedule):
    IS_CAUSAL = True
    SHORTEST_SPAN, LONGEST_SPAN = 4, 64
    """In frames. Beams are renewed often while a talker is new, and seldom once they have settled."""
    SPAN_SHARE = 0.5
    """Of the frames that the least known source has been heard for."""
    LONGEST_MOVING_SPAN = 16
    ONSET = 7
    """So many frames before a talker's first report are taken to hold the talker."""
    RELEARNED = 20
    """So many frames before that report are sorted again."""
    PREDICTION = Prediction(bins=128, predictors=16, taps=range(1, 4), caution_frames=60)
    SHORTEST_PREDICTION, LONGEST_PREDICTION = 20, 96

    def __init__(self, array: MicArray, post_filter: PostFilter) -> None:
        super().__init__(array, post_filter)
        self._past = self._raw[0]
        self._unlearned: list[np.ndarray] = []
        self._cast: Cast = ()
        self._beams: Beams | None = None
        self._span: list[tuple[Moments, np.ndarray]] = []
        self._recent: list[_Span] = []
        """Just enough spans to hold the last `RELEARNED` frames."""
        self._span_length = self._span_done = self._prediction_left = 0

    def push(self, spectra: np.ndarray, cues: list[Cue]) -> Iterator[Filtered]:
        sound, start = self._dereverberated(spectra), 0
        for frame, cue in enumerate(cues):
            if cue.cast != self._cast:
                # A talker who comes or goes ends the span at once. One who has only moved can wait a little.
                has_only_moved = dict(cue.cast).keys() == dict(self._cast).keys()
                self._span_length = min(self._span_length, self.LONGEST_MOVING_SPAN) if has_only_moved else 0
            if self._span_done >= self._span_length:
                if frame > start:
                    yield self._advance(sound.during(slice(start, frame)), cues[start:frame])
                self._start_span(cue.cast)
                start = frame
            self._span_done += 1
        yield self._advance(sound.during(slice(start, None)), cues[start:])

    def _advance(self, sound: Dereverberated, cues: list[Cue]) -> Filtered:
        filtered, masks = self._listen(self._beams, sound, cues)
        self._span.append((sound.moments, masks))
        return filtered

    def _dereverberated(self, raw: np.ndarray) -> Dereverberated:
        with_past, taps = np.concatenate([self._past, raw]), len(self._past)
        self._past, start, parts = with_past[len(raw) :], 0, []
        while start < len(raw):
            if not self._prediction_left:
                self._renew_prediction()
            stop = min(len(raw), start + self._prediction_left)
            parts.append(self._dereverberator(with_past[start : stop + taps]))
            self._raw.append(raw[start:stop])
            self._unlearned.append(parts[-1])
            self._prediction_left, start = self._prediction_left - (stop - start), stop
        return Dereverberated.of(
            raw, np.concatenate(parts) if parts[1:] else parts[0], self._geometry.matrices
        )

    def _renew_prediction(self) -> None:
        if self._unlearned:
            raw, clean = (
                np.concatenate([each[..., : self.PREDICTION.bins + 1] for each in parts])
                for parts in (self._raw, self._unlearned)
            )
            self._dereverberator.learn(raw, clean)
            self._dereverberator.renew()
            self._raw, self._unlearned = [raw[len(clean) :]], []
        frames = max(int(self._dereverberator.frames / 3), self.SHORTEST_PREDICTION)
        self._prediction_left = min(frames, self.LONGEST_PREDICTION)

    def _start_span(self, cast: Cast) -> None:
        if self._span:
            moments, masks = zip(*self._span, strict=True)
            span = _Span(self._knowledge, self._cast, Moments.joined(moments), np.concatenate(masks, 1))
            self._recent.append(span)
            while sum(each.masks.shape[1] for each in self._recent[1:]) >= self.RELEARNED:
                del self._recent[0]
            if dict(cast).keys() - dict(self._cast).keys():
                self._relearn_onset(cast)
            else:
                self._knowledge = self._recent[-1].knowledge_after()
        evidence = self._knowledge.recall(cast)
        self._cast, self._span, self._span_done = cast, [], 0
        self._beams = self._beams_for(cast, evidence)
        frames = int(self.SPAN_SHARE * evidence.frames.min())
        self._span_length = min(max(frames, self.SHORTEST_SPAN), self.LONGEST_SPAN)

    def _relearn_onset(self, cast: Cast) -> None:
        """A talker is reported late. Left with the other sources, its first sounds would cancel its beam."""
        first, moments = self._recent[0], Moments.joined([each.moments for each in self._recent])
        settled = max(len(moments.power) - self.RELEARNED, 0)
        knowledge = first.knowledge_after(settled) if settled else first.knowledge
        moments = moments.during(slice(settled, None))
        priors = np.ones((len(cast) + 1, len(moments.power)), np.float32)
        is_new = [False] + [track_id not in dict(self._cast) for track_id, _ in cast]
        priors[is_new, : -self.ONSET] = 1e-3
        masks = Beams(self._geometry, cast, knowledge.recall(cast)).sort(moments, priors).masks
        evidence = Evidence.measure(moments, masks)
        evidence.frames[is_new] = min(self.ONSET, len(moments.power))
        self._knowledge, self._recent = knowledge.after(cast, evidence), []
