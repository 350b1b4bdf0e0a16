"""Count false alarms on right recordings, then put faults into them and count how many are caught.

    python benchmarks/faults.py FOLDER... [--every N] [--ruler TIMES] [--faults NAME...]

FOLDER holds NAME.wav beside NAME.array.json, as hard_scenes.py writes them. Every Nth recording gets each
fault, and with 0 none does. --ruler repeats the right recordings with coordinates up to 3 mm off.

`check` names a fault if its kind and channel are right; a wrong order, if the fix restores it up to a
symmetry; a wrong scale, if the fix is within 35%. `locate` and `listen` catch one if they put it right or
give no directions. Symmetries of the array cannot be told, nor wiring faults where NAME.truth.json has no
talker.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
from hard_scenes import as_measured
from scipy import signal

from hearward import HearwardError, MicArray, load_array
from hearward.arrays.symmetry import symmetries
from hearward.audio import RATE
from hearward.audio.recording import Recording
from hearward.diagnosis.check import diagnose
from hearward.diagnosis.look_through import look_through
from hearward.diagnosis.tape import Tape
from hearward.diagnosis.verdict import Repairs
from hearward.diagnosis.watch import Watch

HEALTH = ["dead", "60 dB down", "noise", "dead midway", "noise midway", "copy", "mono"]
WIRING = ["polarity", "swap", "rotation", "shuffle", "twice the size", "half the size", "wrong shape"]
STREAM = [
    "processed",
    "mix",
    "loopback",
    "shifted stream",
    "late card",
    "slightly late card",
    "drifting card",
]


def names(kinds, channel=None):
    return lambda report: any(
        one.kind in kinds.split() and channel in (None, *one.channels) for one in report.problems
    )


def replaced(fault, audio, rng):
    """The audio with a fault in one channel, that channel, and the kinds that name it."""
    channel, half = int(rng.integers(audio.shape[1])), len(audio) // 2
    own, noise = audio[:, channel].copy(), rng.normal(size=len(audio)) * audio[:, channel].std()
    audio[:, channel], kinds = {
        "dead": (0, "dead"),
        "60 dB down": (own / 1000, "weak dead"),
        "noise": (noise, "noisy"),
        "dead midway": (np.r_[own[:half], 0 * own[half:]], "dead weak"),
        "noise midway": (np.r_[own[:half], noise[half:]], "noisy"),
        "polarity": (-own, "inverted"),
        "processed": (np.roll(audio.mean(1), int(rng.integers(64, 800))) * 2, "processed timing"),
        "mix": (audio.mean(1), "processed"),
        "loopback": (audio[::-1, 0], "loopback unrelated timing"),
        "copy": (audio[:, channel - 1 - rng.integers(audio.shape[1] - 1)], "copied misfit"),
    }[fault]
    return audio, None if audio.shape[1] == 2 else channel, kinds


def reordered(fault, audio, array, rng):
    count = len(array)
    order, pair = np.arange(count), rng.choice(count, 2, replace=False)
    order[pair] = pair[::-1]
    order = {"swap": order, "rotation": np.roll(range(count), max(pair)), "shuffle": rng.permutation(count)}[
        fault
    ]
    alike = [tuple(np.argsort(order)[same].tolist()) for same in symmetries(array)]
    if tuple(range(count)) in alike:
        return None
    return audio[:, order], array, lambda report: report.array.channels in alike


def with_fault(fault, audio, array, rng):
    """The audio, the array and a test of the report; or None if this fault cannot be told on this array."""
    audio, count, second = audio.copy(), len(array), (len(array) + 1) // 2
    if fault in ("swap", "rotation", "shuffle"):
        return reordered(fault, audio, array, rng)
    if fault == "mono":
        return audio[:, [0] * count], array, names("misfit")
    if fault.endswith("size"):
        wrong = 2 if fault == "twice the size" else 0.5
        if array.aperture_m > 1.5:
            return None
        return (
            audio,
            MicArray(array.positions_m * wrong),
            lambda report: 1 / 1.35 < report.array.scale * wrong < 1.35,
        )
    if fault == "wrong shape":
        other = load_array(f"{'ring' if array.shape == 'line' else 'line'}:{max(count, 3)}:4cm")
        return (
            (audio, other.scaled(array.aperture_m / other.aperture_m), lambda report: report.problems)
            if count > 2
            else None
        )
    if fault == "shifted stream":
        stream = np.column_stack([np.roll(audio.mean(1), 300), audio, 0 * audio[:, 0]])
        return (
            stream,
            load_array(array, range(count)),
            lambda report: report.array.channels == tuple(range(1, count + 1)),
        )
    if fault == "drifting card":  # by 200 parts in a million
        fast = signal.resample(audio[:, second:], len(audio) - len(audio) // 5000)
        return np.c_[audio[: len(fast), :second], fast], array, names("timing processed loopback")
    if fault.endswith("late card"):
        crossing = round(array.aperture_m / 343 * RATE)
        lag = (
            max(crossing, 4) if fault.startswith("slightly") else 4 * crossing + int(2 ** rng.uniform(4, 13))
        )
        audio[:, second:] = np.roll(audio[:, second:], lag, 0)
        return audio, array, names("timing processed loopback unrelated")
    audio, channel, kinds = replaced(fault, audio, rng)
    return audio, array, names(kinds, channel)


def stream_faults(audio, array, repairs):
    """The faults that begin while the audio streams, but for clipping, which changes nothing."""
    events, tape, channels = [], Tape(RATE), array.pick(audio.shape[1])
    watch = Watch(array, channels, RATE, 0.0, tape, repairs, events.append)
    tape.add(audio)
    watch.push(audio[:, channels])
    return [event.message for event in events if not event.is_over and event.kind != "clipping"]


def outcomes(audio, array):
    """The check's report, and what `locate` and `listen` say."""
    recording = Recording("case", RATE, audio.shape[1], len(audio) / RATE, [audio])
    try:
        located = stream_faults(audio, array, look_through(recording, array) or Repairs())
    except HearwardError as error:
        located = [str(error)]
    return diagnose(audio, RATE, array), located, stream_faults(audio, array, None)


