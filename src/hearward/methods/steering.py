"""Everything that the `steered` network knows about an array, as tables that its graph takes as inputs.

A cell is three bins of two frames. The microphones' coherence matrix R in a cell is Hermitian, so the real
matrix Re R + Im R holds all of it. Flattened, that is a vector, and one matrix per band maps it to

    fit(u) = a' W R W a / (a' W a * trace(W R)),

the share of the sound that a wave from direction u, with steering vector a, explains. W offsets a diffuse
field's coherence, so that noise and reverberation favour no direction. Stored models depend on these tables.
"""

import numpy as np

from hearward.arrays import MicArray
from hearward.audio.stft import Stft
from hearward.directions import SPEED_OF_SOUND_M_S, diffuse_coherence, unit_vector

STFT = Stft(16_000, 512, 256)
STRIDE = 2
FIRST_BIN, BANDS, BAND_BINS = 4, 80, 3
BAND_HZ = STFT.frequencies_hz[FIRST_BIN + BAND_BINS // 2 :: BAND_BINS][:BANDS]
AZIMUTHS = 64
GRID_DEG = np.arange(AZIMUTHS) * 360 / AZIMUTHS
# Uncorrelated noise, relative to the diffuse field. It bounds how much W amplifies mismatch.
LOADING = 0.3
# A grid point stands for directions this far around it, which blunts beams narrower than the grid.
SPREAD_RAD = 0.03
FAR_M, NEAR_M = 4.0, 0.9
TRAITS = 11
ELEVATION_SCALE_DEG = 30.0


def rings(array: MicArray) -> tuple[list[float], list[float]]:
    """The elevation and distance of each ring of azimuths. Larger arrays have finer beams, and need more."""
    if array.shape == "line":
        return (
            ([0, 0], [FAR_M, max(NEAR_M, 2.5 * array.aperture_m)])
            if array.aperture_m > 0.17
            else ([0], [FAR_M])
        )
    if array.is_level:
        elevations = (
            [10, 42]
            if array.aperture_m < 0.08
            else [6, 30, 50]
            if array.aperture_m < 0.3
            else [4, 22, 35, 50]
        )
    else:
        elevations = [-26, 0, 24, 50] if array.aperture_m < 0.15 else [-30, -14, 0, 14, 30, 50]
    return [float(elevation) for elevation in elevations], [max(FAR_M / 2, 4 * array.aperture_m)] * len(
        elevations
    )


def steering_tables(array: MicArray) -> dict[str, np.ndarray]:
    count = len(array)
    apart = ~np.eye(count, dtype=bool)
    elevations_deg, distances_m = np.array(rings(array))[..., None]
    sources_m = (unit_vector(GRID_DEG, elevations_deg) * distances_m[..., None]).reshape(-1, 3)
    paths_m = np.linalg.norm(sources_m - array.centred_m[:, None], axis=-1)
    wavenumbers = 2 * np.pi * BAND_HZ / SPEED_OF_SOUND_M_S
    phases = (wavenumbers[:, None, None] * (paths_m.mean(0) - paths_m)).astype(np.float32)
    real, imaginary = np.cos(phases), np.sin(phases)
    diffuse = diffuse_coherence(array.centred_m, BAND_HZ)
    whitener = np.linalg.inv(diffuse + LOADING * np.eye(count)).astype(np.float32)
    white_real, white_imaginary = whitener @ real, whitener @ imaginary
    gains = (real * white_real + imaginary * white_imaginary).sum(1, keepdims=True)
    beams = (white_real + 1j * white_imaginary) / np.sqrt(gains)
    spacings = wavenumbers[:, None, None] * array.distances_m
    taper = np.exp(-0.5 * (spacings * SPREAD_RAD) ** 2, dtype=np.float32)
    steering = np.empty((BANDS, count**2, len(sources_m)), np.float32)
    for index, row in enumerate(np.split(steering, count, 1)):
        row[:] = ((1 - 1j) * beams[:, index, None] * beams.conj()).real * taper[:, index, :, None]
    mean = steering.mean(2)
    steering -= mean[..., None]
    heights = elevations_deg[:, 0] / ELEVATION_SCALE_DEG
    traits = [
        BAND_HZ / 4000 - 1,
        np.log(BAND_HZ / 1500) / 1.5,
        np.log(spacings[:, apart].max(1) / np.pi) / 1.5,
        np.log(spacings[:, apart].min(1) / np.pi) / 1.5,
        2 * diffuse[:, apart].mean(1),
        np.log(gains.mean((1, 2))) - 1,
        6 / count - 1.5,
        array.shape == "line",
        array.is_level,
        np.ptp(array.positions_m[:, 2]) / array.aperture_m,
        heights.mean(),
    ]
    tables = {
        "steering": steering,
        "sums": np.stack([whitener.reshape(BANDS, -1), mean], -1),
        "ring_moments": np.stack([np.ones_like(heights), heights - heights.mean()]),
        "traits": np.stack(np.broadcast_arrays(*traits), -1),
    }
    return {name: np.ascontiguousarray(table, np.float32) for name, table in tables.items()}
