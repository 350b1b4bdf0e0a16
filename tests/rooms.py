"""Recordings from pyroomacoustics' rooms, which share no code with what they test."""

from functools import cache

import numpy as np
import pyroomacoustics
from scipy import signal

from hearward import load_array

RATE = 16_000


def syllables(seed, seconds):
    """Noise with the tilt and the rhythm of speech."""
    noise = np.random.default_rng(seed).normal(size=seconds * RATE)
    rhythm = np.sin(2 * np.pi * 3.3 * np.arange(len(noise)) / RATE).clip(0) ** 2
    return signal.lfilter([1, -1], [1, -1.8, 0.82], noise) * rhythm


@cache
def _record(array, azimuth_deg, seconds):
    room = pyroomacoustics.ShoeBox(
        [6.3, 5.2, 2.9], RATE, materials=pyroomacoustics.Material(0.3), max_order=9
    )
    centre = np.array([3.0, 2.4, 1.2])
    room.add_microphone_array((load_array(array).centred_m + centre).T)
    angle = np.radians(azimuth_deg)
    room.add_source(centre + np.array([1.6 * np.cos(angle), 1.6 * np.sin(angle), 0.1]), syllables(0, seconds))
    room.simulate()
    audio = room.mic_array.signals.T[: seconds * RATE]
    return (0.05 * audio / audio.std() + 5e-4 * np.random.default_rng(1).normal(size=audio.shape)).astype(
        "f4"
    )


def record(array, azimuth_deg=70, seconds=4):
    """One talker heard by the named array, as (samples, microphones)."""
    return _record(array, azimuth_deg, seconds).copy()
