"""The papers' training data: reverberant spectra, gated by Markov chains (Section V of Bohlender et al.).

The host draws a small plan, and the training device renders and mixes it.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from hearward.simulation.markov import active_spans, markov_activity
from hearward.simulation.response_bank import Place
from hearward.training.phase_map.shelf import send
from hearward.training.phase_map.sounds import Studio


@dataclass(frozen=True)
class TrainingSet:
    """What the scenes hold. The defaults are Tables II and III."""

    sources: Literal["speech", "noise"] = "speech"
    noise: Literal["diffuse", "white"] = "diffuse"
    source_counts: tuple[int, ...] = (0, 1, 2)
    snr_range_db: tuple[float, float] = (0, 30)
    transition_probability: float = 1 / 150


ORIGINAL_SET = TrainingSet("noise", "white", (2,))
"""How the CNN was first trained, as Section VI-D describes it."""


class Examples(NamedTuple):
    phases: Tensor
    """(scenes, frames, microphones, bins)"""
    active: Tensor
    """(scenes, frames, classes): 1 where a source sounds."""
    goes_on: bool = False
    """Whether each scene continues the one before it."""


class Cues(NamedTuple):
    """For each (scene, frame, part): which frame of which sound plays, and how loudly. The last is noise."""

    sounds: np.ndarray
    frames: np.ndarray
    gains: np.ndarray


def bin_owners(shape: tuple[int, ...], probability: float, generator: torch.Generator) -> Tensor:
    """The second Markov chain (Figure 5): which of two sources has each (scene, frame, bin)."""
    draws = torch.rand(shape, generator=generator, device=generator.device)
    switches = torch.cat([draws[:, :1] < 0.5, draws[:, 1:] < probability], 1)
    return switches.cumsum(1, dtype=torch.uint8) % 2 == 1


def mix(sounds: Tensor, cues: Cues, owners: Tensor | None = None) -> Tensor:
    """Equation 6 or, with `owners`, 9. The mixtures are (scenes, frames, microphones, bins)."""
    rows = send(cues.sounds * sounds.shape[1] + cues.frames, sounds.device).flatten(0, 1)
    gains = send(cues.gains, sounds.device, torch.float32).flatten(0, 1)
    table = torch.view_as_real(sounds).flatten(0, 1).flatten(1)

    def total(weights: Tensor) -> Tensor:
        sums = embedding_bag(rows, table, mode="sum", per_sample_weights=weights)
        return torch.view_as_complex(sums.view(*cues.gains.shape[:2], *sounds.shape[2:], 2))

    if owners is None:
        return total(gains)
    alone = (gains[:, :2] == 0).any(1)
    without_first, without_second = gains.clone(), gains.clone()
    without_first[:, 0] *= alone
    without_second[:, 1] *= alone
    return torch.where(owners[:, :, None], total(without_first), total(without_second))


class PublishedScenes:
    """Scenes as published, in which every turn is rendered anew. With `still`, no source pauses."""

    def __init__(self, studio: Studio, content: TrainingSet, still: bool) -> None:
        self.studio, self.content, self.still = studio, content, still
        self.classes = len(studio.bank.grid_deg)

    def plan(self, rng: np.random.Generator, scenes: int) -> dict[str, Any]:
        """Needs no device, so that a worker process can draw it, and make the responses that are new."""
        bank, frames = self.studio.bank, self.studio.frames
        counts = np.resize(rng.permutation(self.content.source_counts), scenes)
        sounds = np.zeros((scenes, frames, max(*counts, 2) + 1), int)
        gains = np.zeros(sounds.shape)
        places: list[Place] = []
        for scene, count in enumerate(counts):
            site = int(rng.integers(len(bank.sites)))
            taken = np.zeros((frames, self.classes), bool)
            for source in range(count):
                for start, stop in active_spans(self.activity(rng, frames)):
                    direction = int(rng.choice(np.flatnonzero(~taken[start:stop].any(0))))
                    taken[start:stop, direction] = True
                    sounds[scene, start:stop, source], gains[scene, start:stop, source] = len(places), 1
                    places.append(bank.made(site, int(rng.integers(bank.distance_count)), direction))
        sounds[..., -1] = len(places) + np.arange(scenes)[:, None]
        gains[..., -1] = self.noise_gains(rng, gains[..., :-1])
        cues = Cues(sounds, np.broadcast_to(np.arange(frames)[:, None], sounds.shape), gains)
        return {"places": places, "cues": cues, "seed": int(rng.integers(2**63))}

    def render(self, plan: dict[str, Any]) -> Examples:
        rng, places, cues = np.random.default_rng(plan["seed"]), plan["places"], plan["cues"]
        sounds = [self.studio.sources(rng, places)] if places else []
        sounds.append(self.studio.noise(rng, len(cues.gains), self.content.noise == "diffuse"))
        directions = np.array([place[2] for place in places] + [0] * len(cues.gains))
        return self.examples(rng, torch.cat(sounds), directions, cues)

    def activity(self, rng: np.random.Generator, frames: int) -> np.ndarray:
        if self.still:
            return np.ones(frames, bool)
        return markov_activity(rng, frames, self.content.transition_probability)

    def noise_gains(self, rng: np.random.Generator, gains: np.ndarray) -> np.ndarray:
        """For each scene, against the sources' power while any sounds. Noise sources share out the bins."""
        power = np.square(gains).sum(2) if self.content.sources == "speech" else np.square(gains).max(2)
        power = power.sum(1) / (power > 0).sum(1).clip(1)
        snr = 10 ** (rng.uniform(*self.content.snr_range_db, len(gains)) / 10)
        return np.sqrt(np.where(power > 0, power / snr, 1))[:, None]

    def examples(
        self, rng: np.random.Generator, sounds: Tensor, directions: np.ndarray, cues: Cues
    ) -> Examples:
        """`directions` is each sound's class."""
        shape, owners = cues.gains.shape[:2], None
        if self.content.sources == "noise":
            generator = torch.Generator(sounds.device).manual_seed(int(rng.integers(2**63)))
            probability = 0.5 if self.still else self.content.transition_probability
            owners = bin_owners((*shape, sounds.shape[3]), probability, generator)
        active = np.zeros((*shape, self.classes + 1), np.float32)
        np.put_along_axis(active, np.where(cues.gains > 0, directions[cues.sounds], -1)[..., :-1], 1, 2)
        spectra = mix(sounds, cues, owners)
        phases = torch.atan2(spectra.imag.contiguous(), spectra.real.contiguous())
        return Examples(phases, send(active[..., :-1], sounds.device))
