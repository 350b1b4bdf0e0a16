"""Through real PortAudio and ALSA, to a private PulseAudio server whose only device is virtual."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from hearward import HearwardError, demo
from hearward.live import soundcard
from hearward.live.soundcard import Capture, Device, choose_device

CHANNELS = "front-left,front-right,rear-left,rear-right"


@pytest.fixture
def card():
    if not shutil.which("pulseaudio"):
        pytest.skip("needs pulseaudio, pulseaudio-utils, libasound2-plugins and libportaudio2")
    # Not tmp_path: a socket's path must be short.
    with tempfile.TemporaryDirectory() as home:
        Path(home, ".asoundrc").write_text('pcm.virtual_array { type pulse; device "array.monitor" }')
        env = os.environ | {"HOME": home, "XDG_RUNTIME_DIR": home, "XDG_CONFIG_HOME": home}
        env |= {"PULSE_SERVER": f"unix:{home}/socket"}
        env["DBUS_SESSION_BUS_ADDRESS"] = env["DBUS_SYSTEM_BUS_ADDRESS"] = "disabled:"
        modules = [
            f"module-null-sink sink_name=array rate=16000 channels=4 channel_map={CHANNELS} norewinds=1",
            f"module-native-protocol-unix socket={home}/socket auth-anonymous=1",
        ]
        command = [
            "pulseaudio",
            "-n",
            "--exit-idle-time=-1",
            "--disable-shm",
            *(f"-L{one}" for one in modules),
        ]
        with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as server:
            while not Path(home, "socket").exists():
                assert server.poll() is None
                time.sleep(0.05)
            play = ["paplay", "--device=array", f"--channel-map={CHANNELS}", demo.AUDIO]
            yield SimpleNamespace(env=env, unplug=server.kill, play=lambda: subprocess.Popen(play, env=env))
            server.kill()


def first_talker_deg(lines, pattern):
    return np.median(
        [
            float(found[1])
            for found, _ in zip(filter(None, map(pattern.match, lines)), range(20), strict=False)
        ]
    )


def test_a_card_is_listed_heard_and_unplugged(card, hearward, listen):
    assert b"virtual_array" in hearward("devices", env=card.env).communicate()[0]
    child = listen("--device", "virtual", "--format", "csv", env=card.env)
    child.stdout.readline()
    with card.play() as player:
        assert first_talker_deg(child.stdout, re.compile(rb"[\d.]+,\d+,([\d.]+)")) == pytest.approx(60, abs=5)
        player.kill()
    card.unplug()
    _, errors = child.communicate(timeout=30)
    assert child.returncode == 1
    assert errors.endswith(b"is it unplugged?\n")
    assert b"Traceback" not in errors


def test_after_an_overrun_the_loss_is_reported_and_the_clock_is_right(card, listen):
    child = listen("--device", "virtual", "--format", "odas", env=card.env, pipesize=4096)
    stamps = (int(found[1]) for line in child.stdout if (found := re.search(rb'"timeStamp": (\d+)', line)))
    next(stamps)

    def least_lag_s(seconds):
        lags_s, end_s = [], time.monotonic() + seconds
        while time.monotonic() < end_s:
            lags_s.append(-0.032 * next(stamps) + time.monotonic())
        return min(lags_s)

    before_s = least_lag_s(1)
    time.sleep(soundcard.BACKLOG_S + 1.5)  # nobody reads, so the program stalls
    # A busy machine takes a while to work off the backlog. With a wrong clock, the lag never goes.
    assert any(least_lag_s(0.5) < before_s + 0.25 for _ in range(120))
    assert least_lag_s(0.5) > before_s - 0.5
    child.send_signal(signal.SIGINT)
    _, errors = child.communicate(timeout=30)
    assert child.returncode == 0
    assert b"Overrun" in errors


def test_the_microphone_example(card, start):
    child = start(
        Path(__file__).parents[2] / "examples/microphone.py", demo.DESCRIPTION, "virtual", env=card.env
    )
    while not subprocess.check_output(["pactl", "list", "short", "source-outputs"], env=card.env):
        assert child.poll() is None
        time.sleep(0.2)
    with card.play() as player:
        assert first_talker_deg(child.stdout, re.compile(rb".* at (\d+)")) == pytest.approx(60, abs=5)
        player.kill()


def test_every_lost_sample_is_counted(monkeypatch):
    clock = SimpleNamespace(now_s=100.0)
    monkeypatch.setattr(soundcard, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    monkeypatch.setattr(soundcard, "BACKLOG_S", 0.064)
    capture = Capture("card", 16_000)
    blocks = iter(capture)

    def arrive(after_s=0.032, overflow=False):
        clock.now_s += after_s
        capture.receive(np.ones((512, 4)), 512, None, SimpleNamespace(input_overflow=overflow))

    for _ in range(5):
        arrive()
    assert [len(next(blocks)), len(next(blocks))] == [512, 512]
    arrive()
    assert [next(blocks), len(next(blocks))] == [3 * 512, 512]
    arrive(1.032, overflow=True)
    assert [next(blocks), len(next(blocks))] == [pytest.approx(16_000, abs=2), 512]

    def lost_during(gaps_s):
        lost = 0
        for gap_s in gaps_s:
            arrive(gap_s)
            while isinstance(block := next(blocks), int):
                lost += block
        return lost

    assert lost_during([2.048] + [0] * 63 + [0.032] * 60) == 0  # late, but all there
    assert lost_during([2.032] + [0.032] * 60) == pytest.approx(32_000, abs=32)  # dropped without a flag


LAPTOP = Device(0, "Built-in", 2, 48_000, "ALSA", False)
ARRAY = Device(1, "ReSpeaker 4 Mic Array (UAC1.0): USB", 6, 16_000, "ALSA", False)
MIXER = Device(2, "default", 32, 44_100, "ALSA", True)


@pytest.mark.parametrize(
    ("wanted", "channels", "chosen"),
    [(None, 6, ARRAY), (None, 8, MIXER), ("respeaker", 6, ARRAY), ("2", 6, MIXER), ("0", 2, LAPTOP)],
)
def test_the_array_is_preferred_to_the_default_input(wanted, channels, chosen):
    assert choose_device([LAPTOP, ARRAY, MIXER], wanted, channels) == chosen


@pytest.mark.parametrize(
    ("wanted", "message"), [("4", "no input"), ("built", "2 of the 6"), ("e", "Choose one")]
)
def test_a_device_that_cannot_be_used_is_named(wanted, message):
    with pytest.raises(HearwardError, match=message):
        choose_device([LAPTOP, ARRAY, MIXER], wanted, 6)
