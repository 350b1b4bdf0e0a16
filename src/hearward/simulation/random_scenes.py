"""Random Markov scenes, as in Bohlender et al., Section V, and with the real world's troubles."""

from dataclasses import dataclass, replace

import numpy as np

from hearward.arrays import MicArray
from hearward.directions import azimuth_gap_deg, azimuth_of, turned, unit_vector
from hearward.simulation.markov import active_spans, markov_activity
from hearward.simulation.random_arrays import as_built, log_uniform
from hearward.simulation.room import Room
from hearward.simulation.scene import Flaws, Scene, ScriptedTurn, Sound

MARKOV_FRAME_S = 0.01
SHORTEST_TURN_S = 0.2
BRISK_PAUSE_S = 0.1
NEAREST_M, FARTHEST_M = 0.4, 4.5
LEAST_GAP_DEG = 12.0
OTHER_SOURCE_DB = (-14, 5)


@dataclass(frozen=True)
class Odds:
    """What random scenes are drawn by. The defaults are the paper's, as far as it gives them."""

    talkers: tuple[float, ...] = (1, 1, 1)
    """For 0, 1, 2 ... talkers."""
    turn_s: float = 1.5
    """The mean length of a turn: 1/p frames."""
    pause_s: float = 1.5
    t60_s: tuple[float, float] = (0.2, 0.8)
    snr_db: tuple[float, float] = (0, 30)
    late_start: float = 0.0
    brisk: float = 0.0
    """The chance of a scene in which each turn follows the last almost at once."""
    same_place: float = 0.0
    """The chance that a talker returns to the place of the last turn."""
    walking: float = 0.0
    other_source: float = 0.0
    """The chance of a source that is not speech."""
    rough_bodies: bool = False
    """Whether an array on a sphere is only roughly what it is said to be."""
    realistic: bool = False
    """Varied voices, noises and heights; imperfect microphones; tables and walls nearby."""


REAL_WORLD = Odds(
    talkers=(7, 28, 38, 23, 4),
    turn_s=2.5,
    pause_s=1.2,
    t60_s=(0.15, 1.5),
    snr_db=(-5, 28),
    late_start=0.3,
    brisk=0.35,
    same_place=0.5,
    walking=0.18,
    other_source=0.3,
    realistic=True,
)


def random_scene(
    rng: np.random.Generator, array: MicArray, duration_s: float, odds: Odds = REAL_WORLD
) -> Scene[Room]:
    scene = _empty_room(rng, array, duration_s, odds)
    shares = np.array(odds.talkers)
    talkers = int(rng.choice(len(shares), p=shares / shares.sum()))
    pause_s = BRISK_PAUSE_S if rng.random() < odds.brisk else odds.pause_s
    turns: list[ScriptedTurn] = []
    for talker in range(talkers):
        activity = markov_activity(
            rng,
            round(duration_s / MARKOV_FRAME_S),
            MARKOV_FRAME_S / odds.turn_s,
            MARKOV_FRAME_S / pause_s,
            active=rng.random() >= odds.late_start,
        )
        last = None
        for first, after in active_spans(activity):
            start_s, end_s = first * MARKOV_FRAME_S, after * MARKOV_FRAME_S
            if odds.realistic and end_s - start_s < SHORTEST_TURN_S:
                continue
            for attempt in range(50):
                if last and not attempt and rng.random() < odds.same_place:
                    position_m = tuple(last.position_at(last.end_s))
                    turn = replace(last, start_s=start_s, end_s=end_s, position_m=position_m)
                else:
                    turn = _place(rng, scene, odds, talker, start_s, end_s)
                if _fits(scene, turn) and not any(_collide(array, turn, other) for other in turns):
                    turns.append(last := turn)
                    break
    # A room without talkers teaches most when something else sounds in it.
    chance = odds.other_source * (1 if turns else 3)
    while rng.random() < chance:
        turns.append(other_source(rng, scene, odds))
        chance = odds.other_source / 2
    return replace(scene, turns=tuple(turns))


def _empty_room(rng: np.random.Generator, array: MicArray, duration_s: float, odds: Odds) -> Scene[Room]:
    size_m = np.array([log_uniform(rng, 3.5, 12), log_uniform(rng, 3, 9), rng.uniform(2.3, 3.8)])
    low_s, high_s = odds.t60_s
    t60_s = low_s + (high_s - low_s) * (rng.beta(1.5, 3.6) if odds.realistic else rng.random())
    radius_m = np.linalg.norm(array.centred_m, axis=1).max()
    centre_m = np.r_[rng.uniform(0.5 + radius_m, size_m[:2] - 0.5 - radius_m), rng.uniform(0.7, 1.6)]
    scene = Scene(
        array.centred_m,
        Room(tuple(size_m), t60_s),
        tuple(centre_m),
        duration_s,
        turns=(),
        snr_db=float(snrs_db(rng, odds, 1)[0]),
        seed=int(rng.integers(2**63)),
        yaw_deg=rng.uniform(0, 360),
        array=None if array.is_bare else array,
    )
    if not odds.realistic:
        return scene
    if rng.random() < 0.1:
        centre_m[0] = radius_m + log_uniform(rng, 0.02, 0.4)
    if rng.random() < 0.15:  # on a table, for which the floor stands in
        centre_m[2] = log_uniform(rng, 0.002, 0.15) - array.centred_m[:, 2].min()
    # Temperature and casings scale the delays, and no microphone is quite where its drawing says.
    positions_m = array.centred_m * (1 + rng.normal(0.01, 0.02)) + rng.normal(
        0, rng.uniform(0, 0.001), array.centred_m.shape
    )
    wall_losses = rng.lognormal(0, rng.uniform(0, 0.9), 6) * [1, 1, 1, 1, 1, rng.uniform(1, 3)]
    scene = replace(
        scene,
        positions_m=positions_m,
        room=replace(
            scene.room,
            treble_t60_ratio=rng.uniform(0.55, 1),
            roughness=rng.uniform(0.1, 0.5),
            wall_losses=tuple(wall_losses / wall_losses.mean()),
            furniture=0.5 * rng.random() ** 2,
        ),
        centre_m=tuple(centre_m),
        diffuse_sound=diffuse_sound(rng),
        unevenness=rng.random() if rng.random() < 0.6 else 0.0,
        varied_voices=True,
        flaws=_flaws(rng, array),
    )
    if odds.rough_bodies and array.sphere_radius_m:
        return replace(scene, array=as_built(rng, array))
    # An array's own acoustics hold its casing already.
    return scene if array.is_bare else replace(scene, flaws=replace(scene.flaws, casing=0.0))


