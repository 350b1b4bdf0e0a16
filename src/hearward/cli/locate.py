"""`hearward locate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hearward.cli import options


def command(
    audio: Annotated[
        list[Path], Argument(help="An audio file, - for standard input, or one mono file a microphone.")
    ],
    array: options.Array,
    channels: options.Channels = None,
    scale: options.Scale = 1.0,
    invert: options.Invert = None,
    method: options.Method = None,
    model: options.Model = None,
    talkers: options.Talkers = None,
    max_talkers: options.MaxTalkers = 4,
    format: Annotated[str, Option(metavar="NAME")] = "table",
) -> None:
    """Tell where each talker is in a recording."""
    from hearward import Locator, load_array
    from hearward.audio.files import open_recording
    from hearward.formats import open_writer
    from hearward.recordings import frames_of

    microphones = load_array(array, channels, scale=scale, invert=invert)
    with open_recording(audio) as recording:
        microphones.pick(recording.channels)
        locator = Locator(
            microphones, recording.rate, method=method, model=model, talkers=talkers, max_talkers=max_talkers
        )
        writer = open_writer(format, sys.stdout, recording.name)
        for frames in frames_of(recording, locator):
            writer.write(frames)
        writer.close()
