import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from hearward.audio.stft import Stft, StftStream

AUDIO = np.random.default_rng(0).normal(size=(4000, 2)).astype("f4")


@given(st.sampled_from([160, 256]), st.integers(1, 3), st.lists(st.integers(0, 4000), max_size=10))
def test_any_blocks_give_scipys_frames(hop, stride, cuts):
    stream = StftStream(Stft(hop=hop), 2, stride)
    spectra = np.concatenate([stream.push(block) for block in np.split(AUDIO, sorted(cuts))])
    window = np.sqrt(signal.get_window("hann", 512))
    padded = np.pad(AUDIO, ((512 - hop, 0), (0, 0))).T
    expected = signal.stft(padded, window=window, nperseg=512, noverlap=512 - hop, boundary=None)[2]
    assert len(spectra) == 4000 // (hop * stride) * stride
    np.testing.assert_allclose(spectra, expected.transpose(2, 0, 1)[: len(spectra)] * window.sum(), atol=1e-3)
