"""How the `steered` network is trained: its scenes, targets, loss and optimisers."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from hearward.arrays import MicArray
from hearward.directions import azimuth_gap_deg, azimuth_of, elevation_of
from hearward.methods.model import DEFAULT_MODEL, Description
from hearward.methods.steering import BAND_BINS, BANDS, FIRST_BIN, GRID_DEG, STFT, STRIDE, steering_tables
from hearward.simulation.random_arrays import random_array
from hearward.simulation.random_scenes import random_scene
from hearward.simulation.scene import Scene
from hearward.simulation.waveform import Rendering, Sounds, render
from hearward.storage import atomic
from hearward.training.export import export_model
from hearward.training.steered_features import BINS, Tables
from hearward.training.steered_network import State, SteeredNetwork, Streaming
from hearward.training.task import Piece, Task

STEP_S = STRIDE * STFT.hop / STFT.rate
# A piece is one array for this many steps, split among one to three scenes. Long ones teach lasting memory.
PIECE_STEPS = 192
PIECES = 2
VALIDATION_PIECES = 96
LONGEST_PAUSE_S = 0.2
TARGET_WIDTH_DEG = 4.5
# Truth lags by the sound's travel and half a window: nothing can be known sooner.
TRUTH_LAG_S = 0.04
ELEVATION_WEIGHT, DIRECT_SHARE_WEIGHT = 0.02, 0.1
# Chosen for the shipped weights with benchmarks/validation.py and benchmarks/confidence.py.
THRESHOLD, CALIBRATION = 0.3, (1.0, 0.0)
WEIGHTS_FILE = "weights.npz"


def targets(array: MicArray, scene: Scene, steps: int) -> dict[str, np.ndarray]:
    """For each (step, azimuth): a Gaussian bump on every talker and mirror image, and the elevation there."""
    truth = scene.directions_at((np.arange(steps) + 1) * STEP_S - TRUTH_LAG_S)
    truth = array.fold(np.concatenate([truth, np.full((steps, 1, 3), np.nan)], 1))
    if not array.is_level:
        truth = np.concatenate([truth, array.mirror(truth)], 1)
    elevations_deg = elevation_of(truth)
    bumps = np.exp(-0.5 * (azimuth_gap_deg(azimuth_of(truth)[..., None], GRID_DEG) / TARGET_WIDTH_DEG) ** 2)
    # The mirror image in a tilted array may lie far above or below any direction that is steered to.
    bumps = np.where((np.abs(elevations_deg - 12) < 52)[..., None], bumps, 0)
    elevation_deg = np.take_along_axis(np.nan_to_num(elevations_deg), bumps.argmax(1), 1)
    return {"target": bumps.max(1), "elevation_deg": elevation_deg}


def direct_share(rendering: Rendering) -> np.ndarray:
    """How much of each cell, as (steps, bands, frames of the step), is speech on its direct path."""
    both = np.stack([rendering.direct, rendering.audio[:, 0] - rendering.direct], 1)
    power = np.square(np.abs(STFT(both)[..., FIRST_BIN : FIRST_BIN + BINS]))
    power = sum(power[..., offset::BAND_BINS] for offset in range(BAND_BINS))
    return (power[:, 0] / (power.sum(1) + 1e-12)).reshape(-1, STRIDE, BANDS).transpose(0, 2, 1)


def draw_piece(rng: np.random.Generator, sounds: Sounds, array: MicArray, scenes: int) -> Piece:
    steps = PIECE_STEPS // scenes
    examples = []
    for _ in range(scenes):
        scene = random_scene(rng, array, steps * STEP_S)
        rendering = render(scene, sounds)
        spectra = STFT(rendering.audio).view(np.float32).reshape(steps, STRIDE, len(array), -1)
        examples.append(
            {"spectra": spectra, "direct_share": direct_share(rendering), **targets(array, scene, steps)}
        )
    stacked = {name: np.stack([each[name] for each in examples], 1, dtype=np.float32) for name in examples[0]}
    return {name: torch.from_numpy(values) for name, values in (stacked | steering_tables(array)).items()}


class Learner(torch.nn.Module):
    """The network with its loss. Guessing each cell's direct share only aids learning: the graph omits it."""

    def __init__(self) -> None:
        super().__init__()
        self.steered = SteeredNetwork()
        self.direct_share = torch.nn.Linear(self.steered.trust.in_features, STRIDE)

    def forward(self, piece: Piece) -> torch.Tensor:
        spectra, target = piece["spectra"], piece["target"].flatten(0, 1)
        tables = Tables(*(piece[name] for name in Tables._fields))
        estimate = self.steered(spectra.flatten(0, 2), tables, State.zeros(spectra.shape[1], spectra.device))
        elevation_errors = smooth_l1_loss(
            estimate.elevation_deg, piece["elevation_deg"].flatten(0, 1), reduction="none", beta=3
        )
        direct_share_loss = binary_cross_entropy_with_logits(
            self.direct_share(estimate.cell_hidden), piece["direct_share"].reshape(-1, STRIDE)
        )
        return (
            binary_cross_entropy_with_logits(estimate.logits, target)
            + ELEVATION_WEIGHT * (elevation_errors * target.square()).mean()
            + DIRECT_SHARE_WEIGHT * direct_share_loss
        )


