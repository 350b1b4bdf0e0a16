"""The `steered` network.

A cell is one band of one STFT frame; a step is two frames, and gives one frame of scores.

1. Each cell's coherence is steered to every direction (see `methods/steering.py`).
2. A small network, which never sees a direction, says how far to trust each cell and to sharpen its map.
   An LSTM over the whole spectrum tells it what sounds like speech.
3. The maps are summed over cells with those weights.
4. A convolution round the circle and an LSTM, shared by all azimuths, turn the sums into scores.

Time is the first axis, and the batch the second.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, relu

from hearward.methods.steering import AZIMUTHS, BAND_BINS, BANDS, STRIDE, TRAITS
from hearward.training.steered_features import (
    CELL_FEATURES,
    MEAN_DECAYS,
    SILENCE,
    Maps,
    Tables,
    band_coherence,
    level_features,
    spatial_features,
    steer,
)
from hearward.training.steered_sums import sum_maps

CELLS = STRIDE * BANDS
CONTEXT, CONTEXT_PER_BAND = 64, 4
SHARP_SUMS, PLAIN_SUMS = 8, 4
MEMORY = 32
ELEVATION_SCALE_DEG = 30.0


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


class SteeredNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.spectrum = nn.Linear((3 * STRIDE + BAND_BINS) * BANDS, CONTEXT)
        self.context = nn.LSTM(CONTEXT, CONTEXT)
        self.context_to_bands = nn.Linear(CONTEXT, CONTEXT_PER_BAND * BANDS)
        self.cell_features = nn.Linear(CELL_FEATURES + CONTEXT_PER_BAND, 48)
        self.band_traits = nn.Linear(TRAITS, 48, bias=False)
        self.cell_hidden = nn.Linear(48, 32)
        self.trust = nn.Linear(32, STRIDE * (SHARP_SUMS + PLAIN_SUMS))
        self.sharpness = nn.Linear(32, STRIDE)
        self.before_memory = CircularConv(2 * SHARP_SUMS + PLAIN_SUMS, MEMORY, 5)
        self.overview = nn.Linear(2 * MEMORY + CONTEXT + TRAITS, MEMORY)
        self.memory = nn.LSTM(MEMORY, MEMORY)
        self.after_memory = CircularConv(MEMORY, 24, 5)
        self.rivals = nn.Linear(2 * MEMORY + CONTEXT + TRAITS, 24)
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
        maps = steer(coherence, tables)
        levels = levels.reshape(-1, batch, STRIDE, BANDS)
        sounding = (levels.amax((2, 3), keepdim=True) > SILENCE).float()
        loudness, level_sums = level_features(levels, sounding, state.last_levels, state.level_sums)
        spatial = spatial_features(coherence, maps)

        harmonics = 4 * bin_shares.reshape(-1, STRIDE, BAND_BINS, BANDS).mean(1) - 4 / BAND_BINS
        spectrum = torch.cat([loudness[:, : 2 * STRIDE], harmonics, 0.5 * spatial[1]], 1).flatten(1)
        context, context_state = self.context(
            relu(self.spectrum(spectrum)).reshape(-1, batch, CONTEXT),
            (state.context_hidden, state.context_cell),
        )
        context = context.reshape(-1, CONTEXT)

        features = [loudness, *spatial, self.context_to_bands(context).reshape(-1, CONTEXT_PER_BAND, BANDS)]
        hidden = self.cell_features(torch.cat(features, 1).transpose(1, 2)) + self.band_traits(tables.traits)
        hidden = relu(self.cell_hidden(relu(hidden).reshape(-1, self.cell_hidden.in_features)))

        evidence = relu(self.before_memory(self._sum_cells(hidden, maps, tables)))
        evidence = evidence + _summarise(self.overview, evidence, context, tables)
        memory, memory_state = self.memory(
            evidence.transpose(1, 2).reshape(-1, batch * AZIMUTHS, MEMORY),
            (state.memory_hidden, state.memory_cell),
        )
        memory = memory.reshape(-1, AZIMUTHS, MEMORY).transpose(1, 2)
        output = self.output(
            relu(self.after_memory(memory) + _summarise(self.rivals, memory, context, tables))
        )
        return Estimate(
            output[:, 0],
            ELEVATION_SCALE_DEG * output[:, 1],
            sounding.reshape(-1, 1),
            hidden,
            State(level_sums, levels[-1:], *context_state, *memory_state),
        )

    def _sum_cells(self, hidden: Tensor, maps: Maps, tables: Tables) -> Tensor:
        """The evidence for each azimuth. Rings are pooled away, so that an array may have any number."""
        trust = torch.sigmoid(self.trust(hidden)).reshape(-1, CELLS, SHARP_SUMS + PLAIN_SUMS)
        sharpness = 4 * torch.exp(3.5 * torch.sigmoid(self.sharpness(hidden))).reshape(-1, CELLS)
        traces = maps.traces.reshape(CELLS, -1).t()
        sharp, plain = sum_maps(
            maps.values.reshape(CELLS, -1, maps.values.shape[2]),
            maps.peaks.reshape(CELLS, -1),
            sharpness / traces,
            trust[..., :SHARP_SUMS],
            trust[..., SHARP_SUMS:] / traces[..., None],
        )
        rings = tables.ring_moments.shape[1]
        moments = tables.ring_moments @ sharp.reshape(-1, rings, AZIMUTHS)
        moments = 2 * moments * torch.rsqrt(moments[:, :1] + 1)
        plain = 0.3 * plain.reshape(-1, PLAIN_SUMS, rings, AZIMUTHS).amax(2)
        return torch.cat([moments.reshape(-1, 2 * SHARP_SUMS, AZIMUTHS), plain], 1)


def _summarise(layer: nn.Linear, maps: Tensor, context: Tensor, tables: Tables) -> Tensor:
    """What every azimuth learns of the whole circle, of the spectrum and of the array."""
    circle = torch.cat([maps.mean(2), maps.amax(2), context], 1)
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
