import numpy as np
import pytest
from scipy import signal

from hearward.simulation.noise import DiffuseField, diffuse_noise

POSITIONS_M = np.array([[0, 0, 0], [0.04, 0, 0], [0, 0.2, 0], [0, 0.3, 0.4]])


@pytest.mark.parametrize("given_signals", [False, True])
def test_coherence_follows_the_sinc_curve(given_signals):
    rng, samples = np.random.default_rng(0), 600_000
    noise = diffuse_noise(rng, POSITIONS_M, samples, rng.normal(size=(samples, 4)) if given_signals else None)
    assert noise.var(0) == pytest.approx(1, rel=0.03)
    power = signal.welch(noise, 16_000, nperseg=256, axis=0)[1]
    for other, distance_m in (1, 0.04), (2, 0.2), (3, 0.5):
        hz, cross = signal.csd(noise[:, 0], noise[:, other], 16_000, nperseg=256)
        phase = 2 * np.pi * hz[2:-1] * distance_m / 343
        coherence = (cross / np.sqrt(power[:, 0] * power[:, other]))[2:-1]
        assert np.abs(coherence - np.sin(phase) / phase).max() < 0.06


def test_plane_waves_add_their_own_delays_to_the_coherence():
    direction = np.array([0.6, 0.8, 0])
    noise = DiffuseField(POSITIONS_M, direction[None], share=0.7)(np.random.default_rng(0), 600_000)
    hz, cross = signal.csd(noise[:, 0], noise[:, 2], 16_000, nperseg=256)
    expected = 0.3 * np.sinc(2 * hz * 0.2 / 343) + 0.7 * np.exp(2j * np.pi * hz * 0.16 / 343)
    assert np.abs(cross * 8000 - expected)[2:-1].max() < 0.08
