"""Impulse responses of a shoebox room: image sources first, then a diffuse tail with the room's decay.

A path of length d has amplitude 1/d and arrives d/c after sample 0. Responses are (samples, microphones).
What depends on frequency is modelled in two bands, bass and treble, which cross at 1.5 kHz.
Like any real source, a response falls off under 50 Hz.
"""

from dataclasses import dataclass

import numba
import numpy as np

from hearward.directions import SPEED_OF_SOUND_M_S
from hearward.simulation.corpus import RATE
from hearward.simulation.noise import diffuse_noise

SAMPLES_PER_M = RATE / SPEED_OF_SOUND_M_S
CROSSOVER_POLE = float(np.exp(-2 * np.pi * 1500 / RATE))
HIGHPASS_STEP = 2 * np.pi * 50 / RATE
TAPS, FRACTIONS = 16, 256
_OFFSETS = np.arange(TAPS) - (TAPS // 2 - 1) - (np.arange(FRACTIONS)[:, None] + 0.5) / FRACTIONS
FRACTIONAL_DELAYS = (np.sinc(_OFFSETS) * np.cos(np.pi * _OFFSETS / (TAPS + 1)) ** 2).astype(np.float32)
# The share of a voice's bass and treble amplitude that is lost straight behind the head, halved.
VOICE_DIRECTIVITY = np.array([0.2, 0.42])
FURNITURE_ECHOES = 8
# The most by which an echo's path is longer.
FURNITURE_DETOUR_M, CASING_DETOUR_M = 8.0, 0.15


@dataclass(frozen=True)
class Room:
    size_m: tuple[float, float, float]
    t60_s: float
    treble_t60_ratio: float = 1.0
    roughness: float = 0.0
    """Each reflection's amplitude varies at random by up to this share, as uneven walls make it."""
    wall_losses: tuple[float, ...] = (1.0,) * 6
    """Each wall's loss in dB, as a multiple of the mean: low and high in x, in y, then floor and ceiling."""
    furniture: float = 0.0
    """The most that an object reflects. A few such echoes come early, from anywhere."""

    @property
    def volume_m3(self) -> float:
        return float(np.prod(self.size_m))

    @property
    def band_t60_s(self) -> np.ndarray:
        return self.t60_s * np.array([1, self.treble_t60_ratio])

    @property
    def reflection(self) -> np.ndarray:
        """The walls' amplitude reflection in bass and treble, by Eyring's formula."""
        surface_m2 = 2 * np.dot(self.size_m, np.roll(self.size_m, 1))
        return np.exp(-12 * np.log(10) * self.volume_m3 / (SPEED_OF_SOUND_M_S * surface_m2 * self.band_t60_s))


def impulse_response(
    room: Room,
    microphones_m: np.ndarray,
    source_m: np.ndarray,
    rng: np.random.Generator,
    images_s: float = 0.05,
    samples: int | None = None,
    *,
    facing: np.ndarray | None = None,
    solid: bool = False,
    casing: float = 0.0,
    tail: np.ndarray | None = None,
) -> np.ndarray:
    """The response from a source to each microphone, all in the room's coordinates.

    Image sources make the first `images_s` after the direct sound: infinity gives the pure image method.
    The response lasts `samples`, by default until it has decayed by 50 dB. A source with a unit vector
    `facing` radiates like a voice. `solid` puts the microphones on a rigid body, and `casing` is how
    strongly their mounts echo the treble. `tail` is diffuse white noise for these microphones, at least as
    long as the response, for callers who want to draw it only once.
    """
    centre_m = microphones_m.mean(0)
    direct_m = float(np.linalg.norm(source_m - centre_m))
    samples = samples or int(direct_m * SAMPLES_PER_M + room.t60_s * RATE * 5 / 6) + 256
    reach_m = min(direct_m + images_s * SPEED_OF_SOUND_M_S + 1e-9, samples / SAMPLES_PER_M)
    directivity = np.zeros(2) if facing is None else VOICE_DIRECTIVITY
    bands = np.zeros((2, len(microphones_m), samples), np.float32)
    _add_images(
        bands,
        np.array(room.size_m, float),
        np.ascontiguousarray(microphones_m - centre_m, float),
        centre_m.astype(float),
        np.asarray(source_m, float),
        reach_m,
        room.reflection,
        room.roughness,
        np.array(room.wall_losses, float).reshape(3, 2),
        room.furniture,
        np.zeros(3) if facing is None else facing,
        directivity,
        solid,
        casing,
        int(rng.integers(2**31)),
    )
    start = int(np.ceil(reach_m * SAMPLES_PER_M - 1e-6))
    if start < samples:
        if tail is None:
            tail = diffuse_noise(rng, microphones_m, samples)
        offset = rng.integers(len(tail) - samples + 1)
        # Each metre of path holds 4 pi d^2 / V images, of power 1 / d^2 before the walls' loss.
        power = 4 * np.pi / room.volume_m3 / SAMPLES_PER_M * ((1 - directivity) ** 2 + directivity**2 / 3)
        decay = (-3 * np.log(10) / RATE / room.band_t60_s).astype(np.float32)
        envelope = np.sqrt(power, dtype=np.float32)[:, None] * np.exp(
            decay[:, None] * np.arange(start, samples, dtype=np.float32)
        )
        bands[:, :, start:] += envelope[:, None] * tail[offset + start : offset + samples].T
    return _join_bands(bands).T


@numba.njit(cache=True, fastmath=True)
def _add_images(
    bands: np.ndarray,
    size_m: np.ndarray,
    offsets_m: np.ndarray,
    centre_m: np.ndarray,
    source_m: np.ndarray,
    reach_m: float,
    reflection: np.ndarray,
    roughness: float,
    wall_losses: np.ndarray,
    furniture: float,
    facing: np.ndarray,
    directivity: np.ndarray,
    solid: bool,
    casing: float,
    seed: int,
) -> None:
    np.random.seed(seed)  # noqa: NPY002 - Numba's own generator, not NumPy's global one
    image, mirrored = source_m - centre_m, np.empty(3)
    direct_m = np.sqrt(_dot(image, image))
    for _ in range(FURNITURE_ECHOES if furniture else 0):
        azimuth, height = _uniform(0, 2 * np.pi), _uniform(-0.7, 0.5)
        image[0], image[1], image[2] = np.cos(azimuth), np.sin(azimuth), height
        image *= (direct_m + _uniform(0.2, FURNITURE_DETOUR_M)) / np.sqrt(1 + height**2)
        gain = furniture * _uniform(0, 1)
        _add_arrival(bands, offsets_m, image, gain * _uniform(0, 1), gain, solid, casing)
    limits = (reach_m / size_m).astype(np.int64) + 1
    for flat in np.ndindex(2 * limits[0] + 1, 2 * limits[1] + 1, 2 * limits[2] + 1):
        losses = 0.0
        for axis in range(3):
            cell = flat[axis] - limits[axis]
            inside = size_m[axis] - source_m[axis] if cell % 2 else source_m[axis]
            image[axis] = cell * size_m[axis] + inside - centre_m[axis]
            mirrored[axis] = -facing[axis] if cell % 2 else facing[axis]
            losses += abs(cell // 2) * wall_losses[axis, 0] + abs((cell + 1) // 2) * wall_losses[axis, 1]
        distance_m = np.sqrt(_dot(image, image))
        if distance_m > reach_m:
            continue
        turned_away = 1 + _dot(image, mirrored) / distance_m
        gain = 1 + roughness * _uniform(-1, 1) if losses else 1.0
        bass = gain * reflection[0] ** losses * (1 - directivity[0] * turned_away)
        treble = gain * reflection[1] ** losses * (1 - directivity[1] * turned_away)
        _add_arrival(bands, offsets_m, image, bass, treble, solid, casing)


@numba.njit(inline="always")
def _add_arrival(
    bands: np.ndarray,
    offsets_m: np.ndarray,
    image: np.ndarray,
    bass: float,
    treble: float,
    solid: bool,
    casing: float,
) -> None:
    distance_m = np.sqrt(_dot(image, image))
    for index in range(len(offsets_m)):
        offset_m = offsets_m[index]
        toward_m, radius_m = _dot(offset_m, image) / distance_m, np.sqrt(_dot(offset_m, offset_m))
        path_m = np.sqrt(max(distance_m**2 - 2 * distance_m * toward_m + radius_m**2, 1e-4))
        bass_path_m, treble_path_m, shadow = path_m, path_m, 1.0
        if solid and radius_m > 0:
            # Round a rigid sphere, long waves are delayed half as much again; short ones creep and fade.
            cosine = max(-1.0, toward_m / radius_m)
            treble_path_m += radius_m * (np.arcsin(-cosine) + cosine) if cosine < 0 else 0.0
            bass_path_m -= 0.4 * toward_m
            shadow = 1 + 0.7 * cosine
        _add_pulse(bands[0, index], bass_path_m, bass / path_m)
        _add_pulse(bands[1, index], treble_path_m, shadow * treble / path_m)
        if casing:
            echo = casing * _uniform(-1, 1) * treble / path_m
            _add_pulse(bands[1, index], treble_path_m + _uniform(0.01, CASING_DETOUR_M), echo)


@numba.njit(inline="always")
def _uniform(low: float, high: float) -> float:
    return np.random.uniform(low, high)  # noqa: NPY002


@numba.njit(inline="always")
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@numba.njit(inline="always")
def _add_pulse(response: np.ndarray, path_m: float, amplitude: float) -> None:
    whole, fraction = divmod(int(path_m * SAMPLES_PER_M * FRACTIONS), FRACTIONS)
    first = whole - (TAPS // 2 - 1)
    for tap in range(max(0, -first), min(TAPS, len(response) - first)):
        response[first + tap] += np.float32(amplitude) * FRACTIONAL_DELAYS[fraction, tap]


@numba.njit(cache=True, fastmath=True)
def _join_bands(bands: np.ndarray) -> np.ndarray:
    """Treble, plus the low-passed difference, without the offset that piles up from images of one sign."""
    joined = bands[1]
    low, offset, rest = np.zeros((3, len(joined)))
    for sample in range(joined.shape[1]):
        for index in range(len(joined)):
            difference = bands[0, index, sample] - joined[index, sample]
            low[index] = CROSSOVER_POLE * low[index] + (1 - CROSSOVER_POLE) * difference + 1e-20
            value = joined[index, sample] + low[index] - offset[index]
            offset[index] += HIGHPASS_STEP * value
            value -= rest[index]
            rest[index] += HIGHPASS_STEP * value
            joined[index, sample] = value
    return joined
