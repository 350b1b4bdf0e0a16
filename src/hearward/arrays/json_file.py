"""hearward's own geometry format, which is JSON."""

import json
import logging
import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from hearward.arrays.geometry import MicArray, as_positions
from hearward.arrays.layout import Layout, channel_list, metres_per
from hearward.arrays.measured import Measurements
from hearward.arrays.numbering import in_channel_order, is_channel, is_label, whole_numbers, wired
from hearward.arrays.sofa import read_sofa
from hearward.errors import HearwardError
from hearward.storage import replacing

POSITIONS_KEY = re.compile(r"(?:(?:mic_)?positions|mics|microphones|coordinates)(?:_([a-z]{1,2}))?")
AXES = ["x", "y", "z"]
PLAIN_KEYS = ["facing", "sphere_radius_m", "gains_db", "delays_s", "stream_rate", "stream_bits"]
KEYS = [
    "unit",
    "units",
    "channels",
    "mic_channels",
    "stream_channels",
    "invert",
    "sofa",
    "sofa_receivers",
    *PLAIN_KEYS,
]
REMARK = re.compile(
    r"[_$#/].*|(?:name|title|about|description|device|note|remark|comment|source|credit|author)s?"
)
# A key with such a word was meant to change the answer.
SETTING = re.compile(
    r"chan|order|map|wir|radius|diam|sphere|sofa|hrtf|unit|scal|gain|delay|offset|origin|rotat|orient"
    r"|inver|polar|fac(?:e|ing)|front|height|^[xyz]_"
)
# Models, scenes and manifests hold positions among much else. Each is known by a key, and has these others.
OTHER_DOCUMENTS = {
    "format_version": "family arch stft grid_deg threshold settings training",
    "turns": "room centre_m duration_s snr_db seed yaw_deg "
    "diffuse_sound unevenness varied_voices flaws array",
    "items": "kind licence",
}


def read_json(text: str, folder: Path) -> Layout:
    try:
        content = json.loads(text, object_pairs_hook=lower_keys)
    except (ValueError, RecursionError) as error:
        raise HearwardError(f"This is not valid JSON ({error}).") from error
    fields = content if isinstance(content, dict) else {"positions": content}
    details = {name: fields[name] for name in PLAIN_KEYS if name in fields}
    if fields.get("invert"):
        details["inverted"] = tuple(one for one in _listed(fields, "invert") if one is not None)
    if fields.get("sofa"):
        positions_m, details["measured"] = _measured(fields, folder)
        if not any(map(POSITIONS_KEY.fullmatch, fields)):
            fields["positions_m"] = positions_m.tolist()
    keys = [key for key in map(POSITIONS_KEY.fullmatch, fields) if key and isinstance(fields[key[0]], list)]
    if len(keys) != 1:
        raise HearwardError('It needs one list of positions, as in {"positions_m": [[x, y, z], ...]}.')
    key, unit = keys[0][0], keys[0][1]
    metres = stated_unit(fields, unit or "m")
    if unit and metres != metres_per(unit):
        raise HearwardError(f"The key {key} and the unit beside it disagree.")
    columns = point_columns(fields[key])
    _name_unknown([name for name, _ in columns if not is_label(name) and not is_channel(name)], AXES)
    foreign = {one for mark, own in OTHER_DOCUMENTS.items() if mark in fields for one in (mark, *own.split())}
    names = [name for name in fields if name not in foreign]
    _name_unknown(names, [key, *KEYS])
    others = [(name, fields[name]) for name in names if name not in (key, *KEYS)]
    columns += [one for one in others if isinstance(one[1], list) and len(one[1]) == len(fields[key])]
    columns = [column for column in columns if not column[0].startswith("_")]
    layout = _numbered(fields, as_positions(point_rows(fields[key])) * metres, columns)
    return layout._replace(details=details)


