"""Compressed audio and the sound of videos, through PyAV, on a clock that holds across damage."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import av
import numpy as np

from hearward.audio.recording import (
    MAX_BLOCK_SAMPLES,
    Losses,
    Opener,
    Passes,
    Recording,
    block_samples,
    evenly,
)
from hearward.errors import HearwardError

# FFmpeg also reads playlists, which would have it open other files and addresses.
CONTAINERS = "aac,ac3,aiff,ape,asf,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,ogg,tta,wav,wv"
# These have no timestamps, so what is lost can only be told from the bytes that were passed over.
UNTIMED = ("mp3", "aac", "ac3", "eac3")
# Matroska rounds times to milliseconds. Vorbis's stray by up to half of its longest block.
SLACK_S, VORBIS_SLACK = 0.015, 1024
# These start at 0. Less is an encoder's delay, and more is a piece of a broadcast.
FROM_ZERO, LOST_START_S = ("flac", "ogg", "matroska,webm"), (0.1, 30)
# A longer jump is a wrong timestamp, or two recordings joined.
LONGEST_GAP_S = 3600
# For each place in a Vorbis or Opus stream, the channel that FFmpeg decodes it to.
XIPH_ORDER = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 4, 5, 3],
    7: [0, 2, 1, 5, 6, 4, 3],
    8: [0, 2, 1, 6, 7, 4, 5, 3],
}
# What programs write into a file's tags, and whether they put the channels in Xiph's order.
# FFmpeg's muxer, Lavf, comes last, since it may only have copied another program's stream.
WRITERS = {
    rb"encoder=(lavc|opusenc)": True,
    rb"processed by sox|libsndfile": False,
    rb"lavf|libopusenc": True,
    rb"OpusTags.\0{3}libopus [\w.-]+\0{4}": False,  # libsndfile, which adds no tag to Opus
}
# The channels and streams in an Opus header that FFmpeg's encoder, left to its default, puts out of order.
SCRAMBLED_OPUS = (5, 3), (7, 5)
MOST_ALAC_CHANNELS = 6
# Stereo Vorbis merges the two channels' phases, from a frequency that rises with its bits. A narrow pair
# needs the treble, so for pairs under each width, these are the fewest bits a second. Lower rates need fewer.
VORBIS_BITS_PER_S = {0.045: 120_000, 0.08: 100_000, 0.12: 85_000, math.inf: 65_000}
VORBIS_FULL_RATE = 14_750
LONGEST_OGG_PAGE = 65_307
TAG_BYTES = 1 << 13
# Before PyAV 19, which Python 3.10 cannot have, a tag that is not UTF-8 stopped the file from opening.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


class Decoded(NamedTuple):
    audio: np.ndarray
    time_s: float | None
    """Where the file says that it starts."""
    position: int | None
    """The byte at which its packet, or in Ogg its page, starts."""
    follows_damage: bool


def read_compressed(open_file: Opener, name: str, losses: Losses, aperture_m: float = math.inf) -> Recording:
    with _audio_stream(open_file, losses) as (container, stream):
        if len(container.streams.audio) > 1:
            losses.say(
                f"has {len(container.streams.audio)} audio streams: only stream {stream.index} is read, "
                "which is the first of those with the most channels."
            )
        rate, channels = _rate_and_channels(stream)
        duration_s = container.duration / av.time_base if container.duration else None
        _require_phases(stream, aperture_m, losses)
        order = _order_written(open_file, container, stream, losses)
        if container.format.name == "ogg" and not _has_last_page(open_file):
            losses.say(f"is cut short: it ends at {duration_s or 0:.1f} s.")

    def blocks() -> Iterator[np.ndarray]:
        return (block[:, order] for block in evenly(decoded(open_file, losses), block_samples(rate)))

    def jump(start: int) -> Iterator[np.ndarray]:
        with _audio_stream(open_file, losses) as (container, stream), suppress(av.FFmpegError):
            if start:
                container.seek((container.start_time or 0) + start * av.time_base // rate)
            for piece in _pieces(container, stream, Losses(name, is_quiet=True)):
                yield piece.audio[:, order]

    return Recording(name, rate, channels, duration_s, Passes(blocks, jump, is_jump_exact=False))


def decoded(open_file: Opener, losses: Losses) -> Iterator[np.ndarray]:
    """The audio as float32 pieces, with silence for whatever is missing."""
    with _audio_stream(open_file, losses) as (container, stream):
        (rate, channels), is_ogg = _rate_and_channels(stream), container.format.name == "ogg"
        slack = max(SLACK_S * rate, VORBIS_SLACK * (stream.codec_context.name == "vorbis"))
        # Times count from the start of the whole file, so that a video's results match its picture.
        start_s = (container.start_time or 0) / av.time_base
        lacks_start = container.format.name in FROM_ZERO and LOST_START_S[0] < start_s < LOST_START_S[1]
        origin = 0 if lacks_start else start_s * rate
        listed_s = _listed_s(container, stream)
        held: list[Decoded] = []
        done = held_count = 0
        for piece in _pieces(container, stream, losses):
            gap = 0 if piece.time_s is None else round(piece.time_s * rate - origin) - done - held_count
            if gap < -slack or gap > LONGEST_GAP_S * rate:
                origin, gap = origin + gap, 0
            is_gap = gap > slack or (gap > 0 and piece.follows_damage)
            # After a lost Ogg page, the next one is timed as if it followed on, so the gap lies before it.
            if not is_ogg or (not is_gap and held and piece.position not in (None, held[0].position)):
                yield from (one.audio for one in held)
                held, done, held_count = [], done + held_count, 0
            if is_gap:
                if done or piece.follows_damage or lacks_start or is_ogg:
                    about = "about " * (container.format.name in UNTIMED)
                    lacks = f"{about}{gap / rate:.2f} s at {done / rate:.1f} s"
                    losses.say(f"is damaged: it lacks {lacks}, which is taken as silence.", True)
                for start in range(0, gap, MAX_BLOCK_SAMPLES):
                    yield np.zeros((min(gap - start, MAX_BLOCK_SAMPLES), channels), np.float32)
                done += gap
            held.append(piece)
            held_count += len(piece.audio)
        yield from (one.audio for one in held)
    if not (end_s := (done + held_count) / rate) and listed_s:
        raise HearwardError(f"{losses.label} is damaged from its start.")
    if end_s < listed_s - 0.2:
        losses.say(f"is damaged or cut short: it ends at {end_s:.1f} s of {listed_s:.1f}.")


@contextmanager
def _audio_stream(
    open_file: Opener, losses: Losses
) -> Iterator[tuple["av.container.InputContainer", "av.AudioStream"]]:
    with open_file() as file:
        try:
            container = av.open(file, "r", options={"format_whitelist": CONTAINERS}, **ANY_TAGS)
        except (av.FFmpegError, OSError) as error:
            raise HearwardError(f"{losses.label} is not audio that can be read.") from error
        with container:
            streams = [
                one for one in container.streams.audio if one.codec_context and all(_rate_and_channels(one))
            ]
            if not streams:
                raise HearwardError(f"{losses.label} holds no audio that can be read.")
            yield container, max(streams, key=lambda stream: stream.codec_context.channels)


def _rate_and_channels(stream: "av.AudioStream") -> tuple[int, int]:
    return stream.codec_context.rate, stream.codec_context.channels


def _pieces(
    container: "av.container.InputContainer", stream: "av.AudioStream", losses: Losses
) -> Iterator[Decoded]:
    """What can be decoded, in the file's order."""
    shape, is_untimed = _rate_and_channels(stream), container.format.name in UNTIMED
    follows_damage, end_s, good_bytes, good_s, good_end = False, 0.0, 0, 0.0, 0
    packets, interleaver, form = container.demux(stream), av.AudioResampler("flt"), None
    while True:
        try:
            if (packet := next(packets, None)) is None:
                break
        except (av.FFmpegError, IndexError):
            losses.say(f"cannot be read past {end_s:.1f} s.")
            return
        try:
            frames = packet.decode()
        except av.FFmpegError:
            follows_damage = True
            continue
        for frame in frames:
            if (frame.sample_rate, frame.layout.nb_channels) != shape:
                losses.say(f"changes its rate or channels at {end_s:.1f} s: the rest is not read.")
                return
            if form != (form := (frame.format.name, frame.layout.name)):
                interleaver = av.AudioResampler("flt")
            time_s, length_s = frame.time, frame.samples / frame.sample_rate
            if is_untimed and good_bytes:
                passed_over = (packet.pos or 0) - good_end
                time_s = end_s + max(round(passed_over * good_s / good_bytes / length_s), 0) * length_s
            yield Decoded(_samples(frame, interleaver), time_s, packet.pos, follows_damage)
            follows_damage, end_s = False, (end_s if time_s is None else time_s) + length_s
            good_s += length_s
        good_bytes, good_end = good_bytes + packet.size, (packet.pos or 0) + packet.size
    if follows_damage:
        losses.say(f"is damaged or cut short: it ends at {end_s:.1f} s.")


