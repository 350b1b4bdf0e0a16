"""The `steered` network, features included, so that its graph holds all of it.

A cell is one band of one STFT frame; a step is two frames, and gives one frame of scores.

1. Each cell's coherence is steered to every direction (see `methods/steering.py`).
2. A small network, which never sees a direction, says how far to trust each cell and how much to sharpen its map.
   An LSTM over the whole spectrum tells it what sounds like speech.
3. The maps are summed over cells with those weights.
4. A convolution round the circle and an LSTM, shared by all azimuths, turn the sums into scores.

Time is the first axis, and the batch the second.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, relu

from hearward.methods.steering import AZIMUTHS, BAND_BINS, BANDS, FIRST_BIN, STRIDE, TRAITS
from hearward.training.steered_sums import sum_maps

BINS = BANDS * BAND_BINS
CELLS = STRIDE * BANDS
TINY = 1e-24
MEAN_DECAYS = (0.88, 0.985)  # per step: 0.25 s and 2 s
CELL_FEATURES = 10 * STRIDE + 1
CONTEXT, CONTEXT_PER_BAND = 64, 4
SHARP_SUMS, PLAIN_SUMS = 8, 4
MEMORY = 32
ELEVATION_SCALE_DEG = 30.0


class Tables(NamedTuple):
    steering: Tensor
    sums: Tensor
    ring_moments: Tensor
    traits: Tensor
    first: Tensor
    second: Tensor


class State(NamedTuple):
    level_sums: Tensor
    last_levels: Tensor
    context_hidden: Tensor
    context_cell: Tensor
    memory_hidden: Tensor
    memory_cell: Tensor

    @classmethod
    def zeros(cls, batch: int, device: torch.device | None = None) -> "State":
        shapes = [(1, batch, len(MEAN_DECAYS), BANDS + 1), (1, batch, STRIDE, BANDS)]
        shapes += 2 * [(1, batch, CONTEXT)] + 2 * [(1, batch * AZIMUTHS, MEMORY)]
        return cls(*(torch.zeros(shape, device=device) for shape in shapes))


class Estimate(NamedTuple):
    logits: Tensor
    elevation_deg: Tensor
    sounding: Tensor
    cell_hidden: Tensor
    state: State


class CircularConv(nn.Linear):
    """A convolution round the circle of azimuths. Its weights are a matrix, which the optimiser needs."""

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__(inputs * width, outputs)
        self.kernel_shape, self.half = (outputs, inputs, width), width // 2

    def forward(self, maps: Tensor) -> Tensor:
        padded = torch.cat([maps[..., -self.half :], maps, maps[..., : self.half]], -1)
        return conv1d(padded, self.weight.view(self.kernel_shape), self.bias)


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


class SteeredNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.spectrum = nn.Linear((2 * STRIDE + BAND_BINS) * BANDS, CONTEXT)
        self.context = nn.LSTM(CONTEXT, CONTEXT)
        self.context_to_bands = nn.Linear(CONTEXT, CONTEXT_PER_BAND * BANDS)
        self.cell_features = nn.Linear(CELL_FEATURES + CONTEXT_PER_BAND, 48)
        self.band_traits = nn.Linear(TRAITS, 48, bias=False)
        self.cell_hidden = nn.Linear(48, 32)
        self.trust = nn.Linear(32, STRIDE * (SHARP_SUMS + PLAIN_SUMS))
        self.sharpness = nn.Linear(32, STRIDE)
        self.before_memory = CircularConv(2 * SHARP_SUMS + PLAIN_SUMS, MEMORY, 5)
        self.overview = nn.Linear(2 * MEMORY + TRAITS, MEMORY)
        self.memory = nn.LSTM(MEMORY, MEMORY)
        self.after_memory = CircularConv(MEMORY, 24, 5)
        self.rivals = nn.Linear(2 * MEMORY + TRAITS, 24)
        self.output = nn.Conv1d(24, 2, 1)
        with torch.no_grad():
            self.output.bias.copy_(torch.tensor([-3.0, 0.3]))  # type: ignore[union-attr]
            # Start with memories of many lengths, from one step to about two seconds.
            for lstm in (self.context, self.memory):
                keep = torch.linspace(0, 4, lstm.hidden_size)
                lstm.get_parameter("bias_ih_l0")[: 2 * lstm.hidden_size] = torch.cat([-0.5 * keep, keep])

    def forward(self, spectra: Tensor, tables: Tables, state: State) -> Estimate:
        """`spectra` is (steps * batch * STRIDE, microphones, interleaved bins), in that order."""
        batch = int(state.last_levels.shape[1])
        coherence, levels, bin_shares = band_coherence(spectra, tables)
        width = tables.steering.shape[1]
        vectors = torch.cat([coherence, torch.ones_like(levels)], 1).reshape(-1, STRIDE, width * BANDS)
        vectors = vectors.transpose(0, 1).reshape(-1, BANDS).t().reshape(BANDS, -1, width)
        maps = vectors @ tables.steering
        sums = vectors @ tables.sums
        trace = sums[..., :1].clamp(min=0.1)
        peaks = maps.amax(2, keepdim=True)
        peak = peaks / trace
        fits = torch.cat([peak, peak + sums[..., 1:] / trace, trace], 1)
        fits = fits.reshape(BANDS, -1).t().reshape(3, STRIDE, -1, BANDS).permute(2, 0, 1, 3)
        contrast, fit, trace_rows = fits[:, 0], fits[:, 1], fits[:, 2]

        levels = levels.reshape(-1, batch, STRIDE, BANDS)
        sounding = (levels.amax((2, 3), keepdim=True) > -26).float()
        means, level_sums = running_means(levels.mean(2, keepdim=True), sounding, state.level_sums)
        history = torch.cat([state.last_levels, levels])
        earlier = history[:-1]
        over_slow = levels - means[:, :, 1:]
        shape = 0.5 * (levels - levels.mean(3, keepdim=True))
        changes = [
            over_slow,
            shape,
            levels - means[:, :, :1],
            levels - earlier,
            levels - torch.cat([earlier[:, :, 1:], levels[:, :, :1]], 2),
        ]
        level_features = torch.cat(changes, 2).clamp(-4, 4).reshape(-1, 5 * STRIDE, BANDS)

        fine_structure = 4 * bin_shares.reshape(-1, STRIDE, BAND_BINS, BANDS).mean(1) - 4 / BAND_BINS
        spectrum = torch.cat([level_features[:, : 2 * STRIDE], fine_structure], 1).flatten(1)
        context, context_state = self.context(
            relu(self.spectrum(spectrum)).reshape(-1, batch, CONTEXT),
            (state.context_hidden, state.context_cell),
        )

        by_step = coherence.reshape(-1, STRIDE, width - 1, BANDS)
        features = [
            level_features,
            3 * contrast - 1,
            4 * fit - 2,
            torch.log((1.01 - fit).clamp(min=0.01)) + 1,
            torch.log(trace_rows) - 2,
            6 * (by_step * by_step).mean(2) - 2,
            6 * (by_step[:, :1] * by_step[:, 1:]).mean(2) - 1,
            self.context_to_bands(context).reshape(-1, CONTEXT_PER_BAND, BANDS),
        ]
        hidden = self.cell_features(torch.cat(features, 1).transpose(1, 2)) + self.band_traits(tables.traits)
        hidden = relu(self.cell_hidden(relu(hidden).reshape(-1, self.cell_hidden.in_features)))
        trust = torch.sigmoid(self.trust(hidden)).reshape(-1, CELLS, SHARP_SUMS + PLAIN_SUMS)
        sharpness = 4 * torch.exp(3.5 * torch.sigmoid(self.sharpness(hidden))).reshape(-1, CELLS)

        traces = trace.reshape(CELLS, -1).t()
        sharp_sums, plain_sums = sum_maps(
            maps.reshape(CELLS, -1, maps.shape[2]),
            peaks.reshape(CELLS, -1),
            sharpness / traces,
            trust[..., :SHARP_SUMS],
            trust[..., SHARP_SUMS:] / traces[..., None],
        )
        ring_count = tables.ring_moments.shape[1]
        moments = tables.ring_moments @ sharp_sums.reshape(-1, ring_count, AZIMUTHS)
        moments = 2 * moments * torch.rsqrt(moments[:, :1] + 1)
        plain = 0.3 * plain_sums.reshape(-1, PLAIN_SUMS, ring_count, AZIMUTHS).amax(2)
        evidence = relu(
            self.before_memory(torch.cat([moments.reshape(-1, 2 * SHARP_SUMS, AZIMUTHS), plain], 1))
        )

        evidence = evidence + _summarise(self.overview, evidence, tables)
        memory, memory_state = self.memory(
            evidence.transpose(1, 2).reshape(-1, batch * AZIMUTHS, MEMORY),
            (state.memory_hidden, state.memory_cell),
        )
        memory = memory.reshape(-1, AZIMUTHS, MEMORY).transpose(1, 2)
        output = self.output(relu(self.after_memory(memory) + _summarise(self.rivals, memory, tables)))
        return Estimate(
            output[:, 0],
            ELEVATION_SCALE_DEG * output[:, 1],
            sounding.reshape(-1, 1),
            hidden,
            State(level_sums, history[-1:], *context_state, *memory_state),
        )


def _summarise(layer: nn.Linear, maps: Tensor, tables: Tables) -> Tensor:
    """What every azimuth learns of the whole circle and of the array."""
    circle = torch.cat([maps.mean(2), maps.amax(2)], 1)
    array = tables.traits[BANDS // 4] @ layer.weight[:, -TRAITS:].t() + layer.bias
    return (circle @ layer.weight[:, :-TRAITS].t() + array)[..., None]


class Streaming(nn.Module):
    """The network as its graph presents it: flat arguments, and scores that are 0 in silence."""

    def __init__(self, network: SteeredNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, spectra: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
        count = len(Tables._fields)
        estimate = self.network(spectra, Tables(*rest[:count]), State(*rest[count:]))
        scores = torch.sigmoid(estimate.logits) * estimate.sounding
        return scores, estimate.elevation_deg.clamp(-89, 89), *estimate.state
