import io
import struct
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from hearward import HearwardError, load_array
from hearward.live import pcm
from hearward.live.pcm import open_pcm

AUDIO = np.random.default_rng(0).uniform(-1, 1, (301, 3))
ARRAY = load_array("ring:3:4cm")
SUBTYPES = {
    "s16le": "PCM_16",
    "s24le": "PCM_24",
    "s32le": "PCM_32",
    "f32le": "FLOAT",
    "f64le": "DOUBLE",
    "u8": "PCM_U8",
}


class Pipe(io.BytesIO):
    def __init__(self, data, most=1 << 20):
        super().__init__(data)
        self.most = most

    def read1(self, size):
        return self.read(min(size, self.most))


def encoded(format="WAV", subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, AUDIO, 22_050, subtype, format=format)
    return file.getvalue()


def samples(source):
    audio = np.vstack(list(source.blocks))
    return audio / 32768 if audio.dtype == np.int16 else audio


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(list(SUBTYPES)), st.sampled_from(["WAV", "WAVEX", "RF64", "RAW"]), st.integers(1, 50))
def test_any_encoding_cut_anywhere_reads_as_libsndfile_reads_it(encoding, format, most):
    options = (22_050, 3, encoding) if format == "RAW" else (None, None, None)
    source = open_pcm(Pipe(encoded(format, SUBTYPES[encoding]), most), *options, ARRAY)
    assert (source.rate, source.channels) == (22_050, 3)
    np.testing.assert_array_equal(
        samples(source),
        soundfile.read(
            io.BytesIO(encoded("WAV", SUBTYPES[encoding])),
            dtype="float64" if encoding == "f64le" else "float32",
        )[0],
    )


def test_alsas_24_bits_in_32():
    data = np.array([[-(2**23), 2**22, -1]], "<i4").tobytes()
    assert samples(open_pcm(Pipe(data), 8000, None, "s24_32le", ARRAY)).tolist() == [[-1, 0.5, -(2**-23)]]


@pytest.mark.parametrize("length", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_made_up_length_is_read_to_the_end(length):
    data = encoded()
    assert (
        len(
            samples(
                open_pcm(Pipe(data[:40] + struct.pack("<I", length) + data[44:]), None, None, None, ARRAY)
            )
        )
        == 301
    )


def test_the_end_that_arecord_puts_to_a_wav_is_an_error(monkeypatch):
    monkeypatch.setattr(pcm, "ARECORD_LENGTH", AUDIO.size * 2)
    with pytest.raises(HearwardError, match="-t raw"):
        samples(open_pcm(Pipe(encoded()), None, None, None, ARRAY))


def test_raw_samples_are_read_as_the_arrays_file_describes_them():
    described = replace(ARRAY, stream_rate=22_050, stream_bits=32)
    source = open_pcm(Pipe(encoded("RAW", "PCM_32")), None, None, None, described)
    assert source.rate == 22_050
    np.testing.assert_allclose(samples(source), AUDIO, atol=1e-6)


def test_the_header_wins_and_trailing_tags_are_not_audio(caplog):
    source = open_pcm(Pipe(encoded() + b"LIST" + bytes(40)), 48_000, 6, None, ARRAY)
    assert (source.rate, samples(source).shape) == (22_050, (301, 3))
    assert "WAV header" in caplog.text


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from([0, 0x7FFFF000, 0xFFFFFFFF]), st.integers(1, 3000))
def test_a_second_stream_is_refused_before_any_of_its_samples(listed, most):
    head, mark, rest = encoded().partition(b"data")
    stream, blocks = head + mark + struct.pack("<I", listed) + rest[4:], []
    with pytest.raises(HearwardError, match="several WAV files"):
        blocks += open_pcm(Pipe(2 * stream, most), None, None, None, ARRAY).blocks
    assert sum(map(len, blocks)) <= len(AUDIO) + 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "before any audio"),
        (bytes(100), "--rate"),
        (encoded()[:30], "cut short"),
        (encoded("FLAC"), "FLAC"),
        (b"\x1aE\xdf\xa3" + bytes(40), "another format"),
        (encoded("WAV", "ULAW"), "plain PCM"),
        (2 * encoded(), "several WAV files"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_named(data, message):
    with pytest.raises(HearwardError, match=message):
        samples(open_pcm(Pipe(data), None, None, None, ARRAY))
