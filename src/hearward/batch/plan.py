"""Which recordings there are, where each result goes, and which are done already."""

import hashlib
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import soundfile

from hearward.audio.files import channel_pattern, natural_order
from hearward.batch.jobs import Job, Settings
from hearward.errors import HearwardError
from hearward.formats import writer_class
from hearward.storage import atomic

AUDIO_NAME = re.compile(r"(?i)[^.].*\.(wave?|bwf|rf64|w64|flac|og[ga]|opus|mp3|aif[fc]?|au|caf|sph)")
# In this folder of the output, a stamp for each result tells what it is made from, and how.
STAMPS = ".hearward"


def find_recordings(inputs: Sequence[Path]) -> list[tuple[Path, ...]]:
    """Each recording's files. Mono files whose names differ only in a number are one recording."""
    files = set()
    for given in inputs:
        if not given.is_dir():
            files.add(given)
        for folder, folders, names in os.walk(given, onerror=_refuse_unreadable) if given.is_dir() else ():
            folders[:] = [name for name in folders if not name.startswith(".")]
            files |= {Path(folder, name) for name in names if AUDIO_NAME.fullmatch(name)}
    groups = defaultdict(list)
    for file in sorted(files, key=natural_order):
        groups[channel_pattern(file)].append(file)
    recordings = []
    for group in groups.values():
        mono = [file for file in group if len(group) > 1 and _is_mono(file)]
        recordings += [tuple(mono)] * bool(mono) + [(file,) for file in sorted(set(group) - set(mono))]
    return recordings


def plan(inputs: Sequence[Path], out: Path, settings: Settings) -> tuple[list[Job], list[Job]]:
    """The jobs to do, and those that are done. A result made in another way is removed."""
    inputs = [Path(os.path.abspath(path)) for path in inputs]  # noqa: PTH100 (resolving would rename links)
    recordings = find_recordings(inputs)
    if not recordings:
        raise HearwardError(f"There are no audio files in {', '.join(map(str, inputs))}.")
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in inputs])
    names = [(channel_pattern(files[0]) if files[1:] else files[0]).relative_to(root) for files in recordings]
    # Some file systems take Talk.csv and talk.csv for one file.
    stems = Counter(str(name.with_suffix("")).casefold() for name in names)
    suffix = writer_class(settings.format).suffix
    taken: set[str] = set()
    to_do: list[Job] = []
    done: list[Job] = []
    for files, name in zip(recordings, names, strict=True):
        stamp = {"files": list(map(str, files)), "versions": list(map(_version, files))}
        stamp |= {"settings": [settings.fingerprint]}
        stem = name.with_suffix("")
        choices = [f"{stem}{suffix}"] * (stems[str(stem).casefold()] == 1) + [f"{name}{suffix}"]
        choices += [f"{stem}-{hashlib.sha256(os.fsencode(files[0])).hexdigest()[:8]}{suffix}"]
        choice = next(
            (one for one in choices if one.casefold() not in taken and _is_ours(out, one, files)), None
        )
        if choice is None:
            raise HearwardError(f"{out / choices[-1]} is in the way: move it, or choose another --out.")
        taken.add(choice.casefold())
        job = Job(files, out / choice, out / STAMPS / f"{choice}.work")
        if _read_stamp(out, choice) != stamp:
            # Removed before the stamp changes, so that no stamp ever vouches for an older result.
            job.result.unlink(missing_ok=True)
            with atomic(out / STAMPS / f"{choice}.stamp") as scratch:
                scratch.write_text(json.dumps(stamp))
        (done if job.result.exists() else to_do).append(job)
    # The longest go first, so that no worker is left with a long one at the end.
    return sorted(to_do, key=lambda job: -sum((_version(file) or [0])[0] for file in job.files)), done


def _refuse_unreadable(error: OSError) -> None:
    raise HearwardError(f"The folder {error.filename} cannot be read.") from error


def _is_mono(file: Path) -> bool:
    try:
        with soundfile.SoundFile(os.fsencode(file) if os.name != "nt" else file) as sound:
            return sound.channels == 1
    except (soundfile.SoundFileError, TypeError):
        return False


def _version(file: Path) -> list[int] | None:
    return [file.stat().st_size, file.stat().st_mtime_ns] if file.exists() else None


def _read_stamp(out: Path, name: str) -> dict | None:
    try:
        return json.loads((out / STAMPS / f"{name}.stamp").read_bytes())
    except (OSError, ValueError):
        return None


def _is_ours(out: Path, name: str, files: tuple[Path, ...]) -> bool:
    """Whether a result may take this name: it is free, or holds an earlier result for the same recording."""
    stamp = _read_stamp(out, name)
    return not os.path.lexists(out / name) or (stamp is not None and str(files[0]) in stamp["files"])
