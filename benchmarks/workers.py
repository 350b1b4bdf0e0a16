"""How much faster two workers are than one, on a machine with two idle cores.

python benchmarks/workers.py [RECORDINGS] [MINUTES]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sizes import write_recording

count, minutes = int(sys.argv[1]) if sys.argv[1:] else 24, float(sys.argv[2]) if sys.argv[2:] else 5
with tempfile.TemporaryDirectory() as folder:
    audio = Path(folder, "audio")
    audio.mkdir()
    array = write_recording(audio / "0.wav", 4, 16_000, 60 * minutes)
    for number in range(1, count):
        (audio / f"{number}.wav").hardlink_to(audio / "0.wav")
    took_s = []
    for workers in "12":
        command = ["hearward", "locate", audio, "--array", array, "--out", Path(folder, workers)]
        start_s = time.perf_counter()
        subprocess.run([*command, "--workers", workers], check=True, capture_output=True)
        took_s.append(time.perf_counter() - start_s)
print(f"one worker {took_s[0]:.1f} s, two {took_s[1]:.1f} s: {took_s[0] / took_s[1]:.2f} times as fast")
