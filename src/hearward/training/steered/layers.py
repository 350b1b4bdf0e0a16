"""The parts that the `steered` network is built of.

A tensor's leading axes are its rows: (steps, streams) in training, and (steps,) in a graph. Only these parts
know which. No shape here has two lengths that depend on the array, so that one graph serves them all.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hearward.methods.steering import AZIMUTHS

# Neighbouring azimuths hear nearly the same, so two share a memory. With four, more talkers were missed.
SECTOR = 2
SECTORS = AZIMUTHS // SECTOR

Activation = Callable[[Tensor], Tensor]


def rows_of(values: Tensor, axes: int) -> list[int]:
    """The shape of the rows before the last `axes` axes, for any number of steps."""
    return [-1, *values.shape[1:]][: values.ndim - axes]


def reshaped(values: Tensor, axes: int, *shape: int) -> Tensor:
    """With the last `axes` axes in another shape."""
    return values.reshape(*rows_of(values, axes), *shape)


def dense(values: Tensor, weight: Tensor, bias: Tensor, activation: Activation = lambda same: same) -> Tensor:
    """A layer on (rows, places, features). The bias may differ by place, and by row."""
    flat, shape = values.reshape(-1, weight.shape[1]), (-1, *map(int, values.shape[1:-1]), weight.shape[0])
    if bias.shape[:-1] in ((), (1,), values.shape[:-1]):
        bias = bias.reshape(-1, weight.shape[0]) if bias.ndim > 2 else bias
        return activation(torch.addmm(bias, flat, weight.t())).reshape(shape)
    return activation((flat @ weight.t()).reshape(shape) + bias)


def per_band(cells: Tensor, matrices: Tensor) -> Tensor:
    """Multiply (rows, bands, features) by each band's own matrix."""
    by_band = cells.flatten(0, -3).transpose(0, 1) @ matrices
    return (
        by_band.transpose(0, 1) if cells.ndim == 3 else by_band.transpose(0, 1).unflatten(0, cells.shape[:2])
    )


def round_the_circle(values: Tensor, reach: int, axis: int) -> Tensor:
    """With the values of each end again beyond the other."""
    length = int(values.shape[axis])
    return torch.cat(
        [values.narrow(axis, length - reach, reach), values, values.narrow(axis, 0, reach)], axis
    )


def earlier(values: Tensor, last: Tensor) -> Tensor:
    """Each step's values of the step before."""
    return torch.cat([last[None], values[:-1]])


def latest(values: Tensor, state: Tensor) -> Tensor:
    """The values of the last step, to be the next `state`."""
    return values if values.ndim == state.ndim else values[-1]


class Remembered(NamedTuple):
    outputs: Tensor
    last_output: Tensor
    last_cell: Tensor


class Memory(nn.Module):
    """An LSTM over the steps for each place of (rows, places, width)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width)
        # Start with memories of many lengths, from one step to about two seconds.
        keep = torch.linspace(0, 4, width)
        self.lstm.get_parameter("bias_ih_l0").data[: 2 * width] = torch.cat([-0.5 * keep, keep])

    def forward(self, values: Tensor, output: Tensor, cell: Tensor) -> Remembered:
        if values.ndim == 3:
            outputs, last = self.lstm(values, (output[None], cell[None]))
        else:
            outputs, last = self.lstm(
                values.flatten(1, 2), (output.flatten(0, 1)[None], cell.flatten(0, 1)[None])
            )
            outputs = outputs.reshape(values.shape)
        return Remembered(outputs, *(each.reshape(*map(int, cell.shape)) for each in last))


class Neighbours(nn.Linear):
    """The weights of a convolution round the circle, over three sectors: a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(3 * inputs, outputs)

    def gather(self, values: Tensor) -> Tensor:
        """Each sector's inputs, from (rows, azimuths or sectors, features)."""
        if values.shape[-2] != SECTORS:
            values = reshaped(values, 2, SECTORS, self.in_features // 3)
        around = round_the_circle(values, 1, values.ndim - 2)
        return torch.cat([around[..., :-2, :], values, around[..., 2:, :]], -1)


class Overview(nn.Linear):
    """What every sector learns of the whole circle, and of the spectrum and the array."""

    def __init__(self, width: int, context: int) -> None:
        super().__init__(2 * width + context, width)

    def forward(self, sectors: Tensor, context: Tensor, array: Tensor) -> Tensor:  # type: ignore[override]
        heard = torch.cat([sectors.mean(-2, keepdim=True), sectors.amax(-2, keepdim=True), context], -1)
        count = int(heard.shape[-1])
        return dense(heard, self.weight[:, :count], dense(array, self.weight[:, count:], self.bias))
