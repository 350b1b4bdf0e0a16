"""What live audio goes through on its way to the outputs: the locator, with the time and the heading."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.events import Event, OnEvent, log_event
from hearward.live.clock import StreamClock
from hearward.live.headings import HeadingLog
from hearward.live.stream import Arrival, short_blocks
from hearward.locator import Locator
from hearward.results import Frame
from hearward.settings import Settings

if TYPE_CHECKING:
    from hearward.separation import Separated

LONGEST_SKIP_S = 60
# Audio that is this late, though it was waited for, follows a pause of the source or a change of the time.
PAUSE_S = 0.3
# The kinds of fault during which there are no directions.
STOPS_DIRECTIONS = {"too-few", "misfit", "empty", "device-lost", "failure"}


class Step(NamedTuple):
    """What one piece of the input brought."""

    frames: list[Frame]
    block: np.ndarray | None = None
    """The input itself, unless it was lost."""
    separated: "Separated | None" = None


Output = Callable[[Step], None]


class Pipeline:
    """With `separate`, steps hold each talker's audio, and with `direction_deg` that direction's."""

    def __init__(
        self,
        array: MicArray,
        rate: float,
        settings: Settings | None = None,
        *,
        on_event: OnEvent = log_event,
        headings: HeadingLog | None = None,
        separate: bool = False,
        direction_deg: float | None = None,
    ) -> None:
        self.locator = Locator(array, rate, settings, on_event=on_event)
        self.headings = headings or HeadingLog()
        self._separator = None
        if separate or direction_deg is not None:
            from hearward.separation import Separator

            self._separator = Separator(self.locator, direction_deg, tracks=separate)
        self._engine = self._separator or self.locator
        self._clock = StreamClock()
        self._samples = 0
        self._stamp_s = -math.inf
        self._source_faults: tuple[Event, ...] = ()

    @property
    def time_s(self) -> float:
        """How much of the stream has gone by."""
        return self._samples / self.locator.rate

    @property
    def faults(self) -> tuple[Event, ...]:
        """The source's and the microphones' faults that have begun and not ended."""
        return self._source_faults + self.locator.faults

    def stream_time_s(self, time_s: float) -> float:
        """From a time on the stream's clock or on the computer's, whichever is now nearer to it."""
        start_s = self._clock.start_s
        return time_s - start_s if time_s > self.time_s + start_s / 2 else time_s

    def take(self, arrival: Arrival, is_fresh: bool = True, now_s: float | None = None) -> list[Step]:
        """`is_fresh` says that it did not lie waiting. `now_s` is when it came, if not the present time."""
        if isinstance(arrival, Event):
            if arrival.kind != "overrun":
                self._source_faults = () if arrival.is_over else (arrival,)
            self.locator.on_event(arrival)
            return []
        rate, now_s = self.locator.rate, time.time() if now_s is None else now_s
        end_s = self.time_s + (arrival if isinstance(arrival, int) else len(arrival)) / rate
        if end_s > self.time_s and self._clock.lag_s(end_s, now_s) > PAUSE_S and is_fresh:
            self._clock.start_s = now_s - end_s
        # Audio that is piped in faster than it was recorded would otherwise make the time run backwards.
        self._stamp_s = min(self._stamp_s, now_s)
        if isinstance(arrival, int):
            most = round(LONGEST_SKIP_S * rate)
            self._samples += arrival
            return [self._step(self._engine.skip(min(arrival - at, most))) for at in range(0, arrival, most)]
        # A heading, or a choice among voices, holds for a whole block.
        blocks = short_blocks(arrival, rate) if self._separator or self.headings.is_known else [arrival]
        return [self._push(block) for block in blocks]

    def finish(self) -> Step:
        return self._step(self._engine.finish())

    def _push(self, block: np.ndarray) -> Step:
        self._samples += len(block)
        heading_deg = self.headings.at(self._clock.start_s + self.time_s)
        return self._step(self._engine.push(block, heading_deg=heading_deg), block)

    def _step(self, result: "list[Frame] | Separated", block: np.ndarray | None = None) -> Step:
        frames, separated = (result, None) if isinstance(result, list) else (result.frames, result)
        stamped = []
        for frame in frames:
            self._stamp_s = max(self._stamp_s, self._clock.start_s + frame.time_s)
            stamped.append(frame._replace(unix_time_s=self._stamp_s))
        return Step(stamped, block, separated)
