"""What the `steered` network hears. It is written in torch, so that a model's graph holds its own features.

Features are (steps * batch, kinds, bands). Their constants only bring each near zero mean and unit spread.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from hearward.methods.steering import BAND_BINS, BANDS, FIRST_BIN, STRIDE

BINS = BANDS * BAND_BINS
CELL_FEATURES = 10 * STRIDE + 1
TINY = 1e-24
SILENCE = -26.0  # a log amplitude just over that of TINY
MEAN_DECAYS = (0.88, 0.985)  # per step: 0.25 s and 2 s


class Tables(NamedTuple):
    steering: Tensor
    sums: Tensor
    ring_moments: Tensor
    traits: Tensor
    first: Tensor
    second: Tensor


class Maps(NamedTuple):
    """Each is (bands, STRIDE * steps * batch, directions or 1). A fit is (values + means) / traces."""

    values: Tensor
    peaks: Tensor
    means: Tensor
    traces: Tensor


def band_coherence(spectra: Tensor, tables: Tables) -> tuple[Tensor, Tensor, Tensor]:
    """From (frames, microphones, interleaved bins): coherence vectors, band levels and bin levels."""
    frames, microphones, _ = spectra.shape
    used = spectra[..., 2 * FIRST_BIN : 2 * (FIRST_BIN + BINS)]
    parts = used.reshape(-1, BANDS, 2 * BAND_BINS).transpose(1, 2)
    parts = parts.reshape(frames, microphones, BAND_BINS, 2, BANDS)
    bin_power = (parts * parts).sum(3)
    power = bin_power.sum(2) + TINY
    unit = parts * power.rsqrt()[:, :, None, None]
    quarter_turned = torch.cat([-unit[:, :, :, 1:], unit[:, :, :, :1]], 3)
    both = torch.cat([unit, quarter_turned], 1).reshape(frames, -1, 2 * BINS)
    partners = both.index_select(1, tables.second).reshape(frames, 2, -1, 2 * BINS)
    products = both.index_select(1, tables.first)[:, None] * partners
    coherence = products.reshape(frames, -1, 2 * BAND_BINS, BANDS).sum(2)
    # Each microphone counts alike, whatever its gain.
    levels = 0.5 * power.log().mean(1, keepdim=True)
    bin_shares = (bin_power / power[:, :, None]).mean(1)
    return coherence, levels, bin_shares


def running_means(levels: Tensor, sounding: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
    """Decaying means over the steps that had sound, and the sums to go on from. A scan, done as a cumsum."""
    counted = torch.cat([levels * sounding, sounding], -1)
    ages = torch.ones_like(sounding).cumsum(0)
    growth = torch.exp(-ages * torch.tensor(MEAN_DECAYS, device=levels.device).log()[:, None])
    totals = ((counted * growth).cumsum(0) + sums) / growth
    return totals[..., :BANDS] / (totals[..., BANDS:] + 1e-6), totals[-1:]


def steer(coherence: Tensor, tables: Tables) -> Maps:
    width = tables.steering.shape[1]
    vectors = torch.cat([coherence, torch.ones_like(coherence[:, :1])], 1).reshape(-1, STRIDE, width * BANDS)
    vectors = vectors.transpose(0, 1).reshape(-1, BANDS).t().reshape(BANDS, -1, width)
    values = vectors @ tables.steering
    traces, means = (vectors @ tables.sums).split(1, 2)
    return Maps(values, values.amax(2, keepdim=True), means, traces.clamp(min=0.1))


def spatial_features(coherence: Tensor, maps: Maps) -> list[Tensor]:
    """How well one plane wave explains each cell, and how alike the two frames of a step are."""
    rows = torch.cat([maps.peaks, maps.means, maps.traces], 1).reshape(BANDS, -1).t()
    peak, mean, trace = rows.reshape(3 * STRIDE, -1, BANDS).transpose(0, 1).split(STRIDE, 1)
    contrast, fit = peak / trace, (peak + mean) / trace
    by_step = coherence.reshape(-1, STRIDE, coherence.shape[1], BANDS)
    return [
        3 * contrast - 1,
        4 * fit - 2,
        torch.log((1.01 - fit).clamp(min=0.01)) + 1,
        torch.log(trace) - 2,
        6 * (by_step * by_step).mean(2) - 2,
        6 * (by_step[:, :1] * by_step[:, 1:]).mean(2) - 1,
    ]


def level_features(
    levels: Tensor, sounding: Tensor, last_levels: Tensor, sums: Tensor
) -> tuple[Tensor, Tensor]:
    """Differences of log levels, so that the overall gain plays no part, and the sums to go on from."""
    means, sums = running_means(levels.mean(2, keepdim=True), sounding, sums)
    earlier = torch.cat([last_levels, levels[:-1]])
    changes = [
        levels - means[:, :, 1:],
        0.5 * (levels - levels.mean(3, keepdim=True)),
        levels - means[:, :, :1],
        levels - earlier,
        levels - torch.cat([earlier[:, :, 1:], levels[:, :, :1]], 2),
    ]
    return torch.cat(changes, 2).clamp(-4, 4).reshape(-1, 5 * STRIDE, BANDS), sums
