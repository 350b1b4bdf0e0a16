"""WAV, FLAC and their kin, through libsndfile, and the bare samples that it would miss."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import FileIO
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import soundfile

from hearward.audio import pcm
from hearward.audio.recording import Losses, Opener, Passes, Recording, after, block_samples, evenly
from hearward.errors import HearwardError

# What libsndfile gives as the length of a stream whose header has none.
UNKNOWN_FRAMES = 1 << 62
# The narrowest type that loses nothing. Everything else fits float32.
DTYPES = {"PCM_16": "int16", "PCM_U8": "int16", "PCM_S8": "int16", "DOUBLE": "float64"}
SUBTYPES = {"PCM_16": "s16le", "PCM_24": "s24le", "PCM_32": "s32le", "FLOAT": "f32le", "DOUBLE": "f64le"}
HEADER_BYTES = 1 << 16


class Samples(NamedTuple):
    """Rows of uncompressed samples, from a file's byte `start` to its end."""

    start: int
    rate: int
    channels: int
    encoding: pcm.Encoding
    is_big_endian: bool = False


class _Forward(soundfile.SoundFile):
    """soundfile seeks after every read, which is slow in FLAC and fails at the end of a cut file."""

    def seekable(self) -> bool:
        return False


def libsndfile_name(path: Path) -> bytes | str:
    """soundfile cannot encode a name that is not UTF-8, and on Windows it needs text."""
    return str(path) if os.name == "nt" else os.fsencode(path)


def read_lossless(open_file: Opener, name: str, losses: Losses) -> Recording:
    with open_file() as file:
        is_riff = pcm.is_wav(start := file.read(12))
        if not is_riff:
            start += file.read(pcm.MARK_BYTES - len(start))
            for kind in [kind for kind, header in pcm.HEADERS.items() if header.search(start)]:
                _refuse_joined(file, kind, len(start), losses)
        unlisted = _after_wav_header(file, losses) if is_riff else None
        with _sound(open_file, losses) as sound:
            unlisted = unlisted if is_riff else _after_other_header(file, sound, losses)
    duration_s = sound.frames / sound.samplerate if sound.frames < UNKNOWN_FRAMES else None
    if unlisted:
        losses.say("was not closed properly: reading past the end that its header gives.")
        return read_samples(open_file, name, unlisted)
    blocks = Passes(partial(_blocks, open_file, losses), partial(_blocks_from, open_file, losses))
    return Recording(name, sound.samplerate, sound.channels, duration_s, blocks)


