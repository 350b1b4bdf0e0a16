import contextlib
import io
import os
import struct
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from hearward import HearwardError, load_array
from hearward.audio.files import open_recording

AUDIO = np.random.default_rng(0).integers(-100, 100, (40_000, 3)) / 128


def read(files, array=None):
    with open_recording(files, array) as recording:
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


@pytest.mark.parametrize("format", ["AIFF", "CAF", "AU", "W64"])
@pytest.mark.parametrize("kind", ["PCM_16 FILE", "PCM_24 FILE", "FLOAT FILE", "PCM_16 LITTLE"])
def test_other_files_that_were_never_closed_are_read_whole(tmp_path, format, kind):
    with soundfile.SoundFile(tmp_path / "open", "w", 16_000, 3, *kind.split(), format) as file:
        file.write(AUDIO)
        (tmp_path / "crashed").write_bytes((tmp_path / "open").read_bytes())
    np.testing.assert_array_equal(read(tmp_path / "crashed"), AUDIO)


@pytest.mark.parametrize("format", ["WAV", "RF64", "AIFF", "CAF", "AU", "W64", "FLAC"])
def test_a_copy_that_stopped_half_way_is_said_to_be_and_a_whole_one_is_not(tmp_path, caplog, format):
    soundfile.write(path := tmp_path / "a", AUDIO, 16_000, format=format)
    read(path)
    assert not caplog.text
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    np.testing.assert_array_equal(read(path)[:16_000], AUDIO[:16_000])
    assert "cut short: it ends" in caplog.text


def test_a_wav_that_ends_where_arecord_stops_names_the_way_round(tmp_path, caplog):
    soundfile.write(path := tmp_path / "a.wav", AUDIO[:, :2], 16_000)
    path.write_bytes(path.read_bytes()[:40] + struct.pack("<I", 2**31))
    os.truncate(path, 44 + 2**31)
    with open_recording(path):
        assert "-t raw" in caplog.text


@pytest.mark.parametrize("bits", [8, 16, 24, 32])
def test_a_raw_file_is_read_as_its_odas_file_says(tmp_path, bits):
    array = replace(load_array("ring:3:4cm"), stream_rate=44_100, stream_bits=bits)
    soundfile.write(path := tmp_path / "take.RAW", AUDIO, 44_100, "PCM_S8" if bits == 8 else f"PCM_{bits}")
    np.testing.assert_array_equal(read(path, array), AUDIO)
    with pytest.raises(HearwardError, match=r"ODAS \.cfg"):
        read(path, load_array("ring:3:4cm"))


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_a_pipe_can_be_gone_through_twice_at_once_and_looked_into(monkeypatch, format):
    soundfile.write(data := io.BytesIO(), AUDIO, 16_000, "PCM_24", format=format)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data.getvalue())))
    with open_recording("-") as recording:
        passes = zip(*zip(recording.blocks, recording.blocks, strict=True), strict=True)
        np.testing.assert_array_equal([np.vstack(blocks) for blocks in passes], [AUDIO, AUDIO])
        np.testing.assert_array_equal(recording.excerpt(2, 1), AUDIO[32_000:])
        assert recording.excerpt(9, 1).shape == (0, 3)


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


@pytest.mark.parametrize("listed", [0, 0xFFFFFFFF, 0x7FFFF000, 100, AUDIO.size * 2 + 1000])
def test_joined_wav_streams_are_refused_whatever_length_they_list(tmp_path, listed):
    soundfile.write(path := tmp_path / "a.wav", AUDIO, 16_000, "PCM_16")
    head, mark, rest = path.read_bytes().partition(b"data")
    path.write_bytes(stream := head + mark + listed.to_bytes(4, "little") + rest[4:])
    assert read(path).shape == AUDIO.shape
    path.write_bytes(2 * stream)
    with pytest.raises(HearwardError, match="several WAV files"):
        read(path)


@pytest.mark.parametrize("format", ["WAV", "RF64", "W64", "AIFF", "CAF", "AU"])
def test_files_joined_by_cat_are_refused(tmp_path, format):
    soundfile.write(path := tmp_path / "a.wav", AUDIO, 16_000, format=format)
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(HearwardError, match=f"several {format.replace('RF64', 'WAV')} files"):
        read(path)
