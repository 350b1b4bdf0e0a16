"""How the post-filter is trained: on scenes that are rendered and beamformed once, and then kept on disk."""

import copy
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from hearward.errors import HearwardError
from hearward.methods.model import Description
from hearward.separation.cells import CELLS, STFT, WIDTHS
from hearward.separation.clues import CELL_CLUES, CLUES_VERSION, FRAME_CLUES
from hearward.separation.post_filter import FAMILY
from hearward.simulation.waveform import Sounds
from hearward.storage import atomic
from hearward.training.export import trace, write_model
from hearward.training.precision import has_16_bits
from hearward.training.separation.examples import FRAME, THIRD_OCTAVES, draw_example
from hearward.training.separation.network import Carried, PostFilterNetwork
from hearward.training.task import Task

SCENES, SCENES_PER_VALIDATION_SCENE = 1500, 25
LONGEST_PAUSE_S = 0.2
CROPS, CROP_FRAMES = 10, 48
VALIDATION_PIECES = 16
CLUES = "cell_clues", "frame_clues"
MUON_LAYERS = "read_band", "hand_out", "mix", "join"
# The loss is in bels of error. Beside it, these weigh the faint cells and the intelligibility.
COMPRESSED_WEIGHT, INTELLIGIBILITY_WEIGHT = 0.3, 2.5
# From Taal et al. (2011): envelopes of 384 ms, the limit on a cell's excess, and the range of speech.
SEGMENT_FRAMES, MOST_EXCESS, SPEECH_RANGE = 12, 6.6, 1e-4

Crops = dict[str, Tensor]
"""The fields of `FRAME`, each as (crops, frames, ...)."""


