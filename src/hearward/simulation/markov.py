"""Source activity as a two-state Markov chain: Bohlender et al., equations 7 and 8."""

import numpy as np


def markov_activity(
    rng: np.random.Generator, frames: int, p: float, p_return: float | None = None, active: bool = True
) -> np.ndarray:
    """Whether a source is active in each frame, starting from `active`.

    It stops with probability `p` in each frame, and returns with `p_return`, which in the paper is `p` too.
    """
    activity = np.zeros(frames, bool)
    start = 0
    while start < frames:
        end = start + rng.geometric(p if active or p_return is None else p_return)
        activity[start:end] = active
        start, active = end, not active
    return activity


def active_spans(activity: np.ndarray) -> list[tuple[int, int]]:
    """The first frame of each active stretch, and the frame after its last."""
    edges = np.flatnonzero(np.diff(activity, prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]
