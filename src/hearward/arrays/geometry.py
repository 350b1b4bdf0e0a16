"""A microphone array, and which directions its shape can tell apart."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from hearward.errors import HearwardError

# Microphones this close to a line or plane are on it: rounded coordinates must not add a dimension.
FLATNESS_M = 0.001
FLATNESS_OF_APERTURE = 0.01
# A component of a unit vector below this is rounding, not a tilt.
TILT = 0.02

Shape = Literal["line", "flat", "solid"]


@dataclass(frozen=True, eq=False)
class MicArray:
    """Microphone positions, as (microphones, 3), in the user's own coordinates."""

    positions_m: np.ndarray
    name: str = "array"

    def __post_init__(self) -> None:
        positions_m = np.array(self.positions_m, dtype=float)
        positions_m.setflags(write=False)
        object.__setattr__(self, "positions_m", positions_m)
        if len(positions_m) < 2:
            raise HearwardError("An array needs at least 2 microphones to give a direction.")
        if self.shape == "line" and np.hypot(*self.axis[:2]) < TILT:
            raise HearwardError("The microphones lie on a vertical line, which cannot give an azimuth.")

    def __len__(self) -> int:
        return len(self.positions_m)

    @cached_property
    def centred_m(self) -> np.ndarray:
        """Positions about the centroid, which is where directions are seen from."""
        return self.positions_m - self.positions_m.mean(0)

    @cached_property
    def distances_m(self) -> np.ndarray:
        return np.linalg.norm(self.positions_m[:, None] - self.positions_m, axis=-1)

    @cached_property
    def aperture_m(self) -> float:
        return float(self.distances_m.max())

    @cached_property
    def _principal_axes(self) -> np.ndarray:
        return np.linalg.svd(self.centred_m)[2]

    @cached_property
    def shape(self) -> Shape:
        _, width_m, thickness_m = np.abs(self.centred_m @ self._principal_axes.T).max(0)
        tolerance_m = max(FLATNESS_M, FLATNESS_OF_APERTURE * self.aperture_m)
        return "solid" if thickness_m > tolerance_m else "flat" if width_m > tolerance_m else "line"

    @property
    def axis(self) -> np.ndarray:
        """The unit vector along which the array is longest."""
        return self._principal_axes[0]

    @cached_property
    def front(self) -> np.ndarray:
        """The unit normal of a line's or flat array's mirror plane, on the side that is reported."""
        normal = np.cross(self.axis, [0, 0, 1]) if self.shape == "line" else self._principal_axes[2]
        normal = normal / np.linalg.norm(normal)
        return normal * next(np.sign(part) for part in normal[::-1] if abs(part) > TILT)

    @cached_property
    def is_level(self) -> bool:
        """Whether the array is flat and lies in the x-y plane, so that folding leaves azimuth alone."""
        return self.shape == "flat" and bool(np.hypot(*self.front[:2]) < TILT)

    def mirror(self, directions: np.ndarray) -> np.ndarray:
        """The directions, as (..., 3), that sound the same from the other side. A solid array has none."""
        if self.shape == "solid":
            return directions
        return directions - 2 * (directions @ self.front)[..., None] * self.front

    def fold(self, directions: np.ndarray) -> np.ndarray:
        """Of all the unit vectors, as (..., 3), that the array cannot tell apart, the one that is reported."""
        if self.shape == "solid":
            return directions
        if self.shape == "flat":
            return directions - 2 * np.minimum(directions @ self.front, 0)[..., None] * self.front
        level_axis = self.axis * [1, 1, 0]
        reach = np.linalg.norm(level_axis)
        along = np.clip(directions @ self.axis / reach, -1, 1)[..., None]
        return along * level_axis / reach + np.sqrt(1 - along**2) * self.front
