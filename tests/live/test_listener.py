import asyncio
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from hearward import HearwardError, demo
from hearward.events import Event
from hearward.live.listener import Listener
from hearward.live.pipeline import Pipeline
from hearward.live.stream import Source, overrun

AUDIO, RATE = soundfile.read(demo.AUDIO, dtype="float32")


def listener(blocks, **options):
    closed = threading.Event()
    source = Source("test", RATE, 4, iter(blocks), closed.set)
    return Listener(source, Pipeline(demo.array(), RATE, **options)), closed


def then_nothing(block):
    yield block
    while True:
        time.sleep(0.01)
        yield 0


def test_a_loop_runs_off_the_main_thread_and_is_closed_from_another():
    frames, closed = listener(then_nothing(AUDIO[: 2 * RATE]))
    loop = iter(frames)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(next, loop).result().time_s == pytest.approx(0.032)
        rest = pool.submit(list, loop)
        frames.close()
        assert rest.result(30)[-1].talkers[0].azimuth_deg == pytest.approx(60, abs=5)
    assert closed.is_set()
    with pytest.raises(HearwardError, match="listen"):
        list(frames)


def test_direction_takes_either_clock():
    frames, _ = listener([AUDIO[: 2 * RATE]])
    last = list(frames)[-1]
    start_s = last.unix_time_s - last.time_s
    assert frames.direction(1, 1.9).azimuth_deg == pytest.approx(60, abs=5)
    assert frames.direction(start_s + 1, start_s + 1.9).azimuth_deg == pytest.approx(60, abs=5)
    with pytest.raises(HearwardError, match="last 30"):
        frames.direction(start_s - 60, start_s - 59)


def test_leaving_a_loop_closes_the_source():
    frames, closed = listener(itertools.repeat(AUDIO[:512]))
    for _ in frames:
        break
    assert closed.is_set()


def test_async_for_leaves_the_event_loop_free_and_can_be_cancelled():
    frames, closed = listener(then_nothing(AUDIO[:5120]))
    times_s = []

    async def follow():
        async for frame in frames:
            times_s.append(frame.time_s)

    async def main():
        task = asyncio.create_task(follow())
        while len(times_s) < 10:
            await asyncio.sleep(0.01)
        task.cancel()

    asyncio.run(main())
    assert times_s == pytest.approx(0.032 * np.arange(1, 11))
    assert closed.wait(30)


def test_a_lost_device_stands_as_a_fault_and_an_overrun_does_not():
    lost, told = Event(0, "device-lost", "Gone."), []
    pipeline = Pipeline(demo.array(), RATE, on_event=told.append)
    standing = []
    for event in overrun(1, 0), lost, lost._replace(is_over=True):
        pipeline.take(event)
        standing.append(pipeline.faults)
    assert standing == [(), (lost,), ()]
    assert len(told) == 3


def test_frames_have_the_time_of_their_sound_not_of_their_arrival():
    pipeline = Pipeline(demo.array(), RATE)

    def starts_s(now_s, is_fresh=True, samples=512):
        steps = pipeline.take(AUDIO[:samples], is_fresh, now_s)
        return [frame.unix_time_s - frame.time_s for step in steps for frame in step.frames]

    assert starts_s(1000.128, samples=2048) == pytest.approx([1000] * 4, abs=1e-3)
    assert starts_s(1000.2) == pytest.approx([1000], abs=1e-3)  # jitter
    assert starts_s(1003, is_fresh=False) == pytest.approx([1000], abs=1e-3)  # the program had stalled
    assert starts_s(1060.224) == pytest.approx([1060], abs=1e-3)  # the recorder had paused
    assert starts_s(500.256) == pytest.approx([500], abs=1e-3)  # the clock was set back


def test_time_does_not_run_backwards_when_a_file_is_piped_in():
    frames, _ = listener(np.array_split(AUDIO[: 2 * RATE], 4))
    assert (np.diff([frame.unix_time_s for frame in frames]) >= 0).all()
