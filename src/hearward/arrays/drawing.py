"""An array drawn in text, with its channel numbers and where the angles point."""

import numpy as np

from hearward.arrays.geometry import MicArray

# A character is about twice as tall as it is wide.
COLUMNS, ROWS = 48, 12


def draw(array: MicArray) -> str:
    """Seen from +z. An array that stands upright is also shown from the side."""
    views = ["Seen from above (+z):", _view(array, [0, 1], "+x, 0 deg", "+y, 90 deg")]
    if np.ptp(array.positions_m[:, 2]) > 0.1 * array.aperture_m:
        across = int(np.ptp(array.positions_m[:, :2], axis=0).argmax())
        views += [f"Seen from {('-y', '+x')[across]}:", _view(array, [across, 2], ("+x", "+y")[across], "+z")]
    return "\n\n".join(views)


def _view(array: MicArray, axes: list[int], right: str, up: str) -> str:
    points = array.positions_m[:, axes]
    extent = np.ptp(points, axis=0)
    columns_per_m = min(COLUMNS / max(extent[0], 1e-3), 2 * ROWS / max(extent[1], 1e-3))
    cells = np.round((points - points.min(0)) * columns_per_m / [1, 2]).astype(int)
    labels: dict[int, dict[int, list[str]]] = {}
    for (column, row), channel in zip(cells.tolist(), array.pick(array.stream_width), strict=True):
        labels.setdefault(row, {}).setdefault(column, []).append(str(channel))
    lines = [f"  {up}", "  ^"]
    for row in range(cells[:, 1].max(), -1, -1):
        line = "  |"
        for column, channels in sorted(labels.get(row, {}).items()):
            line = f"{line} ".ljust(column + 6) + "/".join(channels)
        lines.append(line)
    return "\n".join([*lines, f"  +{'-' * (cells[:, 0].max() + 6)}> {right}"])
