import re
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from hearward import HearwardError, load_array
from hearward.audio.files import open_recording
from hearward.audio.recording import evenly

RATE = 48_000
NOISE = signal.lfilter([0.02], [1, -0.9], np.random.default_rng(0).normal(size=(6 * RATE, 2)), 0).astype("f4")
KINDS = ["mp3 libmp3lame", "opus libopus", "m4a aac", "mp4 aac", "mov alac", "mkv flac", "webm libopus"]
KINDS += ["flac flac", "ogg vorbis"]


def encode(path, audio, codec, layout="stereo", start_s=0, video=False, **options):
    if codec == "vorbis":
        with soundfile.SoundFile(path, "w", RATE, audio.shape[1]) as file:
            for block in np.array_split(audio, 20):
                file.write(block)
        return path
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, RATE, layout=layout, bit_rate=64_000 * audio.shape[1])
        if video:
            picture = container.add_stream("mpeg4", 10, width=16, height=16)
            container.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")) + picture.encode())
        frame = av.AudioFrame.from_ndarray(np.float32(audio).reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), round(start_s * RATE)
        container.mux(stream.encode(frame) + stream.encode())
    return path


def read(path):
    with open_recording(path) as recording:
        audio = np.vstack(list(recording.blocks))
    return audio / 32768 if audio.dtype == np.int16 else audio


