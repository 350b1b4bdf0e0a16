import numpy as np
import pytest
import soundfile

from hearward import HearwardError
from hearward.simulation.corpus import Corpus, shorten_pauses


def test_pauses_are_cut_to_the_papers_ten_milliseconds():
    tone = np.sin(np.arange(1600))
    assert len(shorten_pauses(np.r_[np.zeros(800), tone, np.zeros(8000), tone])) == 1600 + 160 + 1600


def test_any_rate_channel_count_and_level_come_out_at_16_khz_and_unit_power(tmp_path):
    tone = 0.01 * np.sin(2 * np.pi * 1000 * np.arange(44_100) / 44_100)
    soundfile.write(tmp_path / "TONE.WAV", np.c_[tone, tone], 44_100)
    soundfile.write(tmp_path / "silent.wav", np.zeros(16_000), 16_000)
    (tmp_path / "notes.txt").write_text("not audio")
    excerpt = Corpus.load(tmp_path).excerpt(np.random.default_rng(0), 48_000)
    assert len(excerpt) == 48_000
    assert excerpt.std() == pytest.approx(1, rel=0.02)
    assert np.abs(np.fft.rfft(excerpt)).argmax() / 3 == pytest.approx(1000, abs=2)


def test_an_empty_or_broken_folder_is_named(tmp_path):
    with pytest.raises(HearwardError, match="no audio files"):
        Corpus.load(tmp_path)
    (tmp_path / "broken.wav").write_text("not audio")
    with pytest.raises(HearwardError, match=r"broken\.wav"):
        Corpus.load(tmp_path)
