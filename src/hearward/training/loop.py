"""The training loop for every network: progress, validation, the best snapshot, and resuming."""

import itertools
import logging
import math
import pickle
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from hearward.errors import HearwardError
from hearward.methods.model import DESCRIPTION_FILE
from hearward.storage import atomic
from hearward.training.task import Piece, Task

CHECKPOINT_FILE = "checkpoint.pt"
CHECKPOINT_VERSION = 1
READ_EVERY_S = 1.0

log = logging.getLogger("hearward")


@dataclass
class Progress:
    steps: int = 0
    frames: int = 0
    seconds: float = 0.0
    best_loss: float = math.inf
    best_step: int = 0


class Batches(Dataset):
    """Each process and step has its own seed, so no two draw the same scenes, and a resumed run goes on."""

    def __init__(self, task: Task, seed: int, rank: int) -> None:
        self.task, self.seed, self.rank = task, seed, rank

    def __getitem__(self, step: int) -> Sequence[Piece]:
        return self.task.batch(np.random.default_rng([self.seed, self.rank, step]))


@contextmanager
def _without_subnormals() -> Iterator[None]:
    """Adam's averages for idle units decay into subnormal numbers, which are many times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_subnormals()
def train(
    task: Task,
    out: Path,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    workers: int = 0,
    validate_every_s: float = 300,
) -> Progress:
    """Train until `steps` or `minutes`, earlier runs in `out` included, and leave the best snapshot there."""
    if steps is None and minutes is None:
        raise HearwardError("Training needs a limit: give a number of steps or of minutes.")
    if has_gpu := torch.cuda.is_available():
        torch.set_float32_matmul_precision("high")
    accelerator = Accelerator(cpu=not has_gpu)
    task.network.to(accelerator.device)
    optimizers = task.optimizers()
    rates = [[group["lr"] for group in optimizer.param_groups] for optimizer in optimizers]
    progress = _resume(task, optimizers, out)
    network = accelerator.prepare(task.network)
    leads = accelerator.is_main_process
    torch.manual_seed(seed + accelerator.process_index + 1000 * progress.steps)
    dataset = Batches(task, seed, accelerator.process_index)
    numbers = itertools.count(progress.steps)
    batches = iter(DataLoader(dataset, None, sampler=numbers, num_workers=workers, pin_memory=has_gpu))

    def share_done() -> float:
        share = max(progress.steps / (steps or math.inf), progress.seconds / 60 / (minutes or math.inf))
        if accelerator.num_processes == 1:
            return share
        # Clocks differ, and all processes must agree on the rate and on when to stop.
        return float(
            accelerator.reduce(torch.tensor(share, dtype=torch.float64, device=accelerator.device), "mean")
        )

    done = share_done()
    started = time.monotonic() - progress.seconds
    validated_s = read_s = progress.seconds
    unread: list[torch.Tensor] = []
    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with (
        SummaryWriter(out / "tensorboard", purge_step=progress.steps + 1)
        if leads
        else nullcontext() as curves,
        tqdm(total=1, initial=min(done, 1), bar_format=layout, disable=None if leads else True) as bar,
    ):
        while done < 1:
            factor = task.learning_rate_factor(progress.steps, done)
            for optimizer, group_rates in zip(optimizers, rates, strict=True):
                for group, rate in zip(optimizer.param_groups, group_rates, strict=True):
                    group["lr"] = rate * factor
            unread.append(_update(task, accelerator, network, optimizers, next(batches)))
            progress.steps += 1
            progress.frames += task.frames_per_step * accelerator.num_processes
            progress.seconds = time.monotonic() - started
            done = share_done()
            validates = done >= 1 or progress.seconds - validated_s >= validate_every_s
            # Reading a loss waits for a GPU, which then idles: so read many at once.
            if not validates and progress.seconds - read_s < READ_EVERY_S:
                continue
            losses, unread, read_s = _finite(unread), [], progress.seconds
            if curves is None:
                continue
            for step, loss in enumerate(losses, progress.steps - len(losses) + 1):
                curves.add_scalar("loss/training", loss, step)
            bar.set_postfix(step=progress.steps, loss=f"{np.mean(losses):.4f}", refresh=False)
            bar.update(min(done, 1) - bar.n)
            if validates:
                with bar.external_write_mode():
                    validation_loss = _validate_and_save(task, optimizers, progress, out, accelerator.device)
                curves.add_scalar("loss/validation", validation_loss, progress.steps)
                validated_s = time.monotonic() - started
    accelerator.wait_for_everyone()
    return progress


def _on(device: torch.device, piece: Piece) -> Piece:
    return send_to_device(piece, device, non_blocking=True)


def _update(
    task: Task,
    accelerator: Accelerator,
    network: torch.nn.Module,
    optimizers: list[torch.optim.Optimizer],
    pieces: Sequence[Piece],
) -> torch.Tensor:
    losses = []
    for index, piece in enumerate(pieces, 1):
        with nullcontext() if index == len(pieces) else accelerator.no_sync(network):
            loss = task.loss(network, _on(accelerator.device, piece)) / len(pieces)
            accelerator.backward(loss)
        losses.append(loss.detach())
    if task.max_gradient_norm:
        accelerator.clip_grad_norm_(network.parameters(), task.max_gradient_norm)
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()
    return torch.stack(losses).sum()


def _finite(losses: list[torch.Tensor]) -> list[float]:
    values = torch.stack(losses).tolist()
    if not all(map(math.isfinite, values)):
        raise HearwardError("Training stopped because the loss is not finite; the last checkpoint is intact.")
    return values


def _validate_and_save(
    task: Task, optimizers: list[torch.optim.Optimizer], progress: Progress, out: Path, device: torch.device
) -> float:
    task.network.eval()
    with torch.no_grad():
        loss = float(
            np.mean([task.loss(task.network, _on(device, piece)).item() for piece in task.validation()])
        )
    task.network.train()
    if loss < progress.best_loss:
        progress.best_loss, progress.best_step = loss, progress.steps
        budget = {
            "steps": progress.steps,
            "frames": progress.frames,
            "minutes": round(progress.seconds / 60, 1),
        }
        task.export(out, task.settings | budget | {"validation_loss": loss})
    checkpoint = {
        "format_version": CHECKPOINT_VERSION,
        "settings": task.settings,
        "progress": asdict(progress),
        "network": task.network.state_dict(),
        "optimizers": [optimizer.state_dict() for optimizer in optimizers],
    }
    with atomic(out / CHECKPOINT_FILE) as path:
        torch.save(checkpoint, path)
    log.info("step %d: validation loss %.5f, best %.5f", progress.steps, loss, progress.best_loss)
    return loss


def _resume(task: Task, optimizers: list[torch.optim.Optimizer], out: Path) -> Progress:
    path = out / CHECKPOINT_FILE
    if not path.exists():
        if (out / DESCRIPTION_FILE).exists():
            raise HearwardError(
                f"{out} holds a model but no checkpoint to resume: train into another folder."
            )
        return Progress()
    try:
        checkpoint = torch.load(path, "cpu", weights_only=True)
        version, settings = checkpoint["format_version"], checkpoint["settings"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, TypeError, IndexError) as error:
        raise HearwardError(f"{path} is not a readable checkpoint.") from error
    if version > CHECKPOINT_VERSION:
        raise HearwardError(f"{path} was made by a newer hearward; upgrade to resume it.")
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
    progress = Progress(**checkpoint["progress"])
    log.info("resuming after step %d", progress.steps)
    return progress
