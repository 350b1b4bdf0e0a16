"""Sort a model's errors on hard simulated scenes by cause. Design choices and thresholds are made on these.

    python benchmarks/validation.py SPEECH_DIR [--noise DIR] [--model DIR] [--scenes N] [--seed N] [--offline]

Every frame counts, except those within 0.2 s of a talker's start or end. `miss` is the share of talkers with
no estimate within 10 degrees when the count is given. `f1`, at 15 degrees, is for tracks, count not given.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from hearward import Locator
from hearward.directions import azimuth_gap_deg, azimuth_of, elevation_of
from hearward.simulation.random_arrays import random_array
from hearward.simulation.random_scenes import random_scene
from hearward.simulation.waveform import Sounds, render

SCENE_S = 8.0
SETTLING_S = 0.2


def scenes(sounds, count, seed):
    for index in range(count):
        rng = np.random.default_rng([seed, index, *b"hard scenes"])
        array = random_array(rng)
        scene = random_scene(rng, array, SCENE_S)
        yield array, scene, render(scene, sounds).audio


def settled(frames, array, scene):
    """Each frame clear of a change, with its true directions as the array would report them."""
    times_s = np.array([frame.time_s for frame in frames])
    changes_s = np.array([0, *(edge for turn in scene.speech_turns for edge in (turn.start_s, turn.end_s))])
    since_s = times_s[:, None] - changes_s
    clear = ~((since_s >= 0) & (since_s < SETTLING_S)).any(1)
    for frame, truth, keep in zip(frames, array.fold(scene.directions_at(times_s)), clear, strict=True):
        if keep:
            yield frame.talkers, truth[~np.isnan(truth[:, 0])]


def match(talkers, truth, tolerance_deg):
    """The indices of the talkers and truths that pair up within the tolerance."""
    near = azimuth_gap_deg(np.array([each.azimuth_deg for each in talkers])[:, None], azimuth_of(truth))
    near = near <= tolerance_deg
    rows, columns = linear_sum_assignment(near, maximize=True)
    return rows[near[rows, columns]], columns[near[rows, columns]]


def causes(array, scene, count):
    def bracket(value, edges):
        index = np.searchsorted(edges, value)
        return f"{index}: up to {edges[index]}"

    yield "all"
    yield f"talkers {count}"
    tilted = array.shape == "flat" and not array.is_level
    yield f"shape {'tilted' if tilted else array.shape}"
    yield f"microphones {bracket(len(array), [2, 3, 4, 8, 16])}"
    yield f"aperture_m {bracket(array.aperture_m, [0.06, 0.15, 0.4, 1.1])}"
    yield f"snr_db {bracket(scene.snr_db, [0, 5, 15, 70])}"
    yield f"t60_s {bracket(scene.room.t60_s, [0.4, 0.8, 1.5])}"
    yield f"other source {len(scene.turns) > len(scene.speech_turns)}"
    yield f"narrow band {scene.flaws.band_hz[1] < 8000}"
    yield f"solid body {scene.flaws.solid_body}"


def tally(array, scene, audio, totals, **common):
    def run(**options):
        return settled(Locator(array, **common, **options).push(audio, last=True), array, scene)

    by_count = defaultdict(Counter)
    for (strongest, truth), (found, _) in zip(run(talkers=4), run(), strict=True):
        given = strongest[: len(truth)]
        rows, columns = match(given, truth, 10)
        total = by_count[len(truth)]
        total.update(truth=len(truth), hits=len(rows), hits5=len(match(given, truth, 5)[0]))
        total.update(found=len(found), right=len(match(found, truth, 15)[0]))
        if not scene.speech_turns:
            total.update(empty=1, ghosts=int(bool(found)))
        if array.shape != "line":
            errors = np.array([given[row].elevation_deg for row in rows]) - elevation_of(truth[columns])
            total.update(elevations=len(rows), elevation_error=np.abs(errors).sum())
    for count, total in by_count.items():
        for cause in causes(array, scene, count):
            totals[cause].update(total)


def report(totals):
    def ratio(top, bottom):
        return top / bottom if bottom else np.nan

    print(f"{'':28}{'miss':>7}{'miss5':>7}{'f1':>7}{'ghost':>7}{'elevation':>10}")
    for cause, total in sorted(totals.items()):
        print(
            f"{cause:28}{100 - 100 * ratio(total['hits'], total['truth']):7.1f}"
            f"{100 - 100 * ratio(total['hits5'], total['truth']):7.1f}"
            f"{200 * ratio(total['right'], total['truth'] + total['found']):7.1f}"
            f"{100 * ratio(total['ghosts'], total['empty']):7.1f}"
            f"{ratio(total['elevation_error'], total['elevations']):10.1f}"
        )


def arguments(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--noise", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--scenes", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    return parser


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--offline", action="store_true")
    args = parser.parse_args()
    totals = defaultdict(Counter)
    for array, scene, audio in scenes(Sounds.load(args.speech, args.noise, 0.2), args.scenes, args.seed):
        tally(array, scene, audio, totals, model=args.model, offline=args.offline)
    report(totals)
