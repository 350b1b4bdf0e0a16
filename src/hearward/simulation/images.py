"""The image method's inner loops, compiled by Numba. Bands are (bass and treble, microphones, samples)."""

import numba
import numpy as np

from hearward.audio import RATE
from hearward.directions import SPEED_OF_SOUND_M_S

SAMPLES_PER_M = RATE / SPEED_OF_SOUND_M_S
CROSSOVER_POLE = float(np.exp(-2 * np.pi * 1500 / RATE))
HIGHPASS_STEP = 2 * np.pi * 50 / RATE
TAPS, FRACTIONS = 16, 256
_OFFSETS = np.arange(TAPS) - (TAPS // 2 - 1) - (np.arange(FRACTIONS)[:, None] + 0.5) / FRACTIONS
FRACTIONAL_DELAYS = (np.sinc(_OFFSETS) * np.cos(np.pi * _OFFSETS / (TAPS + 1)) ** 2).astype(np.float32)
FURNITURE_ECHOES = 8
# The most by which an echo's path is longer.
FURNITURE_DETOUR_M, CASING_DETOUR_M = 8.0, 0.15


@numba.njit(cache=True, fastmath=True)
def add_images(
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
) -> list[tuple[float, ...]]:
    """Given no microphones, this only lists the arrivals, as rows of x, y, z, bass and treble."""
    listed: list[tuple[float, ...]] = []
    np.random.seed(seed)  # noqa: NPY002 - Numba's own generator, not NumPy's global one
    image, mirrored = source_m - centre_m, np.empty(3)
    direct_m = np.sqrt(_dot(image, image))
    for _ in range(FURNITURE_ECHOES if furniture else 0):
        azimuth, height = _uniform(0, 2 * np.pi), _uniform(-0.7, 0.5)
        image[0], image[1], image[2] = np.cos(azimuth), np.sin(azimuth), height
        image *= (direct_m + _uniform(0.2, FURNITURE_DETOUR_M)) / np.sqrt(1 + height**2)
        gain = furniture * _uniform(0, 1)
        bass = gain * _uniform(0, 1)
        _add_arrival(bands, offsets_m, image, bass, gain, solid, casing)
        if not len(offsets_m):
            listed.append((image[0], image[1], image[2], bass, gain))
    limits = (reach_m / size_m).astype(np.int64) + 1
    # Along each axis: a cell's offset, and its walls' share of the gain in bass and treble.
    cells = np.empty((3, 2 * limits.max() + 1, 3))
    for axis in range(3):
        for cell in range(-limits[axis], limits[axis] + 1):
            inside = size_m[axis] - source_m[axis] if cell % 2 else source_m[axis]
            losses = abs(cell // 2) * wall_losses[axis, 0] + abs((cell + 1) // 2) * wall_losses[axis, 1]
            cells[axis, cell, 0] = cell * size_m[axis] + inside - centre_m[axis]
            cells[axis, cell, 1:] = reflection**losses
    for flat in np.ndindex(2 * limits[0] + 1, 2 * limits[1] + 1, 2 * limits[2] + 1):
        x, y, z = flat[0] - limits[0], flat[1] - limits[1], flat[2] - limits[2]
        image[0], image[1], image[2] = cells[0, x, 0], cells[1, y, 0], cells[2, z, 0]
        if _dot(image, image) > reach_m**2:
            continue
        distance_m = np.sqrt(_dot(image, image))
        for axis, cell in enumerate((x, y, z)):
            mirrored[axis] = -facing[axis] if cell % 2 else facing[axis]
        turned_away = 1 + _dot(image, mirrored) / distance_m
        gain = 1 + roughness * _uniform(-1, 1) if x or y or z else 1.0
        bass = gain * cells[0, x, 1] * cells[1, y, 1] * cells[2, z, 1] * (1 - directivity[0] * turned_away)
        treble = gain * cells[0, x, 2] * cells[1, y, 2] * cells[2, z, 2] * (1 - directivity[1] * turned_away)
        _add_arrival(bands, offsets_m, image, bass, treble, solid, casing)
        if not len(offsets_m):
            listed.append((image[0], image[1], image[2], bass, treble))
    return listed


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
        offset_m = offsets_m[index, 0], offsets_m[index, 1], offsets_m[index, 2]
        toward_m, radius_m = _dot(offset_m, image) / distance_m, np.sqrt(_dot(offset_m, offset_m))
        path_m = np.sqrt(max(distance_m**2 - 2 * distance_m * toward_m + radius_m**2, 1e-4))
        bass_path_m, treble_path_m, shadow = path_m, path_m, 1.0
        if solid and radius_m > 0:
            # Round a rigid sphere, long waves are delayed half as much again; short ones creep and fade.
            cosine = max(-1.0, toward_m / radius_m)
            treble_path_m += radius_m * (np.arcsin(-cosine) + cosine) if cosine < 0 else 0.0
            bass_path_m -= 0.4 * toward_m
            shadow = 1 + 0.7 * cosine
        _add_pulse(bands, 0, index, bass_path_m, bass / path_m)
        _add_pulse(bands, 1, index, treble_path_m, shadow * treble / path_m)
        if casing:
            echo = casing * _uniform(-1, 1) * treble / path_m
            _add_pulse(bands, 1, index, treble_path_m + _uniform(0.01, CASING_DETOUR_M), echo)


@numba.njit(inline="always")
def _uniform(low: float, high: float) -> float:
    return np.random.uniform(low, high)  # noqa: NPY002


@numba.njit(inline="always")
def _dot(first: np.ndarray | tuple[float, ...], second: np.ndarray | tuple[float, ...]) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@numba.njit(inline="always")
def _add_pulse(bands: np.ndarray, band: int, index: int, path_m: float, amplitude: float) -> None:
    whole, fraction = divmod(int(path_m * SAMPLES_PER_M * FRACTIONS), FRACTIONS)
    first = whole - (TAPS // 2 - 1)
    gain = np.float32(amplitude)
    # Numba vectorises this only if no index could be negative.
    for tap in range(max(0, -first), min(TAPS, bands.shape[2] - first)):
        bands[band, index, np.uint64(first + tap)] += gain * FRACTIONAL_DELAYS[fraction, np.uint64(tap)]


@numba.njit(cache=True, fastmath=True)
def join_bands(bands: np.ndarray) -> np.ndarray:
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
