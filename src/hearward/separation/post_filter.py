"""The post-filter: a gain for each cell of each beam, which takes out what the beam let through."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np

from hearward.errors import HearwardError
from hearward.methods.graph import Graph
from hearward.methods.model import DEFAULT_MODEL, Description
from hearward.separation.clues import CLUES_VERSION, LOG_SCALE, Beamed

FAMILY = "post-filter"
DEFAULT_POST_FILTER = DEFAULT_MODEL.with_name(FAMILY)
STATES = "whole", "bands"

PostFilter = Callable[[Beamed, dict], np.ndarray]
"""Gives gains as (tracks, frames, cells). The dict keeps its state for each track, until the track pauses."""
PostFilterSource = PostFilter | str | PathLike[str] | None


def by_mask(beamed: Beamed, states: dict) -> np.ndarray:
    """The untrained post-filter: the square root of the floored mask."""
    return np.exp(beamed.cell_clues[:, :, 0] * (LOG_SCALE / 2))


class LearnedPostFilter:
    def __init__(self, folder: Path) -> None:
        description = Description.read(folder)
        if description.family != FAMILY:
            raise HearwardError(f"The model in {folder} locates talkers: it is not a post-filter.")
        if description.settings != {"clues": CLUES_VERSION}:
            raise HearwardError(f"The post-filter in {folder} is for another version of hearward.")
        self._graph = Graph(folder)
        if not set(STATES) <= set(self._graph.shapes):
            raise HearwardError(f"The graph in {folder} is not that of a post-filter.")
        self._start = [np.zeros(self._graph.shapes[name][1:], np.float32) for name in STATES]

    def __call__(self, beamed: Beamed, states: dict) -> np.ndarray:
        before = zip(*(states.get(key, self._start) for key in beamed.track_ids), strict=True)
        gains, *after = self._graph.run(
            cell_clues=beamed.cell_clues,
            frame_clues=beamed.frame_clues,
            **dict(zip(STATES, map(np.array, before), strict=True)),
        )
        states.update(zip(beamed.track_ids, zip(*after, strict=True), strict=True))
        return gains


def open_post_filter(source: PostFilterSource) -> PostFilter:
    """The one in a folder that `hearward train` wrote, or by default the one that ships."""
    return source if callable(source) else LearnedPostFilter(Path(source or DEFAULT_POST_FILTER))
