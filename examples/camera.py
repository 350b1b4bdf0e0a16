"""Turn a camera to the talker, calmly: it stays with one person until they stop, and ignores small moves.

hearward listen --array respeaker-usb-v2 --format jsonl | python examples/camera.py

Give `listen` the --rotate that makes 0 degrees the camera's straight ahead.
"""

import json
import sys

PATIENCE_S = 0.6
DEAD_BAND_DEG = 12


def pan_to(pan_deg: float) -> None:
    """Drive your servo here. Positive is to the left."""
    print(f"pan to {pan_deg:+.0f}", flush=True)


followed, heard_s, pan_deg = None, -PATIENCE_S, 0.0
for line in sys.stdin:
    frame = json.loads(line)
    talkers = {talker["track_id"]: talker for talker in frame["talkers"]}
    if talkers and followed not in talkers and frame["time_s"] - heard_s > PATIENCE_S:
        followed = frame["talkers"][0]["track_id"]
    if followed in talkers:
        heard_s = frame["time_s"]
        wanted_deg = (talkers[followed]["azimuth_deg"] + 180) % 360 - 180
        if abs((wanted_deg - pan_deg + 180) % 360 - 180) > DEAD_BAND_DEG:
            pan_deg = wanted_deg
            pan_to(pan_deg)
