"""What the `steered` network hears. It is written in torch, so that a model's graph holds its own features.

Features are (steps * batch, kinds, bands). Their constants only bring each near zero mean and unit spread.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hearward.methods.steering import BAND_BINS, BANDS, FIRST_BIN, STRIDE

BINS = BANDS * BAND_BINS
CELL_PARTS = STRIDE * BAND_BINS * 2
CELL_FEATURES = 5 * STRIDE + 5
TINY = 1e-24
SILENCE = -26.0  # a log amplitude just over that of TINY
MEAN_DECAYS = (0.88, 0.985)  # per step: 0.25 s and 2 s
TIMES_ONE_PLUS_I = np.kron(np.eye(CELL_PARTS // 2), [[1, 1], [-1, 1]])
PART_GROUPS = np.vstack(
    [
        np.eye(STRIDE).repeat(2 * BAND_BINS, 1),
        np.tile(np.eye(BAND_BINS).repeat(2, 1), STRIDE),
        np.ones(CELL_PARTS),
    ]
)


class Tables(NamedTuple):
    steering: Tensor
    sums: Tensor
    ring_moments: Tensor
    traits: Tensor


class Cells(NamedTuple):
    unit: Tensor
    """(steps * batch, microphones, real and imaginary parts, bands), at unit power for each microphone."""
    levels: Tensor
    """(steps * batch, STRIDE, bands)"""
    bin_shares: Tensor
    """(steps * batch, BAND_BINS, bands)"""


class Maps(NamedTuple):
    """Each is (bands, steps * batch, directions or 1). A fit is (values + means) / traces."""

    values: Tensor
    peaks: Tensor
    means: Tensor
    traces: Tensor
    squares: Tensor
    """The sum of the squared coherences, each microphone's with itself included."""


def split_cells(spectra: Tensor) -> Cells:
    """From (frames, microphones, interleaved bins). Each microphone counts alike, whatever its gain."""
    microphones = spectra.shape[1]
    used = spectra[..., 2 * FIRST_BIN : 2 * (FIRST_BIN + BINS)]
    used = used.reshape(-1, STRIDE, microphones, 2 * BINS).transpose(1, 2)
    parts = used.reshape(-1, BANDS, 2 * BAND_BINS).transpose(1, 2).reshape(-1, CELL_PARTS, BANDS)
    # One product sums the squares by frame, by bin and in all, far sooner than three reductions.
    powers = torch.tensor(PART_GROUPS, dtype=parts.dtype, device=parts.device) @ (parts * parts) + TINY
    by_frame, by_bin, whole = powers.split([STRIDE, BAND_BINS, 1], 1)
    return Cells(
        (parts * whole.rsqrt()).reshape(-1, microphones, CELL_PARTS, BANDS),
        0.5 * by_frame.log().reshape(-1, microphones, STRIDE, BANDS).mean(1),
        (by_bin / whole).reshape(-1, microphones, BAND_BINS, BANDS).mean(1),
    )


def steer(unit: Tensor, tables: Tables) -> Maps:
    microphones = unit.shape[1]
    rows = unit.reshape(-1, BANDS).t().reshape(-1, CELL_PARTS)
    # Against a copy times 1 + i, a real product gives each coherence's real plus imaginary part.
    turned = (rows @ torch.tensor(TIMES_ONE_PLUS_I, dtype=rows.dtype, device=rows.device)).reshape(
        -1, microphones, CELL_PARTS
    )
    coherence = rows.reshape(-1, microphones, CELL_PARTS) @ turned.transpose(1, 2)
    coherence = coherence.reshape(BANDS, -1, microphones * microphones)
    values = coherence @ tables.steering
    traces, means = (coherence @ tables.sums).split(1, 2)
    squares = (coherence * coherence).sum(2, keepdim=True)
    return Maps(values, values.amax(2, keepdim=True), means, traces.clamp(min=0.1), squares)


def spatial_features(maps: Maps, microphones: int) -> Tensor:
    """How well one plane wave explains each cell."""
    rows = torch.cat(maps[1:], 2).reshape(BANDS, -1).t()
    peak, mean, trace, squares = rows.reshape(-1, 4, BANDS).split(1, 1)
    coherence = (squares / microphones - 1) / (microphones - 1)
    fit = (peak + mean) / trace
    misfit = torch.log((1.01 - fit).clamp(min=0.01))
    return torch.cat(
        [4 * peak / trace - 1, 4 * fit - 2, misfit + 1, torch.log(trace) - 2, 4 * coherence - 2], 1
    )


def fading_sums(values: Tensor, sums: Tensor) -> Tensor:
    """Sum (steps, batch, 1 or decays, anything) over time, going on from `sums`. A scan, done as a cumsum."""
    ages = torch.ones_like(values[:, :1, :1, :1]).cumsum(0)
    growth = torch.exp(-ages * torch.tensor(MEAN_DECAYS, device=values.device).log()[:, None])
    return ((values * growth).cumsum(0) + sums) / growth


def level_features(
    levels: Tensor, sounding: Tensor, last_levels: Tensor, sums: Tensor
) -> tuple[Tensor, Tensor]:
    """Differences of log levels, so that the overall gain plays no part, and the sums to go on from."""
    totals = fading_sums(torch.cat([levels.mean(2, keepdim=True) * sounding, sounding], -1), sums)
    means = totals[..., :BANDS] / (totals[..., BANDS:] + 1e-6)
    earlier = torch.cat([last_levels, levels[:-1]])
    changes = [
        levels - means[:, :, 1:],
        0.5 * (levels - levels.mean(3, keepdim=True)),
        levels - means[:, :, :1],
        levels - earlier,
        levels - torch.cat([earlier[:, :, 1:], levels[:, :, :1]], 2),
    ]
    return torch.cat(changes, 2).clamp(-4, 4).reshape(-1, 5 * STRIDE, BANDS), totals[-1:]
