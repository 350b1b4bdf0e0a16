"""Locating the talkers of a whole recording."""

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np

from hearward.arrays import ArraySource, load_array
from hearward.arrays.layout import ChannelList
from hearward.audio.files import AudioFiles, Recording, open_recording
from hearward.errors import HearwardError
from hearward.locator import Locator
from hearward.progress import Progress
from hearward.results import Frame, Result


def locate(
    audio: AudioFiles | np.ndarray,
    array: ArraySource,
    rate: float | None = None,
    *,
    channels: ChannelList | None = None,
    **options: Any,
) -> Result:
    """Locate the talkers in a file, in one mono file for each microphone, or in samples at `rate`.

    Samples are (samples, channels), of any number type. The other options are `Locator`'s.
    """
    array = load_array(array, channels)
    if _names_files(audio):
        with open_recording(audio) as recording:  # type: ignore[arg-type]
            if rate not in (None, recording.rate):
                raise HearwardError(f"The file is at {recording.rate} Hz, not {rate:g}: leave the rate out.")
            locator = Locator(array, recording.rate, **options)
            frames = [frame for some in frames_of(recording, locator) for frame in some]
    elif rate is None:
        raise HearwardError("Samples need their rate, as in locate(samples, array, rate=16_000).")
    else:
        locator = Locator(array, rate, **options)
        frames = locator.push(np.asarray(audio)) + locator.finish()
    return Result(tuple(frames), locator.grid_deg)


def frames_of(recording: Recording, locator: Locator, progress: bool = True) -> Iterator[list[Frame]]:
    """The frames of a recording, a block's worth at a time."""
    report = Progress(recording.name, recording.duration_s, "s of audio")
    for block in recording.blocks:
        yield locator.push(block)
        if progress:
            report.advance(len(block) / recording.rate)
    yield locator.finish()


def _names_files(audio: object) -> bool:
    names = audio if isinstance(audio, Sequence) and not isinstance(audio, str) else [audio]
    return all(isinstance(name, str | PathLike) for name in names)
