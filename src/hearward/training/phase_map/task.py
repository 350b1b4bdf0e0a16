"""How a phase-map network is trained: Sections III-C and VI-A of Bohlender et al."""

import copy
import math
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from hearward.arrays import MicArray
from hearward.audio.stft import Stft
from hearward.directions import azimuth_of
from hearward.errors import HearwardError
from hearward.methods.model import Description
from hearward.methods.phase_map import AVERAGES, mounting
from hearward.simulation.corpus import Corpus
from hearward.simulation.response_bank import TRAINING, VALIDATION, Conditions, ResponseBank
from hearward.training.calibration import best_threshold
from hearward.training.phase_map.architecture import Architecture, parse_architecture
from hearward.training.phase_map.model import save_model
from hearward.training.phase_map.network import PhaseMapNetwork
from hearward.training.phase_map.scenes import Examples, PublishedScenes, TrainingSet
from hearward.training.phase_map.sounds import Studio
from hearward.training.precision import has_16_bits
from hearward.training.task import Task

CLASS_WIDTH_DEG = 5
PAPER_SEQUENCE_FRAMES = 200
PAPER_SEQUENCES, PAPER_STILL_FRAMES = 3_700_000, 89_500_000
# Rendering a scene costs more than learning from one frame, so the plain CNN takes several from each.
FRAMES_PER_STILL_SCENE = 8
# A piece holds about this many rows of feature maps, of 64 kB each.
PIECE_ROWS = 6000
VALIDATION_PIECES, VALIDATION_SCENES = 9, 72


@dataclass(frozen=True)
class PhaseMapSettings:
    """The defaults are the papers'."""

    arch: str
    content: TrainingSet = field(default_factory=TrainingSet)
    half_circle: bool = False
    batch_frames: int | None = None
    """By default 512 for single frames, and 4000 for sequences."""
    sequence_frames: int | None = None
    """By default 200."""
    learning_rate: float = 0.001
    cooldown: float = 0.0
    """Over this last share of the budget, the rate falls to 0."""
    images_s: float = math.inf
    seed: int = 0
    warm_start: bool = False

    def for_recipe(self, as_published: bool, short_run: bool = False) -> "PhaseMapSettings":
        """A short run has more updates and scenes from the same frames, and responses that are quick."""
        if not as_published:
            return replace(self, warm_start=True, images_s=0.06)
        if not short_run:
            return self
        batch, sequence = self.batch_frames or 400, self.sequence_frames or 50
        return replace(self, batch_frames=batch, sequence_frames=sequence, cooldown=0.4, images_s=0.1)


def class_grid_deg(array: MicArray, half_circle: bool) -> np.ndarray:
    """The full circle if the array resolves it, else the half it reports: 0 to 180 for a line along x."""
    if not (array.is_one_sided or half_circle):
        return np.arange(0.0, 360, CLASS_WIDTH_DEG)
    start_deg = round(float(azimuth_of(array.front)) - 90, 6) if array.is_one_sided else 0.0
    return start_deg + np.arange(0, 181, CLASS_WIDTH_DEG)


def paper_decoding(architecture: Architecture) -> tuple[Stft, tuple[str, int]]:
    """The framing, and the averaging in frames, that a network's own paper tests it with."""
    if architecture.of_second_paper:
        return Stft(hop=256), ("block", 50)
    return Stft(hop=160), ("block", 1) if architecture.context.startswith("lstm") else ("recursive", 30)


def scene_kind(settings: PhaseMapSettings, microphones: int) -> Hashable:
    """Networks for one array that have the same kind can learn from the same batches."""
    architecture = parse_architecture(settings.arch, microphones)
    lengths = not architecture.context, settings.warm_start and architecture.ends_in_lstm
    return replace(settings, arch=""), paper_decoding(architecture)[0], lengths


