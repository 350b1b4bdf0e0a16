"""In a steady room the network rests, and nothing that matters changes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearward import load_array
from hearward.directions import unit_vector
from hearward.methods import doze, open_method
from hearward.methods.lite_stream import LiteStream

ARRAY = load_array("ring:4:35mm")
START = 184  # the step at which the voice begins


@pytest.fixture(scope="module")
def method():
    return open_method(ARRAY)


def spectra_of(method, voice, noise):
    audio = np.r_[np.zeros(512 * START), voice[8000:][: 512 * 40]]
    leads_s = ARRAY.centred_m @ unit_vector(70, 10) / 343
    waves = method.stft(audio[:, None]) * np.exp(2j * np.pi * leads_s[:, None] * method.stft.frequencies_hz)
    hiss = noise * voice.std() * np.random.default_rng(0).normal(size=(len(audio), 4))
    return waves + method.stft(hiss)


def scores(method, spectra, cuts=()):
    method.reset()
    parts = np.split(spectra, [2 * cut for cut in sorted(set(cuts))])
    return np.concatenate([method.push(part).values for part in parts])


@pytest.mark.parametrize("noise", [0, 0.03, 1])
def test_it_skips_steady_sound_and_hears_a_voice_as_soon(method, voice, monkeypatch, noise):
    spectra, heard, run = spectra_of(method, voice, noise), [], LiteStream.__call__
    monkeypatch.setattr(LiteStream, "__call__", lambda self, part: heard.append(len(part)) or run(self, part))
    dozing = scores(method, spectra)
    assert len(spectra) - sum(heard) > 2 * 70
    monkeypatch.setattr(doze, "LEAST_DOUBT", np.inf)
    awake = scores(method, spectra)
    assert dozing[10:START].max() < 0.1
    first = [(each[START:].max(1) > 0.5).argmax() for each in (dozing, awake)]
    assert first[1] > 0 and first[0] <= first[1] + 1
    assert dozing[-1].argmax() == awake[-1].argmax()


@settings(max_examples=8)
@given(st.lists(st.integers(1, START + 39), max_size=60))
def test_any_split_dozes_and_wakes_at_the_same_steps(method, voice, cuts):
    spectra = spectra_of(method, voice, 0.1)
    np.testing.assert_allclose(scores(method, spectra, cuts), scores(method, spectra), atol=1e-4)


def test_a_room_that_falls_silent_scores_nothing_and_a_fainter_voice_is_then_heard(method, voice):
    loud, faint = spectra_of(method, voice, 1)[: 2 * START], 0.01 * spectra_of(method, voice, 0)
    found = scores(method, np.r_[loud, faint])
    assert not found[START : 2 * START].any()
    assert found[-20:].max() > 1.2 * method.threshold
