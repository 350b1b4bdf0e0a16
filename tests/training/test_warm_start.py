import json

import numpy as np
import pytest
import torch

from hearward import load_array, locate
from hearward.cli.train import command
from hearward.training import loop
from hearward.training.phase_map import kept_scenes, warm_start
from hearward.training.phase_map import task as phase_map_task
from hearward.training.phase_map.architecture import parse_architecture
from hearward.training.phase_map.sketch import Sketch

HALF, FULL = np.arange(0.0, 181, 5), np.arange(0.0, 360, 5)
PAIR = "line:2:80mm"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(phase_map_task, "VALIDATION_SCENES", 3)
    monkeypatch.setattr(kept_scenes, "SOUND_FRAMES", 16)
    monkeypatch.setattr(warm_start, "SOUND_FRAMES", 16)


@pytest.mark.parametrize(
    ("arch", "microphones", "grid_deg"),
    [
        ("cnn", 2, HALF),
        ("cnn-lstm", 3, FULL),
        ("cnn-tcn", 4, HALF),
        ("cnn-lstm-b", 3, HALF),
        ("dilated-lstm-b-prime", 5, FULL),
        ("f2342", 8, HALF),
        ("d133", 8, HALF),
        ("cnn2", 4, HALF),
        ("f32", 4, FULL),
    ],
)
def test_a_sketch_is_the_published_network(arch, microphones, grid_deg):
    torch.manual_seed(0)
    sketch = Sketch(parse_architecture(arch, microphones), grid_deg, 0.1)
    phases = torch.pi * (2 * torch.rand(2, 12, microphones, 257) - 1)
    with torch.no_grad():
        for name, values in sketch.named_parameters():
            values += torch.randn_like(values) * (0.002 if "own" in name else 0.02)
        sketch.level.momentum = 1
        sketch(phases)
        expected, written = sketch.eval()(phases)[0], sketch.network()(phases)[0]
    assert (written - expected).std() < 0.08 * expected.std((0, 1)).mean()


def test_all_bands_at_once_as_on_a_gpu_give_what_chunks_give(monkeypatch):
    torch.manual_seed(0)
    sketch, phases = Sketch(parse_architecture("cnn", 4), HALF, 0.1).eval(), torch.randn(2, 9, 4, 257)
    sketch.votes.data.normal_(std=0.02)
    found = []
    for rows in 200, 10**9:
        monkeypatch.setattr("hearward.training.phase_map.sketch.CHUNK_ROWS", rows)
        logits = sketch(phases)[0]
        found.append((logits, *torch.autograd.grad(logits.sum(), sketch.corrections)))
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)


def test_a_sketchs_lstm_never_meets_cudnn():
    sketch, seen = Sketch(parse_architecture("cnn-lstm", 2), HALF, 0.1), []
    sketch._layers[0].register_forward_pre_hook(lambda *_: seen.append(torch.backends.cudnn.enabled))
    sketch(torch.zeros(1, 2, 2, 257))
    assert seen == [False]


def test_a_short_run_that_is_killed_in_each_phase_locates_a_source(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "READ_EVERY_S", 0)
    monkeypatch.setattr(kept_scenes, "FEWEST_SOURCES", 150)
    begin, steps = warm_start.WarmStartTask.begin_step, []

    def begin_or_die(task, frames, progress):
        steps.append(round(100 * progress))
        monkeypatch.setattr(loop, "SAVE_EVERY_S", 0 if len(steps) in (10, 61) else 1e9)
        if len(steps) in (11, 62):
            raise KeyboardInterrupt
        begin(task, frames, progress)

    monkeypatch.setattr(warm_start.WarmStartTask, "begin_step", begin_or_die)
    options = {"arch": "cnn", "array": PAIR, "steps": 100, "batch_frames": 64}
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            command(tmp_path, **options)
    command(tmp_path, **options)
    assert steps == sorted([*range(100), 10, 60])
    assert json.loads((tmp_path / "model.json").read_text())["training"]["warm_start"]
    noise = np.random.default_rng(0).normal(0, 0.1, 8002)
    # The second microphone, which lies toward 0 degrees, hears the source two samples sooner.
    result = locate(np.stack([noise[:-2], noise[2:]], 1), load_array(PAIR), 16_000, model=tmp_path, talkers=1)
    expected_deg = np.degrees(np.arccos(2 / 16_000 * 343 / 0.08))
    assert result.frames[-1].talkers[0].azimuth_deg == pytest.approx(expected_deg, abs=5)


