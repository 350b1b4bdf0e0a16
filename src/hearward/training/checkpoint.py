"""A run's latest state, from which it resumes. Loading one runs no code from it."""

import math
import pickle
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from hearward.errors import HearwardError
from hearward.methods.model import DESCRIPTION_FILE, GRAPH_FILE, LITE_FILE
from hearward.storage import RECORDS, adopt, atomic, check_replaceable
from hearward.training.task import Task

CHECKPOINT_FILE, WEIGHTS_FILE = "checkpoint.pt", "weights.npz"
CHECKPOINT_VERSION = 1


@dataclass
class Effort:
    """How far a run has come."""

    steps: int = 0
    frames: int = 0
    seconds: float = 0.0
    best_loss: float = math.inf
    best_step: int = 0
    last_frames: int = 0
    """The frames of the last update."""


def read_checkpoint(out: Path) -> dict[str, Any] | None:
    path = out / CHECKPOINT_FILE
    if not path.exists():
        return None
    try:
        checkpoint = torch.load(path, "cpu", weights_only=True)
        version, _ = checkpoint["format_version"], checkpoint["settings"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, TypeError, IndexError) as error:
        raise HearwardError(f"{path} is not a readable checkpoint.") from error
    if version > CHECKPOINT_VERSION:
        raise HearwardError(f"{path} was made by a newer hearward; upgrade to resume it.")
    return checkpoint


def save_checkpoint(task: Task, optimizers: list[torch.optim.Optimizer], effort: Effort, out: Path) -> None:
    checkpoint = {
        "format_version": CHECKPOINT_VERSION,
        "settings": task.settings,
        "progress": asdict(effort),
        "network": task.network.state_dict(),
        "optimizers": [optimizer.state_dict() for optimizer in optimizers],
    }
    # `resume` has made sure that what is there is this run's.
    with atomic(out / CHECKPOINT_FILE) as path:
        torch.save(checkpoint, path)


def resume(task: Task, optimizers: list[torch.optim.Optimizer], out: Path) -> Effort:
    """Load the run in `out`, if there is one. Refuse a folder where training would overwrite a file."""
    checkpoint, model = (
        read_checkpoint(out),
        [out / name for name in (DESCRIPTION_FILE, GRAPH_FILE, LITE_FILE, WEIGHTS_FILE)],
    )
    if checkpoint is None:
        if model[0].exists():
            raise HearwardError(
                f"{out} holds a model but no checkpoint to resume: train into another folder."
            )
        check_replaceable(*model)
        return Effort()
    settings = checkpoint["settings"]
    if changed := sorted(
        name for name in settings | task.settings if settings.get(name) != task.settings.get(name)
    ):
        raise HearwardError(
            f"{out} holds a run with another {', '.join(changed)}: train into another folder."
        )
    try:
        task.network.load_state_dict(checkpoint["network"])
    except RuntimeError as error:
        raise HearwardError(f"{out} holds a run of another network: train into another folder.") from error
    for optimizer, state in zip(optimizers, checkpoint["optimizers"], strict=True):
        optimizer.load_state_dict(state)
    effort = Effort(**checkpoint["progress"])
    effort.last_frames = effort.last_frames or effort.frames // max(effort.steps, 1)
    # A run that was copied without its hidden notes is known by its checkpoint.
    if effort.best_step and not (out / RECORDS).exists():
        for path in filter(Path.is_file, model):
            adopt(path)
    check_replaceable(*model)
    return effort
