"""Everything that the `steered` network knows about an array, as tables that its graph takes as inputs.

A cell is one band of two frames. The microphones' coherence matrix R in a cell is Hermitian, so the real
matrix Re R + Im R holds all of it. Flattened, that is a vector, and one matrix per band maps it to

    fit(u) = a' W R W a / (a' W a * trace(W R)),

the share of the sound that a wave from direction u, with steering vector a, explains. W offsets a diffuse
field's coherence, so that noise and reverberation favour no direction. Stored models depend on these tables.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.audio.stft import Stft
from hearward.directions import SPEED_OF_SOUND_M_S, azimuth_gap_deg, azimuth_of, unit_vector
from hearward.methods.model import numbers

STFT = Stft(size=512, hop=256)
STRIDE = 2
# The spectrum is cut into strips of three bins. A band is one strip or several.
FIRST_BIN, STRIPS, STRIP_BINS = 4, 80, 3
LAST_BIN = FIRST_BIN + STRIPS * STRIP_BINS
STRIP_HZ = STFT.frequencies_hz[FIRST_BIN + STRIP_BINS // 2 :: STRIP_BINS][:STRIPS]
AZIMUTHS = 64
GRID_DEG = np.arange(AZIMUTHS) * 360 / AZIMUTHS
TRAITS, AZIMUTH_TRAITS = 11, 3
ELEVATION_SCALE_DEG, FIT_SCALE = 30.0, 4.0
OFF_AXIS_DEG = 9.0
# The fit straight up, and the mean fit of a circle below the rings, tell of a talker that they do not reach.
CAPS_DEG = 90.0, -55.0

Rings = Sequence[tuple[float, Sequence[float]]]
"""The elevations for arrays from each aperture up. Larger arrays have finer beams, and need more."""


class Tuning(NamedTuple):
    """What a model asks of its tables. These defaults are for descriptions that lack a field."""

    bands_hz: Sequence[float] = tuple(STRIP_HZ.tolist())
    loadings: Sequence[float] = (0.3,)
    """Uncorrelated noise, relative to the diffuse field, which bounds how much W amplifies mismatch.

    The first is for the fits. Each further one gives only a trace, which tells how diffuse a cell is.
    """
    spread_rad: float = 0.03
    """A grid point stands for directions this far around it, which blunts beams narrower than the grid."""
    far_m: float = 4.0
    near_m: float = 0.9
    level_rings: Rings = ((0, (10, 42)), (0.08, (6, 30, 50)), (0.3, (4, 22, 35, 50)))
    other_rings: Rings = ((0, (-26, 0, 24, 50)), (0.15, (-30, -14, 0, 14, 30, 50)))
    near_ring_from_m: float = 0.17
    """A line that is longer has a near ring as well as a far one."""

    def check(self, stft: Stft) -> None:
        bands_hz = numbers("bands_hz", self.bands_hz, 1, stft.rate / 2, (-1,))
        if bands_hz[0] != stft.frequencies_hz[FIRST_BIN + STRIP_BINS // 2]:
            raise ValueError("bands_hz must lie on the bins of the stft")
        numbers("loadings", self.loadings, 1e-4, 100, (-1,))
        numbers("spread_rad", self.spread_rad, 0, 1)
        for name in "far_m", "near_m", "near_ring_from_m":
            numbers(name, getattr(self, name), 0.01, 1e6)
        for from_m, elevations_deg in *self.level_rings, *self.other_rings:
            numbers("the aperture of rings", from_m, 0, 10)
            numbers("the elevations of rings", elevations_deg, -90, 90, (-1,))

    def rings(self, array: MicArray) -> tuple[list[float], list[float]]:
        """The elevation and distance of each ring of azimuths."""
        if array.shape == "line":
            count = 1 + (array.aperture_m > self.near_ring_from_m)
            return [0.0] * count, [self.far_m, max(self.near_m, 2.5 * array.aperture_m)][:count]
        choices = self.level_rings if array.is_level else self.other_rings
        _, elevations_deg = max(each for each in choices if each[0] <= array.aperture_m)
        return list(elevations_deg), [max(self.far_m / 2, 4 * array.aperture_m)] * len(elevations_deg)


def _aligned(*shape: int) -> np.ndarray:
    """Empty, and starting on a cache line, from which products read it sooner."""
    room = np.empty(math.prod(shape) + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def _azimuth_tables(array: MicArray, grid_deg: np.ndarray) -> dict[str, np.ndarray]:
    widths_m = (array.centred_m @ unit_vector(grid_deg + 90).T).std(0)
    images_deg = azimuth_of(array.mirror(unit_vector(grid_deg)))
    turns = np.radians(images_deg - grid_deg)
    # Lanczos weights, since a mirror image may fall between the grid's points.
    steps = azimuth_gap_deg(grid_deg[:, None], images_deg if array.is_one_sided else grid_deg) / grid_deg[1]
    weights = np.sinc(steps) * np.sinc(steps / 3) * (steps < 3)
    return {
        # How wide the array looks from each azimuth, and which way round its mirror image lies.
        "azimuth_traits": np.stack([2 - 2 * widths_m / widths_m.max(), 1 - np.cos(turns), np.sin(turns)], -1),
        "mirror_mean": (np.eye(len(grid_deg)) + weights / weights.sum(0)) / 2,
    }


def steering_tables(
    array: MicArray, tuning: Tuning, grid_deg: np.ndarray = GRID_DEG, turn: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """With `turn`, for the array as it would be with each of its positions, as a row, multiplied by that."""
    acoustics, has_body = array.acoustics, array.has_body
    if turn is not None:
        array = MicArray(array.centred_m @ turn)
    count, bands_hz, bands = len(array), np.array(tuning.bands_hz), len(tuning.bands_hz)
    apart = ~np.eye(count, dtype=bool)
    elevations_deg, distances_m = np.array(tuning.rings(array))[..., None]
    directions = unit_vector(grid_deg, elevations_deg).reshape(-1, 3)
    if has_body and array.is_one_sided:
        # A body's two sides differ, and the network expects them alike.
        directions = array.fold(directions)
        if array.sphere_radius_m and array.shape == "line":
            # A sphere's delay has a cusp on its very axis, which real heads and talkers miss.
            directions = unit_vector(azimuth_of(directions), OFF_AXIS_DEG)
    on_rings, caps = len(directions), unit_vector(np.arange(0, 360, 45), np.array(CAPS_DEG)[:, None])
    directions = np.vstack([directions, *caps])
    distances_m = np.pad(distances_m.repeat(len(grid_deg)), (0, len(directions) - on_rings), "edge")
    waves = acoustics.steering(bands_hz, directions if turn is None else directions @ turn.T, distances_m)
    diffuse = acoustics.diffuse_coherence(bands_hz)
    whitener, *others = (
        np.linalg.inv(diffuse + each * np.eye(count)).astype(np.complex64) for each in tuning.loadings
    )
    white = whitener @ waves
    gains = (waves.conj() * white).real.sum(1, keepdims=True)
    beams = white / np.sqrt(gains)
    spacings = 2 * np.pi * bands_hz[:, None, None] * array.distances_m / SPEED_OF_SOUND_M_S
    taper = np.exp(-0.5 * (spacings * tuning.spread_rad) ** 2, dtype=np.float32)
    steering, cap_means = _aligned(bands, count**2, on_rings), np.empty((bands, count**2, len(caps)))
    for index in range(count):
        fits = ((1 - 1j) * beams[:, index, None] * beams.conj()).real * taper[:, index, :, None]
        lines = slice(index * count, (index + 1) * count)
        steering[:, lines] = fits[..., :on_rings]
        cap_means[:, lines] = fits[..., on_rings:].reshape(bands, count, len(caps), -1).mean(3)
    mean = steering.mean(2)
    steering -= mean[..., None]
    heights = elevations_deg[:, 0] / ELEVATION_SCALE_DEG
    traits = [
        bands_hz / 4000 - 1,
        np.log(bands_hz / 1500) / 1.5,
        np.log(spacings[:, apart].max(1) / np.pi) / 1.5,
        np.log(spacings[:, apart].min(1) / np.pi) / 1.5,
        2 * diffuse[:, apart].real.mean(1),
        np.log(gains[..., :on_rings].mean((1, 2))) - 1,
        6 / count - 1.5,
        array.shape == "line",
        array.is_level,
        np.ptp(array.positions_m[:, 2]) / array.aperture_m,
        heights.mean(),
    ]
    tables = {
        "steering": steering,
        "sums": np.stack(
            [(each.real + each.imag).reshape(bands, -1) for each in (whitener, mean, *others)], -1
        ),
        "caps": cap_means - mean[..., None],
        "microphones": np.array([count]),
        "ring_moments": np.stack([np.ones_like(heights), heights - heights.mean()]),
        "traits": np.stack(np.broadcast_arrays(*traits), -1),
        **_azimuth_tables(array, grid_deg),
    }
    return {name: np.ascontiguousarray(table, np.float32) for name, table in tables.items()}
