"""How the `steered` network is trained: its loss, optimisers and export."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from hearward.arrays import MicArray
from hearward.methods.model import DEFAULT_MODEL, Description
from hearward.methods.steering import GRID_DEG, STFT, STRIDE, steering_tables
from hearward.simulation.random_arrays import random_array
from hearward.simulation.waveform import Sounds
from hearward.storage import atomic
from hearward.training.export import export_model
from hearward.training.steered_examples import PIECE_STEPS, draw_clips, draw_piece
from hearward.training.steered_features import Tables, split_cells
from hearward.training.steered_network import State, SteeredNetwork, Streaming
from hearward.training.task import Piece, Task

PIECES = 3
VALIDATION_PIECES = 64
LONGEST_PAUSE_S = 0.2
ELEVATION_WEIGHT, DIRECT_SHARE_WEIGHT, VOICE_WEIGHT = 0.03, 0.1, 0.04
# Chosen for the shipped weights with benchmarks/validation.py and benchmarks/confidence.py.
THRESHOLD, CALIBRATION = 0.3, (1.24, 0.67)
WEIGHTS_FILE = "weights.npz"


class Learner(torch.nn.Module):
    """The network with its loss. Guessing each cell's direct share only aids learning: the graph omits it."""

    def __init__(self) -> None:
        super().__init__()
        self.steered = SteeredNetwork()
        self.direct_share = torch.nn.Linear(self.steered.trust.in_features, 1)

    def forward(self, piece: Piece) -> torch.Tensor:
        spectra, target = piece["spectra"], piece["target"].flatten(0, 1)
        tables = Tables(*(piece[name] for name in Tables._fields))
        estimate = self.steered(spectra.flatten(0, 2), tables, State.zeros(spectra.shape[1], spectra.device))
        elevation_errors = smooth_l1_loss(
            estimate.elevation_deg, piece["elevation_deg"].flatten(0, 1), reduction="none", beta=3
        )
        direct_share_loss = binary_cross_entropy_with_logits(
            self.direct_share(estimate.cell_hidden), piece["direct_share"].reshape(-1, 1)
        )
        loss = (
            binary_cross_entropy_with_logits(estimate.logits, target)
            + ELEVATION_WEIGHT * (elevation_errors * target.square()).mean()
            + DIRECT_SHARE_WEIGHT * direct_share_loss
        )
        if "clip_voice" not in piece:
            return loss
        return loss + PIECES * VOICE_WEIGHT * self._voice_loss(piece["clip_spectra"], piece["clip_voice"])

    def _voice_loss(self, spectra: torch.Tensor, voice: torch.Tensor) -> torch.Tensor:
        heard = self.steered.listen(
            split_cells(spectra.flatten(0, 2)), State.zeros(spectra.shape[1], spectra.device)
        )
        return binary_cross_entropy_with_logits(heard.voice_logits, voice.reshape(-1, 1))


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
        rate = 5e-3 if self._array is None else 5e-4
        matrices = [each for each in self.network.parameters() if each.ndim == 2 and min(each.shape) > 4]
        others = [
            each for each in self.network.parameters() if all(each is not matrix for matrix in matrices)
        ]
        return [
            # With less decay, or a rate that grows with a layer's width, the LSTMs saturate.
            torch.optim.Muon(matrices, rate, weight_decay=0.045, adjust_lr_fn="original"),
            torch.optim.AdamW(others, rate / 2, weight_decay=0, fused=True),
        ]

    def learning_rate_factor(self, step: int, progress: float) -> float:
        return min(1, (step + 1) / 40) * (1 - 0.99 * progress)

    def _piece(self, rng: np.random.Generator, sounds: Sounds, scenes: int) -> Piece:
        return draw_piece(rng, sounds, random_array(rng) if self._array is None else self._array, scenes)

    def batch(self, rng: np.random.Generator) -> Sequence[Piece]:
        pieces = [self._piece(rng, self._sounds, rng.choice([1, 2, 2, 3, 3])) for _ in range(PIECES)]
        pieces[0] |= {f"clip_{name}": values for name, values in draw_clips(rng, self._sounds).items()}
        return pieces

    @cached_property
    def _validation(self) -> list[Piece]:
        rng = np.random.default_rng(list(b"validation"))
        return [self._piece(rng, self._validation_sounds, 2) for _ in range(VALIDATION_PIECES)]

    def validation(self) -> list[Piece]:
        return self._validation

    def loss(self, network: torch.nn.Module, piece: Piece) -> torch.Tensor:
        return network(piece)

    def export(self, folder: Path, training: dict[str, Any]) -> None:
        # Half precision keeps the shipped model small. The graph is made from the rounded weights.
        weights = {name: values.cpu().half().numpy() for name, values in self.network.state_dict().items()}
        with atomic(folder / WEIGHTS_FILE) as path:
            np.savez(path, **weights)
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
    }
    outputs = ["scores", "elevation_deg"]
    export_model(
        folder, description, Streaming(network), inputs, State.zeros(1)._asdict(), outputs, free_axes
    )
