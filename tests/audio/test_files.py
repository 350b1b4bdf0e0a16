import contextlib
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from hearward import HearwardError
from hearward.audio.files import open_recording

AUDIO = np.random.default_rng(0).integers(-100, 100, (40_000, 3)) / 128


def read(files):
    with open_recording(files) as recording:
        audio = np.concatenate([np.empty((0, recording.channels), "i2"), *recording.blocks])
    return audio / 32768 if audio.dtype == np.int16 else audio


@pytest.mark.parametrize(
    "kind",
    ["WAV PCM_U8", "WAV PCM_16", "WAVEX PCM_24", "WAV PCM_32", "RF64 FLOAT", "W64 DOUBLE", "FLAC PCM_24"],
)
def test_formats_read_back_exactly(tmp_path, kind):
    format, subtype = kind.split()
    soundfile.write(tmp_path / "a.raw", AUDIO, 16_000, subtype, format=format)
    np.testing.assert_array_equal(read(tmp_path / "a.raw"), AUDIO)


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("listed", [0, 9 * 1000, 0xFFFFFFFF, None])
def test_a_wav_file_cut_by_a_crash_gives_all_that_is_there(tmp_path, format, listed):
    soundfile.write(path := tmp_path / "a.wav", AUDIO, 16_000, "PCM_24", format=format)
    data = bytearray(path.read_bytes()[:-4])
    if listed is not None:
        size_at = data.index(b"ds64") + 16 if format == "RF64" else data.index(b"data") + 4
        struct.pack_into("<I", data, size_at, listed)
    path.write_bytes(data)
    np.testing.assert_array_equal(read(path), AUDIO[:-1])


def test_tags_after_the_samples_are_not_audio(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", AUDIO, 16_000)
    path.write_bytes(path.read_bytes() + b"LIST" + struct.pack("<I", 400) + b"INFO".ljust(400, b"\0"))
    np.testing.assert_array_equal(read(path), AUDIO)


def test_a_cut_flac_file_gives_its_start_and_says_so(tmp_path, caplog):
    soundfile.write(path := tmp_path / "a.flac", AUDIO, 16_000)
    path.write_bytes(path.read_bytes()[:-5000])
    audio = read(path)
    np.testing.assert_array_equal(audio, AUDIO[: len(audio)])
    assert len(audio) > 32_000
    assert "cut short" in caplog.text


def test_mono_files_in_a_shells_order_are_put_in_channel_order(tmp_path):
    for channel in range(1, 12):
        subtype = "FLOAT" if channel == 5 else "PCM_16"
        soundfile.write(
            tmp_path / f"talk.CH{channel}.wav", np.full(100 + channel, channel / 16), 16_000, subtype
        )
    np.testing.assert_array_equal(read(sorted(tmp_path.iterdir())), np.tile(np.arange(1, 12) / 16, (101, 1)))
    np.testing.assert_array_equal(
        read([tmp_path / "talk.CH2.wav", tmp_path / "talk.CH1.wav"])[0] * 16, [2, 1]
    )


def test_mono_files_must_share_a_rate(tmp_path):
    for rate in 16_000, 48_000:
        soundfile.write(tmp_path / f"{rate}.wav", AUDIO[:, 0], rate)
    with pytest.raises(HearwardError, match="48000 Hz"):
        read(sorted(tmp_path.iterdir()))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["WAV", "RF64"]), st.dictionaries(st.integers(0, 110), st.integers(0, 255), max_size=4)
)
def test_fuzzed_headers_read_or_are_refused(tmp_path_factory, format, edits):
    path = tmp_path_factory.getbasetemp() / "fuzzed.wav"
    soundfile.write(path, AUDIO[:200], 16_000, format=format)
    data = bytearray(path.read_bytes())
    for at, byte in edits.items():
        data[at] = byte
    path.write_bytes(data)
    with contextlib.suppress(HearwardError):
        assert read(path).size <= 2 * len(data)