class PhaseMapTask(Task[Examples]):
    """Training as published."""

    def __init__(
        self,
        array: MicArray,
        settings: PhaseMapSettings,
        speech: Corpus | None = None,
        validation_speech: Corpus | None = None,
    ) -> None:
        if settings.content.sources == "speech" and speech is None:
            raise HearwardError("Training on speech sources needs speech.")
        self.architecture = parse_architecture(settings.arch, len(array))
        self._array, self._settings = array, settings
        self._speech, self._validation_speech = speech, validation_speech or speech
        self._grid_deg = class_grid_deg(array, settings.half_circle)
        self._stft, self._averaging = paper_decoding(self.architecture)
        self._still = not self.architecture.context
        self.paper_frames = PAPER_STILL_FRAMES if self._still else PAPER_SEQUENCES * PAPER_SEQUENCE_FRAMES
        self._piece_frames = PIECE_ROWS // sum(self.architecture.rows)
        self.settings = {
            "arch": settings.arch,
            "recipe": asdict(settings.content),
            "half_circle": settings.half_circle,
            "learning_rate": settings.learning_rate,
            "cooldown": settings.cooldown,
            "images_s": None if math.isinf(settings.images_s) else settings.images_s,
            "seed": settings.seed,
            "array": array.positions_m.tolist(),
        } | mounting(array)
        torch.manual_seed(settings.seed)
        self._prepare()

    def _prepare(self) -> None:
        self._set_sizes(
            FRAMES_PER_STILL_SCENE if self._still else PAPER_SEQUENCE_FRAMES, 512 if self._still else 4000
        )
        # A still scene's frames share no samples.
        stft = replace(self._stft, hop=self._stft.size) if self._still else self._stft
        studio = self._studio(TRAINING, self._speech, stft, self._frames)
        self._scenes = PublishedScenes(studio, self._settings.content, self._still)
        self.network = PhaseMapNetwork(self.architecture, len(self._grid_deg))

    def _set_sizes(self, scene_frames: int, batch_frames: int) -> None:
        """These are not among the settings, so a run may go on with other sizes."""
        self._frames = scene_frames if self._still else self._settings.sequence_frames or scene_frames
        self.frames_per_step = self._batch_frames = self._settings.batch_frames or batch_frames
        if self._batch_frames % self._frames:
            raise HearwardError(
                f"A batch of {self._batch_frames} frames is no multiple of a scene's {self._frames}."
            )

    def _studio(self, conditions: Conditions, speech: Corpus | None, stft: Stft, frames: int) -> Studio:
        bank = ResponseBank(
            self._array, self._grid_deg, conditions, self._settings.images_s, self._settings.warm_start
        )
        return Studio(bank, speech if self._settings.content.sources == "speech" else None, stft, frames)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.network.parameters(), self._settings.learning_rate, fused=True)]

    def learning_rate_factor(self, step: int, progress: float) -> float:
        return min(1, (1 - progress) / self._settings.cooldown) if self._settings.cooldown else 1

    def batch(self, rng: np.random.Generator) -> Any:
        return self._scenes.plan(rng, self._batch_frames // self._frames)

    def render(self, batch: Any, device: torch.device) -> Sequence[Examples]:
        self._scenes.studio.move_to(device)
        examples = self._scenes.render(batch)
        return self._in_pieces(examples) if device.type == "cpu" else [examples]

    def _in_pieces(self, examples: Examples) -> list[Examples]:
        count, frames = examples.active.shape[:2]
        size = max(size for size in range(1, max(self._piece_frames // frames, 1) + 1) if count % size == 0)
        return list(map(Examples, examples.phases.split(size), examples.active.split(size)))

    @cached_property
    def validation(self) -> list[Examples]:
        """Sequences for every network, because the threshold is for probabilities averaged over time."""
        count = min(
            VALIDATION_PIECES * max(self._piece_frames // PAPER_SEQUENCE_FRAMES, 1), VALIDATION_SCENES
        )
        return self._in_pieces(self._validation_scenes(np.random.default_rng(list(b"validation")), count))

    def _validation_scenes(self, rng: np.random.Generator, count: int) -> Examples:
        studio = self._studio(VALIDATION, self._validation_speech, self._stft, PAPER_SEQUENCE_FRAMES)
        scenes = PublishedScenes(studio, self._settings.content, still=False)
        return scenes.render(scenes.plan(rng, count))

    def loss(self, network: torch.nn.Module, piece: Examples) -> torch.Tensor:
        return binary_cross_entropy_with_logits(run_quickly(network, piece.phases)[0].float(), piece.active)

    def published_network(self) -> PhaseMapNetwork:
        return cast(PhaseMapNetwork, copy.deepcopy(self.network).eval())

    def _as_exported(self, logits: torch.Tensor) -> torch.Tensor:
        """What `published_network` gives where the network in training gives these."""
        return logits

    def export(self, folder: Path, training: dict[str, Any]) -> None:
        description = Description(
            "phase-map",
            self._settings.arch,
            self._stft,
            self._grid_deg.tolist(),
            self._threshold(),
            self._array.positions_m.tolist(),
            {"averaging": self._averaging} | mounting(self._array),
            training | {"batch_frames": self._batch_frames, "scene_frames": self._frames},
        )
        save_model(self.published_network().cpu(), folder, description)

    @torch.no_grad()
    def _threshold(self) -> float:
        network = copy.deepcopy(self.network).eval()
        device = next(network.parameters()).device
        logits = torch.cat(
            [run_quickly(network, piece.phases.to(device))[0].float().cpu() for piece in self.validation]
        )
        active = torch.cat([piece.active for piece in self.validation]) > 0
        kind, frames = self._averaging
        scores = AVERAGES[kind](frames)(self._as_exported(logits).sigmoid().transpose(0, 1).numpy())
        circle = len(self._grid_deg) * CLASS_WIDTH_DEG == 360
        return best_threshold(np.concatenate(scores), active.transpose(0, 1).flatten(0, 1).numpy(), circle)


def run_quickly(
    network: torch.nn.Module, phases: torch.Tensor, *rest: Any
) -> tuple[torch.Tensor, torch.Tensor]:
    with torch.autocast(phases.device.type, torch.bfloat16, enabled=has_16_bits(phases)):
        return network(phases, *rest)
