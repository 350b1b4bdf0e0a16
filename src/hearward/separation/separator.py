"""Audio in, each talker's voice out. Files and live audio take this one path."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import compress
from numbers import Real
from typing import NamedTuple

import numpy as np

from hearward.audio import RATE
from hearward.audio.stft import StftStream
from hearward.directions import azimuth_gap_deg, azimuth_of, unit_vector
from hearward.errors import HearwardError
from hearward.front_end import Heard
from hearward.locator import Locator
from hearward.results import Frame
from hearward.separation.cells import FRAME_S, STFT
from hearward.separation.chain import Chain
from hearward.separation.guide import Sighting
from hearward.separation.post_filter import PostFilterSource, open_post_filter
from hearward.separation.voices import FIXED_TRACK, Separated, Voice

# A talker this near the fixed direction is the one who is meant.
NEAR_FIXED_DEG = 20.0


class _Waiting(NamedTuple):
    """Frames whose talkers the locator has yet to give. Without `spectra`, nothing could be heard."""

    frames: int
    spectra: np.ndarray | None = None
    working: tuple[int, ...] = ()


class Separator:
    """Gives the audio of each talker whom `locator` follows. Push to this, and no longer to the locator.

    `direction_deg` adds the track `FIXED_TRACK`, which is always there and holds whoever speaks from that
    azimuth; `tracks=False` then leaves out the others. With `causal=False` the audio is cleaner, but comes
    in pieces of 16 s and up to 23 s late. `post_filter` is a folder that `hearward train` wrote.
    """

    def __init__(
        self,
        locator: Locator,
        direction_deg: float | None = None,
        *,
        tracks: bool = True,
        causal: bool = True,
        post_filter: PostFilterSource = None,
    ) -> None:
        if not isinstance(locator, Locator):
            raise HearwardError("A Separator is made from a Locator, as in Separator(Locator(array, rate)).")
        if locator.settings.talkers:
            raise HearwardError("Separating needs tracks, and with a given number of talkers there are none.")
        if locator.method.stft.rate != RATE:
            raise HearwardError(f"Separating needs a method that listens at {RATE} Hz.")
        if direction_deg is None and not tracks:
            raise HearwardError("Without tracks or a direction there is nothing to separate.")
        if direction_deg is not None and not (
            isinstance(direction_deg, Real) and math.isfinite(direction_deg)
        ):
            raise HearwardError(f"The direction must be a number of degrees, not {direction_deg!r}.")
        self.locator, self._direction_deg = locator, direction_deg
        self._has_tracks, self._causal, self._post_filter = tracks, causal, open_post_filter(post_filter)
        locator.on_heard = self._hear
        self.reset()

    def reset(self) -> None:
        """Start a new stream, at time 0."""
        self.locator.reset()
        array, start = self.locator.array, -STFT.hop - round(self.locator.delay_s * RATE)
        self._chains = {
            is_fixed: Chain(array, self._causal, self._post_filter, start)
            for is_fixed in [False] * self._has_tracks + [True] * (self._direction_deg is not None)
        }
        self._stft = StftStream(STFT, len(array))
        self._waiting: deque[_Waiting] = deque()
        self._located: deque[Frame] = deque()
        self._newest = Frame(0.0, (), np.empty(0))
        self._working: tuple[int, ...] = ()
        self._taken = self._heard = self._done = self._given = 0
        """Samples of input, samples at 16 kHz, frames separated, and samples given out."""
        self._has_ended = False

    def push(self, block: np.ndarray, last: bool = False, *, heading_deg: float | None = None) -> Separated:
        """Take audio of any length, as `Locator.push` does, and return the frames and voices it finishes."""
        frames = self.locator.push(block, last, heading_deg=heading_deg)
        self._taken += len(block)
        return self._advance(frames, last)

    def skip(self, samples: int) -> Separated:
        """Pass over audio that was lost, so that later times stay right. Every track is silent in it."""
        frames = self.locator.skip(samples)
        self._taken += samples
        return self._advance(frames, last=False)

    def finish(self) -> Separated:
        """End the stream, and return what was still held back. Each track is then as long as the input."""
        if self._has_ended:
            return Separated([], [], self._given, self._given)
        return self._advance(self.locator.finish(), last=True)

    def _hear(self, heard: Heard) -> None:
        self._pass_silence(heard.start - self._heard)
        self._working = heard.working
        # The gain that a faint stretch was given would otherwise stay on the voices that follow it.
        self._transform(heard.audio * np.float32(1 / heard.gain) if heard.gain > 1 else heard.audio)

    def _pass_silence(self, samples: int) -> None:
        """Only as much is transformed as brings out what came before."""
        if samples > 0:
            frames = max(samples - STFT.size - STFT.hop, 0) // STFT.hop
            self._transform(np.zeros((samples - frames * STFT.hop, len(self.locator.array)), np.float32))
            self._waiting += [_Waiting(frames)] * bool(frames)
            self._heard += frames * STFT.hop

    def _transform(self, audio: np.ndarray) -> None:
        self._heard += len(audio)
        if len(spectra := self._stft.push(audio)):
            self._waiting.append(_Waiting(len(spectra), spectra if self._working else None, self._working))

    def _advance(self, frames: list[Frame], last: bool) -> Separated:
        self._located += frames
        length = round(self._taken * RATE / self.locator.rate)
        if last:
            self._pass_silence(length + round(self.locator.delay_s * RATE) + STFT.size - self._heard)
        next_s = (self._located[-1] if self._located else self._newest).time_s + self.locator.frame_s
        self._separate(math.inf if last else math.ceil(next_s / FRAME_S - 1e-4) - 1)
        voices: list[Voice] = []
        for is_fixed, chain in self._chains.items():
            if last:
                chain.rest(1)
            voices += [each for each in chain.synthesis.take() if (each.track_id == FIXED_TRACK) == is_fixed]
        start, end = self._given, min(max(chain.synthesis.end, 0), length)
        self._given, self._has_ended = end, last
        voices = [
            Voice(key, max(first, 0), samples[max(-first, 0) : max(end - first, 0)])
            for key, first, samples in voices
        ]
        return Separated(frames, [voice for voice in voices if len(voice.samples)], start, end)

    def _separate(self, ready: float) -> None:
        """Separate the waiting frames, up to the number that the locator has answered for."""
        while self._waiting and self._done < ready:
            frames, spectra, working = self._waiting.popleft()
            if (count := int(min(frames, ready - self._done))) < frames:
                self._waiting.appendleft(
                    _Waiting(frames - count, None if spectra is None else spectra[count:], working)
                )
            numbers = range(self._done + 1, self._done + count + 1)
            self._done += count
            if spectra is None:
                self._frame_at(self._done)
                for chain in self._chains.values():
                    chain.rest(count)
                continue
            located = [self._frame_at(number) for number in numbers]
            for is_fixed, chain in self._chains.items():
                chain.push(spectra[:count], working, self._sightings(located, is_fixed))

    def _frame_at(self, number: int) -> Frame:
        """The locator's newest frame when so many of separation's have ended."""
        while self._located and self._located[0].time_s / FRAME_S < number + 1e-4:
            self._newest = self._located.popleft()
        return self._newest

    def _sightings(self, frames: list[Frame], is_fixed: bool) -> Iterator[dict[int, Sighting]]:
        turns_deg = [self.locator.rotate_deg + (frame.heading_deg or 0.0) for frame in frames]
        turned = list(zip(frames, turns_deg, strict=True))
        azimuths_deg = [talker[0] - turn_deg for frame, turn_deg in turned for talker in frame.talkers]
        elevations_deg = [talker[1] or 0.0 for frame in frames for talker in frame.talkers]
        sightings = map(Sighting, zip(*unit_vector(azimuths_deg, elevations_deg).T.tolist(), strict=True))
        for frame, turn_deg in turned:
            seen = {talker.track_id or 0: next(sightings) for talker in frame.talkers}
            if is_fixed and self._direction_deg is not None:
                seen = _with_fixed(seen, self.locator.array.fold(unit_vector(self._direction_deg - turn_deg)))
            yield seen


def _with_fixed(seen: dict[int, Sighting], wanted: np.ndarray) -> dict[int, Sighting]:
    """Whoever is near the wanted direction becomes the fixed track, which is there even if nobody is."""
    azimuths_deg = azimuth_of(np.array([wanted, *(each.direction for each in seen.values())]))
    near = list(compress(seen, azimuth_gap_deg(azimuths_deg[1:], azimuths_deg[0]) <= NEAR_FIXED_DEG))
    others = {key: each for key, each in seen.items() if key not in near}
    return others | {FIXED_TRACK: seen[near[0]] if near else Sighting(tuple(wanted), is_located=False)}