def read_samples(open_file: Opener, name: str, samples: Samples) -> Recording:
    start, rate, channels, encoding, is_big_endian = samples
    row = channels * encoding.width

    def blocks(first: int = 0) -> Iterator[np.ndarray]:
        with open_file() as file:
            file.seek(start + first * row)
            while len(data := file.read(block_samples(rate) * row)) >= row:
                data = data[: len(data) // row * row]
                if is_big_endian:
                    data = np.frombuffer(data, "u1").reshape(-1, encoding.width)[:, ::-1].tobytes()
                yield pcm.decode(data, encoding, channels)

    with open_file() as file:
        return Recording(
            name, rate, channels, (file.seek(0, 2) - start) // row / rate, Passes(blocks, blocks)
        )


def is_cut_caf(open_file: Opener) -> bool:
    with open_file() as file:
        head, _, rest = file.read(HEADER_BYTES).partition(b"data")
        return len(head) + 12 + int.from_bytes(rest[:8], "big", signed=True) > file.seek(0, 2)


@contextmanager
def _sound(open_file: Opener, losses: Losses) -> Iterator[soundfile.SoundFile]:
    with open_file() as file:
        try:
            # A descriptor is faster, and its file's name cannot be taken for a format.
            sound = _Forward(os.dup(file.fileno()) if isinstance(file, FileIO) and os.name != "nt" else file)
        except soundfile.LibsndfileError as error:
            reason = error.error_string.removeprefix("Error : ").rstrip(".")
            raise HearwardError(f"{losses.label} is not audio that can be read ({reason}).") from error
        with sound:
            yield sound


def _blocks(open_file: Opener, losses: Losses) -> Iterator[np.ndarray]:
    done = 0
    with _sound(open_file, losses) as sound:
        try:
            for block in _rest_of(sound):
                done += len(block)
                yield block
            # The length of compressed samples in a WAV file is only an estimate.
            slack = 0 if sound.format == "FLAC" else sound.samplerate // 10
            if done >= sound.frames - slack or sound.frames >= UNKNOWN_FRAMES:
                return
        except soundfile.LibsndfileError as error:
            if not done and sound.format != "FLAC":
                raise HearwardError(f"{losses.label} is damaged from its start.") from error
    if sound.format != "FLAC":
        losses.say(f"is damaged or cut short: it ends at {done / sound.samplerate:.1f} s.")
        return
    from hearward.audio.compressed import decoded

    # libsndfile gives up at the first damage, though each later FLAC frame knows its own time.
    for block in evenly(after(decoded(open_file, losses), done), block_samples(sound.samplerate)):
        yield (block * 32768).astype(np.int16) if DTYPES.get(sound.subtype) == "int16" else block


def _blocks_from(open_file: Opener, losses: Losses, start: int) -> Iterator[np.ndarray]:
    with _sound(open_file, losses) as sound, suppress(soundfile.LibsndfileError):
        sound.seek(min(start, sound.frames))
        for block in _rest_of(sound):
            start += len(block)
            yield block
        return
    # Only a pass from the beginning gets across damage.
    yield from after(_blocks(open_file, losses), start)


def _rest_of(sound: soundfile.SoundFile) -> Iterator[np.ndarray]:
    size, dtype = block_samples(sound.samplerate), DTYPES.get(sound.subtype, "float32")
    while len(block := sound.read(size, dtype, always_2d=True)):
        yield block


def _after_wav_header(file: IO[bytes], losses: Losses) -> Samples | None:
    """The samples of a WAV file, if they outrun its header.

    A recorder writes the length last, so a crash leaves 0 or an old value, and libsndfile believes it.
    """
    if not (header := pcm.read_wav_header(file)) or not header.encoding or not header.rate:
        return None
    start, row = file.tell(), header.channels * header.encoding.width
    length = file.seek(0, 2) - start
    if abs(length - pcm.ARECORD_LENGTH) < HEADER_BYTES:
        losses.say(
            f"ends at 2 GiB, after {length / row / header.rate:.0f} s, which is where arecord ends a WAV: "
            "record with -t raw to go on for longer."
        )
    elif length + row <= header.length < pcm.UNKNOWN_LENGTH:
        ends_s, listed_s = length / row / header.rate, header.length / row / header.rate
        losses.say(f"is cut short: it ends at {ends_s:.1f} s of {listed_s:.1f}.")
    file.seek(start + min(header.length, length))
    # Writers differ on padding an odd length, and some append an ID3 tag.
    is_tag = re.match(rb"\0?(ID3|TAG|[\w ]{4}...\0)", file.read(12), re.S)
    is_listed = length - header.length < 8 + row or is_tag
    # Samples that end just where the header says need not be searched.
    _refuse_joined(file, "WAV", start + header.length * bool(is_listed and header.length <= length), losses)
    if is_listed:
        return None
    return Samples(start, header.rate, header.channels, header.encoding)


def _refuse_joined(file: IO[bytes], kind: str, start: int, losses: Losses) -> None:
    joins = pcm.JoinWatch(kind, losses.label)
    file.seek(start)
    while data := file.read(1 << 18):
        joins.push(data)


def _after_other_header(file: IO[bytes], sound: soundfile.SoundFile, losses: Losses) -> Samples | None:
    """The samples of an AIFF, CAF or AU file whose header still says that it has none."""
    end = file.seek(0, 2)
    file.seek(0)
    head = file.read(HEADER_BYTES)
    # libsndfile shortens a length that the file does not bear out, and tells only its log.
    lengths = re.search(r"(?:SSND|Data Size|data|riff)\s*: (\d+) \(should be (\d+)\)", sound.extra_info)
    if lengths and int(lengths[2]) + 8 < int(lengths[1]) < pcm.UNKNOWN_LENGTH:
        losses.say(f"is cut short: it ends at {sound.frames / sound.samplerate:.1f} s.")
    if sound.frames:
        return None
    if sound.format == "AU":
        is_big_endian = head.startswith(b".snd")
        (start,) = struct.unpack_from(">I" if is_big_endian else "<I", head, 4)
    elif sound.format == "AIFF" and b"SSND" in head:
        start = head.index(b"SSND") + 16
        is_big_endian = not re.search(rb"sowt|42n1|23ni", head[:start])
    elif sound.format == "CAF" and b"data" in head:
        start, is_big_endian = head.index(b"data") + 16, not head[35] & 2
    else:
        return None
    if end <= start:
        return None
    if sound.subtype not in SUBTYPES:
        raise HearwardError(
            f"{losses.label} was not closed properly, and its {sound.subtype} cannot be read."
        )
    return Samples(
        start, sound.samplerate, sound.channels, pcm.ENCODINGS[SUBTYPES[sound.subtype]], is_big_endian
    )
