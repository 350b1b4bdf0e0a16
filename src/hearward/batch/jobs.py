"""What a batch does to each recording, and one try at it, in a process on this machine or another."""

import hashlib
import json
import logging
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.audio.files import open_recording
from hearward.audio.recording import Recording
from hearward.errors import HearwardError
from hearward.locator import Locator
from hearward.methods import CLASSICAL, Method
from hearward.methods.model import ANY_SOUND_MODEL, DEFAULT_MODEL, DESCRIPTION_FILE, GRAPH_FILE
from hearward.settings import Settings
from hearward.tracking import hindsight
from hearward.version import __version__

MOST_WARNINGS = 20

PathFor = Callable[[str], Path]
"""Gives the path at which to write the file with that ending, such as ".csv" or ".clips/1.wav"."""


class Job(ABC):
    """The work to do on each recording. It is pickled for the workers."""

    suffix: str
    """The ending of the main file, which every recording's result has."""

    def __init__(self, array: MicArray, settings: Settings | None, *facts: object) -> None:
        """`facts` are whatever else the result depends on."""
        settings = settings or Settings()
        if isinstance(settings.method, Method):
            raise HearwardError("A batch takes its method by name, or a model's folder.")
        # Bad settings are refused once, and not for each recording.
        Locator(array, settings=settings)
        self.array = array
        self.settings = replace(settings, model=settings.model and Path(settings.model).absolute())
        if settings.offline:
            facts += (hashlib.sha256(hindsight.WEIGHTS_FILE.read_bytes()).hexdigest(),)
        described = __version__, replace(array, name=""), replace(settings, model=None), facts
        self.fingerprint = self.digest(json.dumps(described, default=_plain))
        """Changes with anything that could change a result."""

    @abstractmethod
    def run(self, recording: Recording, place: PathFor, progress: bool) -> None:
        """Write the recording's files. They reach the output folder only if this returns."""

    def file_name(self, stem: str, ending: str) -> str:
        """Where a file goes in the output folder."""
        return stem + ending

    def digest(self, facts: str) -> str:
        """A hash of the facts and of the weights of each model that may run."""
        digest, settings = hashlib.sha256(facts.encode()), self.settings
        folders = [] if settings.method in CLASSICAL else [settings.model or DEFAULT_MODEL]
        if settings.sounds == "any":
            folders += [DEFAULT_MODEL, ANY_SOUND_MODEL]
        for folder in folders:
            for name in GRAPH_FILE, DESCRIPTION_FILE:
                digest.update(Path(folder, name).read_bytes())
        return digest.hexdigest()


class Ticket(NamedTuple):
    """One recording of a batch."""

    files: tuple[Path, ...]
    versions: tuple[tuple[int, int] | None, ...]
    """Each file's size and time before it is read. None for a pipe."""
    stems: tuple[str, ...]
    """What its result may be named after, best first."""
    workspace: Path
    """A folder for unfinished files, which a killed worker may leave behind."""


class Attempt(NamedTuple):
    ticket: Ticket
    error: str | None = None
    files: tuple[tuple[str, Path], ...] = ()
    """The finished files, still in the workspace, by their endings."""
    warnings: tuple[str, ...] = ()


def attempt(ticket: Ticket, job: Job, progress: bool = False) -> Attempt:
    """Never raises: one bad file must not stop the rest."""
    files: dict[str, Path] = {}

    def place(ending: str) -> Path:
        # Unique, since a cluster may run a ticket twice at once.
        scratch = ticket.workspace / f"{os.urandom(8).hex()}.partial{Path('_' + ending).suffix}"
        ticket.workspace.mkdir(exist_ok=True)
        return files.setdefault(ending, scratch)

    try:
        if not ticket.workspace.parent.is_dir():
            raise HearwardError("Its worker does not see the output folder, which must be shared.")
        with open_recording(ticket.files, job.array) as recording:
            job.run(recording, place, progress)
    except (HearwardError, OSError) as problem:
        return Attempt(ticket, str(problem))
    except Exception as problem:
        return Attempt(ticket, repr(problem))
    return Attempt(ticket, files=tuple((ending, path) for ending, path in files.items() if path.exists()))


def attempt_remotely(ticket: Ticket, job: Job) -> Attempt:
    """In a worker, whose warnings must be carried back to the user."""
    heard, thread = BufferingHandler(1 << 30), threading.get_ident()
    heard.addFilter(lambda record: record.thread == thread and len(heard.buffer) < MOST_WARNINGS)
    logging.getLogger("hearward").addHandler(heard)
    try:
        return attempt(ticket, job)._replace(warnings=tuple(record.getMessage() for record in heard.buffer))
    finally:
        logging.getLogger("hearward").removeHandler(heard)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return repr(value)
