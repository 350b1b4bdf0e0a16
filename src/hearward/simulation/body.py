"""Image sources as heard through an array's own acoustics: its body, its gains and its delays."""

import numpy as np

from hearward.arrays.acoustics import FAR_M, Acoustics, phasors
from hearward.audio import RATE
from hearward.directions import SPEED_OF_SOUND_M_S

# Each image costs a filter here, so the diffuse tail takes over by this time.
LONGEST_IMAGES_S = 0.08
# The filter starts early, since sound reaches the near side of a body before its centre.
TAPS, EARLY_TAPS = 256, 96
FREQUENCIES_HZ = np.fft.rfftfreq(TAPS, 1 / RATE)
# Without this fade, a delay that is not whole would ring for longer than the filter lasts.
TOP_FADE = np.sin(np.pi / 2 * np.clip((RATE / 2 - FREQUENCIES_HZ) / 400, 0, 1)) ** 2
TREBLE, ECHO_S = (FREQUENCIES_HZ / np.hypot(FREQUENCIES_HZ, 1500)).astype(np.float32), (3e-5, 6e-4)


def add_through_body(
    bands: np.ndarray,
    acoustics: Acoustics,
    images_m: np.ndarray,
    gains: np.ndarray,
    casing: float,
    rng: np.random.Generator,
) -> None:
    """Images are in the array's coordinates, from its centre, and have a gain in each of the `bands`."""
    distances_m = np.linalg.norm(images_m, axis=1)
    whole, fractions = np.divmod(distances_m / SPEED_OF_SOUND_M_S * RATE, 1)
    # Only the direct sound comes from near enough for its range to matter.
    ranges_m = np.where(distances_m == distances_m.min(), distances_m, FAR_M)
    spectra = acoustics.responses(FREQUENCIES_HZ, images_m / distances_m[:, None], ranges_m)
    if casing:  # a pinna, a shoulder or a mount, whose echo differs with the direction
        echoes = casing * rng.uniform(-1, 1, spectra.shape[1:]).astype(np.float32) * TREBLE[:, None, None]
        spectra = spectra * (1 + echoes * phasors(FREQUENCIES_HZ, -rng.uniform(*ECHO_S, spectra.shape[1:])))
    delays = phasors(FREQUENCIES_HZ, -(EARLY_TAPS + fractions) / RATE) * TOP_FADE[:, None] / distances_m
    filters = np.fft.irfft(spectra * delays[:, None], axis=0).T
    for start, taps, gain in zip(whole.astype(int) - EARLY_TAPS, filters, gains, strict=True):
        span = bands[..., max(start, 0) : start + TAPS]
        span += gain[:, None, None] * taps[:, max(-start, 0) :][:, : span.shape[2]]
