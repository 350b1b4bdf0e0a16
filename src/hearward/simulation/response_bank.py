"""The rooms, array positions and distances of Bohlender et al.'s Table II, and their impulse responses."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hearward.arrays import MicArray
from hearward.arrays.json_file import array_fields
from hearward.directions import unit_vector
from hearward.errors import HearwardError
from hearward.simulation.cache import cache_folder
from hearward.simulation.noise import diffuse_noise
from hearward.simulation.room import Room, impulse_response
from hearward.storage import atomic

WALL_CLEARANCE_M = 0.5
HEIGHT_RANGE_M = (0.8, 1.6)  # the paper gives none: from a table to a standing mouth
LARGEST_RADIUS_M = 0.6
# Raise this when responses change, so that old ones in the cache are not used.
CACHE_VERSION = 1
POSITION_ERROR_M = 0.0007
TAIL_SAMPLES = 1 << 19

Place = tuple[int, int, int]
"""A site, a distance and a direction, each by its number."""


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
        self,
        array: MicArray,
        grid_deg: np.ndarray,
        conditions: Conditions,
        images_s: float = math.inf,
        lifelike: bool = False,
    ) -> None:
        """After `images_s`, a diffuse tail stands in for the image sources, which is far quicker to make.

        `lifelike` adds what the papers leave out: uneven walls, furniture, a voice's directivity, talkers
        between the classes and off the plane, and microphones that are slightly out of place.
        """
        self._lifelike, self.distance_count = lifelike, len(conditions.distances_of_way_to_wall)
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
        self.shape = len(self.sites), self.distance_count, len(grid_deg)
        layout = array.centred_m.round(6).tolist() if array.is_bare else array_fields(array)
        identity = repr((CACHE_VERSION, layout, conditions, images_s, lifelike))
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
        return np.load(self._path(self.made(site, distance, direction)))

    def made(self, site: int, distance: int, direction: int) -> Place:
        """The same place, once its response is in the cache."""
        place = site, distance, direction
        if not self._path(place).exists():
            response = self._simulate(place)
            with atomic(self._path(place)) as scratch:
                np.save(scratch, (response / np.linalg.norm(response, axis=0).mean()).astype(np.float16))
        return place

    def _path(self, place: Place) -> Path:
        return self._folder / f"{place[0]}/{place[1]}_{self.grid_deg[place[2]]:.2f}.npy"

    def _simulate(self, place: Place) -> np.ndarray:
        rng, (room, centre_m) = np.random.default_rng(place), self.sites[place[0]]
        microphones_m, source_m = centre_m + self.array.centred_m, self.source_m(*place)
        if not self._lifelike:
            return impulse_response(room, microphones_m, source_m, rng, self._images_s, array=self.array)
        room = replace(
            room,
            treble_t60_ratio=rng.uniform(0.6, 1),
            roughness=rng.uniform(0, 0.5),
            wall_losses=tuple(6 * rng.dirichlet([4] * 6)),
            furniture=rng.uniform(0, 0.3),
        )
        toward = unit_vector(self.grid_deg[place[2]] + rng.uniform(-2, 2), rng.normal(0, 2))
        source_m = centre_m + np.linalg.norm(source_m - centre_m) * toward
        facing = unit_vector(self.grid_deg[place[2]] + 180 + rng.normal(0, 35))
        microphones_m = microphones_m + rng.normal(0, POSITION_ERROR_M, microphones_m.shape)
        source_m = source_m.clip(0.05, np.subtract(room.size_m, 0.05))
        return impulse_response(
            room,
            microphones_m,
            source_m,
            rng,
            self._images_s,
            facing=facing,
            tail=self._tail,
            array=self.array,
        )

    @cached_property
    def _tail(self) -> np.ndarray:
        return diffuse_noise(np.random.default_rng(0), self.array.acoustics, TAIL_SAMPLES)