class SteeredTask(Task):
    """Trains from scratch on random arrays or, given one array, fine-tunes the default model for it."""

    network: Learner
    frames_per_step = PIECES * PIECE_STEPS * STRIDE
    max_gradient_norm = 0.15

    def __init__(
        self,
        speech: Path,
        validation_speech: Path | None = None,
        noise: Path | None = None,
        array: MicArray | None = None,
        seed: int = 0,
    ) -> None:
        self._sounds = Sounds.load(speech, noise, LONGEST_PAUSE_S)
        self._validation_sounds = (
            Sounds.load(validation_speech, noise, LONGEST_PAUSE_S) if validation_speech else self._sounds
        )
        self._array = array
        self._positions_m = None if array is None else array.positions_m.tolist()
        self.settings = {"arch": "steered", "array": self._positions_m, "seed": seed}
        torch.manual_seed(seed)
        self.network = Learner()
        if array is not None:
            load_weights(self.network, DEFAULT_MODEL)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        rate = 8e-3 if self._array is None else 8e-4
        matrices = [each for each in self.network.parameters() if each.ndim == 2 and min(each.shape) > 4]
        others = [
            each for each in self.network.parameters() if all(each is not matrix for matrix in matrices)
        ]
        return [
            # With less decay, or a rate that grows with a layer's width, the LSTMs saturate.
            torch.optim.Muon(matrices, rate, weight_decay=0.06, adjust_lr_fn="original"),
            torch.optim.AdamW(others, rate / 2, weight_decay=0, fused=True),
        ]

    def learning_rate_factor(self, step: int, progress: float) -> float:
        return min(1, (step + 1) / 40) * (1 - 0.99 * progress)

    def _piece(self, rng: np.random.Generator, sounds: Sounds, scenes: int) -> Piece:
        return draw_piece(rng, sounds, random_array(rng) if self._array is None else self._array, scenes)

    def batch(self, rng: np.random.Generator) -> Sequence[Piece]:
        return [self._piece(rng, self._sounds, rng.choice([1, 2, 2, 3, 3])) for _ in range(PIECES)]

    @cached_property
    def _validation(self) -> list[Piece]:
        rng = np.random.default_rng(list(b"validation"))
        return [self._piece(rng, self._validation_sounds, 2) for _ in range(VALIDATION_PIECES)]

    def validation(self) -> list[Piece]:
        return self._validation

    def loss(self, network: torch.nn.Module, piece: Piece) -> torch.Tensor:
        return network(piece)

    def export(self, folder: Path, training: dict[str, Any]) -> None:
        weights = {name: values.cpu().numpy() for name, values in self.network.state_dict().items()}
        with atomic(folder / WEIGHTS_FILE) as path:
            np.savez(path, **weights)  # type: ignore[arg-type]
        copy = Learner()
        load_weights(copy, folder)
        description = Description(
            "steered",
            "steered",
            STFT,
            GRID_DEG.tolist(),
            THRESHOLD,
            self._positions_m,
            {"calibration": CALIBRATION},
            training,
        )
        export_steered(copy.steered, folder, description)


def load_weights(learner: Learner, folder: Path) -> None:
    with np.load(folder / WEIGHTS_FILE) as weights:
        learner.load_state_dict({name: torch.from_numpy(weights[name]) for name in weights})


def export_steered(network: SteeredNetwork, folder: Path, description: Description) -> None:
    tables = steering_tables(MicArray(0.05 * np.eye(3)))
    inputs = {"spectra": torch.ones(3 * STRIDE, 3, STFT.size + 2)}
    inputs |= {name: torch.from_numpy(tables[name]) for name in Tables._fields}
    free_axes = {
        "spectra": {0: "frames", 1: "microphones"},
        "steering": {1: "width", 2: "directions"},
        "sums": {1: "width"},
        "ring_moments": {1: "rings"},
        "first": {0: "pairs"},
        "second": {0: "parts"},
    }
    outputs = ["scores", "elevation_deg"]
    export_model(
        folder, description, Streaming(network), inputs, State.zeros(1)._asdict(), outputs, free_axes
    )
