"""The weighted sums of the cells' direction maps, which is most of the `steered` network's work."""

import numba
import numpy as np
import torch
from torch import Tensor


def sum_maps(
    maps: Tensor, peaks: Tensor, sharpness: Tensor, sharp_trust: Tensor, plain_trust: Tensor
) -> tuple[Tensor, Tensor]:
    """Sum `maps`, as (cells, steps, directions), over cells: sharpened by a softmax, and as they are.

    `peaks`, the maps' maxima, is (cells, steps); `sharpness` is (steps, cells); each trust is
    (steps, cells, sums). Results are (steps, sums, directions).
    """
    if sharpness.requires_grad and maps.is_cpu:
        return _FusedSums.apply(maps, peaks, sharpness, sharp_trust, plain_trust)
    sharp = torch.softmax(maps * sharpness.t()[..., None], 2)
    return sharp_trust.transpose(1, 2) @ sharp.transpose(0, 1), plain_trust.transpose(1, 2) @ maps.transpose(
        0, 1
    )


class _FusedSums(torch.autograd.Function):
    """The same for training on a CPU, where storing every sharpened map takes longer than all the rest."""

    @staticmethod
    def forward(context: torch.autograd.function.FunctionCtx, *inputs: Tensor) -> tuple[Tensor, ...]:
        context.save_for_backward(*inputs)
        return tuple(map(torch.from_numpy, _forward(*_arrays(inputs))))

    @staticmethod
    def backward(
        context: torch.autograd.function.FunctionCtx, *gradients: Tensor
    ) -> tuple[Tensor | None, ...]:
        inputs = context.saved_tensors  # type: ignore[attr-defined]
        return None, None, *map(torch.from_numpy, _backward(*_arrays(inputs + gradients)))


def _arrays(tensors: tuple[Tensor, ...]) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@numba.njit(inline="always")
def _copy_step(maps: np.ndarray, step: int, out: np.ndarray) -> None:
    """Numba vectorises these loops, and not a slice assignment."""
    for cell in range(out.shape[0]):
        for index in range(out.shape[1]):
            out[cell, index] = maps[cell, step, index]


@numba.njit(inline="always", fastmath=True)
def _softmax(values: np.ndarray, peak: float, sharpness: float, out: np.ndarray) -> np.float32:
    """Write the exponentials to `out`, and return what normalises them."""
    total = np.float32(0)
    for index in range(len(values)):
        # A cubic, squared six times: unlike exp itself, this is vectorised.
        x = max((values[index] - peak) * sharpness, np.float32(-30)) * np.float32(1 / 64)
        y = np.float32(1) + x * (np.float32(1) + x * (np.float32(1 / 2) + x * np.float32(1 / 6)))
        y = (y**4) ** 4
        y = y**4
        out[index] = y
        total += y
    return np.float32(1) / total


@numba.njit(cache=True, fastmath=True)
def _forward(
    maps: np.ndarray,
    peaks: np.ndarray,
    sharpness: np.ndarray,
    sharp_trust: np.ndarray,
    plain_trust: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    cells, steps, directions = maps.shape
    sharp_sums = np.empty((steps, sharp_trust.shape[2], directions), np.float32)
    plain_sums = np.empty((steps, plain_trust.shape[2], directions), np.float32)
    plain, sharp = np.empty((cells, directions), np.float32), np.empty((cells, directions), np.float32)
    scales = np.empty((cells, 1), np.float32)
    for step in range(steps):
        _copy_step(maps, step, plain)
        for cell in range(cells):
            scales[cell, 0] = _softmax(plain[cell], peaks[cell, step], sharpness[step, cell], sharp[cell])
        sharp_sums[step] = (sharp_trust[step] * scales).T @ sharp
        plain_sums[step] = plain_trust[step].T @ plain
    return sharp_sums, plain_sums


@numba.njit(cache=True, fastmath=True)
def _backward(
    maps: np.ndarray,
    peaks: np.ndarray,
    sharpness: np.ndarray,
    sharp_trust: np.ndarray,
    plain_trust: np.ndarray,
    by_sharp_sums: np.ndarray,
    by_plain_sums: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cells, steps, directions = maps.shape
    by_sharpness = np.empty_like(sharpness)
    by_sharp_trust, by_plain_trust = np.empty_like(sharp_trust), np.empty_like(plain_trust)
    plain, sharp = np.empty((cells, directions), np.float32), np.empty((cells, directions), np.float32)
    scales = np.empty((cells, 1), np.float32)
    for step in range(steps):
        _copy_step(maps, step, plain)
        by_sharp = sharp_trust[step] @ by_sharp_sums[step]
        for cell in range(cells):
            scale = _softmax(plain[cell], peaks[cell, step], sharpness[step, cell], sharp[cell])
            # A softmax's slope in its sharpness is a covariance under that softmax.
            value = gradient = product = np.float32(0)
            for index in range(directions):
                weighted = sharp[cell, index] * plain[cell, index]
                value += weighted
                gradient += sharp[cell, index] * by_sharp[cell, index]
                product += weighted * by_sharp[cell, index]
            by_sharpness[step, cell] = scale * (product - scale * value * gradient)
            scales[cell, 0] = scale
        by_sharp_trust[step] = sharp @ by_sharp_sums[step].T * scales
        by_plain_trust[step] = plain @ by_plain_sums[step].T
    return by_sharpness, by_sharp_trust, by_plain_trust