def score(paths, faults, every, ruler):
    counts = defaultdict(list)
    for seed, path in enumerate(paths):
        audio, truth = soundfile.read(path, dtype="float32")[0], path.with_suffix(".truth.json")
        # A body is left out, as a user would leave it out.
        array, rng = (
            MicArray(load_array(path.with_suffix(".array.json")).positions_m),
            np.random.default_rng(seed),
        )
        for described in [array, *(as_measured(rng, array) for _ in range(ruler))]:
            report, located, heard = outcomes(audio, described)
            said = [problem.text for problem in report.problems], located, heard
            counts["none" if described is array else "none, by ruler"].append(list(map(bool, said)))
            if any(said):
                print(f"false alarm on {path.stem}: {said}", flush=True)
        has_talker = not truth.exists() or json.loads(truth.read_text())["talkers"]
        for fault in faults if every and seed % every == 0 else []:
            rng = np.random.default_rng([seed, *fault.encode()])
            if (has_talker or fault in HEALTH) and (made := with_fault(fault, audio, array, rng)):
                report, located, heard = outcomes(*made[:2])
                counts[fault].append([bool(made[2](report)), bool(located), bool(heard)])
                if not all(counts[fault][-1]):
                    texts = [problem.text for problem in report.problems]
                    print(f"missed {fault} on {path.stem}:", counts[fault][-1], *texts, report.options)
    print(f"\n{'fault':20}{'cases':>6}{'check':>7}{'locate':>8}{'listen':>8}")
    counts["all faults"] = [row for fault in faults for row in counts.get(fault, [])]
    for fault, rows in counts.items():
        if rows:
            print("{:20}{:6}{:7}{:8}{:8}".format(fault, len(rows), *np.sum(rows, 0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--ruler", type=int, default=0)
    parser.add_argument("--faults", nargs="+", default=HEALTH + WIRING + STREAM)
    args = parser.parse_args()
    found = [path for folder in args.folders for path in sorted(folder.glob("*.wav"))]
    score(found, args.faults, args.every, args.ruler)
