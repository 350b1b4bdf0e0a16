"""The post-filter's network. It starts as the untrained post-filter, and learns a correction to it.

Cells are taken in bands of 8. One LSTM follows the whole spectrum, and another, whose weights they all
share, follows each pair of bands. What they know sets a small function that each cell applies to its clues.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hearward.separation.cells import CELLS
from hearward.separation.clues import CELL_CLUES, FRAME_CLUES, LOG_SCALE

BANDS = 32
WHOLE_STATE, BAND_STATE = (2, 48), (2, BANDS // 2, 32)
BAND_CELLS = CELLS // BANDS
# ONNX Runtime works on 16 outputs at a time, so a width just over a multiple of that wastes time.
BAND_WIDTH, SUMMARY_WIDTH, CELL_WIDTH = 32, 8, 12
# A beam passes some frequencies too weakly, so a gain may be over 1.
MOST_GAIN = 1.5


class Carried(NamedTuple):
    """Each LSTM's output and cell, along the second axis."""

    whole: Tensor
    bands: Tensor

    @classmethod
    def zeros(cls, tracks: int, device: torch.device | None = None) -> "Carried":
        return cls(*(torch.zeros(tracks, *shape, device=device) for shape in (WHOLE_STATE, BAND_STATE)))


class PostFilterNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        whole, pair = WHOLE_STATE[-1], BAND_STATE[-1]
        self.read_band = nn.Linear(BAND_CELLS * CELL_CLUES, BAND_WIDTH)
        self.read_frame = nn.Linear(FRAME_CLUES, BAND_WIDTH, bias=False)
        self.band_biases = nn.Parameter(torch.zeros(BANDS, BAND_WIDTH))
        self.summarise = nn.Linear(BAND_WIDTH, SUMMARY_WIDTH)
        self.follow_whole = nn.LSTM(BANDS * SUMMARY_WIDTH, whole)
        self.hand_out = nn.Linear(whole, BANDS * SUMMARY_WIDTH)
        self.mix = nn.Linear(BAND_WIDTH + 4 * SUMMARY_WIDTH, BAND_WIDTH)
        self.follow_band = nn.LSTM(2 * BAND_WIDTH, pair)
        self.join = nn.Linear(BAND_WIDTH + pair // 2, BAND_WIDTH)
        self.read_cell = nn.Linear(CELL_CLUES, CELL_WIDTH, bias=False)
        # A threshold and a weight for each of a cell's hinges, and an offset for each cell.
        self.set_cells = nn.Linear(BAND_WIDTH, 2 * CELL_WIDTH + BAND_CELLS)
        nn.init.zeros_(self.set_cells.weight[CELL_WIDTH:])
        nn.init.zeros_(self.set_cells.bias)

    def forward(
        self, cell_clues: Tensor, frame_clues: Tensor, whole: Tensor, bands: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From `Beamed`'s clues and a `Carried` to gains, as (tracks, frames, cells), and the next state."""
        tracks, frames = cell_clues.shape[:2]
        # A row for each band of each track in each frame: ONNX Runtime fuses a layer only if it is flat.
        cells = cell_clues.flatten(2).transpose(0, 1).reshape(-1, CELL_CLUES, CELLS).transpose(1, 2)
        cells = cells.reshape(-1, BAND_CELLS * CELL_CLUES)
        # As one product, since ONNX Runtime is slow to repeat short rows.
        biases = nn.functional.linear(
            frame_clues.transpose(0, 1).flatten(0, 1),
            self.read_frame.weight.repeat(BANDS, 1),
            (self.band_biases + self.read_band.bias).flatten(),
        )
        heard = torch.addmm(biases.reshape(-1, BAND_WIDTH), cells, self.read_band.weight.T).relu()
        summary = self.summarise(heard)
        context, whole = _follow(
            self.follow_whole, summary.reshape(frames, tracks, BANDS * SUMMARY_WIDTH), whole.transpose(0, 1)
        )
        context = self.hand_out(context.flatten(0, 1)).reshape(-1, SUMMARY_WIDTH)
        summaries = summary.reshape(-1, BANDS, SUMMARY_WIDTH)
        below = torch.cat([summaries[:, :1], summaries[:, :-1]], 1).reshape(-1, SUMMARY_WIDTH)
        above = torch.cat([summaries[:, 1:], summaries[:, -1:]], 1).reshape(-1, SUMMARY_WIDTH)
        mixed = self.mix(torch.cat([heard, context, context * summary, below, above], -1)).relu()
        followed, bands = _follow(
            self.follow_band, mixed.reshape(frames, -1, 2 * BAND_WIDTH), bands.transpose(0, 1).flatten(1, 2)
        )
        known = self.join(torch.cat([mixed, followed.reshape(-1, BAND_STATE[-1] // 2)], -1)).relu()
        corrections = self._corrections(cells, known).reshape(frames, tracks, CELLS).transpose(0, 1)
        untrained = torch.exp(cell_clues[:, :, 0].float() * (LOG_SCALE / 2))
        logits = corrections + torch.log(untrained / (MOST_GAIN - untrained))
        bands = bands.reshape(2, tracks, *BAND_STATE[1:])
        return MOST_GAIN * logits.sigmoid(), whole.transpose(0, 1), bands.transpose(0, 1)

    def _corrections(self, cells: Tensor, known: Tensor) -> Tensor:
        """The rows become the last axis, so that what a band's cells share is repeated in long runs."""
        thresholds, weights, offsets = self.set_cells(known).T.split([CELL_WIDTH, CELL_WIDTH, BAND_CELLS])
        hinges = (self.read_cell.weight @ cells.T.reshape(BAND_CELLS, CELL_CLUES, -1) + thresholds).relu()
        return ((hinges * weights).sum(1) + offsets).T


def _follow(lstm: nn.LSTM, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    state = state.to(inputs.dtype)
    outputs, (output, cell) = lstm(inputs, (state[:1].contiguous(), state[1:].contiguous()))
    return outputs, torch.cat([output, cell])
