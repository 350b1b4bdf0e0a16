"""Everything that the `steered` network knows about an array, as tables that its graph takes as inputs.

The spectrum is cut into bands of three bins. In each band and frame the microphones' coherence matrix R is a
vector: the real part for each pair, then the imaginary parts, then a 1. One matrix per band maps that to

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
TRAITS = 9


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
        elevations = [-24, 0, 22, 48] if array.aperture_m < 0.15 else [-27, -12, 0, 12, 28, 48]
    return [float(elevation) for elevation in elevations], [max(FAR_M / 2, 4 * array.aperture_m)] * len(
        elevations
    )


def steering_tables(array: MicArray) -> dict[str, np.ndarray]:
    count = len(array)
    first, second = np.triu_indices(count, 1)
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
    spacings = wavenumbers[:, None] * array.distances_m[first, second]
    taper = 2 * np.exp(-0.5 * (spacings * SPREAD_RAD) ** 2, dtype=np.float32)
    pairs = beams[:, first] * beams.conj()[:, second] * taper[..., None]
    steering = np.concatenate([pairs.real, pairs.imag, np.square(np.abs(beams)).sum(1, keepdims=True)], 1)
    mean = steering.mean(2)
    trace = np.c_[2 * whitener[:, first, second], np.zeros_like(taper), np.trace(whitener, axis1=1, axis2=2)]
    traits = [
        BAND_HZ / 4000 - 1,
        np.log(BAND_HZ / 1500) / 1.5,
        np.log(spacings.max(1) / np.pi) / 1.5,
        np.log(spacings.min(1) / np.pi) / 1.5,
        2 * diffuse[:, first, second].mean(1),
        np.log(gains.mean((1, 2))) - 1,
        6 / count - 1.5,
        array.shape == "line",
        array.is_level,
    ]
    tables = {
        "steering": steering - mean[..., None],
        "sums": np.stack([trace, mean], -1),
        "ring_moments": np.stack([np.ones(len(elevations_deg)), elevations_deg[:, 0] / 30]),
        "traits": np.stack(np.broadcast_arrays(*traits), -1),
    }
    indices = {"first": first, "second": np.r_[second, second + count]}
    return {name: np.ascontiguousarray(table, np.float32) for name, table in tables.items()} | {
        name: index.astype(np.int64) for name, index in indices.items()
    }