def array_fields(array: MicArray) -> dict[str, Any]:
    """What `read_json` takes to give this array again."""
    fields = {
        "positions_m": array.positions_m,
        "channels": array.channels,
        "stream_channels": array.device_channels,
        "invert": array.inverted or None,
        **{name: getattr(array, name) for name in PLAIN_KEYS},
    }
    if array.measured is not None:
        fields |= {"sofa": str(array.measured.path), "sofa_receivers": array.measured.receivers}
    return {name: np.asarray(value).tolist() for name, value in fields.items() if value is not None}


def write_array(array: MicArray, path: Path) -> None:
    """As JSON, with a line for each key and each position."""
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in array_fields(array).items()]
    lines[0] = lines[0].replace("[[", "[\n  [").replace("], ", "],\n  ").replace("]]", "]\n ]")
    with replacing(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _listed(fields: dict[str, Any], key: str) -> list[int | None]:
    return channel_list(fields[key] if isinstance(fields[key], list) else str(fields[key]))


def _measured(fields: dict[str, Any], folder: Path) -> tuple[np.ndarray, Measurements]:
    layout = read_sofa(folder / str(fields["sofa"]))
    positions_m, measured = np.asarray(layout.positions_m), layout.details["measured"]
    if "sofa_receivers" not in fields:
        return positions_m, measured
    kept = [one for one in _listed(fields, "sofa_receivers") if one is not None]
    if not kept or max(kept) >= len(positions_m):
        raise HearwardError(f"The SOFA file has the receivers 0 to {len(positions_m) - 1}.")
    return positions_m[kept], measured.of_microphones(kept)


def _numbered(fields: dict[str, Any], positions_m: np.ndarray, columns: list[tuple[str, list]]) -> Layout:
    listed, width = fields.get("channels", fields.get("mic_channels")), fields.get("stream_channels")
    own = next((whole_numbers(values) for name, values in columns if is_channel(name)), None)
    if isinstance(listed, list | str):
        if own and own != channel_list(listed):
            raise HearwardError("The list of channels and the microphones' own channel numbers disagree.")
        return wired(positions_m, listed, width)
    if own and width not in (None, len(own)):
        return wired(positions_m, own, width)
    if any(count not in (None, len(positions_m)) for count in (listed, width)):
        raise HearwardError('List the channel of each microphone, from 0, as in "channels": [1, 2, 3, 4].')
    return in_channel_order(positions_m, columns)


def _name_unknown(keys: Iterable[str], known: Collection[str]) -> None:
    for key in dict.fromkeys(keys):
        if key in known or REMARK.fullmatch(key):
            continue
        if (guesses := get_close_matches(key, known, 1, 0.66)) or SETTING.search(key):
            hint = f"did you mean {guesses[0]}?" if guesses else f"the keys are {', '.join(known)}."
            raise HearwardError(f"The key {key[:40]!r} is unknown: {hint} Start a remark's key with _.")
        logging.getLogger("hearward").warning("The array file's key %r is unknown, and not used.", key[:40])


def lower_keys(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if (name := key.strip().lower()) in fields and fields[name] != value and not REMARK.fullmatch(name):
            raise HearwardError(f"The key {key[:40]!r} is given twice.")
        fields[name] = value
    return fields


def point_rows(points: list[Any]) -> list[Any]:
    """Points given by the names x, y and z become rows."""
    return [[one.get("x"), one.get("y"), one.get("z", 0)] if isinstance(one, dict) else one for one in points]


def point_columns(points: list[Any]) -> list[tuple[str, list]]:
    """What the points hold under each key, beside their coordinates."""
    named = [point if isinstance(point, dict) else {} for point in points]
    keys = dict.fromkeys(key for point in named for key in point if key not in AXES)
    return [(key, [point.get(key) for point in named]) for key in keys]


def stated_unit(fields: dict[str, Any], default: str = "m") -> float:
    return metres_per(fields.get("unit", fields.get("units", default)))
