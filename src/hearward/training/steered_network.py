"""The `steered` network.

A step is two STFT frames, and gives one frame of scores. A cell is one band of one step.

1. Each cell's coherence is steered to every direction (see `methods/steering.py`).
2. A small network, which never sees a direction, says how far to trust each cell and to sharpen its map.
   An LSTM over the whole spectrum tells it what sounds like a voice, and lowers every score if nothing does.
3. The maps are summed over cells with those weights.
4. A convolution round the circle and an LSTM, shared by all azimuths, turn the sums into scores.
5. Elevation is the mean ring of the recent sums at an azimuth, which the network scales and shifts.

Time is the first axis, and the batch the second.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, logsigmoid, relu

from hearward.methods.steering import AZIMUTHS, BAND_BINS, BANDS, ELEVATION_SCALE_DEG, STRIDE, TRAITS
from hearward.training.steered_features import (
    CELL_FEATURES,
    MEAN_DECAYS,
    SILENCE,
    Cells,
    Maps,
    Tables,
    fading_sums,
    level_features,
    spatial_features,
    split_cells,
    steer,
)
from hearward.training.steered_sums import sum_maps

CONTEXT, CONTEXT_PER_BAND = 96, 4
SHARP_SUMS, PLAIN_SUMS = 8, 4
MEMORY = 32
DECAYS = len(MEAN_DECAYS)


class State(NamedTuple):
    level_sums: Tensor
    last_levels: Tensor
    context_hidden: Tensor
    context_cell: Tensor
    memory_hidden: Tensor
    memory_cell: Tensor
    ring_sums: Tensor

    @classmethod
    def zeros(cls, batch: int, device: torch.device | None = None) -> "State":
        shapes: list[tuple[int, ...]] = [(1, batch, DECAYS, BANDS + 1), (1, batch, STRIDE, BANDS)]
        shapes += 2 * [(1, batch, CONTEXT)] + 2 * [(1, batch * AZIMUTHS, MEMORY)]
        shapes += [(1, batch, DECAYS, 2 * AZIMUTHS)]
        return cls(*(torch.zeros(shape, device=device) for shape in shapes))


class Heard(NamedTuple):
    """What the spectrum alone tells."""

    loudness: Tensor
    context: Tensor
    voice_logits: Tensor
    sounding: Tensor
    state: tuple[Tensor, Tensor, Tensor, Tensor]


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
        self.kernel_shape, self.reach = (outputs, inputs, width), width // 2

    def forward(self, maps: Tensor) -> Tensor:
        padded = torch.cat([maps[..., -self.reach :], maps, maps[..., : self.reach]], -1)
        return conv1d(padded, self.weight.view(self.kernel_shape), self.bias)


class SteeredNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.spectrum = nn.Linear((2 * STRIDE + BAND_BINS) * BANDS, CONTEXT)
        self.context = nn.LSTM(CONTEXT, CONTEXT)
        self.voice = nn.Linear(CONTEXT, 1)
        self.context_to_bands = nn.Linear(CONTEXT, CONTEXT_PER_BAND * BANDS)
        self.cell_features = nn.Linear(CELL_FEATURES + CONTEXT_PER_BAND, 48)
        self.band_traits = nn.Linear(TRAITS, 48, bias=False)
        self.cell_hidden = nn.Linear(48, 32)
        self.trust = nn.Linear(32, SHARP_SUMS + PLAIN_SUMS + 1)
        self.before_memory = CircularConv(2 * SHARP_SUMS + PLAIN_SUMS, MEMORY, 5)
        self.overview = nn.Linear(2 * MEMORY + CONTEXT + TRAITS, MEMORY)
        self.memory = nn.LSTM(MEMORY, MEMORY)
        self.after_memory = CircularConv(MEMORY, 24, 5)
        self.rivals = nn.Linear(2 * MEMORY + CONTEXT + TRAITS, 24)
        self.output = nn.Conv1d(24, 2 + DECAYS, 1)
        with torch.no_grad():
            self.output.bias.copy_(torch.tensor([-2.5, 0.0, 1.0, 1.0]))  # type: ignore[union-attr]
            # Start with memories of many lengths, from one step to about two seconds.
            for lstm in (self.context, self.memory):
                keep = torch.linspace(0, 4, lstm.hidden_size)
                lstm.get_parameter("bias_ih_l0")[: 2 * lstm.hidden_size] = torch.cat([-0.5 * keep, keep])

    def listen(self, cells: Cells, state: State) -> Heard:
        batch = int(state.last_levels.shape[1])
        levels = cells.levels.reshape(-1, batch, STRIDE, BANDS)
        sounding = (levels.amax((2, 3), keepdim=True) > SILENCE).float()
        loudness, level_sums = level_features(levels, sounding, state.last_levels, state.level_sums)
        harmonics = 4 * cells.bin_shares - 4 / BAND_BINS
        spectrum = torch.cat([loudness[:, : 2 * STRIDE], harmonics], 1).flatten(1)
        context, context_state = self.context(
            relu(self.spectrum(spectrum)).reshape(-1, batch, CONTEXT),
            (state.context_hidden, state.context_cell),
        )
        context = context.reshape(-1, CONTEXT)
        next_state = (level_sums, levels[-1:], context_state[0], context_state[1])
        return Heard(loudness, context, 2 * self.voice(context), sounding.reshape(-1, 1), next_state)

    def forward(self, spectra: Tensor, tables: Tables, state: State) -> Estimate:
        """`spectra` is (steps * batch * STRIDE, microphones, interleaved bins), in that order."""
        batch = int(state.last_levels.shape[1])
        cells = split_cells(spectra)
        heard = self.listen(cells, state)
        context = heard.context
        maps = steer(cells.unit, tables)

        features = [heard.loudness, spatial_features(maps, spectra.shape[1])]
        features.append(self.context_to_bands(context).reshape(-1, CONTEXT_PER_BAND, BANDS))
        band_biases = self.band_traits(tables.traits) + self.cell_features.bias
        hidden = torch.cat(features, 1).transpose(1, 2) @ self.cell_features.weight.t() + band_biases
        hidden = relu(self.cell_hidden(relu(hidden).reshape(-1, self.cell_hidden.in_features)))

        sums, moments = self._sum_cells(hidden, maps, tables)
        evidence = relu(self.before_memory(sums))
        evidence = evidence + _summarise(self.overview, evidence, context, tables)
        memory, memory_state = self.memory(
            evidence.transpose(1, 2).reshape(-1, batch * AZIMUTHS, MEMORY),
            (state.memory_hidden, state.memory_cell),
        )
        memory = memory.reshape(-1, AZIMUTHS, MEMORY).transpose(1, 2)
        output = self.output(
            relu(self.after_memory(memory) + _summarise(self.rivals, memory, context, tables))
        )
        logits, shift, gains = output.split([1, 1, DECAYS], 1)

        moments = moments.reshape(-1, batch, SHARP_SUMS, 2 * AZIMUTHS)[:, :, :DECAYS]
        ring_sums = fading_sums(moments, state.ring_sums)
        mass, lift = ring_sums.reshape(-1, DECAYS, 2 * AZIMUTHS).split(AZIMUTHS, 2)
        height = (gains * lift / (mass + 0.1)).sum(1, keepdim=True) + shift + tables.traits[0, -1]
        return Estimate(
            logits.flatten(1) + logsigmoid(heard.voice_logits),
            ELEVATION_SCALE_DEG * height.flatten(1),
            heard.sounding,
            hidden,
            State(*heard.state, memory_state[0], memory_state[1], ring_sums[-1:]),
        )

    def _sum_cells(self, hidden: Tensor, maps: Maps, tables: Tables) -> tuple[Tensor, Tensor]:
        """The evidence for each azimuth, and each sharp sum's mass and first moment over the rings.

        Rings are pooled away, so that an array may have any number.
        """
        weights = torch.sigmoid(self.trust(hidden)).reshape(-1, BANDS, self.trust.out_features)
        sharp_trust, plain_trust, sharpness = weights.split([SHARP_SUMS, PLAIN_SUMS, 1], 2)
        traces = maps.traces.flatten(1).t()
        sharp, plain = sum_maps(
            maps.values,
            maps.peaks.flatten(1),
            4 * torch.exp(3.5 * sharpness.flatten(1)) / traces,
            sharp_trust,
            plain_trust / traces[..., None],
        )
        rings = tables.ring_moments.shape[1]
        moments = tables.ring_moments @ sharp.reshape(-1, rings, AZIMUTHS)
        scaled = 3 * moments * torch.rsqrt(moments[:, :1] + 0.5)
        plain = 0.6 * plain.reshape(-1, PLAIN_SUMS, rings, AZIMUTHS).amax(2)
        return torch.cat([scaled.reshape(-1, 2 * SHARP_SUMS, AZIMUTHS), plain], 1), moments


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
