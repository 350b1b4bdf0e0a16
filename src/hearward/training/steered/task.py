"""How the `steered` network is trained: its batches, loss and optimisers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from hearward.arrays import MicArray
from hearward.errors import HearwardError
from hearward.methods.model import DEFAULT_MODEL, Description
from hearward.methods.steered import MOST_MICROPHONES, spread_out
from hearward.methods.steering import GRID_DEG
from hearward.simulation.random_arrays import random_array, random_body
from hearward.simulation.waveform import Sounds
from hearward.training.calibration import best_calibration, best_threshold, peaks_of
from hearward.training.steered.features import Cells, Tables, in_steps, joined, observe
from hearward.training.steered.model import describe, load_network, save_model, scores_of
from hearward.training.steered.network import Estimate, State, SteeredNetwork
from hearward.training.steered.rooms import FRAMES, NO_TALKER_DEG, PLANS, KeptRooms, RoomParts, draw_room, mix
from hearward.training.task import Task

VALIDATION_PIECES, VALIDATION_MIXES = 40, 4
LONGEST_PAUSE_S = 0.2
TARGET_WIDTH_DEG, NEAR_DEG = 4.5, 10.0
NEAR_WEIGHT, ELEVATION_WEIGHT, VOICE_WEIGHT = 0.3, 0.02, 0.02
MOST_ROOMS = 8
BODY_CHANCE = 0.12
# A CPU takes as long over a room as over an update, so most updates do without a new one.
NEW_ROOM_CHANCE = 0.25
# From random weights; from a model's, for a new purpose; and from a model's, for the same.
NEW_RATE, RETRAINING_RATE, TUNING_RATE = 7e-3, 3e-3, 1e-4
WARM_UP_STEPS = 40
# The tracker starts a talker somewhat above the threshold, and a score is at most 1.
THRESHOLD_RANGE = 0.05, 0.75


@dataclass(frozen=True)
class SteeredSettings:
    array: MicArray | None = None
    """The one array to train for, or else random ones."""
    start: Path | None = None
    """The model to train on from. Without one, training for one array starts from the default model."""
    batch_frames: int | None = None
    seed: int = 0
    cuda_graphs: bool = False
    """Replay the network's share of each update from a CUDA graph, which spares starting its kernels."""
    sounds: Literal["speech", "any"] = "speech"


