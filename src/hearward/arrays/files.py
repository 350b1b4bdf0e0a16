import json
from pathlib import Path

from hearward.arrays.layout import Layout


def read_geometry(path: Path) -> Layout:
    return Layout(json.loads(path.read_bytes())["positions_m"], path.name)
