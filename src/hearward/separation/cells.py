"""Separation's framing, and its cells: single bins up to 2 kHz, pairs up to 4 kHz, and fours above.

Spectra are (frames, microphones, bins), and the bin at 8 kHz is in no cell. What belongs to a cell is shared
by its bins, which halves the work and costs little: speech has few sharp harmonics up there.
"""

import numpy as np

from hearward.audio import RATE
from hearward.audio.stft import Stft

STFT = Stft(RATE, size=1024, hop=512)
FRAME_S = STFT.hop / RATE
BINS, CELLS = 512, 256
WIDTHS = np.repeat([1, 2, 4], [128, 64, 64])
_CELL_OF_BIN = np.arange(CELLS).repeat(WIDTHS)
CELLS_UNDER_4_KHZ = 192
# Far under the faintest audio that the front end hands on, and far over the smallest float.
TINY = np.float32(1e-18)


def pooled(values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Each cell's mean, along the first axis."""
    out = np.empty_like(values[:CELLS]) if out is None else out
    pairs = values[128:BINS:2] + values[129:BINS:2]
    out[:128] = values[:128]
    np.multiply(pairs[:64], 0.5, out[128:192])
    np.multiply(pairs[64::2] + pairs[65::2], 0.25, out[192:])
    return out


def spread(values: np.ndarray) -> np.ndarray:
    """Each cell's value, for each of its bins, along the last axis."""
    return values.take(_CELL_OF_BIN, -1, mode="wrap")


def cell_power(spectra: np.ndarray) -> np.ndarray:
    """The mean over the axis before the bins, in each cell. It is never 0."""
    parts = spectra.view(np.float32)
    squares = np.einsum("...mf,...mf->...f", parts, parts)
    return pooled((squares[..., ::2] + squares[..., 1::2]).T).T * (1 / spectra.shape[-2]) + TINY


CELLS_HZ = pooled(STFT.frequencies_hz[:BINS])
