"""A short scene that ships with the package: a synthetic voice in a simulated room."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hearward.arrays import MicArray, load_array
from hearward.directions import azimuth_gap_deg
from hearward.results import Turn

AUDIO = Path(__file__).with_name("scene.flac")
DESCRIPTION = Path(__file__).with_name("scene.json")
"""The array, as a geometry file, and the true turns."""
NAME = "demo scene, simulated"
ABOUT = "Two synthetic voices in a simulated room. They overlap, and one changes place."
MATCH_DEG = 20.0


def array() -> MicArray:
    return replace(load_array(DESCRIPTION), name="4-microphone ring")


def true_turns() -> list[Turn]:
    return [
        Turn(
            **turn, confidence=1.0, start_azimuth_deg=turn["azimuth_deg"], end_azimuth_deg=turn["azimuth_deg"]
        )
        for turn in json.loads(DESCRIPTION.read_bytes())["turns"]
    ]


def side_by_side(truth: Sequence[Turn], found: Sequence[Turn]) -> str:
    """Each true turn beside what was found there and then. Whatever else was found is listed too."""

    def cells(who: str, turn: Turn) -> str:
        return f"{who:<9} {turn.start_s:3.1f} to {turn.end_s:3.1f} s  {turn.azimuth_deg:5.1f} deg"

    rows, unmatched = [("true", "found")], list(found)
    for true in truth:
        matches = [
            turn
            for turn in unmatched
            if turn.start_s < true.end_s
            and true.start_s < turn.end_s
            and azimuth_gap_deg(turn.azimuth_deg, true.azimuth_deg) < MATCH_DEG
        ]
        unmatched = [turn for turn in unmatched if turn not in matches]
        texts = [cells(f"talker {turn.track_id}", turn) for turn in matches] or ["missed"]
        rows += zip([cells(f"voice {'AB'[true.track_id]}", true)] + [""] * len(texts), texts, strict=False)
    rows += [("no one", cells(f"talker {turn.track_id}", turn)) for turn in unmatched]
    return "\n".join(f"{left:<40}{right}" for left, right in rows)
