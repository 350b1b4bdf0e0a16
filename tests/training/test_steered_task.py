import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from hearward import HearwardError, Locator, load_array
from hearward.methods.model import DEFAULT_MODEL
from hearward.training.calibration import best_calibration
from hearward.training.checkpoint import read_checkpoint
from hearward.training.loop import Budget, train
from hearward.training.steered import task as steered
from hearward.training.steered.network import SteeredNetwork, Widths
from hearward.training.steered.task import Batch, BatchSize, Judged, SteeredSettings, SteeredTask

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format1"
NARROW = Widths(context=6, wide_cells=6, cells=6, first_memory=6, second_memory=6)
PAIR = load_array("line:2:80mm")


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(steered, "VALIDATION_PIECES", 1)
    monkeypatch.setattr(steered, "random_array", lambda rng: PAIR)
    monkeypatch.setattr(steered, "BODY_CHANCE", 0)


def new_task(speech, **settings):
    return SteeredTask(speech, None, None, SteeredSettings(**{"batch_frames": 320} | settings))


def test_from_scratch_the_loss_falls_and_the_model_gets_its_own_threshold(
    voice_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(steered, "WARM_UP_STEPS", 1)
    task = new_task(voice_folder)
    (room,) = task.validation
    with torch.no_grad():
        before = task.loss(task.network.eval(), room).item()
    task.network.train()
    assert train(task, tmp_path, Budget(steps=12)).best_loss < before - 0.01
    method, shipped = Locator("ring:4:35mm", model=tmp_path).method, Locator(PAIR).method
    # So young a network is sure of nothing.
    assert method.threshold < shipped.threshold - 0.1
    assert method.calibration != shipped.calibration


def test_training_on_from_the_default_model_stays_near_it_and_is_for_any_array(voice_folder, tmp_path):
    train(new_task(voice_folder, start=DEFAULT_MODEL), tmp_path, Budget(steps=1))
    with np.load(tmp_path / "weights.npz") as tuned, np.load(DEFAULT_MODEL / "weights.npz") as default:
        assert 0 < max(np.abs(tuned[name] - default[name]).max() for name in default) < 0.01
    assert json.loads((tmp_path / "model.json").read_text())["training"]["start"] == "default"
    assert 0.2 < Locator("ring:6:40mm", model=tmp_path).method.threshold < 0.75


def test_a_model_trained_for_any_sound_finds_the_other_sounds_and_is_never_asked_for_talkers(
    voice_folder, tmp_path
):
    train(new_task(voice_folder, start=DEFAULT_MODEL, sounds="any"), tmp_path, Budget(steps=1))
    with pytest.raises(HearwardError, match="ask for any sound"):
        Locator(PAIR, model=tmp_path)
    spectra = np.random.default_rng(0).normal(size=(40, 1, 514)).astype("f4").view("c8").repeat(2, 1)
    own, shipped = (
        Locator(PAIR, model=model, sounds="any").method.push(spectra) for model in (tmp_path, None)
    )
    np.testing.assert_array_equal(own.values, shipped.values)
    assert own.others[:, 0].max() < shipped.others[:, 0].max() - 0.3


def test_a_checkpoint_of_format_1_resumes(voice_folder, tmp_path):
    out, task = shutil.copytree(FORMAT_1, tmp_path / "run"), new_task(voice_folder)
    task.network = SteeredNetwork(NARROW)
    assert train(task, out, Budget(steps=3)).steps == 3
    old, new = (read_checkpoint(folder)["network"] for folder in (FORMAT_1, out))
    assert 0 < max((new[name] - old[name]).abs().max() for name in old) < 0.01
    Locator(PAIR, model=out)


def test_an_update_reads_no_value_and_copies_nothing_from_the_host_as_a_cuda_graph_needs(voice_folder):
    """Tensors of the meta device hold no values, and do not mix with the host's."""
    task = new_task(voice_folder)
    batch = Batch.of(task.validation, slice(0, 2))
    batch = torch.utils._pytree.tree_map(
        lambda each: each[:4].to("meta") if each.shape[0] == 160 else each.to("meta"), batch
    )
    batch = batch._replace(cells=batch.cells._replace(fits=batch.cells.fits[:4]))
    network = task.network.to("meta")
    Judged(network)(batch, network.first_state(2))[0].backward()
    assert all(each.grad is not None for each in network.parameters())


def test_the_recipe_s_batch_is_the_same_on_any_machine_and_an_uneven_one_is_refused():
    assert BatchSize.choose(23_040)[1:] == (8, 9)
    for frames in 100, 500, 320 * 9:
        with pytest.raises(HearwardError, match="multiple of 320"):
            BatchSize.choose(frames)


def test_the_calibration_finds_the_curve_that_made_the_hits():
    rng = np.random.default_rng(0)
    odds = rng.normal(1, 2, 20_000)
    right = rng.random(len(odds)) < 1 / (1 + np.exp(0.4 - 0.6 * odds))
    assert best_calibration(1 / (1 + np.exp(-odds)), right) == pytest.approx((0.6, -0.4), abs=0.05)
    assert best_calibration(odds[:0], right[:0]) == (1, 0)