def lateness_ms(audio, at_s):
    """How late the quarter second of NOISE at that time comes."""
    match = signal.correlate(audio[:, 0], NOISE[round(at_s * RATE) :][: RATE // 4, 0], "valid")
    return 1000 * (match.argmax() / RATE - at_s)


@pytest.fixture(scope="module", params=KINDS)
def encoded(request, tmp_path_factory):
    suffix, codec = request.param.split()
    options = {"cluster_time_limit": "500"} if suffix in ("mkv", "webm") else {}
    return encode(tmp_path_factory.mktemp("encoded") / f"a.{suffix}", NOISE, codec, **options)


def test_a_whole_file_is_read_on_time_whatever_its_name_and_without_a_word(encoded, tmp_path, caplog):
    (tmp_path / "misnamed.wav").write_bytes(encoded.read_bytes())
    audio = read(tmp_path / "misnamed.wav")
    assert len(audio) == pytest.approx(len(NOISE), abs=1200) and not caplog.text
    assert lateness_ms(audio, 5.5) == pytest.approx(0, abs=1)
    assert np.corrcoef(audio[: 5 * RATE, 1], NOISE[: 5 * RATE, 1])[0, 1] > 0.9
    with open_recording(encoded) as recording:
        assert lateness_ms(recording.excerpt(3, 2), 3.5) == pytest.approx(-3000, abs=1100)


def test_times_hold_from_just_after_damage_and_the_loss_is_said_once(encoded, tmp_path, caplog):
    data = bytearray(encoded.read_bytes())
    data[len(data) * 2 // 5 : len(data) * 2 // 5 + 3000] = bytes(3000)
    (path := tmp_path / encoded.name).write_bytes(data)
    with open_recording(path) as recording:
        audio, _ = (np.vstack(list(recording.blocks)) for _ in range(2))
        assert len(recording.excerpt(1, 3)) == 3 * RATE
    assert [lateness_ms(audio, at_s) for at_s in (0.5, 3.4, 5.5)] == pytest.approx([0, 0, 0], abs=4)
    # ALAC has no checksum, and takes these bytes for sound.
    assert caplog.text.count("is damaged: it lacks") == (encoded.suffix != ".mov")


def test_a_cut_file_is_said_to_be(encoded, tmp_path, caplog):
    (path := tmp_path / encoded.name).write_bytes(encoded.read_bytes()[: encoded.stat().st_size * 3 // 5])
    if path.suffix in (".m4a", ".mp4", ".mov"):  # their index comes last
        with pytest.raises(HearwardError, match="not audio that can be read"):
            read(path)
    else:
        assert lateness_ms(read(path), 2) == pytest.approx(0, abs=1)
        assert "cut short" in caplog.text


def test_an_mp3_with_no_length_header_and_a_loud_start_is_read_to_its_end(tmp_path):
    with av.open(str(path := tmp_path / "a.mp3"), "w", options={"write_xing": "0"}) as container:
        stream = container.add_stream("libmp3lame", RATE, {"flags": "+qscale", "global_quality": "236"})
        audio = NOISE * (np.arange(len(NOISE)) < RATE)[:, None]
        frame = av.AudioFrame.from_ndarray(audio.reshape(1, -1), "flt", "stereo")
        frame.sample_rate = RATE
        container.mux(stream.encode(frame) + stream.encode())
    assert len(soundfile.read(path)[0]) < 5 * RATE
    assert len(read(path)) >= 6 * RATE


@pytest.mark.parametrize("kind", ["ogg vorbis", "opus libopus"])
def test_chained_ogg_files_are_one_recording(tmp_path, kind):
    suffix, codec = kind.split()
    halves = [encode(tmp_path / f"{at}.{suffix}", NOISE[at : at + 3 * RATE], codec) for at in (0, 3 * RATE)]
    (path := tmp_path / "both.ogg").write_bytes(b"".join(half.read_bytes() for half in halves))
    assert lateness_ms(read(path), 5.5) == pytest.approx(0, abs=30)


def test_sound_that_starts_after_the_picture_keeps_the_videos_clock(tmp_path, caplog):
    audio = read(encode(tmp_path / "a.mkv", NOISE[:RATE], "flac", start_s=0.5, video=True))
    assert lateness_ms(audio, 0.2) == pytest.approx(500, abs=1) and not caplog.text


@pytest.mark.parametrize("layout", ["3.0", "quad", "5.0", "5.1", "6.1", "7.1"])
@pytest.mark.parametrize("writer", ["FFmpeg", "VORBIS", "OPUS"])
def test_ogg_channels_come_in_the_order_that_their_writer_was_given(tmp_path, layout, writer):
    hertz = 40 + 10 * np.arange(av.AudioLayout(layout).nb_channels)  # low enough for a subwoofer's channel
    tones = 0.2 * np.sin(2 * np.pi * hertz * np.arange(RATE // 2)[:, None] / RATE)
    if writer == "FFmpeg":
        encode(tmp_path / "a.ogg", tones, "libopus", layout)
        if layout in ("5.0", "6.1"):
            with pytest.raises(HearwardError, match="mapping_family 255"):
                read(tmp_path / "a.ogg")
            return
    else:
        soundfile.write(tmp_path / "a.ogg", tones, RATE, writer)
    assert np.abs(np.fft.rfft(read(tmp_path / "a.ogg"), RATE, 0)).argmax(0).tolist() == hertz.tolist()


@pytest.mark.parametrize("channels", [9, 16, 32])
def test_a_large_arrays_channels_have_no_loudspeaker_order(tmp_path, channels):
    hertz = 300 + 50 * np.arange(channels)
    tones = 0.2 * np.sin(2 * np.pi * hertz * np.arange(RATE // 4)[:, None] / RATE)
    soundfile.write(tmp_path / "a.ogg", tones, RATE)
    assert np.abs(np.fft.rfft(read(tmp_path / "a.ogg"), RATE, 0)).argmax(0).tolist() == hertz.tolist()


def test_an_ogg_file_of_unknown_order_is_refused(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.ogg", np.tile(NOISE[:9000], 3), RATE)
    monkeypatch.setattr("hearward.audio.compressed.WRITERS", {})
    with pytest.raises(HearwardError, match="channel order"):
        read(tmp_path / "a.ogg")


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", NOISE[:100], RATE)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(HearwardError, match="not audio"):
        read("a.mp4")


@settings(max_examples=40)
@given(st.lists(st.integers(0, 30), max_size=6), st.integers(1, 20))
def test_even_blocks_hold_the_same_samples(lengths, size):
    blocks = list(evenly(np.split(np.arange(sum(lengths)), np.cumsum(lengths, dtype=int)), size))
    assert [sample for block in blocks for sample in block] == list(range(sum(lengths)))
    assert all(len(block) == size for block in blocks[:-1]) and all(0 < len(one) <= size for one in blocks)


@pytest.mark.parametrize(
    ("name", "codec", "layout"), [("a.mp4", "libopus", "5.0"), ("a.m4a", "alac", "7.1(wide)")]
)
def test_an_mp4_whose_encoder_may_have_mixed_up_the_channels_is_refused(tmp_path, name, codec, layout):
    audio = np.random.default_rng(0).normal(0, 0.1, (RATE, av.AudioLayout(layout).nb_channels))
    with pytest.raises(HearwardError, match="does not tell its channel order"):
        read(encode(tmp_path / name, audio, codec, layout))


def test_a_narrow_pair_needs_more_of_vorbis_than_a_wide_one(tmp_path):
    soundfile.write(path := tmp_path / "a.ogg", NOISE[:RATE], 44_100, compression_level=0.8)  # 96 kbit/s
    with open_recording(path, load_array("line:2:14cm")) as recording:
        assert recording.channels == 2
    with pytest.raises(HearwardError, match="100 kbit"), open_recording(path, load_array("line:2:58mm")):
        pass


def test_stereo_vorbis_that_has_merged_its_channels_phases_is_refused(tmp_path):
    soundfile.write(path := tmp_path / "a.ogg", NOISE[:RATE], RATE, compression_level=1)
    with pytest.raises(HearwardError, match="delay between its channels"):
        read(path)


@pytest.mark.parametrize("kind", ["mp4 libopus", "mkv flac"])
def test_a_tag_that_is_not_utf_8_does_no_harm(kind, tmp_path):
    suffix, codec = kind.split()
    path = encode(tmp_path / f"a.{suffix}", NOISE[:RATE].repeat(3, 1), codec, "5.1")
    expected, data = read(path), path.read_bytes()
    path.write_bytes(latin := re.sub(rb"(Lavf\d+)\.", b"\\1\xe9", data))
    assert latin != data and np.array_equal(read(path), expected)
