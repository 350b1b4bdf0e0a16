"""A `steered` network as a model folder: its weights, and the graphs that score a stream."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool1d

from hearward.arrays import MicArray
from hearward.errors import HearwardError
from hearward.methods.model import STEP_FILE, Description
from hearward.methods.steering import AZIMUTHS, GRID_DEG, STFT, STRIPS, steering_tables
from hearward.storage import replacing
from hearward.training.checkpoint import WEIGHTS_FILE
from hearward.training.export import trace, write_model
from hearward.training.steered.features import STRIP_PARTS, TUNING, Tables, observe
from hearward.training.steered.layers import combined, rows_of
from hearward.training.steered.network import Estimate, State, SteeredNetwork, Widths

TABLE_NAMES = ("mirror_mean", *Tables._fields)
OUTPUTS = ["scores", "elevation_deg", "doubt", "leanings"]
# A bump is measured against the highest one this many azimuths to either side.
REACH = 2


def scores_of(estimate: Estimate, mirror_mean: Tensor) -> Tensor:
    """A peak stands where the bump does, and is as high as the chance of a talker nearby. Silence gives 0."""
    # Where two sides sound alike, the network has judged each talker twice, and the mean errs less.
    bumps, chances = torch.sigmoid(estimate.logits @ mirror_mean).split(1, -2)
    around = bumps.index_select(-1, torch.arange(-REACH, AZIMUTHS + REACH, device=bumps.device) % AZIMUTHS)
    highest = max_pool1d(around.reshape(-1, 1, AZIMUTHS + 2 * REACH), 2 * REACH + 1, 1)
    return chances * bumps / (highest.reshape(*rows_of(bumps, 2), 1, AZIMUTHS) + 1e-12) * estimate.sounding


class Streaming(nn.Module):
    """The network as its graphs present it, with flat arguments, for the strips of one step or of many."""

    def __init__(self, network: SteeredNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, strips: Tensor, mirror_mean: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
        cells = observe(strips, Tables(*rest[: len(Tables._fields)]))
        estimate, state = self.network(cells, State(*rest[len(Tables._fields) :]))
        kinds = self.network.widths.second_sums
        trusted = (cells.leanings @ estimate.trust).transpose(-2, -1)
        leanings = combined(strips.new_ones(1, kinds) / kinds, trusted, strips.new_zeros(1))
        rows = (
            scores_of(estimate, mirror_mean),
            estimate.elevation_deg.clamp(-89, 89),
            estimate.doubt,
            leanings,
        )
        flat = (each if each.ndim == 2 else each.reshape(-1, int(each.shape[-1])) for each in rows)
        return *flat, *state


def load_network(folder: Path) -> SteeredNetwork:
    widths = Description.read(folder).settings.get("widths", {})
    try:
        network = SteeredNetwork(Widths(**widths))
        with np.load(folder / WEIGHTS_FILE) as weights:
            network.load_state_dict({name: torch.from_numpy(weights[name]) for name in weights})
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise HearwardError(f"{folder} has no {WEIGHTS_FILE} of the widths that it describes.") from error
    return network


def describe(
    threshold: float, calibration: tuple[float, float], positions_m: Any, training: dict[str, Any]
) -> Description:
    settings = {"calibration": calibration}
    return Description(
        "steered", "steered", STFT, GRID_DEG.tolist(), threshold, positions_m, settings, training
    )


def save_model(network: SteeredNetwork, folder: Path, description: Description) -> None:
    # Half precision keeps the shipped model small. The graphs are made from the rounded weights.
    weights: dict[str, Any] = {name: each.cpu().half().numpy() for name, each in network.state_dict().items()}
    rounded = SteeredNetwork(network.widths)
    rounded.load_state_dict({name: torch.from_numpy(each) for name, each in weights.items()})
    general, step = _graph(rounded, 5), _graph(rounded)
    settings = description.settings | {"widths": network.widths._asdict(), "tuning": TUNING._asdict()}
    with replacing(folder / WEIGHTS_FILE) as weights_path, replacing(folder / STEP_FILE) as step_path:
        np.savez(weights_path, **weights)
        step_path.write_bytes(step.SerializeToString())
        write_model(folder, replace(description, settings=settings), general)


def _graph(network: SteeredNetwork, *steps: int) -> onnx.ModelProto:
    """For any number of steps, traced on so many, or else for one."""
    tables = steering_tables(MicArray(0.05 * np.eye(3)), TUNING)
    inputs = {"strips": torch.ones(*steps, STRIPS, 3, STRIP_PARTS)}
    inputs |= {name: torch.from_numpy(tables[name]) for name in TABLE_NAMES}
    free_axes = {
        "strips": {0: "steps", 2: "microphones"} if steps else {1: "microphones"},
        "steering": {1: "width", 2: "directions"},
        "sums": {1: "width"},
        "caps": {1: "width"},
        "ring_moments": {1: "rings"},
    }
    return trace(Streaming(network), inputs, network.first_state()._asdict(), OUTPUTS, free_axes)
