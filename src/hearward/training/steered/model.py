"""A `steered` network as a model folder: its weights, and the graphs that score a stream."""

import zlib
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
from hearward.methods.model import LITE_FILE, LITE_STEPS, Description
from hearward.methods.steering import AZIMUTHS, GRID_DEG, STFT, STRIDE, steering_tables
from hearward.methods.streams import OUTPUTS
from hearward.storage import replacing
from hearward.training.checkpoint import WEIGHTS_FILE
from hearward.training.export import trace, write_model
from hearward.training.lite.translation import least_graph, translate
from hearward.training.lite.writer import SharedWeights
from hearward.training.steered.features import TUNING, Tables, observe
from hearward.training.steered.layers import round_the_circle, rows_of
from hearward.training.steered.network import Estimate, State, SteeredNetwork, Widths

TABLE_NAMES = ("mirror_mean", *Tables._fields)
# A bump is measured against the highest one this many azimuths to either side.
REACH = 2
# They differ in their microphones and in their rings.
EXAMPLE_ARRAYS = (
    MicArray(0.05 * np.eye(3)),
    MicArray(0.1 * np.eye(5, 3) * np.arange(1, 4) + 0.01 * np.tri(5, 3, -3)),
)


def scores_of(estimate: Estimate, mirror_mean: Tensor) -> Tensor:
    """A peak stands where the bump does, and is as high as the chance of a talker nearby. Silence gives 0."""
    # Where two sides sound alike, the network has judged each talker twice, and the mean errs less.
    bumps, chances = torch.sigmoid(estimate.logits @ mirror_mean).split(1, -2)
    around = round_the_circle(bumps, REACH, bumps.ndim - 1)
    highest = max_pool1d(around.reshape(-1, 1, AZIMUTHS + 2 * REACH), 2 * REACH + 1, 1)
    return chances * bumps / (highest.reshape(*rows_of(bumps, 2), 1, AZIMUTHS) + 1e-12) * estimate.sounding


class Streaming(nn.Module):
    """The network as its graphs present it, with flat arguments, for the spectra of any number of steps."""

    def __init__(self, network: SteeredNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, spectra: Tensor, mirror_mean: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
        cells = observe(spectra.reshape(-1, STRIDE, *spectra.shape[1:]), Tables(*rest[: len(Tables._fields)]))
        estimate, state = self.network(cells, State(*rest[len(Tables._fields) :]))
        leanings = (cells.leanings * estimate.trust.mean(-2, keepdim=True)).sum(-1)
        scores, elevation_deg = scores_of(estimate, mirror_mean), estimate.elevation_deg.clamp(-89, 89)
        hints = torch.cat([estimate.doubt.reshape(-1, 1), leanings], 1)
        return scores.reshape(-1, AZIMUTHS), elevation_deg.reshape(-1, AZIMUTHS), hints, *state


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
    graph = _graph(rounded)
    settings = description.settings | {"widths": network.widths._asdict(), "tuning": TUNING._asdict()}
    with replacing(folder / WEIGHTS_FILE) as weights_path, replacing(folder / LITE_FILE) as lite_path:
        np.savez(weights_path, **weights)
        np.savez_compressed(lite_path, **_lite_graphs(rounded, graph))
        write_model(folder, replace(description, settings=settings), graph)


def _inputs(steps: int, array: MicArray) -> dict[str, np.ndarray]:
    tables, shape = steering_tables(array, TUNING), (steps * STRIDE, len(array), STFT.size + 2)
    return {"spectra": np.ones(shape, np.float32)} | {name: tables[name] for name in TABLE_NAMES}


def _graph(network: SteeredNetwork) -> onnx.ModelProto:
    inputs = {name: torch.from_numpy(each) for name, each in _inputs(5, EXAMPLE_ARRAYS[0]).items()}
    free_axes = {
        "spectra": {0: "frames", 1: "microphones"},
        "steering": {1: "width", 2: "directions"},
        "sums": {1: "width"},
        "caps": {1: "width"},
        "ring_moments": {1: "rings"},
    }
    return trace(Streaming(network), inputs, network.first_state()._asdict(), OUTPUTS, free_axes)


def _lite_graphs(network: SteeredNetwork, graph: onnx.ModelProto) -> dict[str, Any]:
    state = {name: each.numpy() for name, each in network.first_state()._asdict().items()}
    parts = {f"state/{name}": np.array(each.shape) for name, each in state.items()}
    parts |= {"checksum": np.array(zlib.crc32(graph.SerializeToString())), "greeting": least_graph()}
    weights = SharedWeights()
    for steps in LITE_STEPS:
        examples = [_inputs(steps, array) | state for array in EXAMPLE_ARRAYS]
        parts |= {f"{name}/{steps}": each for name, each in translate(graph, examples, weights).items()}
    return parts | {"weights": np.frombuffer(weights.data, np.uint8)}
