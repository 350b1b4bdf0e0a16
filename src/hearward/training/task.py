"""What the training loop needs to know about one kind of network."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch

Piece = TypeVar("Piece")
"""Part of a batch, small enough for one forward and backward pass: tensors, in any dicts and lists."""


class Task(ABC, Generic[Piece]):
    network: torch.nn.Module
    settings: dict[str, Any]
    """Plain values that define the run. A checkpoint is resumed only under the same ones."""
    frames_per_step: int
    max_gradient_norm: float | None = None

    @abstractmethod
    def optimizers(self) -> list[torch.optim.Optimizer]: ...

    def learning_rate_factor(self, step: int, progress: float) -> float:
        """What to multiply the optimisers' rates by. `progress` runs from 0 to 1 over the budget."""
        return 1.0

    @abstractmethod
    def batch(self, rng: np.random.Generator) -> Sequence[Piece]:
        """The pieces of one update, of equal weight. It may run in a worker process."""

    @abstractmethod
    def validation(self) -> Iterable[Piece]:
        """The same pieces every time, from scenes that training never draws."""

    @abstractmethod
    def loss(self, network: torch.nn.Module, piece: Piece) -> torch.Tensor:
        """The mean loss. Call `network`, which may be a data-parallel wrapper of `self.network`, once."""

    @abstractmethod
    def export(self, folder: Path, training: dict[str, Any]) -> None:
        """Write the network as a model, with `training` in its description."""
