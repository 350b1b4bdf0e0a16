"""Training as users ask for it: finds the speech, fills in the budget, and runs the loop."""

import logging
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from hearward.arrays import MicArray
from hearward.errors import HearwardError
from hearward.simulation import librispeech
from hearward.simulation.corpus import Corpus
from hearward.training.checkpoint import Effort, read_checkpoint
from hearward.training.loop import Budget, train, train_together
from hearward.training.phase_map.task import PhaseMapSettings, PhaseMapTask, scene_kind
from hearward.training.phase_map.warm_start import WarmStartTask
from hearward.training.separation.task import PostFilterTask
from hearward.training.steered.task import SteeredSettings, SteeredTask

STEERED_MINUTES, FINE_TUNING_MINUTES, WARM_START_MINUTES = 110, 10, 30
POST_FILTER_STEPS = 7500

log = logging.getLogger("hearward")


class SpeechFolders(NamedTuple):
    training: Path | None = None
    validation: Path | None = None

    @classmethod
    def find(cls, training: Path | None, validation: Path | None = None) -> "SpeechFolders":
        """The given folders, or else LibriSpeech if it has been fetched."""
        if training is None and (fetched := librispeech.fetched()):
            log.info("using the speech in %s", fetched[0])
            return cls(fetched[0], validation or fetched[1])
        return cls(training, validation)

    def required(self, purpose: str) -> Path:
        if self.training is None:
            raise HearwardError(f"{purpose} needs speech: give --speech DIR, or run `hearward corpus` first.")
        return self.training

    def best_sources(self) -> Literal["speech", "noise"]:
        if self.training is None:
            log.warning(
                "No speech was given, so this trains on noise sources. In Bohlender et al. that cost the "
                "CNN/LSTM over 30 points of accuracy: give --speech DIR, or run `hearward corpus` first."
            )
        return "speech" if self.training else "noise"


def train_steered(
    settings: SteeredSettings,
    speech: SpeechFolders,
    noise: Path | None,
    out: Path,
    budget: Budget,
    workers: int = 0,
) -> Effort:
    task = SteeredTask(speech.required("The steered model"), speech.validation, noise, settings)
    minutes = FINE_TUNING_MINUTES if settings.array or settings.start else STEERED_MINUTES
    return train(task, out, budget or _minutes(minutes), settings.seed, workers)


def train_post_filter(
    speech: SpeechFolders, noise: Path | None, out: Path, budget: Budget, seed: int = 0, workers: int = 0
) -> Effort:
    task = PostFilterTask(
        speech.required("The post-filter"), speech.validation, noise, out / "examples", seed
    )
    return train(task, out, budget or Budget(steps=POST_FILTER_STEPS), seed, workers)


def train_phase_maps(
    array: MicArray,
    speech: SpeechFolders,
    networks: Mapping[Path, PhaseMapSettings],
    budget: Budget,
    workers: int = 0,
) -> dict[Path, Effort]:
    """Train the papers' networks, each into its folder. Those whose scenes are alike share batches."""
    corpora = []
    if any(settings.content.sources == "speech" for settings in networks.values()):
        folders = [speech.required("Training on speech sources"), speech.validation]
        corpora = [Corpus.load(folder) for folder in folders if folder]
    groups: dict[Hashable, list[Path]] = {}
    for out, settings in networks.items():
        groups.setdefault(scene_kind(settings, len(array)), []).append(out)
    efforts: dict[Path, Effort] = {}
    for outs in groups.values():
        first = networks[outs[0]]
        tasks: dict[Path, PhaseMapTask]
        if first.warm_start:
            limit = budget or _minutes(WARM_START_MINUTES)
            tasks = {out: WarmStartTask(array, networks[out], *corpora, budget=limit) for out in outs}
        else:
            tasks = {out: PhaseMapTask(array, networks[out], *corpora) for out in outs}
            limit = budget or Budget(frames=tasks[outs[0]].paper_frames)
        efforts |= zip(outs, train_together(tasks, limit, first.seed, workers), strict=True)
    return efforts


def began_as_published(out: Path) -> bool:
    """Whether the folder holds a run of the papers' recipe."""
    checkpoint = read_checkpoint(out)
    return checkpoint is not None and "warm_start" not in checkpoint["settings"]


def _minutes(minutes: int) -> Budget:
    log.info("training for %d minutes, since no limit was given", minutes)
    return Budget(minutes=minutes)
