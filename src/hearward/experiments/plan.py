"""What each figure of the papers compares."""

from typing import Literal, NamedTuple

import numpy as np

from hearward.arrays import MicArray, load_array
from hearward.simulation.phase_map_scenes import ORIGINAL_RECIPE, Recipe

Test = Literal["diffuse", "babble", "blocks"]
"""Sections VI-C and VI-D of Bohlender et al., and Section IV of Chakrabarty and Habets."""


class Network(NamedTuple):
    arch: str
    recipe: Recipe = Recipe()


class Figure(NamedTuple):
    title: str
    test: Test
    rows: tuple[tuple[str, ...], ...]
    """The methods in each row of panels. In the diffuse test they are the x and y axes."""
    talkers: tuple[int, ...] = (1, 2, 3)

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))


CUT_BASELINES = tuple(f"cnn{layers}" for layers in range(2, 8))
MULTISCALE = (*CUT_BASELINES, "f2342", "d1123", "d133")
NETWORKS = {
    "cnn": Network("cnn"),
    "cnn-lstm": Network("cnn-lstm"),
    "cnn-tcn": Network("cnn-tcn"),
    "cnn-noise": Network("cnn", Recipe("noise")),
    "cnn-lstm-noise": Network("cnn-lstm", Recipe("noise")),
    "cnn-tcn-noise": Network("cnn-tcn", Recipe("noise")),
    "cnn-noise-white": Network("cnn", Recipe("noise", "white")),
    "cnn-noise-two": Network("cnn", Recipe("noise", source_counts=(2,))),
    "cnn-original": Network("cnn", ORIGINAL_RECIPE),
} | {arch: Network(arch, ORIGINAL_RECIPE) for arch in MULTISCALE}

BENCHMARK = (("srp-phat", "ipu-ls", "cnn-original", "cnn", "cnn-tcn", "cnn-lstm"),)
FIGURES = {
    "figure8": Figure(
        "Figure 8: what the training set holds",
        "diffuse",
        (("cnn-noise-white", "cnn-noise"), ("cnn-noise-two", "cnn-noise")),
    ),
    "figure9": Figure(
        "Figure 9: training on speech against noise",
        "diffuse",
        (("cnn-noise", "cnn"), ("cnn-lstm-noise", "cnn-lstm"), ("cnn-tcn-noise", "cnn-tcn")),
    ),
    "figure10": Figure(
        "Figure 10: temporal context", "diffuse", (("cnn-tcn", "cnn-lstm"), ("cnn", "cnn-lstm"))
    ),
    "figure11": Figure("Figure 11: one talker in babble", "babble", BENCHMARK, (1,)),
    "figure12": Figure("Figure 12: several talkers in babble", "babble", BENCHMARK, (2, 3)),
    "multiscale-figure2": Figure("Figure 2: dilated convolutions", "blocks", (MULTISCALE,), (2,)),
}

# The paper's Figure 7 was not available: these two are assumed, from the UMA-16's grid.
UMA_16_PITCH_M = 0.042
TRIANGLE = MicArray(UMA_16_PITCH_M * np.array([[1, 0, 0], [0, 0, 0], [0, 1, 0]]), "triangle")
SQUARE = MicArray(UMA_16_PITCH_M * np.array([[x, y, 0] for y in range(3) for x in range(3)]), "square")
LINE = load_array("line:8:20mm")
