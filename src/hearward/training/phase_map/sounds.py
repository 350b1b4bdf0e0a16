"""Reverberant sources and noise as spectra, rendered on the training device from what is kept there.

Spectra are (sounds, frames, microphones, bins), and each sound has unit power.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from hearward.audio.stft import Stft
from hearward.simulation.corpus import Corpus
from hearward.simulation.response_bank import Place, ResponseBank
from hearward.training.phase_map.shelf import Shelf, send

# Speech and responses may each take this much of the host's memory, or this share of a GPU's.
HOST_BYTES, GPU_SHARE = 1 << 29, 1 / 16
LONGEST_RESPONSE = 12_000
BABBLE_VOICES = 6


class Studio:
    """Speech and responses stay on the device from their first use. Without speech, sources are noise."""

    def __init__(self, bank: ResponseBank, speech: Corpus | None, stft: Stft, frames: int) -> None:
        self.bank, self.frames, self._speech, self._stft = bank, frames, speech, stft
        self._samples = (frames - 1) * stft.hop + stft.size
        # So long that a source has been sounding for longer than the room rings.
        self._dry_samples = next_fast_len(self._samples + LONGEST_RESPONSE, real=True)
        self._furnish(torch.device("cpu"))

    def __getstate__(self) -> dict[str, object]:
        """A worker that is spawned only plans scenes, and the caches cannot be pickled."""
        return {"bank": self.bank, "frames": self.frames}

    def move_to(self, device: torch.device) -> None:
        if device != self.device:
            self._furnish(device)

    def _furnish(self, device: torch.device) -> None:
        self.device, microphones = device, len(self.bank.array)
        kept_bytes = HOST_BYTES
        if device.type == "cuda":
            kept_bytes = int(GPU_SHARE * torch.cuda.get_device_properties(device).total_memory)
        reels = min(
            kept_bytes // (4 * self._dry_samples), 8 * len(self._speech.clips if self._speech else ())
        )
        places = min(kept_bytes // (2 * LONGEST_RESPONSE * microphones), int(np.prod(self.bank.shape)))
        self._reels = Shelf(self._load_reel, (reels, 2 * self._dry_samples), device)
        self._responses = Shelf(self._load_response, (places, LONGEST_RESPONSE, microphones), device)
        self._window = torch.from_numpy(self._stft.window).to(device)
        coherence = torch.from_numpy(self.bank.array.acoustics.diffuse_coherence(self._stft.frequencies_hz))
        values, vectors = torch.linalg.eigh(coherence)
        self._diffuser = (vectors * values.clamp(min=0).sqrt()[:, None] @ vectors.mH).to(device, torch.cfloat)

    def sources(self, rng: np.random.Generator, places: Sequence[Place]) -> Tensor:
        dry = (
            self._dry(rng, len(places)) if self._speech else self._white(rng, len(places), self._dry_samples)
        )
        responses, size = self._responses.take(places).mT.float(), self._dry_samples
        wet = torch.fft.irfft(torch.fft.rfft(dry)[:, None] * torch.fft.rfft(responses, size), size)
        return unit_power(self._spectra(wet[..., -self._samples :]))

    def noise(self, rng: np.random.Generator, count: int, diffuse: bool, babble: bool = False) -> Tensor:
        shape = count, len(self.bank.array), self._samples
        if babble and self._speech:
            signals = self._dry(rng, BABBLE_VOICES * count * shape[1])[:, : self._samples]
            signals = signals.reshape(BABBLE_VOICES, *shape).sum(0)
        else:
            signals = self._white(rng, *shape)
        spectra = self._spectra(signals)
        return unit_power(torch.einsum("fmn,stnf->stmf", self._diffuser, spectra) if diffuse else spectra)

    def _spectra(self, audio: Tensor) -> Tensor:
        return torch.fft.rfft(audio.unfold(2, self._stft.size, self._stft.hop).transpose(1, 2) * self._window)

    def _white(self, rng: np.random.Generator, *shape: int) -> Tensor:
        generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        return torch.randn(shape, generator=generator, device=self.device)

    def _dry(self, rng: np.random.Generator, count: int) -> Tensor:
        reels, starts = rng.integers([len(self._reels.rows), self._dry_samples], size=(count, 2)).T.copy()
        stretches = self._reels.rows.unfold(1, self._dry_samples, 1)
        return stretches[self._reels.slots(reels.tolist()), send(starts, self.device)].float()

    def _load_reel(self, number: int) -> np.ndarray:
        """Speech for two sources, so that any stretch of it will do for one."""
        assert self._speech
        return self._speech.excerpt(np.random.default_rng(number), 2 * self._dry_samples)

    def _load_response(self, place: Place) -> np.ndarray:
        return self.bank.response(*place)[:LONGEST_RESPONSE]


def unit_power(spectra: Tensor) -> Tensor:
    power = torch.view_as_real(spectra).square().mean((1, 2, 3, 4))
    return spectra * (2 * power + 1e-20).rsqrt()[:, None, None, None]
