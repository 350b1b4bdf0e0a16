"""What every writer is: a stream's frames in, text out."""

from collections.abc import Sequence
from typing import ClassVar, TextIO

import numpy as np

from hearward.printable import printable
from hearward.results import Frame, Talker

# From here on, an azimuth would be rounded up to 360.
LAST_AZIMUTH_DEG = 359.95


class Writer:
    """Writes as the frames come, in constant memory. Flushing and closing the stream are the caller's."""

    suffix: ClassVar[str]
    lists_turns: ClassVar[bool] = False
    header: ClassVar[str] = ""

    def __init__(
        self, stream: TextIO, recording_name: str = "recording", grid_deg: np.ndarray | None = None
    ) -> None:
        self._stream, self._grid_deg = stream, grid_deg
        self._recording_name = printable(recording_name)
        # Held back until there are results, so that input which is refused leaves no output.
        self._unwritten = self.header

    def write(self, frames: Sequence[Frame]) -> None:
        if frames:
            self._put(self._text(frames))

    def close(self) -> None:
        """Write what was still held back."""
        self._put(self._last_text())

    def _put(self, text: str) -> None:
        self._stream.write(self._unwritten + text)
        self._unwritten = ""

    def _text(self, frames: Sequence[Frame]) -> str:
        raise NotImplementedError

    def _last_text(self) -> str:
        return ""


def fixed(value: float, digits: int) -> str:
    """With that many decimals, and never as minus zero."""
    text = f"{value:.{digits}f}"
    return text[1:] if text[0] == "-" and not float(text) else text


def azimuth_text(azimuth_deg: float) -> str:
    """To a tenth of a degree, and never rounded up to 360."""
    return f"{azimuth_deg:.1f}" if azimuth_deg < LAST_AZIMUTH_DEG else "0.0"


def numbered(frame: Frame) -> dict[int, Talker]:
    """A frame's talkers by track, or by rank where they are not tracked."""
    return {talker.track_id or rank: talker for rank, talker in enumerate(frame.talkers, 1)}