@pytest.mark.parametrize(("arch", "steeper", "lower"), [("cnn", 2, 1), ("cnn-lstm", 1, 0), ("d1", 1, 0)])
def test_a_network_that_is_averaged_recursively_is_written_out_steeper(arch, steeper, lower):
    settings = phase_map_task.PhaseMapSettings(arch, phase_map_task.TrainingSet("noise")).for_recipe(False)
    task, phases = warm_start.WarmStartTask(load_array(PAIR), settings), torch.randn(1, 3, 2, 257)
    with torch.no_grad():
        trained, written = task.network.eval()(phases)[0], task.published_network()(phases)[0]
    torch.testing.assert_close(written, steeper * trained - lower, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("has_gpu", "arch", "sizes"),
    [
        (False, "cnn", [128, 128, 768, 2048]),
        (False, "cnn-tcn", [128, 128, 48 * 24, 48 * 64]),
        (False, "cnn-lstm", [128, 128, 16 * 96, 32 * 96]),
        (True, "cnn", [128, 1536, 4096, 4096]),
        (True, "cnn-tcn", [128, 1536, 48 * 24, 96 * 64]),
        (True, "cnn-lstm", [128, 1536, 16 * 96, 64 * 96]),
    ],
)
def test_updates_grow_further_on_a_gpu(has_gpu, arch, sizes, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    settings = phase_map_task.PhaseMapSettings(arch, phase_map_task.TrainingSet("noise")).for_recipe(False)
    task = warm_start.WarmStartTask(load_array(PAIR), settings)
    for frames, size in zip((0, 200_000, 1_000_000, 5_000_000), sizes, strict=True):
        task.begin_step(frames, frames / 10_000_000)
        assert task.frames_per_step == size


def warm_settings(arch):
    return phase_map_task.PhaseMapSettings(arch, phase_map_task.TrainingSet("noise")).for_recipe(False)


@pytest.mark.parametrize(
    ("budget", "share"),
    [
        (loop.Budget(minutes=5), 0.35),
        (loop.Budget(minutes=80), 0.05),
        (loop.Budget(frames=10**8), 0.01),
        (loop.Budget(minutes=80, frames=10**9), 0.05),
        (loop.Budget(minutes=6000, frames=10**7), 0.1),
        (loop.Budget(steps=2000), 0.81),
        (loop.Budget(minutes=6000, steps=2000), 0.35),
        (loop.Budget(minutes=80, steps=10**9), 0.35),
    ],
)
def test_a_long_run_gives_the_votes_no_more_than_they_need(budget, share):
    task = warm_start.WarmStartTask(load_array("grid:3x3:42mm"), warm_settings("cnn"), budget=budget)
    for progress, frames in (0.99 * share, warm_start.VOTE_FRAMES), (1.01 * share, warm_start.STILL_FRAMES):
        task.begin_step(0, progress)
        assert task.frames_per_step == frames


def test_networks_share_batches_only_if_they_ask_for_the_same():
    asked = {}
    for arch in "cnn", "cnn-tcn", "cnn-lstm", "cnn-lstm-b", "cnn-lstm-b-prime":
        task = warm_start.WarmStartTask(load_array(PAIR), warm_settings(arch))
        task.begin_step(0, 0.5)
        kind = phase_map_task.scene_kind(warm_settings(arch), 2)
        assert asked.setdefault(kind, task.frames_per_step) == task.frames_per_step
    assert len(asked) == 3


@pytest.mark.parametrize(("arch", "width"), [("cnn", 0.5), ("cnn-lstm", 0.5), ("cnn2", 1)])
def test_labels_are_gaussians_of_their_papers_width(arch, width):
    task = warm_start.WarmStartTask(load_array("line:3:40mm"), warm_settings(arch))
    task.begin_step(0, 0.9)
    logits = torch.zeros(1, 1, 37, requires_grad=True)
    network = torch.nn.Module().eval()
    network.forward = lambda phases, state: (logits, None)
    task.loss(network, warm_start.Examples(torch.zeros(1, 1, 3, 257), torch.eye(37)[None, [18]])).backward()
    labels = 0.5 - 37 * logits.grad[0, 0]
    assert labels.tolist() == pytest.approx(np.exp(-0.5 * ((np.arange(37) - 18) / width) ** 2), abs=1e-5)
