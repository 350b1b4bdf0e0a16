"""The papers' training data: reverberant spectra, gated by Markov chains (Section V of Bohlender et al.)."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import fft

from hearward.audio.stft import Stft
from hearward.errors import HearwardError
from hearward.simulation.corpus import Corpus
from hearward.simulation.markov import active_spans, markov_activity
from hearward.simulation.noise import DiffuseField
from hearward.simulation.response_bank import ResponseBank


@dataclass(frozen=True)
class Recipe:
    """What the scenes hold. The defaults are Tables II and III."""

    sources: Literal["speech", "noise"] = "speech"
    noise: Literal["diffuse", "white"] = "diffuse"
    source_counts: tuple[int, ...] = (0, 1, 2)
    snr_range_db: tuple[float, float] = (0, 30)
    transition_probability: float = 1 / 150


ORIGINAL_RECIPE = Recipe("noise", "white", (2,))
"""How the CNN was first trained, as Section VI-D describes it."""


class Example(NamedTuple):
    """Spectra as (frames, microphones, bins), and which classes are active as (frames, classes)."""

    spectra: np.ndarray
    active: np.ndarray


def bin_owners(rng: np.random.Generator, frames: int, bins: int, probability: float) -> np.ndarray:
    """The second Markov chain (Figure 5): which of two sources has each (frame, bin)."""
    switches = rng.random((frames, bins), np.float32) < probability
    switches[0] = rng.random(bins) < 0.5
    return np.logical_xor.accumulate(switches)


class PhaseMapScenes:
    """Draws scenes. With `independent`, a scene is still and its frames share no samples."""

    def __init__(
        self, bank: ResponseBank, recipe: Recipe, speech: Corpus | None, stft: Stft, independent: bool
    ) -> None:
        if recipe.sources == "speech" and speech is None:
            raise HearwardError("A recipe with speech sources needs speech.")
        self.bank, self.recipe, self._independent = bank, recipe, independent
        self._speech = speech if recipe.sources == "speech" else None
        self._stft = Stft(stft.rate, stft.size, stft.size) if independent else stft
        self._diffuse = DiffuseField(bank.array.centred_m)

    def draw(self, rng: np.random.Generator, frames: int, source_count: int) -> Example:
        sources, active = self.draw_sources(rng, frames, source_count)
        noise = self.draw_noise(rng, frames)
        mixture = sources.sum(0)
        if (power := _power(mixture) / max(active.any(1).sum(), 1)) > 0:
            snr = 10 ** (rng.uniform(*self.recipe.snr_range_db) / 10)
            noise *= (power * frames / snr / _power(noise)) ** 0.5
        return Example(mixture + noise, active)

    def draw_sources(
        self, rng: np.random.Generator, frames: int, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each source's term of equation 6 or 9, as (sources, frames, microphones, bins), and the labels."""
        bank, bins = self.bank, self._stft.size // 2 + 1
        site = int(rng.integers(len(bank.sites)))
        probability = self.recipe.transition_probability
        activity = np.ones((count, frames), bool)
        if not self._independent:
            for row in activity:
                row[:] = markov_activity(rng, frames, probability)
        turns = [(source, *span) for source, row in enumerate(activity) for span in active_spans(row)]
        sources = np.zeros((count, frames, len(bank.array), bins), np.complex64)
        active = np.zeros((frames, len(bank.grid_deg)), bool)
        for source, start, stop in turns:
            direction = rng.choice(np.flatnonzero(~active[start:stop].any(0)))
            distance = int(rng.integers(len(bank.conditions.distances_of_way_to_wall)))
            response = bank.response(site, distance, direction)
            sources[source, start:stop] = self._reverberant(rng, response, stop - start)
            active[start:stop, direction] = True
        if self.recipe.sources == "noise" and count == 2:
            owners = bin_owners(rng, frames, bins, 0.5 if self._independent else probability)
            sources *= (~activity.T.all(1, keepdims=True) | np.stack([~owners, owners]))[:, :, None]
        return sources, active

    def draw_noise(self, rng: np.random.Generator, frames: int) -> np.ndarray:
        samples = self._samples(frames)
        if self.recipe.noise == "white":
            return self._spectra(rng.standard_normal((samples, len(self.bank.array)), np.float32), frames)
        return self._spectra(self._diffuse(rng, samples), frames)

    def _reverberant(self, rng: np.random.Generator, response: np.ndarray, frames: int) -> np.ndarray:
        """The spectra of a source that has been sounding for longer than the room rings."""
        samples = self._samples(frames)
        length = fft.next_fast_len(samples + len(response), real=True)
        dry = self._speech.excerpt(rng, length) if self._speech else rng.standard_normal(length, np.float32)
        wet = fft.irfft(fft.rfft(dry) * fft.rfft(response.T, length), length)
        return self._spectra(wet[:, -samples:].T, frames)

    def _samples(self, frames: int) -> int:
        """Enough that the last `frames` frames hold none of the zeros before the start."""
        return (frames + (self._stft.size - 1) // self._stft.hop) * self._stft.hop

    def _spectra(self, audio: np.ndarray, frames: int) -> np.ndarray:
        return self._stft(audio)[-frames:]


def _power(spectra: np.ndarray) -> float:
    return float(np.vdot(spectra, spectra).real)
