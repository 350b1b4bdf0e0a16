"""What the `steered` network hears. It is written in torch, so that a model's graph holds its own features.

Features are (rows, kinds, bands) or, for levels, (rows, kinds, strips), with rows as in `layers.py`.
Their constants only bring each near zero mean and unit spread.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hearward.methods.steering import (
    FIRST_BIN,
    FIT_SCALE,
    LAST_BIN,
    STRIDE,
    STRIP_BINS,
    STRIP_HZ,
    STRIPS,
    Tuning,
)
from hearward.training.steered.layers import earlier, per_band, reshaped

STRIP_PARTS = STRIDE * STRIP_BINS * 2
# Above 3.1 kHz a voice's harmonics blur, and a band is two strips.
SINGLE_STRIPS = 32
BANDS = (SINGLE_STRIPS + STRIPS) // 2
BAND_OF_STRIP = np.minimum(np.arange(STRIPS), (np.arange(STRIPS) + SINGLE_STRIPS) // 2)
STRIP_SHARES = np.eye(BANDS)[BAND_OF_STRIP] / np.bincount(BAND_OF_STRIP)
TUNING = Tuning((STRIP_HZ @ STRIP_SHARES).tolist(), loadings=(0.12, 0.02, 3.0))
LEVEL_FEATURES, SPATIAL_FEATURES = 5 * STRIDE, 7
TINY = 1e-24
SILENCE = -52.0  # a log power just over that of TINY
MEAN_DECAYS = (0.88, 0.985)  # per step: 0.25 s and 2 s
MOST_STEPS = 256  # in one call

# A strip's squares are summed for each frame, for each bin less an even share, and in all.
PART_GROUPS = np.vstack(
    [
        np.eye(STRIDE).repeat(2 * STRIP_BINS, 1),
        4 * np.tile(np.eye(STRIP_BINS).repeat(2, 1), STRIDE) - 4 / STRIP_BINS,
        np.ones(STRIP_PARTS),
    ]
)
# Features are sums of the kinds that `level_features` and `_steer` stack. These name each stack's kinds.
NOW, LAST, (QUICK_MEAN, SLOW_MEAN), TILT = np.eye(8).reshape(4, 2, 8)
PEAK, SQUARES, TRACE, ONE, MEAN, *OTHER_TRACES, TOP, BOTTOM = np.diag([1 / FIT_SCALE, 1, FIT_SCALE] + [1] * 6)
LEVEL_CHANGES = NOW - SLOW_MEAN, 0.5 * TILT, NOW - QUICK_MEAN, NOW - LAST, NOW - [LAST[1], NOW[0]]
CONSTANTS = {
    "times_one_plus_i": np.kron(np.eye(STRIP_PARTS // 2), [[1, -1], [1, 1]]),
    "part_groups": PART_GROUPS,
    "tiny_powers": TINY * np.array([1] * STRIDE + [4 - 4 / STRIP_BINS] * STRIP_BINS + [1])[:, None],
    "least_sums": np.array([[0.1], [-1e9], [0.1], [0.1], [-1e9], [-1e9]]),
    "fitting": np.array([4 * PEAK - ONE, -2 * ONE, 4 * (PEAK + MEAN) - 2 * ONE]),
    "likeness_squares": np.outer([0, 4, 0], SQUARES),
    "likeness_ones": np.outer([0, 4, 0], ONE),
    "ratios": np.array([math.e * (1.01 * ONE - PEAK - MEAN), math.e**-2 * TRACE, *OTHER_TRACES]),
    "least_ratios": np.array([[0.01 * math.e], [0], [0], [0]]),
    # A cell leans up if that fits better than any ring, and down if better than most. The last is every cell.
    "leanings": np.array([50 * (TOP - PEAK - 0.03 * ONE), 30 * (BOTTOM - 0.12 * ONE), 30 * ONE]),
    "strip_shares": STRIP_SHARES,
    # Half a log power is a log amplitude.
    "level_changes": 0.5 * np.vstack(LEVEL_CHANGES),
    "growth": np.power(MEAN_DECAYS, -1.0 - np.arange(MOST_STEPS)[:, None])[..., None],
}


class Tables(NamedTuple):
    steering: Tensor
    sums: Tensor
    caps: Tensor
    microphones: Tensor
    ring_moments: Tensor
    traits: Tensor
    azimuth_traits: Tensor


class Cells(NamedTuple):
    fits: Tensor
    """(rows, bands, rings * azimuths), each less its mean over directions, and times `FIT_SCALE`."""
    levels: Tensor
    """Log powers, for each of the step's frames."""
    bin_shares: Tensor
    spatial: Tensor
    leanings: Tensor
    """From 0 to 1: whether a cell's sound is from above the rings, from below them, and from anywhere."""
    ring_moments: Tensor
    """From here on, the array's tables. In a batch of several arrays their first axis is the stream."""
    traits: Tensor
    azimuth_traits: Tensor


