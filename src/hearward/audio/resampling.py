"""A causal polyphase resampler.

Library resamplers work in large transforms: they hold audio back for 20 to 120 ms, and let later samples leak
into earlier ones. This one gives each group of output as soon as its input has come, at a fixed small delay.
"""

from math import gcd

import numpy as np

# Output comes in groups of this many samples. Every method's hop is a multiple of it.
GROUP = 32
# Samples times channels to work on at a time, so that the copies stay in the processor's cache.
PIECE_VALUES = 1 << 16
# The filter's half-length in samples of the lower rate, its cutoff over that rate's half, and Kaiser's beta.
# Going up needs the sharper one: its images would pass for sound in an empty band.
DOWN = (16, 1.0, 6.0)
UP = (32, 0.92, 9.0)


class Resampler:
    """Takes and gives (samples, channels). The output lags by `delay_s`."""

    def __init__(self, from_hz: int, to_hz: int, channels: int) -> None:
        self._from_hz, self._to_hz = from_hz, to_hz
        half, cutoff, beta = DOWN if from_hz > to_hz else UP
        self.delay_s = half / min(from_hz, to_hz)
        reach = self.delay_s * from_hz
        self._width = int(2 * reach + GROUP * from_hz / to_hz) + 2
        # Each group is one matrix times the input that ends with it. The matrices repeat.
        groups = np.arange(to_hz // gcd(to_hz, GROUP * from_hz))
        times = (groups[:, None] * GROUP + np.arange(GROUP)) * from_hz / to_hz - reach
        offsets = np.linspace(-reach, reach, 8193)
        shape = np.sinc(offsets * half * cutoff / reach) * np.kaiser(len(offsets), beta)
        self._matrices = np.empty((len(groups), self._width, GROUP), np.float32)
        for group, end in enumerate(self._ends(groups)):
            taps = np.interp(np.arange(end - self._width, end)[:, None] - times[group], offsets, shape, 0, 0)
            self._matrices[group] = taps / taps.sum(0)
        self._past = np.zeros((channels, self._width), np.float32)
        self._taken = self._groups_done = 0

    def _ends(self, groups: np.ndarray) -> np.ndarray:
        """How many input samples each group needs: those up to the time of its last sample."""
        return ((groups + 1) * GROUP - 1) * self._from_hz // self._to_hz + 1

    def push(self, audio: np.ndarray) -> np.ndarray:
        size = PIECE_VALUES // len(self._past)
        if len(audio) > size:
            return np.hstack([self.push(audio[at : at + size]).T for at in range(0, len(audio), size)]).T
        channels, width = self._past.shape
        samples = np.empty((channels, width + len(audio)), np.float32)
        samples[:, :width], samples[:, width:] = self._past, audio.T
        taken = self._taken + len(audio)
        groups = np.arange(self._groups_done, -(-taken * self._to_hz // self._from_hz) // GROUP)
        row, step = samples.strides
        windows = np.ndarray((len(audio) + 1, channels, width), np.float32, samples, 0, (step, row, step))
        starts = self._ends(groups) - self._taken
        period = len(self._matrices)
        output = np.empty((channels, len(groups), GROUP), np.float32)
        for first in range(min(period, len(groups))):
            matrix = self._matrices[(self._groups_done + first) % period]
            product = windows[starts[first::period]].reshape(-1, width) @ matrix
            output[:, first::period] = product.reshape(-1, channels, GROUP).transpose(1, 0, 2)
        self._past, self._taken = samples[:, len(audio) :], taken
        self._groups_done += len(groups)
        return output.reshape(channels, -1).T
