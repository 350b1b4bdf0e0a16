"""Data that stays on the training device, so that a whole batch of it is fetched by one index."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

Key = TypeVar("Key", bound=Hashable)


def send(values: np.ndarray, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """A copy from memory that is not pinned would make the host wait for all that a GPU has yet to do."""
    tensor = torch.from_numpy(values).to(dtype=dtype)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


class Shelf(Generic[Key]):
    """Each row of `rows` is loaded on first use and padded with zeros. The longest unused makes way."""

    def __init__(self, load: Callable[[Key], np.ndarray], shape: Sequence[int], device: torch.device) -> None:
        self.rows = torch.empty(tuple(shape), dtype=torch.half, device=device)
        self._load = load
        self._slots: OrderedDict[Key, int] = OrderedDict()

    def slots(self, keys: Sequence[Key]) -> Tensor:
        """Where these are in `rows`, which must be able to hold them all at once."""
        for key in filter(self._slots.__contains__, keys):
            self._slots.move_to_end(key)
        if missing := [key for key in dict.fromkeys(keys) if key not in self._slots]:
            with ThreadPoolExecutor(torch.get_num_threads()) as threads:
                self._put(missing, list(threads.map(self._load, missing)))
        return self._held(keys)

    def take(self, keys: Sequence[Key]) -> Tensor:
        """The rows themselves, however many."""
        size = len(self.rows)
        return torch.cat([self.rows[self.slots(keys[at : at + size])] for at in range(0, len(keys), size)])

    def _put(self, keys: list[Key], loaded: list[np.ndarray]) -> None:
        rows = torch.zeros(len(keys), *self.rows.shape[1:], dtype=torch.half)
        for key, row, values in zip(keys, rows, loaded, strict=True):
            row[: len(values)] = torch.from_numpy(values)
            is_full = len(self._slots) == len(self.rows)
            self._slots[key] = self._slots.popitem(last=False)[1] if is_full else len(self._slots)
        self.rows[self._held(keys)] = send(rows.numpy(), self.rows.device)

    def _held(self, keys: Sequence[Key]) -> Tensor:
        return send(np.array([self._slots[key] for key in keys]), self.rows.device)
