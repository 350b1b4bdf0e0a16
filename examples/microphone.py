"""Print who talks, from a sound card, until Ctrl-C.

python examples/microphone.py respeaker-usb-v2 [DEVICE]
"""

import sys
from contextlib import suppress

import sounddevice

import hearward

RATE = 16_000

array = hearward.load_array(sys.argv[1])
device = sys.argv[2] if len(sys.argv) > 2 else None
locator = hearward.Locator(array, rate=RATE)

with (
    suppress(KeyboardInterrupt),
    sounddevice.InputStream(RATE, device=device, channels=array.stream_width) as card,
):
    while True:
        block, _ = card.read(512)
        for frame in locator.push(block):
            for talker in frame.talkers:
                print(
                    f"{frame.time_s:.2f} s: talker {talker.track_id} at {talker.azimuth_deg:.0f}", flush=True
                )
