"""The warm start: a published network, trained through far fewer numbers than it has weights.

From random weights, the first dense layer must learn every frequency's steering from one label a frame. A
sketch computes the same layers, with three ties between their weights, and `network` writes those out.

1. The first convolution gives harmonics of the phase differences, so a phase that wraps changes nothing.
2. In the first dense layer, each bin votes for each class, with weights that are smooth over frequency and
   class. A unit sums one class's votes in one band. The votes can be trained alone, bin by bin.
3. Later layers have a group of units for each class, and share most of their weights between the classes.
"""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import conv2d, linear, pad

from hearward.audio import RATE
from hearward.directions import SPEED_OF_SOUND_M_S, azimuth_gap_deg
from hearward.training.phase_map.architecture import Architecture
from hearward.training.phase_map.network import (
    BINS,
    FEATURE_MAPS,
    HIDDEN,
    Dense,
    Lstm,
    PhaseMapNetwork,
    Tcn,
    hidden_layers,
)

BIN_HZ = RATE / 2 / (BINS - 1)
# The votes' weights are interpolated between bins at which the widest pair's phase differs by this much.
KNOT_RAD = 0.5
# On a CPU, frames are taken a few at a time, so that their features stay in the cache.
CHUNK_ROWS = 16_000
MEMORY_FRAMES = (8, 100)
# An LSTM's outputs are small, so the weights that hear them must grow large: its own, and the last layer's.
BACK_PACE, OUTPUT_PACE = 2, 8


def triangles(centres: np.ndarray) -> Tensor:
    """As (centres, bins), the weights that interpolate between the centres."""
    weights = [np.interp(np.arange(BINS), centres, row) for row in np.eye(len(centres))]
    return torch.tensor(np.array(weights), dtype=torch.float32)


def random_mixing(outputs: int, inputs: int) -> Tensor:
    """Each output hears some of the inputs."""
    mixing = torch.rand(outputs, inputs) * (torch.rand(outputs, inputs) < 0.6) + 0.01
    return mixing * (2 / mixing.sum(1, keepdim=True))


class Tied(nn.Module):
    """A layer's weights and bias: the same for every class, plus a small part that is each class's own.

    Unit `group * classes + class` belongs to that class, and the units left over stay unused.
    """

    gaps: Tensor
    reach: Tensor

    def __init__(self, gaps: Tensor, outputs: int, inputs: int, gates: int = 1, pace: float = 1) -> None:
        """`pace` lengthens the steps that the shared weights take."""
        super().__init__()
        classes, self.sizes = len(gaps), (outputs, inputs)
        groups = gates, outputs // classes, inputs // classes
        self.register_buffer("gaps", (gaps + classes) % (2 * classes), persistent=False)
        # Near classes matter most, so their weights take the longest steps.
        nearness = torch.exp(-(torch.arange(2 * classes) - classes).abs() / 2)
        self.register_buffer("reach", pace * (0.1 + nearness), persistent=False)
        self.shared = nn.Parameter(torch.zeros(*groups, 2 * classes))
        self.shared_bias = nn.Parameter(torch.zeros(*groups[:2], 1))
        self.own = nn.Parameter(torch.zeros(*groups[:2], classes, groups[2], classes))
        self.own_bias = nn.Parameter(torch.zeros(*groups[:2], classes))

    @torch.no_grad()
    def start(self, gate: int, mixing: Tensor, against_all: float = 0, bias: Tensor | float = 0) -> None:
        """Let each class hear its own groups through `mixing`, less a share of all the classes' mean."""
        classes = len(self.gaps)
        taps = torch.eye(2 * classes)[classes] - against_all / classes
        self.shared[gate] = mixing[..., None] * taps / self.reach
        self.shared_bias[gate, :, 0] = bias

    def forward(self) -> tuple[Tensor, Tensor]:
        shared = (self.shared * self.reach).index_select(3, self.gaps.flatten()).unflatten(3, self.gaps.shape)
        weight = (shared.transpose(2, 3) + self.own).flatten(3).flatten(1, 2)
        spare_outputs, spare_inputs = (
            size - used for size, used in zip(self.sizes, weight.shape[1:], strict=True)
        )
        bias = pad((self.shared_bias + self.own_bias).flatten(1), (0, spare_outputs))
        return pad(weight, (0, spare_inputs, 0, spare_outputs)).flatten(0, 1), bias.flatten()


