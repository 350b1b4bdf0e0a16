"""A model is its folder: what it says is used, or refused by name, and folders of format 1 still run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import hearward
from hearward import demo
from hearward.methods.model import ANY_SOUND_MODEL, DEFAULT_MODEL

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format1"
RING = "ring:4:35mm"


@pytest.fixture(scope="module")
def audio():
    return soundfile.read(demo.AUDIO, frames=32_000)[0]


def edited(tmp_path, field, value):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "model")
    place = fields = json.loads((folder / "model.json").read_text())
    *path, name = field.split(".")
    for key in path:
        place = place[key]
    place[name] = value
    (folder / "model.json").write_text(json.dumps(fields))
    return folder


@pytest.mark.parametrize("block", [512, 32_000])
def test_a_model_of_format_1_gives_the_scores_that_it_gave(audio, block):
    locator = hearward.Locator(demo.DESCRIPTION, model=FORMAT_1)
    frames = [frame for start in range(0, len(audio), block) for frame in locator.push(audio[start:][:block])]
    scores = [frame.scores for frame in frames + locator.finish()]
    np.testing.assert_allclose(scores[-8:], np.load(FORMAT_1 / "scores.npy"), atol=1e-5)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("stft.rate", 48_000, "stft.rate must be 16000"),
        ("stft.size", 1024, "bins of the stft"),
        ("stft.hop", 0, "stft.hop must be a number"),
        ("stft.hop", 200.5, "whole numbers"),
        ("threshold", "0.4", "threshold must be a number from 0 to 1, not '0.4'"),
        ("threshold", 42, "threshold"),
        ("threshold", float("nan"), "threshold"),
        ("threshold", None, "threshold"),
        ("family", ["steered"], "unknown family"),
        ("grid_deg", list(range(0, 360, 5)), "sizes are not those of"),
        ("grid_deg", list(range(64)), "round the circle"),
        ("grid_deg", [0, 5, 7], "even steps"),
        ("positions_m", [[0, 0, 0], [1, 0]], "positions_m"),
        ("settings", [], "settings"),
        ("settings.calibration", [1], "calibration must be a list of 2"),
        ("settings.calibration", [-1, 0], "slope"),
        ("settings.tuning.bands_hz", [156.25, 250], "sizes are not those of"),
        ("settings.tuning.loadings", [0.1], "sizes are not those of"),
        ("settings.tuning.loadings", [0, 0, 0], "loadings"),
        ("settings.tuning.level_rings", [[0, [10, "42"]]], "elevations"),
        ("settings.tuning.lodings", [0.1], "lodings"),
        ("format_version", 99, "newer hearward"),
    ],
)
def test_a_description_that_cannot_be_right_is_refused_on_loading(tmp_path, field, value, cause):
    with pytest.raises(hearward.HearwardError, match=cause):
        hearward.Locator(RING, model=edited(tmp_path, field, value))


@pytest.mark.parametrize("file", ["model.onnx", "model.json"])
def test_an_unreadable_file_is_named(tmp_path, file):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "model")
    (folder / file).write_text("[]")
    with pytest.raises(hearward.HearwardError, match=f"no readable {file}"):
        hearward.Locator(RING, model=folder)


@pytest.mark.parametrize("block", [512, 5120])
def test_the_description_and_the_onnx_graph_are_enough(tmp_path, audio, block):
    def scores(folder):
        locator = hearward.Locator(demo.DESCRIPTION, model=folder)
        blocks = audio[:20_480].reshape(-1, block, audio.shape[1])
        return [frame.scores for each in blocks for frame in locator.push(each)]

    for name in "model.json", "model.onnx":
        shutil.copy(DEFAULT_MODEL / name, tmp_path)
    np.testing.assert_allclose(scores(tmp_path), scores(None), atol=1e-4)


@pytest.mark.parametrize(
    "damage", ["of other weights", "cut short", "empty", "a bit flipped", "of no known packing", "text"]
)
def test_litert_graphs_that_are_not_the_model_s_are_named(tmp_path, damage):
    file = shutil.copytree(DEFAULT_MODEL, tmp_path / "model") / "litert.npz"
    own = file.read_bytes()
    file.write_bytes(
        {
            "of other weights": (ANY_SOUND_MODEL / "litert.npz").read_bytes(),
            "cut short": own[:-5000],
            "empty": b"",
            "a bit flipped": own[:50_000] + bytes([own[50_000] ^ 1]) + own[50_001:],
            "of no known packing": own.replace(b"PK\1\2-\3-\0\0\0\x08", b"PK\1\2-\3-\0\0\0\x09"),
            "text": b"[]",
        }[damage]
    )
    with pytest.raises(hearward.HearwardError, match=r"litert\.npz is damaged, or belongs to another"):
        hearward.Locator(RING, model=file.parent)


@pytest.mark.parametrize("start", ["", "import os; os.close(2); ", "import os; os.close(0); os.close(2); "])
def test_opening_the_default_model_prints_nothing_and_leaves_stderr_as_it_was(start):
    ending = "print('open')" if start else "import sys; print('open', file=sys.stderr)"
    code = f"{start}import hearward; hearward.Locator('{RING}'); {ending}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout + done.stderr == "open\n"


def test_the_hop_comes_from_the_folder(tmp_path):
    assert hearward.Locator(RING, model=edited(tmp_path, "stft.hop", 128)).frame_s == 0.016


def test_the_rings_come_from_the_folder(tmp_path, audio):
    folder = edited(tmp_path, "settings.tuning.level_rings", [[0, [55, 60]]])
    usual, high = (
        [turn.elevation_deg for turn in hearward.locate(audio, demo.DESCRIPTION, 16_000, model=model).turns]
        for model in (None, folder)
    )
    assert high[0] > usual[0] + 10
