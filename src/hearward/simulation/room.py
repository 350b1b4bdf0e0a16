"""Impulse responses of a shoebox room: image sources first, then a diffuse tail with the room's decay.

A path of length d has amplitude 1/d and arrives d/c after sample 0. Responses are (samples, microphones).
What depends on frequency is modelled in two bands, bass and treble, which cross at 1.5 kHz.
Like any real source, a response falls off under 50 Hz.
"""

from dataclasses import dataclass

import numpy as np

from hearward.arrays import MicArray
from hearward.audio import RATE
from hearward.directions import SPEED_OF_SOUND_M_S, turned
from hearward.simulation.body import LONGEST_IMAGES_S, add_through_body
from hearward.simulation.noise import diffuse_noise

# The share of a voice's bass and treble amplitude that is lost straight behind the head, halved.
VOICE_DIRECTIVITY = np.array([0.2, 0.42])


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
    array: MicArray | None = None,
    yaw_deg: float = 0.0,
) -> np.ndarray:
    """The response from a source to each microphone, all in the room's coordinates.

    Image sources make the first `images_s` after the direct sound: infinity gives the pure image method.
    The response lasts `samples`, by default until it has decayed by 50 dB. A source with a unit vector
    `facing` radiates like a voice. `solid` puts the microphones on a rigid body, and `casing` is how
    strongly their mounts echo the treble. `tail` is diffuse white noise for these microphones, at least as
    long as the response, for callers who want to draw it only once. If the microphones are those of an
    `array`, turned by `yaw_deg`, its body, gains and delays take the place of `solid`.
    """
    # Measured rooms are played without Numba, which this needs.
    from hearward.simulation.images import SAMPLES_PER_M, add_images, join_bands

    body = None if array is None or array.is_bare else array.acoustics
    images_s = min(images_s, LONGEST_IMAGES_S) if body else images_s
    centre_m = microphones_m.mean(0)
    direct_m = float(np.linalg.norm(source_m - centre_m))
    samples = samples or int(direct_m * SAMPLES_PER_M + room.t60_s * RATE * 5 / 6) + 256
    reach_m = min(direct_m + images_s * SPEED_OF_SOUND_M_S + 1e-9, samples / SAMPLES_PER_M)
    directivity = np.zeros(2) if facing is None else VOICE_DIRECTIVITY
    bands = np.zeros((2, len(microphones_m), samples), np.float32)
    arrivals = add_images(
        bands,
        np.array(room.size_m, float),
        np.ascontiguousarray(microphones_m - centre_m, float)[: 0 if body else None],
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
    if body and arrivals:
        images_m, gains = np.hsplit(np.array(arrivals), [3])
        add_through_body(bands, body, turned(images_m, -yaw_deg), gains, casing, rng)
    start = int(np.ceil(reach_m * SAMPLES_PER_M - 1e-6))
    if start < samples:
        if tail is None:
            tail = diffuse_noise(rng, body or microphones_m, samples)
        offset = rng.integers(len(tail) - samples + 1)
        # Each metre of path holds 4 pi d^2 / V images, of power 1 / d^2 before the walls' loss.
        power = 4 * np.pi / room.volume_m3 / SAMPLES_PER_M * ((1 - directivity) ** 2 + directivity**2 / 3)
        decay = (-3 * np.log(10) / RATE / room.band_t60_s).astype(np.float32)
        envelope = np.sqrt(power, dtype=np.float32)[:, None] * np.exp(
            decay[:, None] * np.arange(start, samples, dtype=np.float32)
        )
        bands[:, :, start:] += envelope[:, None] * tail[offset + start : offset + samples].T
    return join_bands(bands).T
