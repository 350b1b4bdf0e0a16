"""What the post-filter sees. Every clue is a ratio, so none depends on the level or the array's shape."""

import math
from typing import NamedTuple

import numpy as np

from hearward.separation.beams import Beams, Sorted
from hearward.separation.cells import TINY, cell_power
from hearward.separation.guide import Cue
from hearward.separation.sound import Dereverberated

# A model states the version that it was trained on. Raise it when a clue changes its meaning.
CLUES_VERSION = 1
CELL_CLUES, FRAME_CLUES = 12, 4
MASK_FLOOR = 0.01
# Ratios are kept within this many nepers of 1, and then divided by `LOG_SCALE`.
LOG_LIMIT, LOG_SCALE = 12.0, 3.0


class Beamed(NamedTuple):
    """Some frames of each track's beam, with the clues to what in it is the talker."""

    track_ids: tuple[int, ...]
    spectra: np.ndarray
    """(tracks, frames, bins)"""
    cell_clues: np.ndarray
    """(tracks, frames, clues, cells). The first is the logarithm of the floored mask, over `LOG_SCALE`."""
    frame_clues: np.ndarray
    """(tracks, frames, clues)"""
    first: int | None = None
    """The first frame's number. None in a trial, whose frames will come again."""


def beamed(beams: Beams, found: Sorted, cues: list[Cue], sound: Dereverberated, causal: bool) -> Beamed:
    spectra, microphones = beams.listen(sound.spectra), sound.spectra.shape[1]
    beam, level, power = cell_power(spectra[:, :, None]), beams.level, sound.moments.power
    ratios = (
        found.masks[1:] + MASK_FLOOR,
        found.masks[0] + MASK_FLOOR,
        beam / power,
        beam / level**2,
        beam / (beams.leak[:, None] + TINY),
        (beam.sum(0) - beam) / beam + 0.01,
        found.fixed_power / beam,
        found.difference_power / beam,
        sound.raw_power / power,
        level * (len(level) / level.sum()),
        beams.contrast[:, None] / microphones,
    )
    cells = np.empty((*beam.shape[:2], CELL_CLUES, beam.shape[2]), np.float32)
    with np.errstate(divide="ignore"):
        for index, ratio in enumerate(ratios):
            cells[:, :, index] = np.log(ratio, ratio)
    cells[:, :, -1] = 1.5 * np.arcsinh(found.likelihoods[1:] - found.likelihoods[0])
    cells.clip(-LOG_LIMIT, LOG_LIMIT, cells)
    cells *= 1 / LOG_SCALE
    frames = np.empty((*beam.shape[:2], FRAME_CLUES), np.float32)
    frames.T[0] = [cue.reported for cue in cues]
    frames.T[1] = np.log1p(beams.frames) / 2 - 1.5
    frames[..., 2:] = math.log2(microphones / 4), causal
    return Beamed(tuple(dict(cues[0].cast)), spectra, cells, frames)
