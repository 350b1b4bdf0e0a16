"""Regular arrays from a few words, such as `line:4:35mm`."""

import re

import numpy as np

from hearward.arrays.layout import Layout, metres_per
from hearward.directions import unit_vector
from hearward.errors import HearwardError

SHORTHANDS = {
    "line:4:35mm": "4 along +x, 35 mm apart",
    "ring:6:46.5mm": "6 counter-clockwise from +x, at a radius of 46.5 mm",
    "ring:1+6:40mm": "one at the centre, then such a ring",
    "grid:4x2:42mm": "rows of 4 along +x, the 2 rows toward +y, 42 mm apart",
}
KINDS = ("line:", "ring:", "grid:")


def read_shorthand(text: str) -> Layout:
    kind, _, rest = text.lower().replace(" ", "").partition(":")
    counts, _, length = rest.partition(":")
    pattern = {"line": r"()(\d{1,3})", "ring": r"(1\+)?(\d{1,3})", "grid": r"(\d{1,2})x(\d{1,2})"}[kind]
    count, size = re.fullmatch(pattern, counts), re.fullmatch(r"(\d{0,9}[.,]?\d{1,20})([a-z]+)", length)
    if not count or not size:
        example = next(example for example in SHORTHANDS if example.startswith(kind))
        raise HearwardError(f"Write a {kind} as in {example}, with the unit: {SHORTHANDS[example]}.")
    size_m = float(size[1].replace(",", ".")) * metres_per(size[2])
    if kind == "ring":
        ring = unit_vector(np.linspace(0, 360, int(count[2]), endpoint=False))
        return Layout((np.vstack([np.zeros(3), ring]) if count[1] else ring).round(12) * size_m, text)
    columns, rows = (int(count[2]), 1) if kind == "line" else (int(count[1]), int(count[2]))
    points = [(x - (columns - 1) / 2, y - (rows - 1) / 2) for y in range(rows) for x in range(columns)]
    return Layout(np.array(points) * size_m, text)