class TiedTcn(nn.Module):
    """A TCN's filters, the same for every class. Left to themselves, the classes' gains drift apart."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes
        start = torch.stack(list(Tcn(HIDDEN // classes, even=True).parameters()))
        self.filters = nn.Parameter(start.detach())

    def forward(self) -> Tensor:
        """As (layers, units, 1, taps)."""
        filters = self.filters.repeat_interleave(self.classes, 1)
        return pad(filters, (0, 0, 0, 0, 0, HIDDEN - filters.shape[1]))


class Sketch(nn.Module):
    blur: Tensor
    knots: Tensor
    feature_means: Tensor

    def __init__(self, architecture: Architecture, grid_deg: np.ndarray, aperture_m: float) -> None:
        super().__init__()
        self.architecture, self.classes = architecture, len(grid_deg)
        step_deg = grid_deg[1] - grid_deg[0]
        gaps = torch.tensor(azimuth_gap_deg(grid_deg[:, None], grid_deg) / step_deg, dtype=torch.float32)
        self.register_buffer("blur", torch.exp(-0.5 * gaps**2), persistent=False)
        self._differences = architecture.filters[0][0] - 1
        self._harmonics = max(FEATURE_MAPS // self._differences // 16, 1)
        width = 2 * self._harmonics * self._differences
        self.convolutions = nn.ModuleList()
        for length, _ in architecture.filters[1:]:
            self.convolutions.append(layer := nn.Linear(length * width, FEATURE_MAPS))
            nn.init.orthogonal_(layer.weight, math.sqrt(2 * max(FEATURE_MAPS / layer.in_features, 1)))
            width = FEATURE_MAPS
        knot_bins = np.clip(KNOT_RAD * SPEED_OF_SOUND_M_S / (2 * np.pi * BIN_HZ * aperture_m), 2, 10)
        self.register_buffer("knots", triangles(np.linspace(0, BINS - 1, round(BINS / knot_bins))), False)
        self.votes = nn.Parameter(
            torch.zeros(len(self.knots), architecture.rows[-1] * width + 1, self.classes)
        )
        # The whole network's labels are far noisier than a bin's, so they take smaller steps, on these.
        self.corrections = nn.Parameter(torch.zeros_like(self.votes))
        groups = HIDDEN // self.classes
        # Speech is densest in the bass, so the bands are narrower there.
        self._band_bins = (
            np.diff(np.rint(BINS * np.linspace(0, 1, groups + 1) * np.linspace(0.6, 1, groups + 1)))
            .astype(int)
            .tolist()
        )
        self.register_buffer("feature_means", torch.zeros(BINS, self.votes.shape[1] - 1))
        # One level for a whole band: a batch has too few scenes to tell each class's own.
        self.level = nn.BatchNorm1d(groups, eps=1e-3, momentum=0.05)
        signed = torch.tensor(((grid_deg - grid_deg[:, None] + 180) % 360 - 180) / step_deg).round().long()
        self._build_tail(signed)

    def _build_tail(self, gaps: Tensor) -> None:
        """Every layer starts by passing on the votes for each class, and a memory by averaging them."""
        with torch.device("meta"):
            self.state_shape = PhaseMapNetwork(self.architecture, self.classes).state_shape
            layers = [layer.eval() for layer in hidden_layers(self.architecture.context, HIDDEN)]
        # Where the LSTM comes first, it takes the sums of votes with no ReLU between.
        self._first = int(isinstance(layers[0], Dense))
        # A list, since these layers only lend their arithmetic.
        self._layers = layers[self._first :]
        self.tail = nn.ModuleDict()
        self.across_bands = None
        if self.architecture.context == "tcn":
            # A TCN never mixes its units, so each must hear many bands to know which frames to trust.
            self.across_bands, bands = Tied(gaps, HIDDEN, HIDDEN), len(self._band_bins)
            self.across_bands.start(0, random_mixing(bands, bands), bias=-torch.linspace(0, 1.5, bands))
        elif self.architecture.ends_in_lstm:
            # Nor has this network another layer in which to weigh a frame's classes against each other.
            self.across_bands = Tied(gaps, HIDDEN, HIDDEN)
            self.across_bands.start(0, torch.eye(len(self._band_bins)))
        inputs = HIDDEN
        for index, layer in enumerate(self._layers):
            if isinstance(layer, Tcn):
                self.tail[f"{index}"] = TiedTcn(self.classes)
                continue
            outputs = layer.state_shape[1] if isinstance(layer, Lstm) else HIDDEN
            groups = outputs // self.classes, inputs // self.classes
            mixing = random_mixing(*groups)
            self.tail[f"{index}"] = tied = Tied(gaps, outputs, inputs, 4 if isinstance(layer, Lstm) else 1)
            if isinstance(layer, Lstm):
                low, high = np.log10(MEMORY_FRAMES)
                frames = torch.logspace(low, high, groups[0] + 2)[1:-1]
                tied.start(0, mixing, 1)
                tied.start(1, 0 * mixing, bias=frames.log())
                tied.start(2, mixing * 3 / frames[:, None], 1)
                tied.start(3, 0 * mixing, bias=2)
                self.tail[f"{index}_back"] = Tied(gaps, outputs, outputs, 4, BACK_PACE)
            else:
                tied.start(0, mixing, 1)
            inputs = outputs
        self.output = Tied(
            gaps, self.classes, inputs, pace=OUTPUT_PACE if self.architecture.ends_in_lstm else 1
        )
        groups_heard, gain = inputs // self.classes, 4 if self.architecture.ends_in_lstm else 1.5
        self.output.start(0, torch.full((1, groups_heard), gain / groups_heard), bias=-3)

    def _weights_of(self, index: int) -> dict[str, Tensor]:
        layer, ours = self._layers[index], self.tail[f"{index}"]
        if isinstance(layer, Tcn):
            return dict(zip(dict(layer.named_parameters()), ours(), strict=True))
        if isinstance(layer, Dense):
            return dict(zip(("linear.weight", "linear.bias"), ours(), strict=True))
        names = [f"lstm.{kind}_{path}_l0" for path in ("ih", "hh") for kind in ("weight", "bias")]
        return dict(zip(names, (*ours(), *self.tail[f"{index}_back"]()), strict=True))

    def _waves(self, differences: Tensor) -> Tensor:
        """From (..., differences) to (..., differences * harmonics * 2)."""
        orders = torch.arange(2, 2 * self._harmonics + 2, device=differences.device)
        return (
            torch.addcmul(orders % 2 * (math.pi / 2), differences[..., None], (orders // 2).to(differences))
            .cos_()
            .flatten(-2)
        )

    def _features(self, phases: Tensor) -> Tensor:
        """From (frames, microphones, bins) to (frames, bins, features)."""
        # With the feature maps last in memory, convolving is fastest.
        maps = self._waves(phases.diff(dim=1).unfold(1, self._differences, 1)).permute(0, 3, 1, 2)
        for layer, (length, dilation) in zip(self.convolutions, self.architecture.filters[1:], strict=True):
            weight = layer.get_parameter("weight").view(FEATURE_MAPS, length, 1, -1).permute(0, 3, 1, 2)
            maps = conv2d(maps, weight, layer.get_parameter("bias"), dilation=(dilation, 1)).relu_()
        return maps.permute(0, 3, 2, 1).flatten(2)

    def _smoothed(self, votes: Tensor, bins: slice = slice(None)) -> tuple[Tensor, Tensor]:
        """Weights as (bins, features, classes), and biases that centre the features."""
        with torch.autocast(votes.device.type, enabled=False):
            smooth = votes @ (self.blur - self.blur.mean(1, keepdim=True)) / 2.5
            weight, bias = torch.tensordot(self.knots[:, bins].T, smooth, 1).split(smooth.shape[1] - 1, 1)
            return weight, bias - self.feature_means[bins, None] @ weight

    def _vote_weights(self) -> tuple[Tensor, Tensor]:
        """The teacher's biases are left out, so that no direction is favoured on average."""
        return self._smoothed(pad(self.votes.detach()[:, :-1], (0, 0, 0, 1)) + self.corrections)

    def bin_logits(self, phases: Tensor, bins: slice) -> Tensor:
        """What some bins say of (frames, microphones, bins), each alone, as (bins, frames, classes)."""
        features = self._features(phases[..., bins])
        self.feature_means[bins].lerp_(features.detach().float().mean(0), 0.2)
        weight, bias = self._smoothed(self.votes, bins)
        return torch.baddbmm(bias, features.transpose(0, 1), weight)

    def _band_sums(self, phases: Tensor) -> Tensor:
        """From (frames, microphones, bins) to (frames, bands, classes).

        The convolutions learn from the votes alone, which spares most of an update's cost.
        """
        features = torch.no_grad()(self._features)

        def in_chunks(band: Tensor) -> Iterable[Tensor]:
            return map(features, band.split(max(CHUNK_ROWS // band[0].numel(), 1)))

        bands: Iterable[Iterable[Tensor]]
        if phases.is_cpu and phases.numel() > CHUNK_ROWS:
            bands = map(in_chunks, phases.split(self._band_bins, 2))
        else:
            bands = zip(features(phases).split(self._band_bins, 1))
        weights, biases = (each.split(self._band_bins) for each in self._vote_weights())
        sums = [
            torch.cat([chunk.flatten(1) @ weight.flatten(0, 1) for chunk in band]).float() + bias.sum(0)
            for band, weight, bias in zip(bands, weights, biases, strict=True)
        ]
        return torch.stack(sums, 1)

    def forward(
        self, phases: Tensor, state: Tensor | None = None, bins: slice | None = None
    ) -> tuple[Tensor, Tensor]:
        """As `PhaseMapNetwork`, or with `bins` as `bin_logits`."""
        scenes, frames = phases.shape[:2]
        if state is None:
            state = phases.new_zeros(scenes, *self.state_shape)
        if bins:
            return self.bin_logits(phases.flatten(0, 1), bins), state
        features = self.level(self._band_sums(phases.flatten(0, 1))).reshape(scenes, frames, -1)
        features = pad(features, (0, HIDDEN - features.shape[2]))
        if self.across_bands:
            features = linear(features, *self.across_bands())
        features = features.relu() if self._first else features
        # cuDNN's LSTM has no gradient in evaluation mode, and moves its weights in place.
        with torch.backends.cudnn.flags(enabled=False):
            for index, layer in enumerate(self._layers):
                features, state = functional_call(layer, self._weights_of(index), (features, state))
        return linear(features, *self.output()), state

    @torch.no_grad()
    def network(self) -> PhaseMapNetwork:
        """The published network that computes the same, but for drawing the harmonics in straight pieces."""
        network = PhaseMapNetwork(self.architecture, self.classes).to(self.votes.device).eval()
        first, *later = (layer for layer in network.convolutions if isinstance(layer, nn.Conv2d))
        for layer in network.convolutions:
            if isinstance(layer, nn.BatchNorm2d):
                layer.reset_parameters()
                layer.weight.mul_(math.sqrt(1 + layer.eps))
        # Until the first layer that follows has taken them in, features are `waves` times the knees.
        waves, offsets = self._write_knees(first)
        for theirs, ours in zip(later, self.convolutions, strict=True):
            weight = ours.get_parameter("weight").unflatten(1, (theirs.kernel_size[0], -1))
            theirs.load_state_dict(
                {"weight": (weight @ waves).mT[..., None], "bias": ours.bias + (weight @ offsets).sum(1)}
            )
            waves, offsets = torch.eye(FEATURE_MAPS).to(waves), waves.new_zeros(FEATURE_MAPS)
        weight, bias = self._first_dense(waves, offsets)
        if self.across_bands:
            mixing, offset = self.across_bands()
            weight, bias = mixing @ weight, mixing @ bias + offset
        tail = [self._weights_of(index) for index in range(len(self._layers))]
        if self._first:
            tail.insert(0, {"linear.weight": weight, "linear.bias": bias})
        else:
            tail[0]["lstm.bias_ih_l0"] += tail[0]["lstm.weight_ih_l0"] @ bias
            tail[0]["lstm.weight_ih_l0"] @= weight
        for layer, weights in zip(network.hidden, tail, strict=True):
            layer.load_state_dict(weights)
        network.output[1].load_state_dict(dict(zip(("weight", "bias"), self.output(), strict=True)))
        return network

    def _write_knees(self, layer: nn.Conv2d) -> tuple[Tensor, Tensor]:
        """Make each filter a phase difference with a knee, and fit the harmonics to what they give."""
        count, each = self._differences, FEATURE_MAPS // self._differences
        knees = torch.linspace(-2 * math.pi, 2 * math.pi, each + 1, dtype=torch.float64)[:-1]
        # Each ReLU opens away from 0, and one spans the whole range, so that the sums stay small.
        signs = torch.where((knees >= 0) | (knees == knees[0]), 1, -1)
        weight = torch.kron(torch.eye(count + 1).diff(dim=0), signs[:, None].float())
        spare = FEATURE_MAPS - count * each
        bias = pad((-signs * knees).repeat(count), (0, spare))
        layer.load_state_dict({"weight": pad(weight, (0, 0, 0, spare))[:, None, :, None], "bias": bias})
        differences = torch.linspace(-2 * math.pi, 2 * math.pi, 2000, dtype=torch.float64)[:, None]
        given = pad((signs * (differences - knees)).relu(), (0, 1), value=1)
        fit = torch.linalg.lstsq(given, self._waves(differences)).solution.T.to(self.votes)
        return pad(torch.block_diag(*[fit[:, :-1]] * count), (0, spare)), fit[:, -1].repeat(count)

    def _first_dense(self, waves: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        weight, bias = self._vote_weights()
        weight = weight.unflatten(1, (self.architecture.rows[-1], -1))
        bands = torch.block_diag(*[bias.new_ones(1, bins) for bins in self._band_bins])
        bias = bands @ (bias[:, 0] + (offsets @ weight).sum(1))
        weight = torch.einsum("bf,frkc->bcrfk", bands, waves.T @ weight).flatten(2).flatten(0, 1)
        mean, variance = self.level.get_buffer("running_mean"), self.level.get_buffer("running_var")
        scale = (self.level.weight * (variance + self.level.eps).rsqrt())[:, None]
        bias, spare = (
            ((bias - mean[:, None]) * scale + self.level.bias[:, None]).flatten(),
            HIDDEN - len(weight),
        )
        return pad(weight * scale.repeat_interleave(self.classes, 0), (0, 0, 0, spare)), pad(bias, (0, spare))
