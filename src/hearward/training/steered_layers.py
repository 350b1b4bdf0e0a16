"""The parts that the `steered` network is built of. Rows are as in `steered_features.py`."""

import torch
from torch import Tensor, nn

from hearward.methods.steering import AZIMUTHS

# Neighbouring azimuths hear nearly the same, so two share a memory. With four, more talkers were missed.
SECTOR = 2
SECTORS = AZIMUTHS // SECTOR


class Memory(nn.Module):
    """An LSTM over time for each of `places`. Its state is (streams, 2, places, width)."""

    def __init__(self, places: int, width: int) -> None:
        super().__init__()
        self.places, self.width = places, width
        self.lstm = nn.LSTM(width, width)
        # Start with memories of many lengths, from one step to about two seconds.
        keep = torch.linspace(0, 4, width)
        self.lstm.get_parameter("bias_ih_l0").data[: 2 * width] = torch.cat([-0.5 * keep, keep])

    def forward(self, rows: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """`rows` is (rows, places, width)."""
        streams, shape = int(state.shape[0]), (self.places, self.width)
        steps = rows.reshape(streams, -1, *shape).transpose(0, 1)
        steps = steps.reshape(-1, streams * self.places, self.width)
        hidden, cell = state.transpose(0, 1).reshape(2, -1, self.width).split(1)
        steps, last = self.lstm(steps, (hidden.contiguous(), cell.contiguous()))
        rows = steps.reshape(-1, streams, *shape).transpose(0, 1).reshape(-1, *shape)
        return rows, torch.cat(last).reshape(2, streams, *shape).transpose(0, 1)


class Neighbours(nn.Linear):
    """A convolution round the circle, over three sectors. Its weights are a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(3 * inputs, outputs)

    def forward(self, values: Tensor) -> Tensor:
        """From (rows, azimuths or sectors, anything) to (rows, sectors, outputs)."""
        sectors = values.reshape(-1, SECTORS, self.in_features // 3)
        padded = torch.cat([sectors[:, -1:], sectors, sectors[:, :1]], 1)
        around = torch.cat([padded[:, :-2], sectors, padded[:, 2:]], 2).reshape(-1, self.in_features)
        return super().forward(around).reshape(-1, SECTORS, self.out_features)


class Overview(nn.Linear):
    """What every sector learns of the whole circle, and of the spectrum and the array."""

    def __init__(self, width: int, context: int) -> None:
        super().__init__(2 * width + context, width)

    def forward(self, sectors: Tensor, context: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(torch.cat([sectors.mean(1), sectors.amax(1), context], 1))[:, None]


def add_to_streams(rows: Tensor, constants: Tensor) -> Tensor:
    """Add each stream's constants to all its rows."""
    shape = [int(size) for size in constants.shape]
    return (rows.reshape(shape[0], -1, *shape[1:]) + constants[:, None]).reshape(-1, *shape[1:])
