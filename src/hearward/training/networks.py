"""Any of the networks as a torch module, for your own experiments."""

from os import PathLike
from pathlib import Path

import torch

from hearward.errors import HearwardError
from hearward.methods.model import DEFAULT_MODEL
from hearward.training.export import read_description
from hearward.training.phase_map import model as phase_map
from hearward.training.phase_map.architecture import match_name, parse_architecture
from hearward.training.phase_map.network import PhaseMapNetwork
from hearward.training.steered import model as steered
from hearward.training.steered.network import SteeredNetwork


def build_network(arch: str, microphones: int | None = None, classes: int = 37) -> torch.nn.Module:
    """An untrained network, by its name in `hearward train --arch`."""
    if arch == "steered":
        return SteeredNetwork()
    match_name(arch)
    if microphones is None or microphones < 2:
        raise HearwardError(f"Only steered works for any array: give '{arch}' 2 or more microphones.")
    if classes < 1:
        raise HearwardError(f"A network needs 1 or more classes, not {classes}.")
    return PhaseMapNetwork(parse_architecture(arch, microphones), classes)


def load_network(model: str | PathLike[str] = DEFAULT_MODEL) -> torch.nn.Module:
    """The network of a model's folder, with its weights, in evaluation mode."""
    description = read_description(Path(model))
    if description.family == "phase-map":
        return phase_map.load_network(Path(model), description).eval()
    return steered.load_network(Path(model)).eval()
