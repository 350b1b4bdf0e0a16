import numpy as np
import pytest

from hearward import Locator, MicArray, load_array
from hearward.directions import azimuth_gap_deg, unit_vector
from hearward.methods.ipu_ls import IpuLs
from hearward.methods.srp_phat import SrpPhat
from hearward.simulation.noise import diffuse_noise

RING = load_array("ring:4:32mm")
LINE = load_array("line:5:80mm")
SOLID = MicArray(np.random.default_rng(0).uniform(-0.06, 0.06, (6, 3)))
TILTED = MicArray([[0.048, 0, 0], [0, 0, 0], [0, 0.034, 0.034]])
UPRIGHT = MicArray(RING.positions_m[:, [0, 2, 1]])
both = pytest.mark.parametrize("kind", [SrpPhat, IpuLs])


def plane_waves(array, *directions, samples=8000):
    """White noise from each direction, the sources taking turns over frequency."""
    rng = np.random.default_rng(1)
    hz = np.fft.rfftfreq(samples, 1 / 16000)
    leads_s = np.array(directions)[(hz // 125).astype(int) % len(directions)] @ array.positions_m.T / 343
    spectra = np.fft.rfft(rng.standard_normal(samples))[:, None] * np.exp(2j * np.pi * hz[:, None] * leads_s)
    return 0.1 * np.fft.irfft(spectra, axis=0) + 0.003 * rng.standard_normal((samples, len(array)))


def last_azimuths(method, audio, **options):
    frames = Locator(method.array, method=method, **options).push(audio)
    return sorted(talker.azimuth_deg for talker in frames[-1].talkers)


@both
@pytest.mark.parametrize(
    ("array", "azimuth_deg", "elevation_deg", "reported_deg"),
    [
        (RING, 250, 0, 250),
        (RING, 0, 45, 0),
        (LINE, 300, 0, 60),
        (load_array("line:2:50mm"), 115, 0, 115),
        (MicArray(LINE.positions_m[:, [1, 0, 2]]), 140, 0, 40),
        (SOLID, 130, -25, 130),
        (TILTED, 110, 0, 110),
        (UPRIGHT, 290, 0, 70),
        (load_array("grid:5x4:42mm"), 35, 0, 35),
    ],
)
def test_finds_and_counts_one_wave(kind, array, azimuth_deg, elevation_deg, reported_deg):
    (found_deg,) = last_azimuths(kind(array), plane_waves(array, unit_vector(azimuth_deg, elevation_deg)))
    assert azimuth_gap_deg(found_deg, reported_deg) < 3


@both
def test_finds_and_counts_two_waves(kind):
    found_deg = last_azimuths(kind(RING), plane_waves(RING, unit_vector(40), unit_vector(200)))
    assert found_deg == pytest.approx([40, 200], abs=3)


@both
@pytest.mark.parametrize("array", [RING, LINE, SOLID, load_array("line:2:50mm")])
def test_silence_and_undirected_noise_give_no_talker(kind, array):
    rng = np.random.default_rng(0)
    white = rng.standard_normal((16000, len(array)))
    for audio in 0 * white, white, diffuse_noise(rng, array.positions_m, 16000):
        assert not any(frame.talkers for frame in Locator(array, method=kind(array)).push(0.05 * audio))


@both
def test_scores_do_not_depend_on_the_split(kind):
    method = kind(SOLID)
    spectra = method.stft(plane_waves(SOLID, unit_vector(40), unit_vector(200)))
    whole = method.push(spectra).values
    method.reset()
    pieces = [method.push(piece).values for piece in np.split(spectra, [1, 2, 33])]
    np.testing.assert_allclose(np.concatenate(pieces), whole, atol=1e-6)


@both
def test_carries_on_with_fewer_microphones(kind):
    method = kind(SOLID)
    spectra = method.stft(plane_waves(SOLID, unit_vector(75)))
    method.push(spectra[:5])
    method.use_microphones((0, 2, 3, 5))
    assert method.grid_deg[method.push(spectra[5:, [0, 2, 3, 5]]).values[-1].argmax()] == 75


@both
def test_half_plane_keeps_15_degrees_past_its_ends_and_drops_the_rest(kind):
    def shares(azimuth_deg):
        return method.frame_scores(method.stft(plane_waves(array, unit_vector(azimuth_deg))))[-1]

    array = load_array("ring:4:10mm")  # too small to alias
    method = kind(array, half_plane=True)
    assert method.grid_deg[shares(350).argmax()] == -10
    assert shares(270).sum() < 0.1


@pytest.mark.parametrize("array", [RING, TILTED])
def test_srp_gives_diffuse_noise_no_favourite_azimuth(array):
    method = SrpPhat(array, half_plane=True)
    noise = diffuse_noise(np.random.default_rng(0), array.positions_m, 32000)
    assert method.frame_scores(method.stft(noise)).mean(0).max() < 2 / 72


def test_ipu_ls_equals_a_bin_by_bin_reading_of_the_paper():
    array = load_array("ring:3:60mm")
    method = IpuLs(array)
    method.band_bins, method.guesses, method._elevations_deg = 1, 2, (0,)
    method._prepare()
    spectra = method.stft(plane_waves(array, unit_vector(40), unit_vector(200)))[:12]
    pairs = [(0, 1), (0, 2), (1, 2)]
    weights = np.exp(-np.arange(12)[::-1] / 5)
    baselines_m = np.array([array.positions_m[m, :2] - array.positions_m[n, :2] for m, n in pairs])
    histogram = np.zeros(72)
    for index in range(1, 256):
        phi = np.angle([weights @ (spectra[:, m, index] * spectra[:, n, index].conj()) for m, n in pairs])
        q = 2 * np.pi * index * 31.25 / 343 * baselines_m
        peaks = histogram * (histogram >= np.maximum(np.roll(histogram, 1), np.roll(histogram, -1)))
        guesses = [unit_vector(5 * top)[:2] for top in np.argsort(-peaks, kind="stable")[:2] if peaks[top]]
        if np.linalg.norm(q, axis=1).max() < np.pi:
            guesses = [np.zeros(2)]
        misses = [np.angle(np.exp(1j * (phi - q @ u))) for u in guesses]
        best = np.linalg.norm(misses, axis=1).argmin()
        x, y = np.linalg.pinv(q) @ (q @ guesses[best] + misses[best])
        histogram[round(np.degrees(np.arctan2(y, x)) / 5) % 72] += 1
    np.testing.assert_allclose(255 * method.frame_scores(spectra)[-1], histogram, atol=1e-3)
