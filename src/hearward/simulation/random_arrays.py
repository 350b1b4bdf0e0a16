"""Arrays drawn at random, in the shapes that people build."""

import numpy as np
from scipy.spatial.transform import Rotation

from hearward.arrays import MicArray
from hearward.directions import even_directions, turned, unit_vector

CLOSEST_M = 0.008


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def random_array(rng: np.random.Generator) -> MicArray:
    """A line, ring, grid, scatter or solid of 2 to 16 microphones, 3 cm to 1 m across."""
    shapes = (_line, _ring, _grid, _scatter, _solid)
    shape = shapes[rng.choice(len(shapes), p=[0.29, 0.36, 0.05, 0.07, 0.23])]
    usual_m = (0.06, 0.4) if shape is _line else (0.055, 0.22)
    aperture_m = log_uniform(rng, *(usual_m if rng.random() < 0.8 else (0.03, 1.0)))
    while True:
        points = shape(rng)
        distances = np.linalg.norm(points[:, None] - points, axis=-1)[np.triu_indices(len(points), 1)]
        if distances.min() / distances.max() * aperture_m >= CLOSEST_M:
            break
    points = points * aperture_m / distances.max()
    if shape is _solid or (shape is not _line and rng.random() < 0.1):
        tilt_deg = (
            rng.choice([0, 90, rng.uniform(0, 90)]) if shape is _solid else min(rng.uniform(5, 150), 90)
        )
        points = Rotation.from_euler("x", tilt_deg, degrees=True).apply(points)
    points = turned(points, rng.uniform(0, 360))
    return MicArray(points - points.mean(0), "random")


def random_body(rng: np.random.Generator) -> MicArray:
    """Microphones on a rigid sphere: a head's two ears, a ring round it, or anywhere."""
    kind, radius_m = rng.choice(3, p=[0.5, 0.25, 0.25]), log_uniform(rng, 0.035, 0.13)
    if kind == 0:
        outward, radius_m = unit_vector([0, 180]), rng.uniform(0.06, 0.105)
    elif kind == 1:
        count = int(rng.choice([3, 4, 4, 6, 8]))
        outward = unit_vector(np.arange(count) * 360 / count, rng.choice([0, rng.uniform(0, 60)]))
    else:
        outward = even_directions(40)[rng.choice(40, rng.choice([4, 4, 6, 8, 12]), replace=False)]
    return MicArray(turned(radius_m * outward, rng.uniform(0, 360)), "random", sphere_radius_m=radius_m)


def as_built(rng: np.random.Generator, body: MicArray) -> MicArray:
    """What a sphere that is described so may really be. Ears lie behind a head's middle, and below it."""
    assert body.sphere_radius_m
    radius_m, outward = (
        body.sphere_radius_m * (1 + rng.normal(0.01, 0.03)),
        body.positions_m / body.sphere_radius_m,
    )
    outward = outward + rng.normal(0, rng.uniform(0, 0.03), outward.shape)
    if len(body) == 2:
        outward += rng.normal(0, 0.12) * body.front + [0, 0, rng.normal(0, 0.12)]
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    gains_db = rng.normal(0, rng.choice([0.5, 1.5, 5], p=[0.5, 0.35, 0.15]), len(body))
    return MicArray(radius_m * outward, body.name, sphere_radius_m=radius_m, gains_db=gains_db)


def _count(rng: np.random.Generator, usual: list[int]) -> int:
    return int(rng.choice(usual) if rng.random() < 0.96 else rng.integers(9, 17))


def _line(rng: np.random.Generator) -> np.ndarray:
    count = _count(rng, [2, 2, 3, 4, 4, 4, 5, 6, 8])
    gaps = np.ones(count) if rng.random() < 0.7 else rng.uniform(1, 4, count)
    return np.cumsum(gaps)[:, None] * [1, 0, 0]


def _ring(rng: np.random.Generator) -> np.ndarray:
    count = min(_count(rng, [3, 4, 4, 4, 4, 5, 6, 6, 7, 8]), 15)
    ring = unit_vector(np.arange(count) * 360 / count)
    return np.vstack([ring, np.zeros(3)]) if count > 4 and rng.random() < 0.35 else ring


def _grid(rng: np.random.Generator) -> np.ndarray:
    rows, columns = [(2, 2), (2, 2), (2, 3), (2, 3), (2, 4), (3, 3), (4, 4)][rng.integers(7)]
    return np.mgrid[:rows, :columns, :1].reshape(3, -1).T * [1, rng.choice([1, rng.uniform(0.5, 2)]), 1]


def _scatter(rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-1, 1, (_count(rng, [3, 3, 4, 5, 6, 8]), 3)) * [1, rng.uniform(0.3, 1), 0]


def _solid(rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.4:
        cube = np.mgrid[:2, :2, :2].reshape(3, -1).T - 0.5
        octahedron = np.vstack([np.eye(3), -np.eye(3)])
        regular = [
            cube,
            cube[[0, 3, 5, 6]],
            cube[[0, 3, 5, 6]],
            octahedron,
            np.vstack([octahedron, np.zeros(3)]),
        ]
        return regular[rng.integers(len(regular))]
    points = rng.normal(size=(_count(rng, [4, 4, 5, 6, 7, 8]), 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True) ** rng.choice([0.5, 1])
    return points * [1, 1, min(1, rng.uniform(0.3, 1.5))]
