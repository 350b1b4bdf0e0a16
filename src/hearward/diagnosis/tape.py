"""The last few seconds of a stream, as they came, with all of its channels."""

from collections import deque

import numpy as np

# It keeps no more than this many samples of all channels.
MOST_VALUES = 1 << 24


class Tape:
    """Keeps the last block, and as much before it as its reader last asked it to `keep`."""

    def __init__(self, rate: float) -> None:
        self.rate, self._kept_s = rate, 0.0
        self._blocks: deque[np.ndarray] = deque()
        self._end = self._start = self._size = 0

    def keep(self, seconds: float) -> None:
        """A short tape stays in the processor's cache, where a long one crowds out the network."""
        self._kept_s = seconds
        if self._blocks:
            self._size = min(round(seconds * self.rate) + 1, MOST_VALUES // self._blocks[0].shape[1])

    def add(self, block: np.ndarray) -> None:
        blocks = self._blocks
        if not blocks or block.dtype != blocks[0].dtype:
            self._blocks, self._start = deque([block.copy()]), self._end
            self.keep(self._kept_s)
        else:
            while self._start + len(blocks[0]) <= self._end - self._size:
                self._start += len(blocks.popleft())
            blocks.append(block.copy())
        self._end += len(block)

    def before(self, end: int, seconds: float) -> np.ndarray:
        """The samples that lead up to sample number `end`."""
        wanted, pieces, at = min(round(seconds * self.rate), self._size), [], self._end
        for block in reversed(self._blocks):
            at -= len(block)
            pieces.append(block[max(end - wanted - at, 0) : max(end - at, 0)])
            if at <= end - wanted:
                break
        return np.concatenate(pieces[::-1]) if pieces[1:] else pieces[0]
