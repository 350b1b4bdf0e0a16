"""A quick look at a set-up that has been found right: whether anything hints that it no longer is."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from hearward.arrays import MicArray
from hearward.audio import RATE
from hearward.diagnosis.channels import COMPUTED
from hearward.diagnosis.fit import BLOCK, bins_for, coherences_of
from hearward.diagnosis.misfit import Likeness
from hearward.diagnosis.speech import tracks_of
from hearward.diagnosis.verdict import MOST_MICROPHONES

# A swap that brings alike channels closer by this share calls for the whole test.
SWAP_GAIN = 0.003
# Some right arrays, such as small squares, always gain a little by one. Once the whole test has cleared a
# gain under the first of these, that swap takes the second times as much. The third is how that fades a look.
MOST_CLEARED, GROWTH, FADING = 0.009, 2.0, 0.95
LOUDEST_BLOCKS = 6

_Gains = dict[tuple[int, ...], float]


class QuickLook:
    """Its methods take samples, the array with the polarity as mended, and the channels that do not count."""

    def __init__(self, rate: float, picked: list[int]) -> None:
        self._rate, self._picked = rate, picked
        self._cleared: _Gains = {}
        self._newly_cleared: Callable[[], _Gains] | None = None

    def clear(self, samples: np.ndarray, array: MicArray, left_out: Collection[int]) -> None:
        """The whole test has found these right. Most arrays never give a hint, so theirs can wait."""
        self._newly_cleared = partial(_hints, samples, self._rate, array, self._picked, set(left_out))

    def finds_news(self, samples: np.ndarray, array: MicArray, left_out: Collection[int]) -> bool:
        hints = _hints(samples, self._rate, array, self._picked, left_out)
        if hints and self._newly_cleared:
            cleared, self._newly_cleared = self._newly_cleared(), None
            self._cleared = {order: gain for order, gain in cleared.items() if gain < MOST_CLEARED}
        self._cleared = {order: FADING * gain for order, gain in self._cleared.items()}
        return any(gain > GROWTH * self._cleared.get(order, 0.0) for order, gain in hints.items())


def _hints(
    samples: np.ndarray, rate: float, array: MicArray, picked: list[int], left_out: Collection[int]
) -> _Gains:
    """The orders that gain. Any sign of a lag, reversed polarity or a copy counts as an endless gain."""
    microphones = [at for at, channel in enumerate(picked) if channel not in left_out][:MOST_MICROPHONES]
    channels = [picked[at] for at in microphones]
    if len(channels) < 2:
        return {}
    inverted = tuple(at for at, channel in enumerate(channels) if channel in array.inverted)
    tracks = tracks_of(_loudest(samples, rate, channels[0]).take(channels, 1), rate, inverted)
    if not tracks.any():
        return {}
    blocks = tracks.reshape(len(channels), -1, BLOCK).swapaxes(0, 1)
    distances_m, order = array.distances_m[np.ix_(microphones, microphones)], np.arange(len(channels))
    bins = bins_for(array)
    heard = Likeness(distances_m, bins, coherences_of(blocks, bins), order)
    mean = Likeness(distances_m, bins, heard.coherences.mean(0, keepdims=True), order)
    if (
        mean.impossible_lags_s().any()
        or heard.bass[order[:-1], order[1:]].min() <= 0.3 * heard.bass.max() + 0.05
        or (heard.alike - np.eye(len(order))).max() >= 1 - 10 * COMPUTED
    ):
        return {(): np.inf}
    spread = heard.spread(order)
    gains = {tuple(swap.tolist()): 1 - heard.spread(swap) / spread for swap in heard.likely_swaps(order, 2)}
    return {swap: float(gain) for swap, gain in gains.items() if gain > SWAP_GAIN}


def _loudest(samples: np.ndarray, rate: float, channel: int) -> np.ndarray:
    """The blocks with the most treble, end to end, and part of one more for a resampler to keep back."""
    size = round(BLOCK * rate / RATE)
    blocks = samples[: len(samples) // size * size].reshape(-1, size, samples.shape[1])
    with np.errstate(all="ignore"):
        steps = np.diff(blocks[..., channel].astype(float))
        order = np.argsort(-np.vecdot(steps, steps))
    return np.concatenate([*blocks[order[:LOUDEST_BLOCKS]], samples[-size // 2 :]])
