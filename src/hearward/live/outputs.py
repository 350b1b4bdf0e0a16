"""Writers as live outputs: flushed after every frame, and finished however the stream ends."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO, cast

from hearward.errors import HearwardError
from hearward.formats import FORMATS, Writer
from hearward.live.consumers import Consumer
from hearward.live.stream import Output
from hearward.locator import Locator
from hearward.results import Frame


@contextmanager
def to_stream(kind: type[Writer], stream: TextIO, name: str = "live") -> Iterator[Output]:
    writer = kind(stream, name)

    def write(frames: Sequence[Frame]) -> None:
        writer.write(frames)
        stream.flush()

    try:
        yield write
    finally:
        writer.close()
        stream.flush()


@contextmanager
def to_file(path: Path) -> Iterator[Output]:
    kind = FORMATS[format_to_save(path)]
    name = path.name[: -len(kind.suffix)] or "live"
    with path.open("x", encoding="utf-8", newline="\n") as file, to_stream(kind, file, name) as output:
        yield output


@contextmanager
def to_consumer(kind: type[Writer], address: tuple[str, int]) -> Iterator[Output]:
    with closing(Consumer(address)) as consumer, to_stream(kind, cast(TextIO, consumer)) as output:
        yield output


@contextmanager
def to_plot(path: Path, locator: Locator, title: str) -> Iterator[Output]:
    from hearward.formats.plot import Plot, check_plot_path

    check_plot_path(path)
    plot = Plot(locator.array, locator.rotate_deg)
    try:
        yield plot.write
    finally:
        if plot.frame_count:
            plot.save(path, title)


def format_to_save(path: Path) -> str:
    """The format that a new file's name asks for. Live results cannot be made again, so none is replaced."""
    if path.exists():
        raise HearwardError(f"{path} already exists: remove it, or save under another name.")
    if not path.parent.is_dir():
        raise HearwardError(f"{path} cannot be saved: there is no folder {path.parent}.")
    fitting = [name for name, kind in FORMATS.items() if path.name.lower().endswith(kind.suffix)]
    if not fitting:
        suffixes = ", ".join(kind.suffix for kind in FORMATS.values())
        raise HearwardError(f"The name {path} gives no format: end it in one of {suffixes}.")
    return max(fitting, key=lambda name: len(FORMATS[name].suffix))