@cache
def constant(name: str, device: torch.device) -> Tensor:
    """Kept, since each copy to a GPU waits for all its work so far."""
    values = CONSTANTS[name]
    return torch.tensor(values, dtype=torch.float32 if values.dtype == float else None, device=device)


def in_steps(spectra: Tensor, streams: int) -> Tensor:
    """From each stream's (frames, microphones, interleaved bins) in turn, to what `observe` takes."""
    return spectra.reshape(streams, -1, STRIDE, *spectra.shape[1:]).transpose(0, 1)


def observe(spectra: Tensor, tables: Tables) -> Cells:
    """From (rows, frames, microphones, interleaved bins). Each microphone counts alike, whatever its gain."""
    kept, used = partial(constant, device=spectra.device), spectra[..., 2 * FIRST_BIN : 2 * LAST_BIN]
    # With the strips innermost, every operation works on long rows.
    strips = reshaped(used, 3, STRIDE, used.shape[-2] * STRIPS, 2 * STRIP_BINS).transpose(-2, -1)
    parts = reshaped(strips, 3, STRIP_PARTS, strips.shape[-1])
    # One product sums the squares by frame, by bin and in all, far sooner than three reductions.
    powers = kept("part_groups") @ (parts * parts) + kept("tiny_powers")
    by_frame, by_bin, whole = powers.split([STRIDE, STRIP_BINS, 1], -2)
    fits, spatial, leanings = _steer(_coherence(parts / whole.sqrt()), tables)
    levels, bin_shares = (_by_microphone(each).mean(-2) for each in (by_frame.log(), by_bin / whole))
    return Cells(fits, levels, bin_shares, spatial, leanings, *tables[4:])


def joined(each: Sequence[Cells]) -> Cells:
    """The streams of several arrays, which have the same number of rings, as one batch."""
    heard = [torch.cat(kind, 1) for kind in zip(*(cells[:5] for cells in each), strict=True)]
    tables = ([table.expand(cells.fits.shape[1], -1, -1) for table in cells[5:]] for cells in each)
    return Cells(*heard, *map(torch.cat, zip(*tables, strict=True)))


def _by_microphone(values: Tensor) -> Tensor:
    return values.reshape(*values.shape[:-1], -1, STRIPS)


def _coherence(units: Tensor) -> Tensor:
    """Each coherence's real plus imaginary part, as (rows, microphones ** 2, bands)."""
    turned = constant("times_one_plus_i", units.device) @ units
    products = torch.einsum("...pms,...pns->...mns", _by_microphone(units), _by_microphone(turned))
    return by_band(products.flatten(-3, -2))


def _steer(coherence: Tensor, tables: Tables) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's map, features of how well one plane wave explains it, and its leanings."""
    kept, microphones = partial(constant, device=coherence.device), tables.microphones
    weights = torch.cat([tables.sums, tables.caps], 2).permute(2, 1, 0) / FIT_SCALE
    sums = (coherence.unsqueeze(-3) * weights).sum(-2)
    sums = sums.maximum(kept("least_sums") / FIT_SCALE)
    trace = sums[..., :1, :]
    fits = per_band((coherence / trace).transpose(-2, -1), tables.steering)
    peak = fits.amax(-1).unsqueeze(-2)
    kinds = torch.cat([peak, (coherence * coherence).sum(-2, keepdim=True), trace, sums / trace], -2)
    # The mean square of the coherences between different microphones.
    likeness = (kept("likeness_squares") - microphones * kept("likeness_ones")) / (
        microphones * (microphones - 1)
    )
    ratios = (kept("ratios") @ kinds).maximum(kept("least_ratios"))
    spatial = torch.cat([(kept("fitting") + likeness) @ kinds, ratios.log()], -2)
    return fits, spatial, (kept("leanings") @ kinds).sigmoid()


def by_band(features: Tensor) -> Tensor:
    """The mean over each band's strips."""
    return features @ constant("strip_shares", features.device)


def fading_sums(values: Tensor, sums: Tensor) -> Tensor:
    """Sum (rows, 1 or decays, anything) over the steps, going on from `sums`: a scan, as a cumsum."""
    growth = constant("growth", values.device)[: values.shape[0]]
    growth = growth[:, None] if values.ndim > 3 else growth
    return ((values * growth).cumsum(0) + sums) / growth


def level_features(levels: Tensor, sounding: Tensor, last: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
    """Differences of log levels, so that the overall gain plays no part, and the fading sums behind them."""
    fresh = torch.cat([levels.mean(-2, keepdim=True) * sounding, sounding], -1)
    sums = fading_sums(fresh, sums)
    totals, counts = sums.split([STRIPS, 1], -1)
    kinds = [levels, earlier(levels, last), totals / (counts + 1e-6), levels - levels.mean(-1, keepdim=True)]
    return (constant("level_changes", levels.device) @ torch.cat(kinds, -2)).clamp(-4, 4), sums
