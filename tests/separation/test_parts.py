"""The numerical parts, against closed forms and LAPACK."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearward import load_array
from hearward.directions import unit_vector
from hearward.separation.beams import Beams, Geometry
from hearward.separation.cells import BINS, CELLS, STFT, WIDTHS
from hearward.separation.dereverberation import Dereverberator, Prediction
from hearward.separation.guide import FORESIGHT, HOLD, LEAD, Guide, Sighting
from hearward.separation.knowledge import MOST_TRACKS, Evidence, Knowledge
from hearward.separation.matrices import Hermitian
from hearward.separation.sound import Moments
from hearward.separation.synthesis import Synthesis

RING = load_array("ring:4:46mm")


def gaussian(rng, *shape):
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def toward(azimuth_deg):
    return tuple(unit_vector(azimuth_deg).tolist())


def plane_wave(azimuth_deg, source):
    leads_s = RING.centred_m @ unit_vector(azimuth_deg) / 343
    turns = np.exp(2j * np.pi * STFT.frequencies_hz * leads_s[:, None])
    return (source[:, None] * turns).astype(np.complex64)


def moments(spectra):
    return Moments.of(spectra, Hermitian(spectra.shape[1]))


@settings(max_examples=25)
@given(st.integers(2, 16), st.integers(0, 40), st.integers(-6, 6))
def test_inverses_are_lapacks_even_for_singular_matrices(size, rank, decades):
    roots = gaussian(np.random.default_rng(rank), 3, size, rank) * np.float32(10.0**decades)
    whole, matrices = roots @ roots.conj().mT, Hermitian(size)
    scaled = whole / (np.trace(whole, 0, 1, 2).real[:, None, None] / size + 1e-18) + 0.01 * np.eye(size)
    [inverses], [log_determinants] = matrices.inverses(matrices.packed(whole)[None], 0.01)
    # The loading leaves entries of up to 100.
    assert np.allclose(inverses, matrices.packed(np.linalg.inv(scaled)), atol=5e-2)
    assert np.allclose(log_determinants, np.linalg.slogdet(scaled)[1], atol=5e-3)


@settings(max_examples=15)
@given(st.integers(2, 16))
def test_triangles_multiply_as_whole_matrices_do(size):
    roots, matrices = gaussian(np.random.default_rng(size), 2, 5, size, size), Hermitian(size)
    (first, second), vectors = roots @ roots.conj().mT, roots[0, :, 0]
    product = matrices.times(matrices.packed(first), vectors.T)
    assert np.allclose(product.T, np.einsum("fij,fj->fi", first, vectors), atol=1e-3)
    trace = matrices.trace_of_product(matrices.packed(first), matrices.packed(second))
    assert np.allclose(trace, np.trace(first @ second, 0, 1, 2).real, rtol=1e-4)


@settings(max_examples=15)
@given(st.integers(2, 13), st.integers(1, 30))
def test_moments_are_the_means_over_each_cells_bins(size, frames):
    spectra = gaussian(np.random.default_rng(frames), frames, size, BINS + 1)
    found = moments(spectra)
    for cell in 0, 127, 128, 191, 192, CELLS - 1:
        own = spectra[..., WIDTHS[:cell].sum() :][..., : WIDTHS[cell]]
        expected = Hermitian(size).packed(own @ own.conj().mT / WIDTHS[cell])
        assert np.allclose(found.products[cell].view("c8"), expected.T, atol=1e-5)
        assert np.allclose(found.power[:, cell], np.mean(np.abs(own) ** 2, (1, 2)))


def test_the_dereverberator_takes_out_a_known_echo():
    rng = np.random.default_rng(0)
    dry = gaussian(rng, 401, 2, BINS) * rng.lognormal(0, 1, (401, 1, BINS)).astype("f4")
    wet = dry.copy()
    for frame in range(1, 401):
        wet[frame] += np.array([[0.5, -0.3], [0.2j, 0.4]], "c8") @ wet[frame - 1]
    dereverberator = Dereverberator(2, Prediction(8, 2, range(1, 2), caution_frames=1))
    for _ in range(2):
        dereverberator.learn(wet, dereverberator(wet))
        dereverberator.renew()
    clean = dereverberator(wet)
    assert np.linalg.norm((clean - dry[1:])[..., :8]) < 0.1 * np.linalg.norm((wet - dry)[..., :8])
    assert np.array_equal(clean[..., 8:], wet[1:, :, 8:])


def test_a_beam_passes_its_talker_unchanged_and_cancels_the_other():
    rng, cast = np.random.default_rng(0), ((1, toward(30)), (2, toward(150)))
    source = gaussian(rng, 60, BINS + 1)
    parts = [0.01 * gaussian(rng, 60, 4, BINS + 1), plane_wave(30, source), plane_wave(150, source)]
    masks = np.eye(3, dtype="f4").repeat(60, 1)[..., None].repeat(CELLS, 2)
    beams = Beams(Geometry(RING), cast, Evidence.measure(moments(np.concatenate(parts)), masks))
    found = beams.sort(moments(parts[1] + parts[0]), np.ones((3, 60), "f4"))
    own, other = beams.listen(parts[1] + parts[0])[..., 50:200]
    assert np.linalg.norm(own - source[:, 50:200]) < 0.1 * np.linalg.norm(own)
    assert np.linalg.norm(other) < 0.05 * np.linalg.norm(own)
    assert found.masks[1, :, 50:200].mean() > 0.95


def test_a_walkers_evidence_turns_with_it_and_fades():
    source, masks = gaussian(np.random.default_rng(0), 5, BINS + 1), np.ones((2, 5, CELLS), "f4")
    there, here = (Evidence.measure(moments(plane_wave(each, source)), masks) for each in (30, 45))
    recalled = Knowledge(RING).after(((1, toward(30)),), there).recall(((1, toward(45)),))
    assert recalled.frames == pytest.approx([5, 5 / np.e], rel=0.01)
    assert np.allclose(recalled.covariances[1, :, :128] * np.e, here.covariances[1, :, :128], rtol=0.01)


def test_knowledge_is_bounded_and_keeps_the_newest_tracks():
    knowledge = Knowledge(RING)
    heard = Evidence.measure(moments(np.ones((1, 4, BINS + 1), "c8")), np.ones((2, 1, CELLS), "f4"))
    for track_id in range(1, 100):
        knowledge = knowledge.after(((track_id, toward(0)),), heard)
    frames = knowledge.recall(tuple((track_id, toward(0)) for track_id in range(1, 100))).frames[1:]
    assert frames.tolist() == [0] * (98 - MOST_TRACKS) + [1] * (MOST_TRACKS + 1)


@settings(max_examples=40)
@given(st.sets(st.integers(0, 79), max_size=12), st.booleans())
def test_a_track_is_in_the_cast_just_around_its_reports(frames, foresight):
    guide = Guide(RING, foresight)
    cues = [cue for n in range(80) for cue in guide.push({7: Sighting(toward(n))} if n in frames else {})]
    assert len(cues) == 80 - FORESIGHT * foresight
    for number, cue in enumerate(cues + guide.finish()):
        is_in = any(-HOLD <= frame - number <= LEAD * foresight for frame in frames)
        assert cue.reported == ((number in frames,) if is_in else ())


def test_a_direction_follows_a_walker_and_ignores_jitter():
    for azimuths_deg, places in (np.arange(100), range(15, 21)), (np.resize([1, -1, 358], 100), [1]):
        guide = Guide(RING, foresight=False)
        assert len({guide.push({1: Sighting(toward(each))})[0].cast for each in azimuths_deg}) in places


def test_synthesis_inverts_the_transform_and_fades_at_both_ends():
    tone = 0.9 * np.sin(np.arange(16 * 512, dtype="f4") * 0.05)
    spectra, synthesis = STFT(tone[:, None]).swapaxes(0, 1)[..., :BINS], Synthesis(-512)
    synthesis.rest(3)
    synthesis.push((5,), spectra[:, 3:7])
    synthesis.push((5,), spectra[:, 7:12])
    synthesis.rest(1)
    [voice] = synthesis.take()
    assert (voice.track_id, voice.start, voice.end) == (5, 2 * 512, 12 * 512)
    assert np.allclose(voice.samples[512:-512], tone[3 * 512 : 11 * 512], atol=1e-4)
    assert np.abs(np.diff(voice.samples, prepend=0, append=0)).max() < 0.9 * 0.05 * 1.01


@settings(max_examples=25)
@given(st.lists(st.floats(-3, 8), min_size=1, max_size=9))
def test_no_spectra_make_synthesis_clip(decades):
    synthesis, gains = Synthesis(0), 10 ** np.array(decades, "f4")[:, None]
    synthesis.push((1,), gaussian(np.random.default_rng(0), 1, len(decades), BINS) * gains)
    synthesis.rest(1)
    assert 0 < np.abs(synthesis.take()[0].samples).max() < 1
