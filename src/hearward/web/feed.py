"""What the page is told. The audio's thread only leaves its latest here; browsers help themselves."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from hearward.formats.colours import TRACK_COLOURS, UNTRACKED_COLOUR
from hearward.live.stream import Source
from hearward.locator import Locator
from hearward.results import Frame

HISTORY_S = 30
METER_BLOCKS = 2
SILENCE_DB = -120


class Feed:
    def __init__(self, source: Source, locator: Locator) -> None:
        array = locator.array
        self.setup = {
            "source": source.name,
            "rate": source.rate,
            "channels": source.channels,
            "array": array.name,
            "positions_m": array.centred_m.tolist(),
            "microphone_channels": array.pick(source.channels),
            "rotate_deg": locator.rotate_deg,
            "ignore_deg": locator.ignore_deg,
            "grid_deg": locator.grid_deg.tolist(),
            "frame_s": locator.frame_s,
            "history_s": HISTORY_S,
            "colours": [UNTRACKED_COLOUR, *TRACK_COLOURS],
        }
        self._frames: deque[Frame] = deque(maxlen=round(HISTORY_S / locator.frame_s))
        self._blocks = deque([np.zeros((1, source.channels))], METER_BLOCKS)

    def write(self, frames: Sequence[Frame]) -> None:
        self._frames.extend(frames)

    def meter(self, block: np.ndarray) -> None:
        self._blocks.append(block)

    def since(self, time_s: float) -> dict[str, Any] | None:
        """The frames after `time_s` that are still kept, with the present scores and levels."""
        frames = [frame for frame in self._frames.copy() if frame.time_s > time_s]
        if not frames:
            return None
        return {
            "frames": [
                {"time_s": frame.time_s, "talkers": [talker._asdict() for talker in frame.talkers]}
                for frame in frames
            ],
            "scores": frames[-1].scores.astype(float).round(3).tolist(),
            "levels_db": np.max([_peak_db(block) for block in self._blocks.copy()], 0).round(1).tolist(),
        }


def _peak_db(block: np.ndarray) -> np.ndarray:
    """Each channel's peak about its mean, against full scale."""
    full_scale = 1 if block.dtype.kind == "f" else 2 ** (8 * block.itemsize - 1)
    audio = np.nan_to_num(block.astype(float), posinf=1, neginf=-1) / full_scale
    return 20 * np.log10(np.abs(audio - audio.mean(0)).max(0) + 10 ** (SILENCE_DB / 20))
