"""Geometry files: JSON, ODAS configurations, Acoular XML, and tables."""

import json
import re
from pathlib import Path
from typing import Any

from hearward.arrays.geometry import as_positions
from hearward.arrays.layout import Layout, channel_list, metres_per
from hearward.errors import HearwardError

MAX_BYTES = 256 * 1024
POSITIONS_KEY = re.compile(r"(?:(?:mic_)?positions|mics|microphones|coordinates)(?:_([a-z]{1,2}))?")


def read_geometry(path: Path) -> Layout:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise HearwardError(f"A geometry file may hold {MAX_BYTES // 1024} kB at most.")
        return parse_geometry(data, path.suffix.lower())._replace(name=path.name)
    except OSError as error:
        raise HearwardError(f"{path} cannot be read: {str(error.strerror).lower()}.") from error
    except HearwardError as error:
        raise HearwardError(f"{path}: {error}") from error


def parse_geometry(data: bytes, suffix: str = "") -> Layout:
    """The suffix tells the format, or else the first character does."""
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    start = text.lstrip()[:1]
    if "\0" in text:
        raise HearwardError("This is not UTF-8 text: save it as that, or from a spreadsheet as CSV.")
    if suffix == ".cfg":
        return _read_odas(text)
    if suffix == ".xml" or start == "<":
        return _read_acoular(text)
    if suffix == ".json" or start == "{" or text.lstrip().startswith("[["):
        return _read_json(text)
    from hearward.arrays.table import read_table

    return read_table(text)


def _lower_keys(pairs: Any) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in pairs}


def _points(points: list[Any]) -> list[Any]:
    """Points given by the names x, y and z become rows."""
    return [[one.get("x"), one.get("y"), one.get("z", 0)] if isinstance(one, dict) else one for one in points]


def _unit(fields: dict[str, Any], default: str = "m") -> float:
    return metres_per(fields.get("unit", fields.get("units", default)))


def _read_json(text: str) -> Layout:
    try:
        content = json.loads(text, object_pairs_hook=_lower_keys)
    except (ValueError, RecursionError) as error:
        raise HearwardError(f"This is not valid JSON ({error}).") from error
    fields = content if isinstance(content, dict) else {"positions": content}
    keys = [key for key in map(POSITIONS_KEY.fullmatch, fields) if key and isinstance(fields[key[0]], list)]
    if len(keys) != 1:
        raise HearwardError('It needs one list of positions, as in {"positions_m": [[x, y, z], ...]}.')
    key, unit = keys[0][0], keys[0][1]
    metres = _unit(fields, unit or "m")
    if unit and metres != metres_per(unit):
        raise HearwardError(f"The key {key} and the unit beside it disagree.")
    channels, width = fields.get("channels", fields.get("mic_channels")), fields.get("stream_channels")
    positions_m = as_positions(_points(fields[key])) * metres
    if not isinstance(channels, list | str):
        return Layout(positions_m)
    return _wired(positions_m, channels, width)


def _read_odas(text: str) -> Layout:
    import libconf

    try:
        # libconf.loads would follow @include to any file.
        config = libconf.Parser(libconf.TokenStream(libconf.Tokenizer("the file").tokenize(text))).parse()
    except (ValueError, RuntimeError) as error:
        raise HearwardError(f"This is not an ODAS configuration ({error!s:.200}).") from error
    try:
        positions_m = as_positions([microphone["mu"] for microphone in config["general"]["mics"]])
        if "mapping" not in map(str.lower, config):
            return Layout(positions_m)
        # ODAS counts channels from 1, and feeds silence to a microphone that is mapped to 0.
        channels = [channel - 1 if channel else None for channel in config["mapping"]["map"]]
        return _wired(positions_m, channels, config.get("raw", {}).get("nChannels"))
    except (KeyError, TypeError, AttributeError) as error:
        raise HearwardError(
            "An ODAS configuration needs general.mics, each with mu, and mapping.map."
        ) from error


def _wired(positions_m: Any, listed: Any, width: Any) -> Layout:
    channels = channel_list(listed)
    if width is not None and (type(width) is not int or any((one or 0) >= width for one in channels)):
        raise HearwardError(f"The microphones' channels do not fit in a stream of {width!s:.20} channels.")
    return Layout(positions_m, channels=channels, device_channels=width)


def _read_acoular(text: str) -> Layout:
    from xml.etree import ElementTree

    if "<!ENTITY" in text:
        raise HearwardError("XML entities are not read.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise HearwardError(f"This is not valid XML ({error}).") from error
    points = [_lower_keys(point.items()) for point in root.iterfind(".//{*}pos")]
    if not points:
        raise HearwardError('It has no element such as <pos x="0.02" y="0" z="0"/>, as Acoular writes.')
    return Layout(as_positions(_points(points)) * _unit(_lower_keys(root.items())))
