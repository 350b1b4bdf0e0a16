"""Samples from a pipe, raw or after a WAV header, passed on as soon as they arrive.

libsndfile cannot do this: it waits for whole blocks, and stops at the made-up length in a piped header.
"""

import logging
import math
import struct
from collections.abc import Iterator
from io import BufferedIOBase
from typing import NamedTuple

import numpy as np

from hearward.errors import HearwardError
from hearward.live.stream import Source


class Encoding(NamedTuple):
    kind: str
    width: int
    bits: int


# Named as ffmpeg names them. ALSA's S24_LE is not packed: it has 24 bits at the low end of 32.
ENCODINGS = {
    "s16le": Encoding("i", 2, 16),
    "s24le": Encoding("i", 3, 24),
    "s24_32le": Encoding("i", 4, 24),
    "s32le": Encoding("i", 4, 32),
    "f32le": Encoding("f", 4, 32),
    "f64le": Encoding("f", 8, 64),
    "u8": Encoding("u", 1, 8),
}
WAV_PCM, WAV_FLOAT, WAV_EXTENSIBLE = 1, 3, 0xFFFE
WAV_MARKS = (b"RIFF", b"RF64", b"BW64")
OTHER_MARKS = {
    b"fLaC": "FLAC",
    b"OggS": "Ogg",
    b".snd": "AU",
    b"FORM": "AIFF",
    b"caff": "CAF",
    b"riff": "W64",
}
# A program that cannot know the length writes 0, or one near 2 or 4 GiB.
UNKNOWN_LENGTH = 0x7F00_0000
LONGEST_CHUNK = 1 << 24
READ_BYTES = 1 << 16
MOST_CHANNELS = 1024


def open_pcm(
    pipe: BufferedIOBase, rate: int | None, channels: int | None, encoding: str | None, stream_width: int
) -> Source:
    """A header's own settings win over those given. Without either, a row has `stream_width` samples."""
    if encoding is not None and encoding not in ENCODINGS:
        raise HearwardError(f"There is no encoding '{encoding}': choose one of {', '.join(ENCODINGS)}.")
    start = pipe.read(12)
    if not start:
        raise HearwardError("Standard input ended before any audio came.")
    if start[:4] in OTHER_MARKS:
        raise HearwardError(f"Standard input is {OTHER_MARKS[start[:4]]}: pipe in WAV or raw samples.")
    if start[:4] in WAV_MARKS and start[8:] == b"WAVE":
        stated, length = _read_header(pipe)
        given = rate, channels, ENCODINGS.get(encoding or "")
        if any(mine not in (None, its) for mine, its in zip(given, stated, strict=True)):
            logging.getLogger("hearward").warning(
                f"Following the WAV header, not the options: {stated[0]} Hz, {stated[1]} channels,"
                f" {stated[2].bits} bits."
            )
        return Source("stdin", *stated[:2], _blocks(pipe, b"", length, *stated[1:]))
    if rate is None:
        raise HearwardError("Standard input has no WAV header, so give its sample rate with --rate.")
    channels = channels or stream_width
    return Source(
        "stdin", rate, channels, _blocks(pipe, start, math.inf, channels, ENCODINGS[encoding or "s16le"])
    )


def _read_header(pipe: BufferedIOBase) -> tuple[tuple[int, int, Encoding], float]:
    """The rate, channels and encoding, and the length of the samples in bytes."""
    description = b""
    try:
        while True:
            tag, size = struct.unpack("<4sI", pipe.read(8))
            if tag == b"data" or size > LONGEST_CHUNK:
                break
            body = pipe.read(size + size % 2)
            description = body if tag == b"fmt " else description
        code, channels, rate, _, row, bits = struct.unpack_from("<HHIIHH", description)
        if code == WAV_EXTENSIBLE:
            (code,) = struct.unpack_from("<H", description, 24)
    except struct.error:
        tag = b""
    if tag != b"data" or not channels:
        raise HearwardError("The WAV header on standard input is damaged or cut short.")
    kind = "f" if code == WAV_FLOAT else "u" if bits == 8 else "i"
    encoding = Encoding(kind, row // channels, bits)
    if code not in (WAV_PCM, WAV_FLOAT) or encoding not in ENCODINGS.values():
        raise HearwardError("The WAV on standard input is neither plain PCM nor floating point.")
    return (rate, channels, encoding), size if 0 < size < UNKNOWN_LENGTH else math.inf


def _blocks(
    pipe: BufferedIOBase, start: bytes, length: float, channels: int, encoding: Encoding
) -> Iterator[np.ndarray]:
    row, pending = channels * encoding.width, b""
    while arrived := start or pipe.read1(int(min(READ_BYTES, length))):
        start, length, pending = b"", length - len(arrived), pending + arrived
        # A pipe cuts anywhere, and a part of a row left behind would rotate the channels.
        if whole := len(pending) // row * row:
            yield _decode(pending[:whole], encoding).reshape(-1, channels)
            pending = pending[whole:]
    if pending:
        logging.getLogger("hearward").warning(
            f"The input ended part of the way through a row of {channels} channels: check --input-channels."
        )


def _decode(data: bytes, encoding: Encoding) -> np.ndarray:
    kind, width, bits = encoding
    if bits != 24:
        return np.frombuffer(data, f"<{kind}{width}")
    # Read each sample with the byte before it, as the top three bytes of a 32-bit number.
    return np.ndarray(len(data) // width, "<i4", b"\0" + data, strides=(width,)) & ~0xFF
