"""The rooms, array positions and distances of Bohlender et al.'s Table II, and their impulse responses."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from hearward.arrays import MicArray
from hearward.directions import unit_vector
from hearward.errors import HearwardError
from hearward.simulation.cache import cache_folder
from hearward.simulation.room import Room, impulse_response
from hearward.storage import atomic

WALL_CLEARANCE_M = 0.5
HEIGHT_RANGE_M = (0.8, 1.6)  # the paper gives none: from a table to a standing mouth
LARGEST_RADIUS_M = 0.6
# Raise this when responses change, so that old ones in the cache are not used.
CACHE_VERSION = 1


@dataclass(frozen=True)
class Conditions:
    rooms: tuple[Room, ...]
    positions_per_room: int
    distances_of_way_to_wall: tuple[float, ...]


TRAINING = Conditions(
    (
        Room((6, 6, 2.5), 0.3),
        Room((5, 4, 2.8), 0.2),
        Room((10, 6, 2.4), 0.8),
        Room((8, 3, 3.1), 0.4),
        Room((8, 5, 2.9), 0.6),
        Room((4, 9, 3.3), 0.5),
        Room((7, 7, 2.3), 0.7),
        Room((5, 6, 3.6), 0.45),
        Room((9, 6, 3.2), 0.55),
        Room((11, 7, 3), 0.75),
    ),
    positions_per_room=7,
    distances_of_way_to_wall=(0.2, 0.4, 0.6, 0.8),
)
VALIDATION = Conditions(
    (Room((5.5, 7.5, 2.65), 0.525), Room((8.5, 4.5, 3.45), 0.625), Room((6.5, 6.5, 2.25), 0.475)),
    positions_per_room=4,
    distances_of_way_to_wall=(0.3, 0.5, 0.7, 0.85),
)


class ResponseBank:
    """A response for each site (a place in a room), distance and class, made on first use and cached."""

    def __init__(
        self, array: MicArray, grid_deg: np.ndarray, conditions: Conditions, images_s: float = math.inf
    ) -> None:
        """After `images_s`, a diffuse tail stands in for the image sources, which is far quicker to make."""
        self.array, self.grid_deg, self.conditions, self._images_s = array, grid_deg, conditions, images_s
        self._radius_m = float(np.linalg.norm(array.centred_m, axis=1).max())
        if self._radius_m > LARGEST_RADIUS_M:
            raise HearwardError(
                f"The papers' rooms hold arrays that reach {LARGEST_RADIUS_M} m from their centre, "
                f"and this one reaches {self._radius_m:.2f} m."
            )
        rng = np.random.default_rng(0)
        margin_m = WALL_CLEARANCE_M + self._radius_m
        self.sites: list[tuple[Room, np.ndarray]] = []
        for room in conditions.rooms:
            low_m = (margin_m, margin_m, HEIGHT_RANGE_M[0])
            high_m = (room.size_m[0] - margin_m, room.size_m[1] - margin_m, HEIGHT_RANGE_M[1])
            self.sites += [(room, rng.uniform(low_m, high_m)) for _ in range(conditions.positions_per_room)]
        identity = repr((CACHE_VERSION, array.centred_m.round(6).tolist(), conditions, images_s))
        self._folder = cache_folder() / "responses" / hashlib.sha256(identity.encode()).hexdigest()[:16]

    def source_m(self, site: int, distance: int, direction: int) -> np.ndarray:
        room, centre_m = self.sites[site]
        heading = unit_vector(self.grid_deg[direction])
        walls_m = np.where(heading > 0, np.subtract(room.size_m, centre_m), centre_m)
        to_wall_m = (walls_m / np.maximum(np.abs(heading), 1e-9)).min()
        # A fifth of the way to a near wall may still lie among the microphones.
        distance_m = max(self.conditions.distances_of_way_to_wall[distance] * to_wall_m, 1.5 * self._radius_m)
        return centre_m + distance_m * heading

    def response(self, site: int, distance: int, direction: int) -> np.ndarray:
        """The response as (samples, microphones), with unit energy."""
        path = self._folder / f"{site}" / f"{distance}_{self.grid_deg[direction]:.2f}.npy"
        if not path.exists():
            room, centre_m = self.sites[site]
            source_m = self.source_m(site, distance, direction)
            rng = np.random.default_rng([site, distance, direction])
            response = impulse_response(room, centre_m + self.array.centred_m, source_m, rng, self._images_s)
            with atomic(path) as scratch:
                np.save(scratch, (response / np.linalg.norm(response, axis=0).mean()).astype(np.float16))
        return np.load(path).astype(np.float32)
