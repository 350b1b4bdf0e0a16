"""WAV headers and uncompressed samples, read in order, from a file or a pipe.

libsndfile cannot do this: it waits for whole blocks, and believes the length in a header that was
written to a pipe or never finished.
"""

import re
import struct
from typing import IO, NamedTuple

import numpy as np

from hearward.audio import RATE
from hearward.errors import HearwardError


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
# A program that cannot know the length writes 0, or one near 2 or 4 GiB.
UNKNOWN_LENGTH = 0x7F00_0000
ARECORD_LENGTH = 1 << 31
LONGEST_CHUNK = 1 << 24
# How each uncompressed format begins. Each pattern opens with plain bytes, which are quick to search for.
HEADERS = {
    "WAV": re.compile(rb"WAVE(?<=(?:RIF[FX]|RF64|BW64)....WAVE)", re.S),
    "W64": re.compile(rb"riff\x2e\x91\xcf\x11\xa5\xd6"),
    "AIFF": re.compile(rb"FORM....AIF[FC]", re.S),
    "CAF": re.compile(rb"caff\0\x01\0\0desc"),
    "AU": re.compile(rb"\.snd\0\0......\0\0\0|dns\...\0\0.....\0\0\0", re.S),
}
MARK_BYTES = 16
JOINED = "holds several {} files end to end: give them one at a time, or join them with sox or ffmpeg."
FLOAT_HEADER = struct.Struct("<4sI4s 4sIQQQI 4sIHHIIHHH 4sII 4sI")
MOST_RIFF_BYTES = 2**32 - 1


class WavHeader(NamedTuple):
    rate: int
    channels: int
    encoding: Encoding | None
    """None if the samples are compressed."""
    length: int
    """Of the samples in bytes, as the header claims."""


def is_wav(start: bytes) -> bool:
    return start[:4] in WAV_MARKS and start[8:12] == b"WAVE"


class JoinedError(HearwardError):
    pass


class JoinWatch:
    """Finds a second file's header, as `cat` joins them. Taken for samples, it would shift the channels."""

    def __init__(self, kind: str, label: str) -> None:
        self._kind, self._label, self._tail = kind, label, b""

    def push(self, data: bytes) -> None:
        data = self._tail + data
        if HEADERS[self._kind].search(data):
            raise JoinedError(f"{self._label} {JOINED.format(self._kind)}")
        self._tail = data[-MARK_BYTES:]


def read_wav_header(stream: IO[bytes]) -> WavHeader | None:
    """Read on from the first 12 bytes to the first sample. A damaged header gives None."""
    chunks = {}
    try:
        while (chunk := struct.unpack("<4sI", stream.read(8)))[0] != b"data":
            if chunk[1] > LONGEST_CHUNK or not chunk[0].strip(b"\0"):
                return None
            chunks[chunk[0]] = stream.read(chunk[1] + chunk[1] % 2)[:40]
        code, channels, rate, _, row, bits = struct.unpack_from("<HHIIHH", chunks[b"fmt "])
        if code == WAV_EXTENSIBLE:
            (code,) = struct.unpack_from("<H", chunks[b"fmt "], 24)
        length = struct.unpack_from("<Q", chunks[b"ds64"], 8)[0] if b"ds64" in chunks else chunk[1]
        encoding = Encoding("f" if code == WAV_FLOAT else "u" if bits == 8 else "i", row // channels, bits)
    except (struct.error, KeyError, ZeroDivisionError):
        return None
    is_plain = code in (WAV_PCM, WAV_FLOAT) and encoding in ENCODINGS.values()
    return WavHeader(rate, channels, encoding if is_plain else None, length)


def float_wav_header(samples: int) -> bytes:
    """For mono float32. Past 4 GB, which is 18 hours, a chunk that was left blank makes the file RF64."""
    size, width = 4 * samples, 4
    whole = size + FLOAT_HEADER.size - 8
    if whole < MOST_RIFF_BYTES:
        start = b"RIFF", whole, b"WAVE", b"JUNK", 28, 0, 0, 0, 0
    else:
        start = b"RF64", MOST_RIFF_BYTES, b"WAVE", b"ds64", 28, whole, size, samples, 0
        size = samples = MOST_RIFF_BYTES
    layout = b"fmt ", 18, WAV_FLOAT, 1, RATE, RATE * width, width, 8 * width, 0
    return FLOAT_HEADER.pack(*start, *layout, b"fact", 4, samples, b"data", size)


def decode(data: bytes, encoding: Encoding, channels: int) -> np.ndarray:
    """Whole rows, as (samples, channels), on the scale that libsndfile gives the same samples."""
    kind, width, bits = encoding
    if bits == 24:
        # Read each sample with the byte before it, as the top three bytes of a 32-bit number.
        samples = np.ndarray(len(data) // width, "<i4", b"\0" + data, strides=(width,)) & ~0xFF
    else:
        samples = np.frombuffer(data, f"<{kind}{width}")
    if bits == 8:
        samples = (samples.astype(np.int16) - 128 * (kind == "u")) << 8
    elif kind == "i" and bits > 16:
        samples = np.multiply(samples, np.float32(2.0**-31), dtype=np.float32)
    return samples.reshape(-1, channels)
