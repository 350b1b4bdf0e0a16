"""Looks at the microphones four times a second: for an offset, a fault, clipping, and a misfit."""

import numpy as np

from hearward.arrays import MicArray
from hearward.diagnosis.alarm import Alarm
from hearward.diagnosis.health import FAULTS, GLANCE, PERIOD, Health, clipping
from hearward.diagnosis.tape import Tape
from hearward.diagnosis.verdict import Repairs
from hearward.errors import HearwardError
from hearward.events import Event, EventKind, OnEvent

# A look is loud if it has this many times the power of the quietest.
LOUD = 3.0
# A channel clips if this share of a glance does, and until it has not for this long.
CLIPPED, CLIPPING_HOLD_S = 0.02, 10.0
# A stream is muted after this many silent looks, which are 10 s, or a third of them if it has never sounded.
MUTED_LOOKS = 39
ENDINGS: dict[EventKind, str] = {
    "clipping": "no longer clips",
    "inverted": "has the right polarity again",
    "line": "Both sides of the array can be told apart again",
    "too-few": "Enough microphones work again",
    "empty": "The microphones sound again",
    "misfit": "The sound fits the array again",
}


class Watch:
    """Hears the microphones at `rate`, while `tape` holds the stream that they came in.

    `repairs` are those that are known beforehand. With None, the sound is tested against the array.
    """

    def __init__(
        self,
        array: MicArray,
        channels: tuple[int, ...],
        rate: int,
        rounding: float,
        tape: Tape,
        repairs: Repairs | None,
        on_event: OnEvent,
    ) -> None:
        self._array, self._channels, self._rate, self._on_event = array, channels, rate, on_event
        self._standing: dict[tuple[EventKind, int | None], str] = {}
        self._health, self._tape = Health(array, rounding), tape
        self._alarm = Alarm(array, channels, tape, PERIOD / rate) if repairs is None else None
        if not self._alarm:
            tape.keep(GLANCE / rate)
        self._repairs, self._signs = repairs or Repairs(), np.ones(0, np.float32)
        self._quietest, self._silent_looks, self._is_muted = np.inf, 0, False
        self._clipped_s: dict[int, float] = {}
        self._peaks = [0.0] * len(array)
        self._working = tuple(range(len(array)))
        self._recent = np.zeros((2 * PERIOD, len(array)), np.float32)
        self._samples, self._next_look = 0, GLANCE
        self._averager = np.full(GLANCE, 1 / GLANCE, np.float32)
        self._offsets = np.zeros(len(array), np.float32)
        self._has_offsets = False
        self._drifts: list[float] | None = None
        self._report()

    def push(self, audio: np.ndarray) -> list[tuple[np.ndarray, tuple[int, ...]]]:
        """Cut (samples, microphones) into stretches, each with the microphones that work throughout it.

        None do, if those left cannot give a direction.
        """
        if len(audio) < self._next_look - self._samples and not (self._has_offsets or self._repairs.inverted):
            self._remember(audio)
            return [(audio, self._working)]
        stretches, start, done = [], 0, 0
        given, is_copy = audio, False
        while done < len(audio):
            end = min(done + self._next_look - self._samples, len(audio))
            if self._has_offsets or self._repairs.inverted:
                audio, is_copy = audio if is_copy else given.copy(), True
                audio[done:end] -= self._offsets
            self._remember(audio[done:end])
            if self._repairs.inverted:
                audio[done:end] *= self._signs
            done = end
            if self._samples == self._next_look:
                before = self._working
                self._look()
                if self._working != before:
                    stretches.append((audio[start:done], before))
                    start = done
        return [*stretches, (audio[start:], self._working)]

    def note_gap(self) -> None:
        """Audio was lost. The silence in its place is no fault, but some drivers then shift channels."""
        self._silent_looks = 0
        if self._alarm:
            self._alarm.wake()

    def _remember(self, audio: np.ndarray) -> None:
        at = PERIOD + self._samples % PERIOD
        self._recent[at : at + len(audio)] = audio
        self._samples += len(audio)

    def _look(self) -> None:
        end = PERIOD + min(self._samples, PERIOD)
        recent = self._recent[max(end - self._samples, 0) : end]
        glance = recent[-GLANCE:]
        means = self._averager.dot(glance)
        centred = np.subtract(glance, means, order="F").T
        covariance = np.vecdot(centred[:, None], centred).tolist()
        self._follow_offsets(means.tolist(), covariance)
        before = dict(self._health.faults)
        self._health.update(covariance, recent)
        has_changed = self._health.faults != before
        power = sum(row[index] for index, row in enumerate(covariance) if index not in self._health.faults)
        self._quietest = min(self._quietest, power or np.inf)
        is_loud, heard = (
            power > LOUD * self._quietest,
            (self._samples - 1) * round(self._tape.rate) // self._rate + 1,
        )
        if self._alarm and has_changed:
            self._alarm.wake()
        if self._alarm and self._samples >= PERIOD:
            broken = {self._channels[index] for index in self._health.faults}
            has_changed |= self._alarm.look(heard, is_loud, broken)
            self._repairs = self._alarm.repairs
            self._silent_looks = 0 if power or self._health.faults else self._silent_looks + 1
            patience = MUTED_LOOKS if self._quietest < np.inf else MUTED_LOOKS // 3
            was_muted, self._is_muted = self._is_muted, self._silent_looks > patience
            has_changed |= was_muted != self._is_muted
        if (
            self._clipped_s
            or self._samples % (4 * PERIOD) == 0
            or (is_loud and self._samples % (2 * PERIOD) == 0)
        ):
            has_changed |= self._follow_clipping(self._tape.before(heard, GLANCE / self._rate))
        if has_changed:
            self._report()
        self._next_look = self._samples // PERIOD * PERIOD + PERIOD
        if self._samples >= PERIOD:
            self._recent[:PERIOD] = self._recent[PERIOD:]

    def _follow_offsets(self, drifts: list[float], covariance: list[list[float]]) -> None:
        """An offset under the sound's level does no harm. One over it must repeat, which rumble does not."""
        for index, (drift, last) in enumerate(zip(drifts, self._drifts or drifts, strict=True)):
            if drift**2 * GLANCE > covariance[index][index] and abs(drift - last) < 0.1 * abs(drift):
                self._offsets[index] += drift
                self._has_offsets = True
                self._health.rounding = max(self._health.rounding, (1e-5 * drift) ** 2)
        self._drifts = drifts

    def _follow_clipping(self, glance: np.ndarray) -> bool:
        before, time_s = set(self._clipped_s), self._samples / self._rate
        tracks = glance.T.take(self._channels, 0)
        for index, (channel, (share, peak)) in enumerate(zip(self._channels, clipping(tracks), strict=True)):
            # Coarse audio stays at a value too, but a limit is not under what has lately been reached.
            self._peaks[index] = max(0.99 * self._peaks[index], peak)
            if share > CLIPPED and peak > 0.9 * self._peaks[index]:
                self._clipped_s[channel] = time_s
            elif self._clipped_s.get(channel, time_s) < time_s - CLIPPING_HOLD_S:
                del self._clipped_s[channel]
        return before != set(self._clipped_s)

    def _report(self) -> None:
        """Act on the faults that stand, and give an event for each that has begun or ended."""
        time_s, (left_out, inverted) = self._samples / self._rate, self._repairs
        standing: dict[tuple[EventKind, int | None], str] = {}
        for index, kind in self._health.faults.items():
            channel = self._channels[index]
            standing[kind, channel] = f"Channel {channel} {FAULTS[kind]} at {time_s:.1f} s, and is left out."
        standing |= {("copied", channel): f"{text} It is left out." for channel, text in left_out.items()}
        broken = {channel for _, channel in standing}
        standing |= {
            ("inverted", one): f"Channel {one} has reversed polarity, which is put right."
            for one in sorted(inverted)
        }
        for channel in self._clipped_s:
            standing["clipping", channel] = f"Channel {channel} clips at {time_s:.1f} s: lower its gain."
        self._health.ignored = [index for index, channel in enumerate(self._channels) if channel in left_out]
        self._signs = np.array([-1 if channel in inverted else 1 for channel in self._channels], np.float32)
        self._working = tuple(index for index, channel in enumerate(self._channels) if channel not in broken)
        try:
            if broken and self._array.subset(self._working).shape == "line" != self._array.shape:
                standing["line", None] = (
                    "The microphones left lie on a line, which cannot tell its two sides apart."
                )
        except HearwardError:
            text = f"The microphones left cannot give a direction. {self._array.silence_advice}"
            standing["too-few", None], self._working = text.strip(), ()
        if self._is_muted:
            text = self._array.silence_advice or "Check the device's mute button and capture volume."
            standing["empty", None] = f"Every microphone is silent. {text}"
        if self._alarm and self._alarm.refusal:
            standing["misfit", None], self._working = self._alarm.refusal, ()
        for key in [key for key in self._standing if key not in standing]:
            text = f"Channel {key[1]} " * (key[1] is not None) + ENDINGS.get(key[0], "works again")
            self._on_event(Event(time_s, key[0], f"{text} at {time_s:.1f} s.", key[1], is_over=True))
        for key, text in standing.items():
            if key not in self._standing:
                self._on_event(Event(time_s, key[0], text, key[1]))
        self._standing = standing
