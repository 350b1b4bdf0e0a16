"""From the user's audio to what methods and separation hear, with the microphones watched on the way."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.audio.intake import Intake, cut
from hearward.audio.recording import Recording
from hearward.audio.stft import StftStream
from hearward.diagnosis.health import rounding_of
from hearward.diagnosis.look_through import look_through
from hearward.diagnosis.tape import Tape
from hearward.diagnosis.verdict import Repairs
from hearward.diagnosis.watch import Watch
from hearward.errors import HearwardError
from hearward.events import Event, OnEvent
from hearward.methods import Method
from hearward.settings import Settings

# It takes up to this long to tell that a microphone never worked.
FROM_THE_START_S = 1.5


class Heard(NamedTuple):
    """A piece of the stream at the method's rate, throughout which `working` and `gain` hold."""

    start: int
    """The number of its first sample. It jumps over audio that was skipped."""
    audio: np.ndarray
    """(samples, microphones). It may be a view of the caller's block: copy what you keep."""
    spectra: np.ndarray
    """The STFT frames that it finishes, as (frames, microphones, bins)."""
    working: tuple[int, ...]
    """The microphones to use. There are none, if those left cannot give a direction."""
    gain: float
    """What the input, with integers scaled to 1, was multiplied by."""


_new_heard = partial(tuple.__new__, Heard)


class FrontEnd:
    """Every decision falls on a fixed sample and rests on earlier ones, so blocks may be cut anyhow."""

    def __init__(
        self, array: MicArray, rate: float, method: Method, settings: Settings, on_event: OnEvent
    ) -> None:
        self._array, self._method, self._settings, self._on_event = array, method, settings, on_event
        self.intake = Intake(array, rate, method.stft.rate, self._report)
        self.faults: dict[tuple[str, int | None], Event] = {}
        self._stft = StftStream(method.stft, len(array), method.stride)
        self._watch: Watch | None = None
        self._repairs = Repairs() if settings.trust_array else None
        self._tape, self._is_recording = Tape(rate), False
        self._samples = self._skipped = 0

    def look_through(self, recording: Recording) -> None:
        if self._watch:
            raise HearwardError(
                "A recording is looked through before any audio is pushed: call reset() first."
            )
        if not self._settings.trust_array:
            self._repairs, self._is_recording = look_through(recording, self._array), True

    def push(self, block: np.ndarray, last: bool = False) -> Iterator[Heard]:
        size, intake = self._method.piece_samples, self.intake
        for piece in intake.pieces(block):
            watch = self._watch or self._start_watch(piece)
            self._tape.add(piece)
            for taken, gain, is_mute in intake.push(piece):
                for stretch, working in watch.push(taken):
                    working = () if is_mute else working
                    for audio in cut(stretch, size):
                        start = self._samples
                        self._samples += len(audio)
                        yield _new_heard((start, audio, self._stft.push(audio), working, gain))
        if last:
            self._finish()

    def _start_watch(self, block: np.ndarray) -> Watch:
        stream = self.intake.channels, self._method.stft.rate, rounding_of(block), self._tape
        self._watch = Watch(self._array, *stream, self._repairs, self._report)
        return self._watch

    def _finish(self) -> None:
        self.intake.finish()
        # No talkers at all would pass for a recording in which nobody spoke.
        too_few = self.faults.get(("too-few", None)) if self._is_recording else None
        if too_few and too_few.time_s < FROM_THE_START_S:
            raise HearwardError(f"Too few microphones work anywhere in this recording. {too_few.message}")

    def skip(self, samples: int) -> None:
        """Move the clock on by so many samples at the method's rate."""
        self._samples += samples
        self._skipped += samples
        if self._watch:
            self._watch.note_gap()

    def _report(self, event: Event) -> None:
        if event.kind == "misfit" and self._is_recording:  # in speech that the look through it did not meet
            raise HearwardError(event.message)
        event = event._replace(time_s=event.time_s + self._skipped / self._method.stft.rate)
        self.faults[event.kind, event.channel] = event
        if event.is_over:
            del self.faults[event.kind, event.channel]
        self._on_event(event)
