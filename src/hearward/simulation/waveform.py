"""Renders a scene as the waveform at each microphone: Bohlender et al., equation 1."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from scipy import fft, signal

from hearward.audio import RATE
from hearward.directions import SPEED_OF_SOUND_M_S, azimuth_of, unit_vector
from hearward.simulation.corpus import PAPER_PAUSE_S, Corpus
from hearward.simulation.noise import DiffuseField
from hearward.simulation.room import Room, impulse_response
from hearward.simulation.scene import Flaws, Scene, ScriptedTurn, Sound
from hearward.simulation.synthetic import coloured, synthetic_sound

# A walker needs many responses, so theirs turn diffuse sooner.
IMAGES_S, WALKING_IMAGES_S = 0.06, 0.035
# A walking talker is a row of still ones, this far apart, faded into each other.
WALKING_STEP_DEG = 3.0
WALL_GAP_M = 0.05
# The direct sound is a response's first millisecond, from where it reaches this share of its peak.
DIRECT_PEAK, DIRECT_SAMPLES = 0.2, 16
# On a solid body, microphones hear a diffuse field as if they were this much further apart.
AROUND_A_BODY = 1.35


@dataclass(frozen=True)
class Sounds:
    """What scenes are made of. Without recordings of noise, synthetic sounds take their place."""

    speech: Corpus
    noise: Corpus | None = None

    @classmethod
    def load(
        cls, speech: Path, noise: Path | None = None, longest_pause_s: float = PAPER_PAUSE_S
    ) -> "Sounds":
        # Babble is made from the speech. As a point source of noise, it would teach that talkers are none.
        return cls(
            Corpus.load(speech, longest_pause_s), Corpus.load(noise, None, skip="babble") if noise else None
        )

    def draw(self, rng: np.random.Generator, sound: Sound, samples: int, count: int = 1) -> np.ndarray:
        """`count` unrelated signals of one kind, as (count, samples)."""
        if sound == "speech":
            return np.stack([self.speech.excerpt(rng, samples) for _ in range(count)])
        if sound in ("white", "coloured"):
            white = rng.standard_normal((count, samples), np.float32)
            return white if sound == "white" else coloured(rng, white, rng.uniform(-6, 0), rng.uniform(0, 4))
        # Shifted copies of one sound keep its character in every channel, and are unrelated enough.
        shift = RATE * 3 // 8
        length = samples + (count - 1) * shift
        if sound == "babble":
            whole = self.draw(rng, "speech", length, int(rng.integers(5, 13))).sum(0)
        elif sound == "recording" and self.noise:
            whole = _varied(rng, self.noise, length, 0.5)
        else:
            whole = synthetic_sound(rng, length)
        return np.stack([whole[index * shift :][:samples] for index in range(count)])


class Rendering(NamedTuple):
    audio: np.ndarray
    """(samples, microphones) at 16 kHz. A talker at 0 dB has unit power."""
    stems: np.ndarray
    """If asked for, each talker alone, as (talkers, samples, microphones). The rest of the audio is noise."""
    direct: np.ndarray
    """With the stems: the part of each that comes straight to microphone 0, as (talkers, samples)."""


def render(scene: Scene, sounds: Sounds, stems: bool = False) -> Rendering:
    """The same scene and sounds always give the same samples."""
    stage, count = Stage(scene, sounds), len(scene.positions_m)
    parts = stage.play(scene.turns, 1 + stems * scene.talker_count, direct=stems)
    mix = parts[:, :count].sum(0) + stage.noise(scene.diffuse_sound, -scene.snr_db) + stage.self_noise()
    return Rendering(mix.T, parts[:-1, :count].mT, parts[:-1, -1])


class Stage:
    """A scene's room and microphones, which hear one part of it at a time, as (microphones, samples)."""

    def __init__(self, scene: Scene, sounds: Sounds) -> None:
        self._scene, self._sounds, self._rng = scene, sounds, np.random.default_rng(scene.seed)
        self._samples, self._count = round(scene.duration_s * RATE), len(scene.positions_m)
        if isinstance(scene.room, Room):
            self._tail = self._field()(self._rng, int((1.5 * scene.room.t60_s + 0.3) * RATE))

    def play(self, turns: Iterable[ScriptedTurn], stems: int = 1, direct: bool = False) -> np.ndarray:
        """A part for each of the first talkers. The last also holds all other sources.

        With `direct`, one more channel follows the microphones: what the first would hear without the room.
        """
        parts = np.zeros((stems, self._count + direct, self._samples), np.float32)
        for turn in turns:
            start = round(turn.start_s * RATE)
            length = min(round(turn.end_s * RATE), self._samples) - start
            if length > 0:
                wet = self._heard(turn, self._dry(turn, length), self._samples - start, direct)
                part = parts[min(turn.talker, stems - 1) if turn.sound == "speech" else -1]
                part[:, start : start + wet.shape[1]] += wet
        return _filtered(parts, self._scene.flaws)

    def _dry(self, turn: ScriptedTurn, samples: int) -> np.ndarray:
        if turn.dry is not None:
            return turn.dry[:samples]
        if turn.sound == "speech" and self._scene.varied_voices:
            return _varied(self._rng, self._sounds.speech, samples, 0.15)
        return self._sounds.draw(self._rng, turn.sound, samples)[0]

    def _heard(self, turn: ScriptedTurn, dry: np.ndarray, most: int, direct: bool) -> np.ndarray:
        if not isinstance(room := self._scene.room, Room):
            responses = room.response(turn.place) * 10 ** (turn.level_db / 20)
            return _convolve(dry, _with_direct(responses) if direct else responses)[:, :most]
        wet = self._reverberate(turn, dry, direct)[:, :most]
        return wet * _gain(wet[0, : len(dry) + RATE // 20], turn.level_db)

    def _reverberate(self, turn: ScriptedTurn, dry: np.ndarray, direct: bool) -> np.ndarray:
        scene = self._scene
        microphones_m, roughness_seed = scene.in_room(scene.positions_m), self._rng.integers(2**32)
        images_s = WALKING_IMAGES_S if turn.circling_deg_s else IMAGES_S

        def respond(time_s: float, samples: int | None = None) -> np.ndarray:
            source_m = scene.in_room(turn.position_at(time_s))
            source_m = source_m.clip(WALL_GAP_M, np.subtract(scene.room.size_m, WALL_GAP_M))
            facing = None
            if turn.looking_away_deg is not None:
                facing = unit_vector(azimuth_of(scene.centre_m - source_m) + turn.looking_away_deg)
            walls = np.random.default_rng(roughness_seed)
            responses = impulse_response(
                scene.room, microphones_m, source_m, walls, images_s, samples,
                facing=facing, solid=scene.flaws.solid_body, casing=scene.flaws.casing, tail=self._tail,
                array=scene.array, yaw_deg=scene.yaw_deg,
            ).T  # fmt: skip
            return _with_direct(responses) if direct else responses

        whole = respond(turn.start_s)
        if not turn.circling_deg_s:
            return _convolve(dry, whole)
        early = int((np.linalg.norm(turn.position_m) / SPEED_OF_SOUND_M_S + images_s) * RATE)
        whole[:, :early] = 0
        wet = _convolve(dry, whole)
        hop = int(min(WALKING_STEP_DEG / abs(turn.circling_deg_s), 1) * RATE)
        for middle in range(0, len(dry) + hop - 1, hop):
            start, end = max(middle - hop, 0), min(middle + hop, len(dry))
            faded = dry[start:end] * (1 - np.abs(np.arange(start, end, dtype=np.float32) - middle) / hop)
            wet[:, start : end + early - 1] += _convolve(faded, respond(turn.start_s + middle / RATE, early))
        return wet

    def noise(self, sound: Sound, level_db: float = 0.0) -> np.ndarray:
        """Diffuse noise of one kind."""
        signals = (
            None if sound == "white" else self._sounds.draw(self._rng, sound, self._samples, self._count).T
        )
        noise = self._field()(self._rng, self._samples, signals).T
        return _filtered(noise * _gain(noise, level_db), self._scene.flaws)

    def self_noise(self) -> np.ndarray:
        """What the recording chain adds."""
        flaws, part = self._scene.flaws, np.zeros((self._count, self._samples), np.float32)
        if flaws.electrical_noise_db is not None:
            part[:] = synthetic_sound(self._rng, self._samples) * 10 ** (flaws.electrical_noise_db / 20)
            part = _filtered(part, flaws)
        hiss = self._rng.random((self._count, self._samples), np.float32) - np.float32(0.5)
        return part + hiss * np.float32(np.sqrt(12) * 10 ** (flaws.sensor_noise_db / 20))

    def _field(self) -> DiffuseField:
        scene = self._scene
        if scene.array and not scene.array.is_bare:
            return DiffuseField.uneven(self._rng, scene.array.acoustics, scene.unevenness)
        spread = AROUND_A_BODY if scene.flaws.solid_body else 1
        return DiffuseField.uneven(self._rng, spread * scene.positions_m, scene.unevenness)


def _gain(sound: np.ndarray, level_db: float) -> np.float32:
    return np.float32(10 ** (level_db / 20) / np.sqrt(np.square(sound).mean() + 1e-12))


def _varied(rng: np.random.Generator, corpus: Corpus, samples: int, octaves: float) -> np.ndarray:
    """An excerpt, often at another speed and in another tone colour, so that a small corpus goes further."""
    if rng.random() < 0.3:
        return corpus.excerpt(rng, samples)
    speed = 2 ** (octaves * rng.uniform(-1, 1.5))
    sound = soxr.resample(corpus.excerpt(rng, int(samples * speed) + 8), RATE * speed, RATE, "MQ")[:samples]
    return coloured(rng, sound, rng.uniform(-2, 2), 3)


def _convolve(dry: np.ndarray, responses: np.ndarray) -> np.ndarray:
    return signal.oaconvolve(dry[None], responses, axes=1)


def _with_direct(responses: np.ndarray) -> np.ndarray:
    first = np.abs(responses[0])
    end = np.argmax(first > DIRECT_PEAK * first.max()) + DIRECT_SAMPLES
    return np.vstack([responses, responses[0] * (np.arange(len(first)) < end)])


def _filtered(part: np.ndarray, flaws: Flaws) -> np.ndarray:
    if not flaws.highpass_hz and flaws.band_hz == Flaws.band_hz:
        return part
    channels, samples = part.shape[-2:]
    size = fft.next_fast_len(samples + 1024, real=True)
    return fft.irfft(fft.rfft(part, size) * _response(flaws, size, channels), size)[..., :samples]


@lru_cache(1)
def _response(flaws: Flaws, size: int, channels: int) -> np.ndarray:
    hz, (low_hz, high_hz) = fft.rfftfreq(size, 1 / RATE), flaws.band_hz
    response = np.interp(hz, [low_hz - 100, low_hz, high_hz, high_hz + 200], [0, 1, 1, 0])
    if flaws.highpass_hz:
        response = response * hz / (hz - 1j * np.resize(flaws.highpass_hz, channels)[:, None])
    return response.astype(np.complex64)
