import numpy as np
import pytest
import soundfile
from hypothesis import settings

from hearward import demo

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEARWARD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def voice():
    """Speech at 16 kHz from one talker: the demo scene, before the second starts and after."""
    audio = soundfile.read(demo.AUDIO, dtype="float32")[0][:, 0]
    times_s = np.arange(len(audio)) / 16_000
    talking = sum((turn.start_s <= times_s) & (times_s < turn.end_s) for turn in demo.true_turns())
    return audio[talking == 1]


@pytest.fixture(scope="session")
def voice_folder(tmp_path_factory, voice):
    folder = tmp_path_factory.mktemp("voice")
    soundfile.write(folder / "voice.flac", voice, 16_000)
    return folder
