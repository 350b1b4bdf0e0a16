"""The warm start's scenes. Rendering is slow and mixing is quick, so sounds are kept and mixed anew."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from hearward.simulation.markov import active_spans
from hearward.simulation.response_bank import Place
from hearward.training.phase_map.scenes import Cues, Examples, PublishedScenes, TrainingSet
from hearward.training.phase_map.shelf import send
from hearward.training.phase_map.sounds import Studio, unit_power

SOUND_FRAMES, SCENE_FRAMES = 256, 384
KEPT_BYTES, KEPT_BYTES_ON_GPU = 1 << 30, 2 << 30
FEWEST_SOURCES, NOISES = 24, 12
# One sound is rendered for this many frames that are mixed.
FRAMES_PER_SOUND = 700
NOISE_SHARE = 0.1
SNR_RANGE_DB, LEVEL_SPREAD_DB = (-6, 24), 2
TURN_FRAMES = 300
SOURCE_COUNTS = (0, 1, 1, 2, 2, 2, 2, 3)
LOUD_HISS_CHANCE = 0.25


class KeptScenes(PublishedScenes):
    """These have lower SNRs than the papers', more kinds of noise, longer turns and more overlap."""

    def __init__(self, studio: Studio, content: TrainingSet, still: bool) -> None:
        content = replace(content, snr_range_db=SNR_RANGE_DB, transition_probability=1 / TURN_FRAMES)
        if content.source_counts == TrainingSet.source_counts:
            content = replace(content, source_counts=SOURCE_COUNTS)
        super().__init__(studio, content, still)
        self._sounds = torch.empty(0)
        self._source_count = self._noise_count = 0
        self._owed = 0.0
        self._rest: Cues | None = None
        self._deck: list[int] = []

    def plan(self, rng: np.random.Generator, scenes: int) -> dict[str, Any]:
        return {"seed": int(rng.integers(2**63))}

    def frames(self, rng: np.random.Generator, scenes: int) -> Examples:
        """Scenes of one frame."""
        counts = self.content.source_counts
        self._renew(rng, scenes)
        cues = self._cues(rng, np.arange(max(*counts, 2)) < rng.choice(counts, (scenes, 1, 1)))
        return self.examples(rng, self._sounds, self._directions, cues)

    def sequences(self, rng: np.random.Generator, scenes: int, frames: int) -> Examples:
        """The next frames of long scenes, so that a memory can outlast the frames of one update."""
        self._renew(rng, scenes * frames)
        goes_on = (
            self._rest is not None and len(self._rest.gains) == scenes and self._rest.gains.shape[1] >= frames
        )
        cues = (
            self._rest if self._rest and goes_on else self._long_cues(rng, scenes, max(SCENE_FRAMES, frames))
        )
        self._rest = Cues(*(each[:, frames:] for each in cues))
        now = Cues(*(each[:, :frames] for each in cues))
        return self.examples(rng, self._sounds, self._directions, now)._replace(goes_on=goes_on)

    def _cues(self, rng: np.random.Generator, sounding: np.ndarray) -> Cues:
        """Each part plays one sound, wherever (scene, frame, source) is `sounding`."""
        scenes, frames, sources = sounding.shape
        sounds = np.empty((scenes, frames, sources + 1), int)
        sounds[..., :-1] = self._any_sources(rng, scenes, 1, sources)
        sounds[..., -1] = rng.integers(min(self._noise_count, NOISES), size=(scenes, 1))
        starts = rng.integers(SOUND_FRAMES, size=(scenes, 1, sources + 1))
        gains = np.empty(sounds.shape)
        gains[..., :-1] = sounding * 10 ** (rng.normal(0, LEVEL_SPREAD_DB, (scenes, 1, sources)) / 20)
        gains[..., -1] = self.noise_gains(rng, gains[..., :-1])
        return Cues(sounds, (starts + np.arange(frames)[:, None]) % SOUND_FRAMES, gains)

    def _long_cues(self, rng: np.random.Generator, scenes: int, frames: int) -> Cues:
        counts = np.resize(rng.permutation(self.content.source_counts), scenes)
        sounding = np.zeros((scenes, frames, max(*counts, 2)), bool)
        turns = []
        for scene, count in enumerate(counts):
            for source in range(count):
                activity = self.activity(rng, frames)
                # Half the talkers do not pause between two turns, but go on from another place.
                spans = active_spans(activity) + active_spans(~activity) * (rng.random() < 0.5)
                turns += [(scene, slice(*span), source) for span in spans]
        for turn in turns:
            sounding[turn] = True
        cues = self._cues(rng, sounding)
        for turn, sound in zip(turns, self._any_sources(rng, len(turns)), strict=True):
            cues.sounds[turn] = sound
        return cues

    def _any_sources(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        return NOISES + rng.integers(min(self._source_count, len(self._sounds) - NOISES), size=shape)

    def _next_place(self, rng: np.random.Generator) -> Place:
        """Every class comes once in a round, or a network would learn which ones the kept sounds favour."""
        self._deck = self._deck or rng.permutation(self.classes).tolist()
        site, distance = rng.integers(self.studio.bank.shape[:2]).tolist()
        return site, distance, self._deck.pop()

    def _renew(self, rng: np.random.Generator, frames: int) -> None:
        self._owed += frames / FRAMES_PER_SOUND
        places: list[Place] = []
        while self._owed >= 1 or self._source_count < FEWEST_SOURCES:
            self._owed = max(self._owed - 1, 0)
            if self._noise_count <= max(NOISE_SHARE * self._source_count, min(self._source_count, NOISES)):
                self._keep_noise(self._noise(rng)[0])
            else:
                places.append(self._next_place(rng))
                self._source_count += 1
        if places := places[NOISES - len(self._sounds) :]:
            numbers = self._source_count + np.arange(-len(places), 0)
            slots = NOISES + numbers % (len(self._sounds) - NOISES)
            self._sounds.index_copy_(0, send(slots, self.studio.device), self.studio.sources(rng, places))
            self._directions[slots] = [direction for *_, direction in places]

    def _keep_noise(self, noise: torch.Tensor) -> None:
        if not len(self._sounds):
            kept_bytes = KEPT_BYTES if noise.is_cpu else KEPT_BYTES_ON_GPU
            count = max(kept_bytes // noise.nbytes, NOISES + FEWEST_SOURCES)
            self._sounds, self._directions = noise.new_empty(count, *noise.shape), np.zeros(count, int)
        self._sounds[self._noise_count % NOISES] = noise
        self._noise_count += 1

    def _noise(self, rng: np.random.Generator) -> torch.Tensor:
        """Babble, or noise between white and brown, over the microphones' own hiss."""
        babble = self.content.sources == "speech" and rng.random() < 0.4
        noise = self.studio.noise(rng, 1, self.content.noise == "diffuse", babble)
        if not babble:
            bins = torch.arange(noise.shape[3], device=noise.device)
            noise = unit_power(noise * (1 + bins / rng.uniform(4, 24)) ** -max(rng.uniform(-0.3, 1.5), 0))
        hiss_db = rng.uniform(-20, 20) if rng.random() < LOUD_HISS_CHANCE else rng.uniform(-60, -30)
        return unit_power(noise + 10 ** (hiss_db / 20) * self.studio.noise(rng, 1, diffuse=False))
