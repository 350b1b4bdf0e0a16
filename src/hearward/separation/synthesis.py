"""From each track's spectra back to samples, which neither clip nor click."""

import numpy as np

from hearward.separation.cells import BINS, STFT
from hearward.separation.voices import Voice

CEILING = 0.99
# After a sound that would clip, the gain comes back by this factor a frame: 5 dB a second.
RELEASE = 1.02
# Overlapping frames that each stay under this outline add up to no more than the ceiling.
OUTLINE = CEILING * (STFT.window**2 + 0.02) / 1.04


class Synthesis:
    """Overlap-add. A track comes and goes with the window's own slope, so it fades in and out."""

    def __init__(self, start: int) -> None:
        self.end = start
        """The sample up to which all has been given."""
        self._per_outline = 1 / OUTLINE
        self._open: dict[int, tuple[np.ndarray, float]] = {}
        self._runs: dict[int, list[list]] = {}

    def push(self, track_ids: tuple[int, ...], spectra: np.ndarray) -> None:
        """Take spectra as (tracks, frames, bins)."""
        if not track_ids:
            return self.rest(spectra.shape[1])
        self._close(but=track_ids)
        # NumPy's transform is twice as fast when it is given every bin.
        whole = np.zeros((*spectra.shape[:2], BINS + 1), np.complex64)
        whole[..., :BINS] = spectra
        frames = np.fft.irfft(whole)
        frames *= STFT.window
        excesses = np.abs(frames)
        excesses *= self._per_outline
        for track_id, own, excess in zip(track_ids, frames, excesses.max(-1).tolist(), strict=True):
            tail, gain = self._open.get(track_id, (0, 1.0))
            if gain < 1 or max(excess) > 1:
                for index, over in enumerate(excess):
                    gain = min(gain * RELEASE, 1 / max(over, 1))
                    own[index] *= gain
            samples = own[:, : STFT.hop].copy()
            samples[0] += tail
            samples[1:] += own[:-1, STFT.hop :]
            self._open[track_id] = own[-1, STFT.hop :], gain
            self._add(track_id, samples.ravel())
        self.end += spectra.shape[1] * STFT.hop

    def rest(self, frames: int) -> None:
        """Pass frames without a track."""
        self._close(but=())
        self.end += frames * STFT.hop

    def take(self) -> list[Voice]:
        runs, self._runs = self._runs, {}
        return [Voice(key, start, np.concatenate(parts)) for key in runs for start, _, parts in runs[key]]

    def _close(self, but: tuple[int, ...]) -> None:
        for track_id in [key for key in self._open if key not in but]:
            self._add(track_id, self._open.pop(track_id)[0])

    def _add(self, track_id: int, samples: np.ndarray) -> None:
        runs = self._runs.setdefault(track_id, [])
        if not runs or runs[-1][1] != self.end:
            runs.append([self.end, self.end, []])
        runs[-1][1] += len(samples)
        runs[-1][2].append(samples)