class ExampleFiles:
    """The runs of frames in `count` scenes. Each scene is a file in `folder`, made if it is missing."""

    def __init__(self, folder: Path, sounds: Sounds, count: int, seed: list[int]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._runs: list[tuple[Path, int, int]] = []
        for number in tqdm(range(count), "Rendering scenes", disable=None):
            if not (path := folder / f"{number}.npy").exists():
                with atomic(path) as scratch, scratch.open("wb") as file:
                    np.save(file, draw_example(np.random.default_rng([*seed, number]), sounds))
            _, starts, lengths = np.unique(np.load(path, "r")["run"], return_index=True, return_counts=True)
            self._runs += [(path, *run) for run in zip(starts, lengths, strict=True)]
        if not self._runs:
            raise HearwardError("No talker was found in any scene: is the audio that was given speech?")
        lengths = np.array([length for *_, length in self._runs])
        self._odds = lengths / lengths.sum()

    def crops(self, rng: np.random.Generator) -> Crops:
        frames = np.zeros((CROPS, CROP_FRAMES), FRAME)
        for crop, index in zip(frames, rng.choice(len(self._runs), CROPS, p=self._odds), strict=True):
            path, start, length = self._runs[index]
            # Reaching past both ends gives a run's first and last frames their fair share.
            offset = rng.integers(-CROP_FRAMES // 2, max(length - CROP_FRAMES // 2, 1))
            offset = max(min(offset, length - CROP_FRAMES), 0)
            found = np.load(path, "r")[start + offset : start + min(offset + CROP_FRAMES, length)]
            crop[: len(found)] = found
        return {name: torch.from_numpy(frames[name].copy()) for name in FRAME.names or ()}


class PostFilterTask(Task[Crops]):
    network: PostFilterNetwork
    frames_per_step = CROPS * CROP_FRAMES
    max_gradient_norm = 1.0

    def __init__(
        self,
        speech: Path,
        validation_speech: Path | None,
        noise: Path | None,
        folder: Path,
        seed: int = 0,
    ) -> None:
        """`folder` is for the examples, which take about 3 MB a scene."""
        self._speech, self._validation_speech, self._noise = speech, validation_speech or speech, noise
        sources = [each and Path(each).resolve() for each in (speech, validation_speech, noise)]
        self._folder = folder / f"{zlib.crc32(ascii([CLUES_VERSION, seed, sources]).encode()):08x}"
        self.settings = {"arch": FAMILY, "scenes": SCENES, "seed": seed}
        torch.manual_seed(seed)
        self.network = PostFilterNetwork()
        sounds = Sounds.load(speech, noise, LONGEST_PAUSE_S)
        self._examples = ExampleFiles(self._folder / "training", sounds, SCENES, [seed])

    def optimizers(self) -> list[torch.optim.Optimizer]:
        named = dict(self.network.named_parameters())
        inner = [name for name in named if "weight_" in name or name.split(".")[0] in MUON_LAYERS]
        matrices = [named.pop(name) for name in inner if named[name].ndim == 2]
        return [
            torch.optim.Muon(matrices, 1e-2, weight_decay=0.02, adjust_lr_fn="original"),
            torch.optim.AdamW(named.values(), 4e-3, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def learning_rate_factor(self, step: int, progress: float) -> float:
        return min(1, (step + 1) / 30) * (1 - 0.995 * progress)

    def batch(self, rng: np.random.Generator) -> Sequence[Crops]:
        return [self._examples.crops(rng)]

    @cached_property
    def validation(self) -> list[Crops]:
        sounds, seed = Sounds.load(self._validation_speech, self._noise, LONGEST_PAUSE_S), list(b"validation")
        count = max(SCENES // SCENES_PER_VALIDATION_SCENE, 2)
        examples = ExampleFiles(self._folder / "validation", sounds, count, seed)
        rng = np.random.default_rng(seed)
        return [examples.crops(rng) for _ in range(min(count, VALIDATION_PIECES))]

    def loss(self, network: torch.nn.Module, piece: Crops) -> Tensor:
        beam = piece["beam"]
        is_quick = network.training and beam.is_cpu and has_16_bits(beam)
        clues = (piece[name].to(torch.bfloat16 if is_quick else torch.float32) for name in CLUES)
        with torch.autocast("cpu", torch.bfloat16, enabled=is_quick):
            gains = network(*clues, *Carried.zeros(len(beam), beam.device))[0]
        return loss_of(gains.float(), piece)

    def export(self, folder: Path, training: dict[str, Any]) -> None:
        network = copy.deepcopy(self.network).cpu().half().float()
        clues = torch.zeros(2, 3, CELL_CLUES, CELLS), torch.zeros(2, 3, FRAME_CLUES)
        free_axes = {name: {0: "tracks", 1: "frames"} for name in CLUES}
        free_axes |= {name: {0: "tracks"} for name in Carried._fields}
        inputs = dict(zip(CLUES, clues, strict=True)) | Carried.zeros(2)._asdict()
        model = trace(network, inputs, {}, ["gains", "whole_after", "bands_after"], free_axes)
        settings = {"clues": CLUES_VERSION}
        write_model(folder, Description(FAMILY, FAMILY, STFT, [], 0.0, None, settings, training), model)


def loss_of(gains: Tensor, crops: Crops) -> Tensor:
    beam, along, across, envelopes = (
        crops[name].float() for name in ("beam", "along", "across", "envelopes")
    )
    widths, octaves = (torch.tensor(each, device=gains.device).float() for each in (WIDTHS, THIRD_OCTAVES))
    output = gains * beam
    error = (((output - along).square() + across.square()) * widths).mean((1, 2))
    heard, wanted = output.square(), along.square() + across.square()
    compressed = (_compressed(heard) - _compressed(wanted)).square().mean((1, 2))
    return (
        torch.log10(error + 0.005).mean()
        + COMPRESSED_WEIGHT * torch.log10(compressed + 0.002).mean()
        + INTELLIGIBILITY_WEIGHT * (1 - _intelligibility((heard @ octaves + 1e-9).sqrt(), envelopes))
    )


def _compressed(power: Tensor) -> Tensor:
    return (power + 1e-6).sqrt().sqrt()


def _intelligibility(heard: Tensor, wanted: Tensor) -> Tensor:
    """The mean correlation of envelopes, given as (crops, frames, bands), over segments that hold speech."""
    heard, wanted = (each.unfold(1, SEGMENT_FRAMES, SEGMENT_FRAMES // 3) for each in (heard, wanted))
    is_speech = (wanted.square().sum(2) > SPEECH_RANGE).float().mean(-1) > 0.7
    scale = wanted.norm(dim=-1, keepdim=True) / heard.norm(dim=-1, keepdim=True)
    heard = torch.minimum(heard * scale, MOST_EXCESS * wanted)
    heard, wanted = (each - each.mean(-1, keepdim=True) for each in (heard, wanted))
    correlations = torch.cosine_similarity(heard, wanted, -1, eps=1e-6).mean(-1)
    return (correlations * is_speech).sum() / is_speech.sum().clamp(min=1)
