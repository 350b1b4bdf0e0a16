"""The methods, by name."""

from os import PathLike
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from hearward.arrays import MicArray
from hearward.errors import HearwardError
from hearward.methods.base import Method, Scores
from hearward.methods.model import DEFAULT_MODEL, DESCRIPTION_FILE, Description

__all__ = ["Method", "Scores", "open_method"]

# Named, not imported, so that a run loads only the one it uses.
CLASSICAL = {"srp-phat": "hearward.methods.srp_phat:SrpPhat", "ipu-ls": "hearward.methods.ipu_ls:IpuLs"}
FAMILIES = {"steered": "hearward.methods.steered:Steered", "phase-map": "hearward.methods.phase_map:PhaseMap"}
ANY_SOUND = "hearward.methods.any_sound:AnySound"


def open_method(
    array: MicArray,
    method: str | None = None,
    model: str | PathLike[str] | None = None,
    sounds: str = "speech",
) -> Method:
    """A classical method by name, the model in a folder, or else the default model."""
    if method in CLASSICAL:
        if model is not None:
            raise HearwardError(f"The method {method} uses no model: give a method or a model, not both.")
        if sounds == "any":
            raise HearwardError(f"The method {method} cannot tell speech from other sounds: use steered.")
        return resolve_name(CLASSICAL[method])(array)
    if method not in (None, "steered"):
        raise HearwardError(f"There is no method '{method}': choose steered, {' or '.join(CLASSICAL)}.")
    folder = DEFAULT_MODEL if model is None else Path(model)
    description = Description.read(folder)
    if description.family not in tuple(FAMILIES):
        raise HearwardError(f"The model in {folder} is of an unknown family, '{description.family}'.")
    if sounds == "any" and description.family != "steered":
        raise HearwardError(f"The model in {folder} cannot tell speech from other sounds: use a steered one.")
    try:
        description.check()
        description.check_array(array)
        if description.sounds == "any" and sounds != "any":
            raise HearwardError(
                f"The model in {folder} locates any sound, and would call each a talker: ask for any sound."
            )
        opened = resolve_name(ANY_SOUND if sounds == "any" else FAMILIES[description.family])(
            array, folder, description
        )
        # Only a run shows whether the description is of this graph.
        silence = np.zeros((4 * opened.stride, len(array), opened.stft.size // 2 + 1), np.complex64)
        if (count := opened.push(silence).values.shape[1]) != len(opened.grid_deg):
            raise ValueError(f"grid_deg must have the {count} azimuths of the graph")
    except HearwardError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise HearwardError(f"{folder / DESCRIPTION_FILE} is not usable: {cause}.") from error
    opened.reset()
    return opened
