"""The `steered` network.

A step is two STFT frames, and gives one frame of scores. A cell is one band of one step.

1. Each cell's coherence is steered to every direction (see `methods/steering.py`).
2. An LSTM over the whole spectrum tells what sounds like a voice, and lowers every score if nothing does.
3. A small network, which never sees a direction, says how far to trust each cell and to sharpen its map.
4. The maps are summed with those weights, and an LSTM for each sector of azimuth forms a first belief.
5. Each cell learns how well it agrees with that belief, and is weighed again. So a cell that a known talker
   explains is no evidence for another. A second LSTM turns the new sums into scores.
6. Elevation is the mean ring of the recent sums at an azimuth, which the network scales and shifts.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import relu, softplus

from hearward.methods.steering import (
    AZIMUTH_TRAITS,
    AZIMUTHS,
    ELEVATION_SCALE_DEG,
    STRIDE,
    STRIP_BINS,
    STRIPS,
    TRAITS,
)
from hearward.training.steered.features import (
    BANDS,
    FIT_SCALE,
    LEVEL_FEATURES,
    MEAN_DECAYS,
    SILENCE,
    SPATIAL_FEATURES,
    Cells,
    by_band,
    fading_sums,
    level_features,
)
from hearward.training.steered.layers import (
    SECTOR,
    SECTORS,
    Memory,
    Neighbours,
    Overview,
    dense,
    latest,
    reshaped,
)

DECAYS = len(MEAN_DECAYS)
# For each azimuth: the two logits, and the elevation's shift and gains.
OUTPUT_BIASES = (-2.5, -2.0, 0.0) + (1.0,) * DECAYS


class Widths(NamedTuple):
    """The sizes of the layers. A description that lacks them is of a network with these."""

    context: int = 96
    context_per_band: int = 4
    wide_cells: int = 48
    cells: int = 32
    first_sums: int = 6
    second_sums: int = 8
    first_memory: int = 32
    second_memory: int = 48
    beliefs: int = 4


class State(NamedTuple):
    """What a stream remembers. In training the first axis of each is the stream."""

    level_sums: Tensor
    last_levels: Tensor
    context: Tensor
    context_cell: Tensor
    first_memory: Tensor
    first_cell: Tensor
    second_memory: Tensor
    second_cell: Tensor
    ring_mass: Tensor
    ring_lift: Tensor


class Estimate(NamedTuple):
    logits: Tensor
    """(rows, 2, azimuths): of a Gaussian bump on each talker, and of a talker within 10 degrees."""
    doubt: Tensor
    """(rows, 1, 1): the log odds against a voice."""
    elevation_deg: Tensor
    """(rows, 1, azimuths)"""
    sounding: Tensor
    """(rows, 1, 1)"""
    trust: Tensor
    """(rows, kinds, bands): how far each cell was trusted in the end."""


class SteeredNetwork(nn.Module):
    """Constant factors and the array's traits are applied to weights and biases, where a graph folds them."""

    _second_scales: Tensor
    _output_scales: Tensor
    _is_shift: Tensor

    def __init__(self, widths: Widths = Widths()) -> None:  # noqa: B008
        super().__init__()
        self.widths = widths
        context, context_per_band, wide, narrow, first_sums, second_sums, first, second, beliefs = widths
        self.spectrum = nn.Linear((2 * STRIDE + STRIP_BINS) * STRIPS + 2 * BANDS, context)
        self.context = Memory(context)
        self.voice = nn.Linear(context, 1)
        self.context_to_bands = nn.Linear(context, context_per_band * BANDS)
        self.cell_features = nn.Linear(LEVEL_FEATURES + SPATIAL_FEATURES + context_per_band, wide, bias=False)
        self.band_traits = nn.Linear(TRAITS, wide)
        self.first_cells = nn.Linear(wide, narrow)
        self.first_trust = nn.Linear(narrow, first_sums + 1)
        self.first_evidence = Neighbours(SECTOR * first_sums, first)
        self.first_place = nn.Linear(SECTOR * AZIMUTH_TRAITS, first, bias=False)
        self.first_memory = Memory(first)
        self.beliefs = nn.Linear(first, SECTOR * beliefs)
        self.second_cells = nn.Linear(narrow + beliefs, narrow)
        self.second_trust = nn.Linear(narrow, 2 * second_sums)
        self.second_evidence = Neighbours(SECTOR * 3 * second_sums, second)
        self.second_place = nn.Linear(SECTOR * AZIMUTH_TRAITS, second, bias=False)
        self.first_to_second = nn.Linear(first, second, bias=False)
        self.overview = Overview(second, context + TRAITS)
        self.second_memory = Memory(second)
        self.neighbours = Neighbours(second, second)
        self.last_place = nn.Linear(SECTOR * AZIMUTH_TRAITS, second, bias=False)
        self.rivals = Overview(second, context + TRAITS)
        self.output = nn.Linear(second, SECTOR * len(OUTPUT_BIASES))
        self.output.bias.data[:] = torch.tensor(OUTPUT_BIASES).repeat(SECTOR)
        scales = torch.tensor([3, 3, 0.6 / FIT_SCALE]).repeat_interleave(second_sums).repeat(3 * SECTOR)
        self.register_buffer("_second_scales", scales, persistent=False)
        scales = torch.tensor([1, 1] + [ELEVATION_SCALE_DEG] * (1 + DECAYS)).repeat(SECTOR)
        self.register_buffer("_output_scales", scales, persistent=False)
        self.register_buffer("_is_shift", torch.eye(len(OUTPUT_BIASES))[2].repeat(SECTOR), persistent=False)

    def first_state(self, *streams: int) -> State:
        widths = self.widths
        memories = (1, widths.context), (SECTORS, widths.first_memory), (SECTORS, widths.second_memory)
        shapes = [(DECAYS, STRIPS + 1), (STRIDE, STRIPS), *(each for each in memories for _ in range(2))]
        shapes += [(DECAYS, AZIMUTHS)] * 2
        return State(*(self.voice.bias.new_zeros(*streams, *shape) for shape in shapes))

    def forward(self, cells: Cells, state: State) -> tuple[Estimate, State]:
        sounding = (1e6 * (cells.levels.amax((-2, -1), keepdim=True) - SILENCE)).clamp(0, 1)
        loudness, level_sums = level_features(cells.levels, sounding, state.last_levels, state.level_sums)
        spectrum = self._describe_spectrum(cells, loudness)
        context, *context_state = self.context(spectrum, state.context, state.context_cell)
        hidden = self._describe_cells(cells, by_band(loudness), context)

        sharp, evidence = self._first_look(cells, hidden)
        first, *first_state = self.first_memory(evidence, state.first_memory, state.first_cell)
        hidden = self._reconsider(hidden, sharp, first)
        trust, plain_trust = _shares(self.second_trust, hidden, self.widths.second_sums)
        evidence, *moments = self._second_look(cells, sharp, trust, plain_trust, first)
        array = cells.traits[..., BANDS // 4 : BANDS // 4 + 1, :]
        evidence = evidence + self.overview(evidence, context, array)
        second, *second_state = self.second_memory(evidence, state.second_memory, state.second_cell)
        logits, shift, gains = self._decide(cells, second, context, array)

        mass, lift = (
            fading_sums(new[..., :DECAYS, :], old) for new, old in zip(moments, state[-2:], strict=True)
        )
        elevation_deg = (gains * lift / (mass + 0.1)).sum(-2, keepdim=True) + shift
        doubt = dense(context, -2 * self.voice.weight, -2 * self.voice.bias)
        # The softplus is the log of a sigmoid, in a form that stays finite in a graph.
        estimate = Estimate(logits - softplus(doubt), doubt, elevation_deg, sounding, trust)
        kept = level_sums, cells.levels, *context_state, *first_state, *second_state, mass, lift
        return estimate, State(*map(latest, kept, state))

    def _describe_spectrum(self, cells: Cells, loudness: Tensor) -> Tensor:
        strips = torch.cat([loudness[..., : 2 * STRIDE, :], cells.bin_shares], -2)
        features = [
            reshaped(strips, 2, 1, (2 * STRIDE + STRIP_BINS) * STRIPS),
            reshaped(cells.spatial[..., :2, :], 2, 1, 2 * BANDS),
        ]
        return dense(torch.cat(features, -1), self.spectrum.weight, self.spectrum.bias, relu)

    def _describe_cells(self, cells: Cells, loudness: Tensor, context: Tensor) -> Tensor:
        """As (rows, bands, width)."""
        for_bands = dense(context, self.context_to_bands.weight, self.context_to_bands.bias)
        for_bands = reshaped(for_bands, 2, self.widths.context_per_band, BANDS)
        features = torch.cat([loudness, cells.spatial, for_bands], -2).transpose(-2, -1)
        hidden = dense(features, self.cell_features.weight, self.band_traits(cells.traits), relu)
        return dense(hidden, self.first_cells.weight, self.first_cells.bias, relu)

    def _first_look(self, cells: Cells, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The sharpened maps, and each sector's evidence from them."""
        trust, sharpness = _shares(self.first_trust, hidden, self.widths.first_sums)
        sharp = torch.softmax(cells.fits * torch.exp(3.5 * sharpness).transpose(-2, -1), -1)
        mass = _by_ring(trust @ sharp).sum(-2)
        layer, sums = self.first_evidence, (mass / (mass + 0.5).sqrt()).transpose(-2, -1)
        bias = _place(self.first_place, cells) + layer.bias
        return sharp, dense(layer.gather(sums), 3 * layer.weight, bias, relu)

    def _reconsider(self, hidden: Tensor, sharp: Tensor, first: Tensor) -> Tensor:
        """Describe each cell again, knowing how well it agrees with the first belief."""
        beliefs = dense(first, 3 * self.beliefs.weight, 3 * self.beliefs.bias - 1, torch.sigmoid)
        beliefs = reshaped(beliefs, 2, AZIMUTHS, self.widths.beliefs)
        agreement = (_by_ring(sharp).sum(-2) @ beliefs + 0.01).log()
        # The layer takes 1 more than each agreement.
        bias = self.second_cells.bias + self.second_cells.weight[:, self.widths.cells :].sum(1)
        return dense(torch.cat([hidden, agreement], -1), self.second_cells.weight, bias, relu)

    def _second_look(
        self, cells: Cells, sharp: Tensor, trust: Tensor, plain_trust: Tensor, first: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each sector's evidence, and the mass and first moment over the rings, which give the elevation."""
        layer, sums = self.second_evidence, _by_ring(trust @ sharp)
        mass, lift = sums.sum(-2), (sums * cells.ring_moments[..., 1:, :, None]).sum(-2)
        plain = _by_ring(plain_trust @ cells.fits).amax(-2)
        root = (mass + 0.5).sqrt()
        sums = torch.cat([mass / root, lift / root, plain], -2).transpose(-2, -1)
        weight = layer.weight * self._second_scales
        bias = dense(first, self.first_to_second.weight, _place(self.second_place, cells) + layer.bias)
        return dense(layer.gather(sums), weight, bias, relu), mass, lift

    def _decide(self, cells: Cells, memory: Tensor, context: Tensor, array: Tensor) -> list[Tensor]:
        """The logits, and the elevation's shift and gains, each as (rows, kinds, azimuths)."""
        layer = self.neighbours
        bias = self.rivals(memory, context, array) + (_place(self.last_place, cells) + layer.bias)
        hidden = dense(layer.gather(memory), layer.weight, bias, relu)
        # The last of the array's traits is its mean ring, which the shift is measured from.
        bias = (self.output.bias + array[..., -1:] * self._is_shift) * self._output_scales
        output = dense(hidden, self.output.weight * self._output_scales[:, None], bias)
        output = reshaped(output, 2, AZIMUTHS, len(OUTPUT_BIASES))
        return output.transpose(-2, -1).split([2, 1, DECAYS], -2)


def _place(layer: nn.Linear, cells: Cells) -> Tensor:
    """Each sector's bias for how the array looks from there."""
    return layer(reshaped(cells.azimuth_traits, 2, SECTORS, SECTOR * AZIMUTH_TRAITS))


def _shares(layer: nn.Linear, hidden: Tensor, count: int) -> list[Tensor]:
    """The layer's first `count` outputs and the rest, from 0 to 1, as (rows, kinds, bands)."""
    shares = dense(hidden, layer.weight, layer.bias, torch.sigmoid).transpose(-2, -1)
    return [shares[..., :count, :], shares[..., count:, :]]


def _by_ring(maps: Tensor) -> Tensor:
    """As (rows, kinds, rings, azimuths). An array may have any number of rings."""
    return maps.reshape(*maps.shape[:-1], -1, AZIMUTHS)
