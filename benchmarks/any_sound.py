"""How well `--sounds any` locates what is not speech, and marks what is.

    python benchmarks/any_sound.py SPEECH_DIR --noise DIR [--scenes N] [--seed N]

Each scene has a random array with realistic flaws, a T60 of 0.2 to 0.8 s, and diffuse noise 10 to 30 dB down.
A source counts as sounding while its dry sound is within 20 dB of its loudest tenth, with gaps under 0.2 s
filled. F1 is at 15 degrees, over all frames but those within 0.2 s after a source starts or stops.
In 60% of scenes the background is uneven: it favours some directions, and reporting those counts as an error.
Rules are chosen on training noise and validation speech, and measured on others.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
from validation import SETTLING_S, arguments

from hearward import Locator
from hearward.audio import RATE
from hearward.directions import azimuth_gap_deg, azimuth_of
from hearward.results import Result
from hearward.scoring import Timeline, measure, total
from hearward.simulation.corpus import read_span
from hearward.simulation.random_arrays import random_array
from hearward.simulation.random_scenes import Odds, other_source, random_scene
from hearward.simulation.sounding import sounding_spans_s
from hearward.simulation.waveform import Sounds, render

SCENE_S, START_S, END_S = 5.0, 0.6, 4.3
ODDS = Odds(talkers=(1,), snr_db=(10, 30), realistic=True)
KINDS = "noise", "noise", "noise", "noise and talker", "claps", "alarm", "talker", "nothing"
CLAPS = 4
SAMPLES = round((END_S - START_S) * RATE)


@cache
def recording(path):
    return read_span(path)[:, 0]


def claps(rng):
    """Bursts that die away in a few milliseconds, 0.9 to 1.1 s apart."""
    sound, times_s = np.zeros(SAMPLES), np.arange(1000) / RATE
    for start_s in np.r_[0, rng.uniform(0.9, 1.1, CLAPS - 1).cumsum()]:
        burst = np.convolve(rng.normal(size=1000), np.hanning(rng.integers(3, 9)), "same")
        sound[round(start_s * RATE) :][:1000] = burst * np.exp(-times_s / rng.uniform(0.003, 0.01))
    return sound


def alarm(rng):
    """Beeps of a square wave, three a second."""
    times_s, pitch_hz = np.arange(SAMPLES) / RATE, rng.uniform(500, 3200)
    harmonics = np.arange(1, 7800 / pitch_hz, 2)[:, None]
    return (np.sin(2 * np.pi * pitch_hz * harmonics * times_s) / harmonics).sum(0) * (times_s * 3 % 1 < 0.6)


def scenes(sounds, noises, count, seed):
    for index in range(count):
        rng, kind = np.random.default_rng([seed, index, *b"any sound"]), KINDS[index % len(KINDS)]
        array, dries, name = random_array(rng), [], kind
        scene = random_scene(rng, array, SCENE_S, ODDS)
        if "noise" in kind:
            path = noises[(index - index // len(KINDS) * 5) % len(noises)]
            dries.append(np.resize(np.roll(recording(path), -rng.integers(10**7)), SAMPLES))
            name = f"noise: {path.stem}" if kind == "noise" else kind
        if "talker" in kind:
            dries.append(sounds.speech.excerpt(rng, SAMPLES))
        dries += [claps(rng)] if kind == "claps" else [alarm(rng)] if kind == "alarm" else []
        turns = []
        while len(turns) < len(dries):
            turn = other_source(rng, scene, ODDS)
            places_deg = azimuth_of(array.fold(np.array([unit(each) for each in [turn, *turns]])))
            if (azimuth_gap_deg(places_deg[0], places_deg[1:]) > 30).all():
                dry = dries[len(turns)].astype(np.float32)
                turns.append(
                    replace(turn, start_s=START_S, end_s=END_S, level_db=0, dry=dry, circling_deg_s=0)
                )
        scene = replace(scene, turns=tuple(turns))
        yield name, array, scene, render(scene, sounds).audio


def unit(turn):
    return np.array(turn.position_m) / np.linalg.norm(turn.position_m)


def truth_of(array, scene, times_s):
    """The sources that sound at those of the times that are clear of a change."""
    directions, clear = np.full((len(times_s), len(scene.turns), 3), np.nan), times_s > 0
    for source, turn in enumerate(scene.turns):
        changes_s = START_S + np.ravel(sounding_spans_s(turn.dry))
        since_s = times_s[:, None] - changes_s
        directions[(since_s >= 0).sum(1) % 2 == 1, source] = unit(turn)
        clear &= ~((since_s >= 0) & (since_s < SETTLING_S)).any(1)
    return Timeline.of_directions(times_s[clear], directions[clear]).folded(array)


def tally(totals, name, array, scene, frames):
    found = Timeline.of_frames(frames)
    truth = truth_of(array, scene, found.times_s)
    if name == "claps":
        true_deg, turns = azimuth_of(array.fold(unit(scene.turns[0]))), Result(frames, None).turns
        right = sum(azimuth_gap_deg(turn.azimuth_deg, true_deg) <= 15 for turn in turns)
        totals["claps"].append((min(right, CLAPS), len(turns), right == len(turns) == CLAPS))
        return
    figures = measure(found.at(truth.times_s), truth)
    background = "uneven" if scene.unevenness else "even"
    sums = ["all noises", f"all noises, {background} background"] if name.startswith("noise:") else []
    for row in f"{name}, {background} background" if name == "nothing" else name, *sums:
        totals[row].append(figures)
    for source, turn in enumerate(scene.turns):
        true_deg, is_speech = (
            azimuth_of(array.fold(unit(turn))),
            "talker" in name and source == len(scene.turns) - 1,
        )
        marks = [
            t.is_speech for f in frames for t in f.talkers if azimuth_gap_deg(t.azimuth_deg, true_deg) <= 15
        ]
        totals["marks"] += [(is_speech, mark) for mark in marks]


def report(totals):
    is_speech, marks = np.array(totals.pop("marks")).T
    right, turns, exact = np.array(totals.pop("claps")).T
    for name, each in sorted(totals.items()):
        figures = total(each)
        shares = (
            f"ghost {100 * figures.ghost_rate:.1f}" if "nothing" in name else f"f1 {100 * figures.f1:.1f}"
        )
        print(f"{name:32}{len(each):4} scenes  {shares}")
    print(f"claps: {right.sum()} of {CLAPS * len(right)} were a turn of their own in the right direction,")
    print(f"  among {turns.sum()} turns; {exact.sum()} of {len(exact)} scenes had just those")
    print(
        f"marked speech: {marks[is_speech].mean():.1%} of talkers, {marks[~is_speech].mean():.1%} of others"
    )


def point_noises(folder):
    """Not those of many voices, which are speech."""
    return sorted(path for path in folder.iterdir() if not path.stem.startswith(("babble", "cafe")))


if __name__ == "__main__":
    args, totals = arguments(__doc__).parse_args(), defaultdict(list)
    sounds = Sounds.load(args.speech, args.noise, 0.2)
    for name, array, scene, audio in scenes(sounds, point_noises(args.noise), args.scenes, args.seed):
        locator = Locator(array, model=args.model, sounds="any", trust_array=True)
        tally(totals, name, array, scene, locator.push(audio, last=True))
    report(totals)
