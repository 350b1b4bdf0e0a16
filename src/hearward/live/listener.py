"""Following a live source, in a `for` or an `async for`."""

import threading
import time
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hearward.arrays import ArraySource, load_array
from hearward.errors import HearwardError
from hearward.events import Event, OnEvent, log_event
from hearward.live.pipeline import Pipeline, Step
from hearward.live.stream import Source
from hearward.results import Frame, Talker
from hearward.settings import Settings
from hearward.tracking.direction import check_span

if TYPE_CHECKING:
    from hearward.separation import Voice

# A block that was waited for this long did not lie in a buffer.
FRESH_S = 0.005


class Listener:
    """The frames of a live source. It can be gone through once, and the source is closed afterwards.

    `close`, `direction` and `set_heading` may be called from any thread.
    """

    def __init__(
        self, source: Source, pipeline: Pipeline, on_voice: "Callable[[Voice], None] | None" = None
    ) -> None:
        self.locator = pipeline.locator
        self._source, self._pipeline, self._on_voice = source, pipeline, on_voice
        self._lock = threading.RLock()
        self._has_begun = self._is_closed = False

    @property
    def faults(self) -> tuple[Event, ...]:
        """The events that have begun and not ended."""
        return self._pipeline.faults

    def direction(self, start_s: float, end_s: float) -> Talker | None:
        """Where the sound came from, as `Locator.direction` says. The times may be Unix times."""
        check_span(start_s, end_s)
        with self._lock:
            return self.locator.direction(*map(self._pipeline.stream_time_s, (start_s, end_s)))

    def set_heading(self, heading_deg: float, unix_time_s: float | None = None) -> None:
        """Say which way the body faces now, or faced at that time. Azimuths are then in the room's frame."""
        self._pipeline.headings.add(heading_deg, unix_time_s)

    def steps(self) -> Generator[Step, None, None]:
        """Go on until the source ends or fails. What was held back comes out in both cases."""
        with self._lock:
            if self._has_begun:
                raise HearwardError("This listener has been used: call listen() again for another.")
            self._has_begun = True
        with closing(self._source):
            try:
                asked_s = time.monotonic()
                while not self._is_closed and (arrival := next(self._source.blocks, None)) is not None:
                    with self._lock:
                        steps = self._pipeline.take(arrival, time.monotonic() - asked_s > FRESH_S)
                    if steps:
                        yield from steps
                        asked_s = time.monotonic()
            except HearwardError:
                yield self._pipeline.finish()
                raise
            yield self._pipeline.finish()

    def close(self) -> None:
        """End the loop that is running over this listener, within a moment."""
        with self._lock:
            self._is_closed = True
            if not self._has_begun:
                self._source.close()

    def __iter__(self) -> Iterator[Frame]:
        with closing(self.steps()) as steps:
            for step in steps:
                yield from self._hand_over(step)

    async def __aiter__(self) -> AsyncIterator[Frame]:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        steps, worker = self.steps(), ThreadPoolExecutor(1)
        try:
            while step := await asyncio.wrap_future(worker.submit(next, steps, None)):
                for frame in self._hand_over(step):
                    yield frame
        finally:
            # After a cancellation, the worker is still waiting for audio.
            self._is_closed = True
            worker.submit(steps.close)
            worker.shutdown(wait=False)

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _hand_over(self, step: Step) -> list[Frame]:
        if self._on_voice and step.separated:
            for voice in step.separated.voices:
                self._on_voice(voice)
        return step.frames


def listen(
    array: ArraySource,
    device: str | int | None = None,
    *,
    rate: int | None = None,
    reconnect: bool = True,
    on_event: OnEvent = log_event,
    on_voice: "Callable[[Voice], None] | None" = None,
    settings: Settings | None = None,
    **options: Any,
) -> Listener:
    """Follow the talkers at a sound card: `for frame in hearward.listen("respeaker-usb-v2")`.

    `device` is a number or part of a name, and `options` are fields of `Settings`. With `reconnect`, a
    device that is unplugged is waited for. `on_voice` is given each talker's own audio as it comes.
    """
    from hearward.live.soundcard import open_sound_card

    array, settings = load_array(array), replace(settings or Settings(), **options)
    source = open_sound_card(array, None if device is None else str(device), rate, reconnect=reconnect)
    try:
        pipeline = Pipeline(array, source.rate, settings, on_event=on_event, separate=bool(on_voice))
    except BaseException:
        source.close()
        raise
    return Listener(source, pipeline, on_voice)