def snrs_db(rng: np.random.Generator, odds: Odds, count: int) -> np.ndarray:
    nearly_clean = rng.random(count) < 0.08 * odds.realistic
    return np.where(nearly_clean, rng.uniform(30, 70, count), rng.uniform(*odds.snr_db, count))


def diffuse_sound(rng: np.random.Generator) -> Sound:
    sounds: list[Sound] = ["coloured", "babble", "recording", "synthetic", "white"]
    return sounds[rng.choice(5, p=[0.38, 0.35, 0.17, 0.06, 0.04])]


def _flaws(rng: np.random.Generator, array: MicArray) -> Flaws:
    band_hz = (float(rng.choice([0, 0, 300])), rng.choice([3400, 3800, 3800, rng.uniform(3800, 7500)]))
    return Flaws(
        solid_body=array.aperture_m < 0.3
        and rng.random() < {"line": 0.03, "flat": 0.1, "solid": 0.3}[array.shape],
        casing=0.5 * rng.random() ** 2,
        sensor_noise_db=rng.uniform(-75, -25) if rng.random() < 0.9 else rng.uniform(-25, -5),
        electrical_noise_db=rng.uniform(-40, -5) if rng.random() < 0.05 else None,
        highpass_hz=tuple(rng.uniform(30, 90) * rng.uniform(0.7, 1.3, len(array)))
        if rng.random() < 0.3
        else None,
        band_hz=band_hz if rng.random() < 0.1 else Flaws.band_hz,
    )


def _place(
    rng: np.random.Generator, scene: Scene[Room], odds: Odds, talker: int, start_s: float, end_s: float
) -> ScriptedTurn:
    elevation_deg = 0.0
    if odds.realistic:
        elevation_deg = rng.choice(
            [rng.normal(0, 4), rng.uniform(-10, 30), rng.uniform(-40, 62)], p=[0.38, 0.3, 0.32]
        )
    direction = unit_vector(rng.uniform(0, 360), elevation_deg)
    heading = turned(direction, scene.yaw_deg)
    room_left_m = np.where(heading > 0, np.subtract(scene.room.size_m, scene.centre_m), scene.centre_m)
    wall_m = (room_left_m / (np.abs(heading) + 1e-9)).min()
    distance_m = rng.uniform(0.15, 0.92) * min(wall_m, FARTHEST_M)
    turn = ScriptedTurn(talker, start_s, end_s, tuple(direction * distance_m))
    if not odds.realistic:
        return turn
    return replace(
        turn,
        level_db=rng.normal(0, 3),
        circling_deg_s=rng.choice([-1, 1]) * rng.uniform(5, 45) if rng.random() < odds.walking else 0.0,
        looking_away_deg=rng.normal(0, rng.choice([15, 15, 70])) if rng.random() < 0.75 else None,
    )


def _fits(scene: Scene[Room], turn: ScriptedTurn) -> bool:
    """Whether the turn stays inside the room and clear of the array."""
    times_s = np.linspace(turn.start_s, turn.end_s, 6 if turn.circling_deg_s else 1)
    path_m = scene.in_room([turn.position_at(time_s) for time_s in times_s])
    nearest_m = max(NEAREST_M, 2.4 * np.linalg.norm(scene.positions_m, axis=1).max())
    inside = ((path_m > 0.1) & (path_m < np.subtract(scene.room.size_m, 0.1))).all()
    return bool(inside and np.linalg.norm(turn.position_m) >= nearest_m)


def _collide(array: MicArray, turn: ScriptedTurn, other: ScriptedTurn) -> bool:
    """Whether two talkers start to overlap from what the array hears as one direction."""
    time_s = np.array([max(turn.start_s, other.start_s)])
    if time_s >= min(turn.end_s, other.end_s):
        return False
    first, second = (azimuth_of(array.fold(each.directions_at(time_s))) for each in (turn, other))
    return bool(azimuth_gap_deg(first, second)[0] < LEAST_GAP_DEG)


def other_source(rng: np.random.Generator, scene: Scene[Room], odds: Odds) -> ScriptedTurn:
    start_s = max(0.0, rng.uniform(-2, 0.8) * scene.duration_s)
    source_m = rng.uniform(0.1, np.subtract(scene.room.size_m, 0.1))
    turn = _place(rng, scene, replace(odds, walking=0), -1, start_s, scene.duration_s)
    if not _fits(scene, turn):
        turn = replace(turn, position_m=tuple(turned(source_m - scene.centre_m, -scene.yaw_deg)))
    sounds: list[Sound] = ["recording", "synthetic"]
    return replace(turn, sound=sounds[rng.choice(2, p=[0.55, 0.45])], level_db=rng.uniform(*OTHER_SOURCE_DB))