def _samples(frame: "av.AudioFrame", interleaver: "av.AudioResampler") -> np.ndarray:
    """PyAV reads past its memory in a frame with 8 planes or more, so the frame is made one plane first."""
    frame.pts = None
    (packed,) = interleaver.resample(frame)
    return packed.to_ndarray().reshape(packed.samples, -1)


def _listed_s(container: "av.container.InputContainer", stream: "av.AudioStream") -> float:
    """How long the audio should be, or 0 where the file has no more than an estimate."""
    if container.format.name in UNTIMED and not stream.start_time:
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _has_last_page(open_file: Opener) -> bool:
    """An Ogg file states no length, but flags the page that ends it."""
    with open_file() as file:
        file.seek(max(file.seek(0, 2) - LONGEST_OGG_PAGE, 0))
        page = file.read().rpartition(b"OggS\0")[2]
    sizes = page[22 : 22 + page[21]] if page[21:] else b""
    return len(page) >= 22 + len(sizes) + sum(sizes) and bool(page[0] & 4)


def _require_phases(stream: "av.AudioStream", aperture_m: float, losses: Losses) -> None:
    bits_per_s = max(bits for widest_m, bits in VORBIS_BITS_PER_S.items() if aperture_m <= widest_m)
    codec = stream.codec_context
    least = bits_per_s * min(codec.rate / VORBIS_FULL_RATE, 1)
    if codec.name == "vorbis" and codec.channels == 2 and 0 < (codec.bit_rate or 0) < least:
        raise HearwardError(
            f"{losses.label} is stereo Vorbis of so low a quality that the delay between its channels is "
            f"lost. Encode the original again as FLAC, or with at least {math.ceil(least / 1000)} kbit/s."
        )


