import json

import numpy as np
import pytest
import soundfile

from hearward import load_array
from hearward.directions import unit_vector
from hearward.simulation.corpus import Corpus


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    """Noise in syllables stands in for speech."""
    folder = tmp_path_factory.mktemp("voices")
    rng = np.random.default_rng(0)
    for index in range(3):
        syllables = np.repeat(rng.choice([0.1, 1.0], 50), 1600)
        soundfile.write(folder / f"{index}.wav", 0.1 * syllables * rng.standard_normal(len(syllables)), 16000)
    return Corpus.load(folder)


@pytest.fixture
def write_manifest(tmp_path):
    """Writes echo-free responses, or recordings of noise through them, and returns the manifest's path."""

    def write(azimuths_deg, array="ring:4:32mm", kind="rirs", rate=16000, delay_s=0.01, gains=1.0, **fields):
        positions_m = load_array(array).positions_m
        items = []
        for index, azimuth_deg in enumerate(azimuths_deg):
            arrivals = rate * (delay_s - positions_m @ unit_vector(azimuth_deg) / 343)
            offsets = np.arange(round(rate * (delay_s + 0.01)))[:, None] - arrivals
            audio = np.sinc(offsets) * np.exp(-((offsets / 20) ** 2)) * gains
            if kind == "recordings":
                sound = np.random.default_rng(index).standard_normal(2 * rate)
                audio = np.stack([np.convolve(sound, channel, "same") for channel in audio.T], 1)
            soundfile.write(tmp_path / f"{index}.wav", 0.1 * audio, rate, "FLOAT")
            items.append({"file": f"{index}.wav", "azimuth_deg": [azimuth_deg], **fields})
        path = tmp_path / "manifest.json"
        path.write_text(json.dumps({"kind": kind, "mics": positions_m.tolist(), "items": items}))
        return path

    return write
