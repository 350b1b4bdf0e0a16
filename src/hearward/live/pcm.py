"""Samples from a pipe, raw or after a WAV header, passed on as soon as they arrive."""

import logging
import math
from collections.abc import Iterator
from io import BufferedReader

import numpy as np

from hearward.arrays import MicArray
from hearward.audio.files import COMPRESSED_MARK, LOSSLESS_MARK
from hearward.audio.pcm import (
    ARECORD_LENGTH,
    ENCODINGS,
    UNKNOWN_LENGTH,
    Encoding,
    JoinWatch,
    decode,
    is_wav,
    read_wav_header,
)
from hearward.errors import HearwardError
from hearward.live.stream import Source

READ_BYTES = 1 << 16


def open_pcm(
    pipe: BufferedReader, rate: int | None, channels: int | None, encoding: str | None, array: MicArray
) -> Source:
    """A header's own settings win over those given, and those over what the array's file says."""
    if encoding is not None and encoding not in ENCODINGS:
        raise HearwardError(f"There is no encoding '{encoding}': choose one of {', '.join(ENCODINGS)}.")
    start = pipe.read(12)
    if not start:
        raise HearwardError("Standard input ended before any audio came.")
    if is_wav(start):
        if not (header := read_wav_header(pipe)):
            raise HearwardError("The WAV header on standard input is damaged or cut short.")
        if not header.encoding:
            raise HearwardError("The WAV on standard input is neither plain PCM nor floating point.")
        stated = header.rate, header.channels, header.encoding
        length = header.length if 0 < header.length < UNKNOWN_LENGTH else math.inf
        given = rate, channels, ENCODINGS.get(encoding or "")
        if any(mine not in (None, its) for mine, its in zip(given, stated, strict=True)):
            logging.getLogger("hearward").warning(
                f"Following the WAV header, not the options: {stated[0]} Hz, {stated[1]} channels,"
                f" {stated[2].bits} bits."
            )
        blocks = _blocks(pipe, b"", length, *stated[1:])
        if header.length == ARECORD_LENGTH:
            blocks = _from_arecord(
                blocks, ARECORD_LENGTH // (header.channels * header.encoding.width), header.rate
            )
        return Source("stdin", *stated[:2], blocks)
    if LOSSLESS_MARK.match(start) or COMPRESSED_MARK.match(start):
        raise HearwardError(
            "Standard input is a file in another format, such as FLAC or MP3: pipe in WAV or raw samples, "
            "as `ffmpeg -i FILE -f wav -` writes them."
        )
    if (rate := rate or array.stream_rate) is None:
        raise HearwardError("Standard input has no WAV header, so give its sample rate with --rate.")
    channels = channels or array.stream_width
    bits = array.stream_bits or 16
    raw = ENCODINGS[encoding] if encoding else Encoding("i", bits // 8, bits)
    return Source("stdin", rate, channels, _blocks(pipe, start, math.inf, channels, raw))


def _from_arecord(blocks: Iterator[np.ndarray], most: int, rate: int) -> Iterator[np.ndarray]:
    """arecord stops a WAV at 2 GiB with an exit status of 0, which must not pass for the audio's end."""
    samples = 0
    for block in blocks:
        samples += len(block)
        yield block
    if abs(samples - most) < rate:
        raise HearwardError(
            f"The recorder stopped after {most / rate / 3600:.1f} hours, as arecord ends a WAV at 2 GiB:"
            " give it `-t raw`, and give hearward --rate."
        )


def _blocks(
    pipe: BufferedReader, start: bytes, length: float, channels: int, encoding: Encoding
) -> Iterator[np.ndarray]:
    row, pending = channels * encoding.width, b""
    joins = JoinWatch("WAV", "Standard input")
    while arrived := start or pipe.read1(int(min(READ_BYTES, length))):
        joins.push(arrived)
        start, length, pending = b"", length - len(arrived), pending + arrived
        # A pipe cuts anywhere, and a part of a row left behind would rotate the channels.
        if whole := len(pending) // row * row:
            yield decode(pending[:whole], encoding, channels)
            pending = pending[whole:]
    if not length:
        joins.push(pipe.read1(READ_BYTES))
    if pending:
        logging.getLogger("hearward").warning(
            f"The input ended part of the way through a row of {channels} channels: check --input-channels."
        )
