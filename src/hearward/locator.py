"""Audio in, frames out. Files and live audio take this one path: front end, method, decisions."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from hearward.arrays import ArraySource, load_array
from hearward.audio import RATE
from hearward.audio.recording import Recording
from hearward.errors import HearwardError
from hearward.events import Event, OnEvent, log_event
from hearward.front_end import FrontEnd, Heard
from hearward.headings import Headings, check_heading, read_headings
from hearward.methods import Method, Scores, open_method
from hearward.results import Frame, Talker
from hearward.settings import Settings
from hearward.tracking.decisions import Decisions
from hearward.tracking.direction import direction
from hearward.tracking.history import History
from hearward.tracking.selection import Selection
from hearward.tracking.turning import Turning

# Of a gap in the audio, this much is run as silence, which brings out all that came before it.
FLUSH_S = 0.25


class Locator:
    """Locates the talkers in a stream of audio, and follows each under one `track_id`.

    `options` are fields of `Settings`. `on_event` is told when a fault begins or ends. `on_heard` is given
    all that the front end hands on, before `push` returns the frames for it. `headings`, or a CSV file of
    them, are for a recording whose headings are all known beforehand.
    """

    def __init__(
        self,
        array: ArraySource,
        rate: float = RATE,
        settings: Settings | None = None,
        *,
        on_event: OnEvent = log_event,
        on_heard: Callable[[Heard], None] | None = None,
        headings: Headings | str | PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        self._settings = settings = replace(settings or Settings(), **options)
        self.array, self.rate, self.on_event, self.on_heard = load_array(array), rate, on_event, on_heard
        self._known_headings = read_headings(headings) if isinstance(headings, str | PathLike) else headings
        method = settings.method
        self.method = (
            method
            if isinstance(method, Method)
            else open_method(self.array, method, settings.model, settings.sounds)
        )
        self._selection = Selection(self.array, self.method.grid_deg, settings)
        self.grid_deg = self._selection.grid_deg
        """The rising azimuths that a frame's scores belong to."""
        self.reset()
        self.frame_s = self._decisions.frame_s

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def rotate_deg(self) -> float:
        return self._settings.rotate_deg

    @property
    def ignore_deg(self) -> Iterable[tuple[float, float]]:
        """The sectors to report nothing in. Unlike other settings, they can be set while the stream runs."""
        return self._settings.ignore_deg

    @ignore_deg.setter
    def ignore_deg(self, sectors: Iterable[tuple[float, float]]) -> None:
        settings = replace(self._settings, ignore_deg=sectors)
        self._selection = self._decisions.selection = Selection(self.array, self.method.grid_deg, settings)
        self._settings = settings
        self._use_microphones(self._working)

    @property
    def working(self) -> tuple[int, ...]:
        """The microphones now in use, by their place in the array."""
        return self._working

    @property
    def faults(self) -> tuple[Event, ...]:
        """The events that have begun and not ended."""
        return tuple(self._front_end.faults.values())

    def reset(self) -> None:
        """Start a new stream, at time 0."""
        self._front_end = FrontEnd(
            self.array, self.rate, self.method, self._settings, lambda event: self.on_event(event)
        )
        self.delay_s = self._front_end.intake.delay_s
        """How far resampling puts the audio that is heard behind the input."""
        self._history = History(self.array, self.method)
        self._decisions = Decisions(self._selection, self.method, self._settings, self._history)
        self._turning = (
            Turning(self._known_headings, self.method, self.delay_s) if self._known_headings else None
        )
        self._samples = 0
        self._has_ended = False
        self._use_microphones(tuple(range(len(self.array))))
        self.method.reset()

    def look_through(self, recording: Recording) -> "Locator":
        """Test a whole recording before it is pushed. Raises if it does not fit the array, beyond repair."""
        self._front_end.look_through(recording)
        return self

    def push(self, block: np.ndarray, last: bool = False, *, heading_deg: float | None = None) -> list[Frame]:
        """Take audio of any length, as (samples, channels), and return the frames that it finishes.

        `heading_deg` is the way that the body faces at the block's end. It holds until another is given.
        """
        if self._has_ended:
            raise HearwardError("This stream has been finished: call reset() to start another.")
        block = np.asarray(block)
        samples = len(block) if block.ndim else 0
        if heading_deg is not None:
            self._front_end.intake.pieces(block)  # raises now, or a refused block's heading would stay
            self._turn_to(heading_deg, samples)
        frames: list[Frame] = []
        for heard in self._front_end.push(block, last):
            if self.on_heard:
                self.on_heard(heard)
            if heard.working != self._working:
                self._use_microphones(heard.working)
            if len(heard.spectra):
                frames += self._frames(heard)
        if last:
            frames += self._decisions.finish()
        self._history.frames += frames
        self._samples, self._has_ended = self._samples + samples, last
        return frames

    def skip(self, samples: int) -> list[Frame]:
        """Pass over audio that was lost, so that later times stay right. Its frames hold no talker.

        This is far cheaper than pushing silence, which a program that has fallen behind could not afford.
        """
        if not isinstance(samples, Integral) or samples < 0:
            raise HearwardError(f"The number of samples to skip must be 0 or more, not {samples!r}.")
        hop = self.method.stride * self.method.stft.hop
        frame_samples = Fraction(float(self.rate)) * hop / self.method.stft.rate
        # Only a span that is whole in both samples and frames can be left out exactly.
        spans = max(samples - round(FLUSH_S * self.rate), 0) // frame_samples.numerator
        width = self._front_end.intake.width or self.array.stream_width
        frames = self.push(np.zeros((samples - spans * frame_samples.numerator, width), np.float32))
        self._front_end.skip(spans * frame_samples.denominator * hop)
        self._samples += spans * frame_samples.numerator
        self._history.skip(spans * frame_samples.denominator)
        frames += (empty := self._empty_frames(spans * frame_samples.denominator))
        self._history.frames += empty
        return frames

    def direction(self, start_s: float, end_s: float) -> Talker | None:
        """Where the sound between two times of the last 30 s came from, favouring what was new and loud."""
        return direction(self._history, self._selection, self.method, start_s, end_s)

    def finish(self) -> list[Frame]:
        """End the stream, and return the frames that were still held back."""
        return [] if self._has_ended else self.push(np.empty((0, 0), np.float32), last=True)

    def _use_microphones(self, working: tuple[int, ...]) -> None:
        if working:
            self.method.use_microphones(working)
            self._selection.use_microphones(working)
            self._history.use_microphones(working)
        self._working = working

    def _turn_to(self, heading_deg: float, samples: int) -> None:
        check_heading(heading_deg)
        if self._known_headings:
            raise HearwardError("Give the locator its headings beforehand, or with each block, not both.")
        self._turning = self._turning or Turning(Headings(), self.method, self.delay_s)
        headings, start_s = self._turning.headings, self._samples / self.rate
        headings.add(start_s, headings.at(math.inf) if headings else heading_deg)
        headings.add((self._samples + samples) / self.rate, heading_deg)
        headings.forget_before(start_s - FLUSH_S)

    def _frames(self, heard: Heard) -> list[Frame]:
        spectra, working, done = heard.spectra, heard.working, self._history.count
        self._history.add(spectra, heard.gain)
        if not working:
            return self._empty_frames(len(spectra) // self.method.stride)
        if len(working) < spectra.shape[1]:
            spectra = spectra[:, working]
        if self._turning:
            return self._decisions.push(*self._turning.score(spectra, done, self._selection))
        return self._decisions.push(self.method.push(spectra))

    def _empty_frames(self, count: int) -> list[Frame]:
        poses = self._turning.poses(self._history.count - count, count) if self._turning else ()
        return self._decisions.push(Scores(np.zeros((count, len(self.grid_deg)), np.float32)), poses)
