"""Start-up, time and peak memory of `hearward locate`, by microphones, rate and length. For Linux.

    python benchmarks/sizes.py [--minutes 6 60] [--microphones 2 4 8 16] [--rates 16000 48000]

Each recording is a simulated talker on a ring, repeated; it is deleted after its run. Times are CPU times.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from hearward import load_array
from hearward.directions import SPEED_OF_SOUND_M_S, unit_vector

SPEECH = Path(__file__).parents[1] / "src/hearward/demo/scene.flac"
# A child's peak memory starts at its parent's, so the parent is a bare interpreter.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
use = resource.getrusage(resource.RUSAGE_CHILDREN)
print(use.ru_utime + use.ru_stime, use.ru_maxrss / 1024)"""


def write_recording(path, microphones, rate, seconds):
    """Returns the array's name."""
    array = f"ring:{microphones}:50mm"
    speech, speech_rate = soundfile.read(SPEECH)
    speech = soxr.resample(speech[: 4 * speech_rate, 0], speech_rate, rate)
    leads_s = load_array(array).centred_m @ unit_vector(60) / SPEED_OF_SOUND_M_S
    turns = np.exp(2j * np.pi * np.fft.rfftfreq(len(speech), 1 / rate)[:, None] * leads_s)
    audio = np.fft.irfft(np.fft.rfft(speech / speech.std())[:, None] * turns, axis=0)
    audio = (1000 * audio + np.random.default_rng(0).normal(0, 30, audio.shape)).astype(np.int16)
    with soundfile.SoundFile(path, "w", rate, microphones, "PCM_16", format="RF64") as file:
        while (left := round(seconds * rate) - file.frames) > 0:
            file.write(audio[:left])
    return array


def measure(*command):
    """CPU seconds and peak megabytes."""
    done = subprocess.run([sys.executable, "-S", "-c", MEASURE, *command], capture_output=True, check=True)
    return [float(word) for word in done.stdout.split()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, nargs="*", default=[6, 60])
    parser.add_argument("--microphones", type=int, nargs="+", default=[2, 4, 8, 16])
    parser.add_argument("--rates", type=int, nargs="+", default=[16_000, 48_000])
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "talk.wav")
        locate = ["hearward", "locate", path, "--format", "csv", "--array"]
        array = write_recording(path, 4, 16_000, 1)
        imports = [sys.executable, "-c", "import numpy, soundfile, ai_edge_litert.interpreter"]
        ours_s, floor_s = np.min([(measure(*locate, array)[0], measure(*imports)[0]) for _ in range(5)], 0)
        print(f"start-up: {ours_s:.2f} s, {ours_s / floor_s:.2f} times the imports' {floor_s:.2f} s")
        for microphones, rate in itertools.product(arguments.microphones, arguments.rates):
            for minutes in arguments.minutes:
                cpu_s, peak_mb = measure(*locate, write_recording(path, microphones, rate, 60 * minutes))
                cost = f"{cpu_s:6.1f} s, {(cpu_s - ours_s) / minutes / 0.06:5.2f} ms/s, {peak_mb:4.0f} MB"
                print(f"{microphones:2} microphones, {rate} Hz, {minutes:2g} min: {cost}", flush=True)


if __name__ == "__main__":
    main()
