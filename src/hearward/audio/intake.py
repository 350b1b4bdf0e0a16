"""From the user's audio to the microphones' channels, at the method's rate."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from hearward.arrays import MicArray
from hearward.arrays.geometry import MAX_CHANNELS, MAX_MICROPHONES
from hearward.audio.level import GainControl
from hearward.audio.resampling import Resampler
from hearward.errors import HearwardError
from hearward.events import Event, EventKind, OnEvent

MIN_RATE_HZ, MAX_RATE_HZ = 8_000, 384_000
# A long block is taken this much at a time, so that its copies stay small.
PIECE_S = 2.048
# Microphones this far below the device's other channels are empty.
EMPTY = 1e-3
NOT_FINITE = "The audio has samples that are NaN or infinite: they are taken as 0."


def check_rate(rate: float) -> None:
    if not isinstance(rate, Real) or not MIN_RATE_HZ <= rate <= MAX_RATE_HZ:
        raise HearwardError(f"The sample rate must be from {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz, not {rate}.")


def check_audio(block: np.ndarray, array: MicArray) -> None:
    if block.dtype.kind not in "fiu":
        raise HearwardError(f"Audio must be real numbers, not {block.dtype}.")
    if block.ndim != 2:
        raise HearwardError(f"Audio must be (samples, channels), but this has the shape {block.shape}.")
    samples, width = block.shape
    expected = len(array), array.stream_width
    # With chosen channels, a short block of a wide stream is no mistake.
    widest = MAX_CHANNELS if array.channels and not array.device_channels else array.stream_width
    if (samples in expected and width > widest) or (samples <= MAX_MICROPHONES and width > MAX_CHANNELS):
        raise HearwardError(f"The audio looks transposed: it is {block.shape}, not (samples, channels).")
    if width > MAX_CHANNELS:
        raise HearwardError(f"The audio has {width} channels; the limit is {MAX_CHANNELS}.")


def cut(audio: np.ndarray, size: int) -> Sequence[np.ndarray]:
    """In pieces of at most `size` samples, of which none is empty."""
    if 0 < len(audio) <= size:
        return (audio,)
    return [audio[start : start + size] for start in range(0, len(audio), size)]


class Intake:
    """Checks the audio, picks the microphones' channels, and brings them to a safe level and `to_rate`."""

    def __init__(self, array: MicArray, rate: float, to_rate: int, on_event: OnEvent) -> None:
        check_rate(rate)
        self._array, self._rate, self._on_event = array, round(rate), on_event
        self._resampler = None if self._rate == to_rate else Resampler(self._rate, to_rate, len(array))
        self.delay_s = self._resampler.delay_s if self._resampler else 0.0
        self._level = GainControl(self._rate // 4, lambda: self._report("not-finite", NOT_FINITE))
        self._piece = round(PIECE_S * self._rate)
        self.width = self._samples = self._next_comparison = self._empty_count = 0
        self._is_mute = False

    def pieces(self, block: np.ndarray) -> Sequence[np.ndarray]:
        """A block as the pieces to push. Raises if it is no audio of this stream."""
        if not block.size:
            return ()
        if block.ndim != 2 or block.shape[1] != self.width or block.dtype.kind not in "fiu":
            self._start(block)
        return cut(block, self._piece)

    def push(self, piece: np.ndarray) -> list[tuple[np.ndarray, float, bool]]:
        """Give runs of audio, each with its gain, and whether the microphones have yet to sound."""
        audio = piece if self._columns is None else piece[:, self._columns]
        runs: list[tuple[np.ndarray, float, bool]] = []
        if self._others and self._samples + len(piece) >= self._next_comparison:
            self._compare_with_others(piece, audio)
        if self._is_mute:
            silent = int(audio.any(1).argmax()) if audio.any() else len(audio)
            self._is_mute = silent == len(audio)
            self._add_runs(audio[:silent], True, runs)
            audio = audio[silent:]
        self._add_runs(audio, False, runs)
        self._samples += len(piece)
        return runs

    def finish(self) -> None:
        if self._empty_count:
            self._warn_of_empty_microphones()

    def _start(self, block: np.ndarray) -> None:
        check_audio(block, self._array)
        width = block.shape[1]
        if self.width:
            raise HearwardError(f"This block has {width} channels, but those before it had {self.width}.")
        self.channels = channels = self._array.pick(width)
        for channel in set(self._array.inverted) - set(channels):
            raise HearwardError(f"Channel {channel} cannot be inverted: it is not one of the microphones.")
        is_run = channels == tuple(range(channels[0], channels[-1] + 1))
        columns = slice(channels[0], channels[-1] + 1) if is_run else list(channels)
        self._columns = None if columns == slice(0, width) else columns
        self._signs = np.array(
            [-1 if channel in self._array.inverted else 1 for channel in channels], np.float32
        )
        self._others = sorted(set(range(width)) - set(channels))
        # Until the microphones first sound, the rest of a device's stream must not pass for a direction.
        self._is_mute = bool(self._others)
        self.width = width

    def _add_runs(self, block: np.ndarray, is_mute: bool, runs: list[tuple[np.ndarray, float, bool]]) -> None:
        for audio, gain in self._level.runs(block):
            if self._array.inverted:
                audio = audio * self._signs
            runs.append((self._resampler.push(audio) if self._resampler else audio, gain, is_mute))

    def _compare_with_others(self, piece: np.ndarray, audio: np.ndarray) -> None:
        """At most once a second, see whether only the device's other channels sound. This only warns."""
        self._next_comparison = self._samples + len(piece) + self._rate
        some = slice(None, None, len(piece) // 128 + 1)
        others = np.abs(piece[some, self._others], dtype=float).max()
        if others:
            self._empty_count = (
                self._empty_count + 1 if np.abs(audio[some], dtype=float).max() < EMPTY * others else 0
            )
        if self._empty_count == 2:
            self._warn_of_empty_microphones()

    def _warn_of_empty_microphones(self) -> None:
        self._report(
            "empty",
            "The microphone channels are empty, and only the processed or playback channels carry sound, "
            "so there is no direction: check the device's firmware, routing and mute button.",
        )
        self._others, self._empty_count = [], 0

    def _report(self, kind: EventKind, message: str) -> None:
        self._on_event(Event(self._samples / self._rate, kind, message))
