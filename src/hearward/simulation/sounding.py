"""When a source that comes and goes, such as a clock or a dog, counts as sounding."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from hearward.audio import RATE
from hearward.simulation.markov import active_spans
from hearward.simulation.scene import ScriptedTurn

BLOCK = 256
# It sounds while it is within 20 dB of its loudest tenth, and through shorter gaps than this.
LOUD_SHARE, GAP_S = 0.01, 0.2
SHORTEST_S = 0.12


def sounding_spans_s(dry: np.ndarray) -> list[tuple[float, float]]:
    power, gap = (
        np.square(dry[: len(dry) // BLOCK * BLOCK]).reshape(-1, BLOCK).mean(1),
        round(GAP_S * RATE / BLOCK),
    )
    loud = power > LOUD_SHARE * np.sort(power)[-len(power) // 10 :].mean()
    sounding = ndimage.binary_closing(np.pad(loud, gap), np.ones(gap))[gap:-gap]
    return [(first * BLOCK / RATE, after * BLOCK / RATE) for first, after in active_spans(sounding)]


def sounding_turns(turn: ScriptedTurn) -> list[ScriptedTurn]:
    """Its parts that sound. A click is drawn out, so that a tracker has time to believe it."""
    if turn.dry is None:
        return [turn]
    spans_s = turn.start_s + np.reshape(sounding_spans_s(turn.dry), (-1, 2))
    return [
        replace(
            turn,
            start_s=start_s,
            end_s=max(end_s, start_s + SHORTEST_S),
            position_m=tuple(turn.position_at(start_s)),
        )
        for start_s, end_s in spans_s
    ]
