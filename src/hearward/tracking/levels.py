"""How loud each talker is: the array's power, shared among them by the bins that each one's beam wins."""

import math

import numpy as np

from hearward.arrays import MicArray
from hearward.directions import unit_vector
from hearward.results import Talker
from hearward.tracking.history import BIN_STEP, History

# A level is of the sound in this time, and stands for as long.
WINDOW_S = 0.256
# Nearly all of a voice's power lies here.
BAND_HZ = (120, 2400)
STEP_DEG = 6
# Uncorrelated noise beside the diffuse field, which keeps the beams from amplifying mismatch.
LOADING = 0.02
SILENCE_DB, LEAST_SHARE = -200.0, 0.01


class LevelMeter:
    def __init__(self, history: History) -> None:
        self._history, stft = history, history.stft
        self.window = round(WINDOW_S / history.frame_s)
        self._bins = slice(*np.searchsorted(history.frequencies_hz, BAND_HZ))
        self._bands_hz = history.frequencies_hz[self._bins]
        # Parseval's theorem, for half a spectrum.
        self._scale = 2 * BIN_STEP / (stft.size * float(stft.window @ stft.window))
        self._array: MicArray | None = None

    def measure(self, start: int, stop: int, talkers: list[Talker], to_array_deg: float) -> list[float]:
        """The levels of `talkers` in some frames, to a tenth of a dB of full scale."""
        spectra = self._history.spectra(start, stop)
        power = float(np.vdot(spectra, spectra).real) * self._scale / max(len(spectra) * spectra.shape[1], 1)
        if not power:
            return [SILENCE_DB] * len(talkers)
        level_db = 10 * math.log10(power) - 20 * math.log10(self._history.gain(stop - 1))
        if len(talkers) == 1:
            return [round(level_db, 1)]
        if self._history.array is not self._array:
            self._use_array(self._history.array)
        beams = np.array([self._beam(one[0] + to_array_deg, one[1] or 0.0) for one in talkers])
        outputs = np.abs(beams.transpose(2, 0, 1) @ spectra[..., self._bins].T)
        outputs = outputs.swapaxes(0, 1).reshape(len(beams), -1)
        outputs *= outputs
        # Only a beam's lead over the next counts, since reverberation and noise reach all alike.
        first, second = outputs[0], np.minimum(outputs[0], outputs[1])
        for index in range(2, len(outputs)):
            first = np.maximum(first, outputs[index - 1])
            second = np.maximum(second, np.minimum(first, outputs[index]))
        powers = np.maximum(outputs - second, 0).sum(1).tolist()
        total = sum(powers) or 1.0
        return [round(level_db + 10 * math.log10(max(each / total, LEAST_SHARE)), 1) for each in powers]

    def _use_array(self, array: MicArray) -> None:
        self._array, self._beams = array, dict[tuple[int, int], np.ndarray]()
        diffuse = array.acoustics.diffuse_coherence(self._bands_hz)
        self._whitener = np.linalg.inv(diffuse + LOADING * np.eye(len(array)))

    def _beam(self, azimuth_deg: float, elevation_deg: float) -> np.ndarray:
        """A superdirective beam, as (microphones, bins). Each is made when it is first needed."""
        place = round(azimuth_deg / STEP_DEG) * STEP_DEG % 360, round(elevation_deg / 15) * 15
        if place not in self._beams:
            wave = self._history.array.acoustics.steering(self._bands_hz, unit_vector(*place)[None])
            white = self._whitener @ wave
            beam = white.conj() / np.sqrt((wave.conj() * white).real.sum(1, keepdims=True))
            self._beams[place] = np.ascontiguousarray(beam[..., 0].T, np.complex64)
        return self._beams[place]
