"""Recordings on disk or on standard input, each given to the reader of its format."""

import io
import math
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from hearward.arrays import MicArray
from hearward.audio.lossless import Samples, is_cut_caf, read_lossless, read_samples
from hearward.audio.mono_files import in_channel_order, side_by_side
from hearward.audio.pcm import Encoding, JoinedError
from hearward.audio.recording import Losses, Opener, Recording
from hearward.errors import HearwardError
from hearward.printable import printable

AudioFiles = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

STDIN = Path("-")
# A file is known by its first bytes, since names lie. MP3 and AAC need have no mark at all.
LOSSLESS_MARK = re.compile(rb"(RIF[FX]|RF64|BW64)....WAVE|riff|fLaC|FORM|caff|\.snd|dns\.|NIST_1A", re.S)
COMPRESSED_MARK = re.compile(rb"OggS|ID3|\x1aE\xdf\xa3|....(ftyp|moov|mdat|wide)|RIFF....AVI ", re.S)
RAW_SUFFIX = re.compile(r"(?i)\.(raw|pcm)")
COMPRESSED_SUFFIX = re.compile(
    r"(?i)\.(og[gav]|opus|mp[234]|m4[abv]|aac|mov|3gp|mk[av]|webm|avi|wm[av]|e?ac3|wv|ape|tta|mxf|m?2?ts|mpe?g|flv)"
)
LOSSLESS_SUFFIX = re.compile(r"(?i)\.(wave?|bwf|rf64|w64|flac|aif[fc]?|au|snd|caf|sph)")


@contextmanager
def open_recording(files: AudioFiles, array: MicArray | None = None) -> Iterator[Recording]:
    """One audio file, `-` for standard input, or one mono file for each channel.

    Raw samples are read as the `array`'s ODAS file describes them.
    """
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else [Path(file) for file in files]
    if not paths:
        raise HearwardError("No audio file was given.")
    paths = in_channel_order(paths)
    with ExitStack() as stack:
        parts = [_open(path, array, stack) for path in paths]
        yield parts[0] if len(parts) == 1 else side_by_side(paths, parts)


def has_audio_suffix(path: Path) -> bool:
    return any(kind.fullmatch(path.suffix) for kind in (LOSSLESS_SUFFIX, COMPRESSED_SUFFIX, RAW_SUFFIX))


def peek(path: Path) -> Recording:
    """A file on disk, opened without a word about its flaws: those are for whoever reads it next."""
    return _read(_opener(path), path, None, Losses(str(path), is_quiet=True))


def _open(path: Path, array: MicArray | None, stack: ExitStack) -> Recording:
    losses = Losses("standard input" if path == STDIN else str(path))
    try:
        if path != STDIN and path.is_file():
            return _read(_opener(path), path, array, losses)
        # Readers need to seek, in FLAC and in any header that was written to a pipe.
        pipe = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(pipe, spool)
        return _read(lambda: _Cursor(spool), path, array, losses)  # type: ignore[arg-type, return-value]
    except OSError as error:
        raise HearwardError(f"{losses.label} cannot be read: {str(error.strerror).lower()}.") from error


def _opener(path: Path) -> Opener:
    # By descriptor, so that no library takes the name for a format, or trips over its encoding.
    return lambda: io.FileIO(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)))


def _read(open_file: Opener, path: Path, array: MicArray | None, losses: Losses) -> Recording:
    name = "stdin" if path == STDIN else printable(path.stem)
    with open_file() as file:
        start, size = file.read(12), file.seek(0, 2)
    if not size:
        raise HearwardError(f"{losses.label} is not audio that can be read (it is empty).")
    is_marked = COMPRESSED_MARK.match(start) or LOSSLESS_MARK.match(start)
    if not is_marked and (
        RAW_SUFFIX.fullmatch(path.suffix) or (_has_raw(array) and not has_audio_suffix(path))
    ):
        return read_samples(open_file, name, _raw_samples(array, size, losses))
    is_compressed = is_marked or _has_frame_sync(start) or COMPRESSED_SUFFIX.fullmatch(path.suffix)
    if LOSSLESS_MARK.match(start) or not is_compressed:
        try:
            return read_lossless(open_file, name, losses)
        except JoinedError:
            raise
        except HearwardError:
            # libsndfile refuses a CAF file that holds AAC, was written to a pipe, or is cut short.
            if not start.startswith(b"caff"):
                raise
        if is_cut_caf(open_file):
            losses.say("is cut short: it ends before the length that its header gives.")
    from hearward.audio.compressed import read_compressed

    return read_compressed(open_file, name, losses, array.aperture_m if array else math.inf)


def _has_frame_sync(start: bytes) -> bool:
    return start >= b"\xff\xe0"


def _has_raw(array: MicArray | None) -> bool:
    return bool(array and array.stream_rate and array.stream_bits)


def _raw_samples(array: MicArray | None, size: int, losses: Losses) -> Samples:
    if not array or not array.stream_rate or not array.stream_bits:
        raise HearwardError(
            f"{losses.label} has no header to tell its rate, bits and channels: give the ODAS .cfg file "
            "that it was recorded with as the array, or convert it to WAV."
        )
    encoding = Encoding("i", array.stream_bits // 8, array.stream_bits)
    if size % (array.stream_width * encoding.width):
        losses.say(
            f"ends part of the way through a row of {array.stream_width} channels of {encoding.bits} bits: "
            "it is cut short, or was recorded with other settings."
        )
    return Samples(0, array.stream_rate, array.stream_width, encoding)


class _Cursor(io.RawIOBase):
    """One reader's own place in a file that has no name to open it again by."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = 0) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