def _order_written(
    open_file: Opener, container: "av.container.InputContainer", stream: "av.AudioStream", losses: Losses
) -> list[int] | slice:
    """Which of the decoder's channels are those that the file's writer was given, in their order."""
    codec, channels = stream.codec_context, stream.codec_context.channels
    # Bytes 18 and 19 of an Opus header are its mapping family, which is 1 for loudspeakers, and its streams.
    family, streams = (codec.extradata or b"")[18:20].ljust(2) if codec.name == "opus" else (0, 0)
    if codec.name == "alac" and channels > MOST_ALAC_CHANNELS:
        raise HearwardError(
            f"{losses.label} does not tell its channel order: FFmpeg mixes up {channels} channels of ALAC "
            "unless it is told their layout. Encode the original again as FLAC."
        )
    if channels not in XIPH_ORDER or not (codec.name == "vorbis" or family == 1):
        return slice(None)
    with open_file() as file:
        # MP4 keeps its tags at the end, where FFmpeg finds them.
        tags = file.read(TAG_BYTES) + container.metadata.get("encoder", "").encode(errors="replace")
    reorders = next((does for mark, does in WRITERS.items() if re.search(mark, tags, re.I | re.S)), None)
    if reorders and b"Lav" in tags and (channels, streams) in SCRAMBLED_OPUS:
        raise HearwardError(
            f"{losses.label} does not tell its channel order: FFmpeg may have mixed up {channels} channels "
            "of Opus. Encode the original again with -mapping_family 255, or as FLAC."
        )
    if reorders or container.format.name != "ogg":
        return slice(None)
    if reorders is None:
        raise HearwardError(
            f"{losses.label} does not tell its channel order: programs differ on that in an Ogg file of "
            f"{channels} channels. Convert it to WAV with the program that wrote it."
        )
    return XIPH_ORDER[channels]