class BatchSize(NamedTuple):
    """An update picks `rooms` of those kept, and makes `mixes` of each."""

    kept_bytes: int
    rooms: int
    mixes: int

    @classmethod
    def choose(cls, frames: int | None) -> "BatchSize":
        """Of so many frames, or else to suit this machine."""
        kept_bytes, count = 1_500_000_000, 4
        if torch.cuda.is_available():
            memory_bytes = torch.cuda.get_device_properties().total_memory
            kept_bytes, count = memory_bytes // 3, MOST_ROOMS * min(2 + memory_bytes // (10 << 30), 9)
        count = count if frames is None else frames // FRAMES
        rooms = min(count, MOST_ROOMS)
        if not 0 < count < MOST_ROOMS * PLANS or count % rooms or (frames or 0) % FRAMES:
            raise HearwardError(
                f"A steered batch is a multiple of {FRAMES} frames up to {MOST_ROOMS * FRAMES}, "
                f"or a multiple of that below {MOST_ROOMS * FRAMES * PLANS}."
            )
        return cls(kept_bytes, rooms, count // rooms)


class Batch(NamedTuple):
    """Its rows are (steps, streams)."""

    cells: Cells
    gap_deg: Tensor
    elevation_deg: Tensor

    @classmethod
    def of(cls, rooms: list[RoomParts], plans: slice) -> "Batch":
        """These mixes of each room."""
        heard, truths = [], []
        for room in rooms:
            spectra, *truth = mix(room, plans)
            tables = Tables(*(room[name] for name in Tables._fields))
            heard.append(observe(in_steps(spectra, len(truth[0])), tables))
            truths.append(truth)
        return cls(joined(heard), *(torch.cat(each).transpose(0, 1) for each in zip(*truths, strict=True)))


class Judged(torch.nn.Module):
    """A batch's loss, and the state after it. Its shapes depend only on the number of rings."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch, state: State) -> tuple[Tensor, State]:
        estimate, state = self.network(batch.cells, state)
        return _loss(estimate, batch.gap_deg, batch.elevation_deg), State(*(each.detach() for each in state))


class SteeredTask(Task[RoomParts]):
    network: SteeredNetwork
    max_gradient_norm = 0.15

    def __init__(
        self, speech: Path, validation_speech: Path | None, noise: Path | None, settings: SteeredSettings
    ) -> None:
        array, self._any_sound = settings.array, settings.sounds == "any"
        self.captures_gpu = settings.cuda_graphs
        if self.captures_gpu and not torch.cuda.is_available():
            raise HearwardError("CUDA graphs need a GPU, and torch finds none.")
        self._array = None if array is None else array.subset(spread_out(array, MOST_MICROPHONES))
        self._positions_m = None if array is None else array.positions_m.tolist()
        self.settings = {"arch": "steered", "array": self._positions_m, "seed": settings.seed}
        self._size = BatchSize.choose(settings.batch_frames)
        self.frames_per_step = self._size.rooms * self._size.mixes * FRAMES
        torch.manual_seed(settings.seed)
        start = settings.start or (None if array is None else DEFAULT_MODEL)
        self.network, self._rate = load_network(start) if start else SteeredNetwork(), NEW_RATE
        if start:
            was_for = Description.read(start).sounds
            self._rate = TUNING_RATE if was_for == settings.sounds else RETRAINING_RATE
        if self._any_sound:
            self.settings["sounds"] = "any"
        if settings.start:
            self.settings["start"] = "default" if start == DEFAULT_MODEL else settings.start.resolve().name
        self._sounds = Sounds.load(speech, noise, LONGEST_PAUSE_S)
        self._validation_sounds = (
            Sounds.load(validation_speech, noise, LONGEST_PAUSE_S) if validation_speech else self._sounds
        )
        self._kept = KeptRooms(self._size.kept_bytes)
        self._rng = np.random.default_rng(settings.seed)
        self._state: State | None = None
        self._replays: dict[int, Any] = {}

    def optimizers(self) -> list[torch.optim.Optimizer]:
        matrices = [each for each in self.network.parameters() if each.ndim == 2 and min(each.shape) > 4]
        others = [
            each for each in self.network.parameters() if all(each is not matrix for matrix in matrices)
        ]
        return [
            # Without decay, or with a rate that grows with a layer's width, the LSTMs saturate.
            torch.optim.Muon(matrices, self._rate, weight_decay=0.03, adjust_lr_fn="original"),
            torch.optim.AdamW(others, self._rate / 2, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def learning_rate_factor(self, step: int, progress: float) -> float:
        return min(1, (step + 1) / WARM_UP_STEPS) * (1 - 0.997 * progress)

    def _room(self, rng: np.random.Generator, sounds: Sounds) -> RoomParts:
        array = self._array or (random_body if rng.random() < BODY_CHANCE else random_array)(rng)
        return draw_room(rng, sounds, array, self._any_sound)

    def batch(self, rng: np.random.Generator) -> Sequence[RoomParts]:
        renders = torch.cuda.is_available() or rng.random() < NEW_ROOM_CHANCE
        return [self._room(rng, self._sounds) if renders else {}]

    @cached_property
    def validation(self) -> list[RoomParts]:
        rng = np.random.default_rng(list(b"validation"))
        return [self._room(rng, self._validation_sounds) for _ in range(VALIDATION_PIECES)]

    def loss(self, network: torch.nn.Module, piece: RoomParts) -> Tensor:
        """In training, the room joins the kept ones, and the loss is for a pick of those."""
        if not network.training:
            batch = Batch.of([piece], slice(0, VALIDATION_MIXES))
            return Judged(network)(batch, self.network.first_state(VALIDATION_MIXES))[0]
        if piece or not self._kept:
            self._kept.add(piece or self._room(self._rng, self._sounds))
        first = self._rng.integers(PLANS - self._size.mixes)
        batch = Batch.of(self._kept.pick(self._rng, self._size.rooms), slice(first, first + self._size.mixes))
        streams = len(batch.cells.traits)
        state = self._state or self.network.first_state(streams)
        loss, state = self._judge(network, batch, state)(batch, state)
        # Some streams go on from another's end, so that the network has met the state of a long stream.
        goes_on = torch.rand(streams, 1, 1, device=loss.device) < 0.4
        self._state = State(*(each * goes_on for each in state))
        return loss

    def _judge(self, network: torch.nn.Module, batch: Batch, state: State) -> Any:
        if not self.captures_gpu:
            return Judged(network)
        if network is not self.network:
            raise HearwardError("CUDA graphs are for one GPU: leave them out under torchrun.")
        rings = batch.cells.ring_moments.shape[-1]
        if rings not in self._replays:
            self._replays[rings] = torch.cuda.make_graphed_callables(Judged(network), (batch, state))  # type: ignore[arg-type]
        return self._replays[rings]

    def export(self, folder: Path, training: dict[str, Any]) -> None:
        save_model(self.network, folder, describe(*self.calibrate(), self._positions_m, training))

    @torch.no_grad()
    def calibrate(self) -> tuple[float, tuple[float, float]]:
        """The network's own threshold and calibration, from the validation scenes."""
        found, gaps_deg, state = [], [], self.network.first_state(VALIDATION_MIXES)
        for room in self.validation:
            room = {name: each.to(state.context.device) for name, each in room.items()}
            batch = Batch.of([room], slice(0, VALIDATION_MIXES))
            found.append(scores_of(self.network(batch.cells, state)[0], room["mirror_mean"]))
            gaps_deg.append(batch.gap_deg)
        scores, gap_deg = (
            torch.cat(each).reshape(-1, len(GRID_DEG)).cpu().numpy() for each in (found, gaps_deg)
        )
        talkers = gap_deg <= GRID_DEG[1] / 2
        threshold = round(float(np.clip(best_threshold(scores, talkers, circle=True), *THRESHOLD_RANGE)), 3)
        reported = peaks_of(scores, circle=True) & (scores > threshold)
        return threshold, best_calibration(scores[reported], gap_deg[reported] <= NEAR_DEG)


def _loss(estimate: Estimate, gap_deg: Tensor, elevation_deg: Tensor) -> Tensor:
    bumps = torch.exp(-0.5 * (gap_deg / TARGET_WIDTH_DEG) ** 2)
    bump_logits, near_logits = estimate.logits.unbind(-2)
    no_voice = gap_deg.amin(-1) >= NO_TALKER_DEG
    elevation_errors = smooth_l1_loss(
        estimate.elevation_deg[..., 0, :], elevation_deg, reduction="none", beta=3
    )
    return (
        binary_cross_entropy_with_logits(bump_logits, bumps)
        + NEAR_WEIGHT * binary_cross_entropy_with_logits(near_logits, (gap_deg <= NEAR_DEG).float())
        + VOICE_WEIGHT * binary_cross_entropy_with_logits(estimate.doubt[..., 0, 0], no_voice.float())
        + ELEVATION_WEIGHT * (elevation_errors * bumps.square()).mean()
    )
