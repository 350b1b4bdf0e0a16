"""What the `steered` network learns from: random scenes, with their targets."""

from dataclasses import replace

import numpy as np
import torch

from hearward.arrays import MicArray
from hearward.directions import azimuth_gap_deg, azimuth_of, elevation_of
from hearward.methods.steering import BAND_BINS, BANDS, FIRST_BIN, GRID_DEG, STFT, STRIDE, steering_tables
from hearward.simulation.random_arrays import log_uniform
from hearward.simulation.random_scenes import REAL_WORLD, random_scene
from hearward.simulation.scene import Scene
from hearward.simulation.waveform import Rendering, Sounds, render
from hearward.training.steered_features import BINS
from hearward.training.task import Piece

STEP_S = STRIDE * STFT.hop / STFT.rate
# A piece is one array for this many steps, split among one to three scenes. Long ones teach lasting memory.
PIECE_STEPS = 192
TARGET_WIDTH_DEG = 4.5
# Truth lags by the sound's travel and half a window: nothing can be known sooner.
TRUTH_LAG_S = 0.04
# Clips teach only what a voice sounds like. That needs no steering, so many noises can be heard cheaply.
CLIPS, CLIP_STEPS = 7, 80
CLIP_RECIPE = replace(REAL_WORLD, talker_odds=(60, 32, 8), walking=0, other_source=1 / 3, snr_db=(0, 35))


def _truth(scene: Scene, steps: int) -> np.ndarray:
    return scene.directions_at((np.arange(steps) + 1) * STEP_S - TRUTH_LAG_S)


def _spectra(audio: np.ndarray) -> np.ndarray:
    return STFT(audio).view(np.float32).reshape(-1, STRIDE, audio.shape[1], STFT.size + 2)


def _stacked(examples: list[dict[str, np.ndarray]]) -> Piece:
    return {
        name: torch.from_numpy(np.stack([each[name] for each in examples], 1, dtype=np.float32))
        for name in examples[0]
    }


def targets(array: MicArray, scene: Scene, steps: int) -> dict[str, np.ndarray]:
    """For each (step, azimuth): a Gaussian bump on every talker and mirror image, and the elevation there."""
    truth = array.fold(np.concatenate([_truth(scene, steps), np.full((steps, 1, 3), np.nan)], 1))
    if not array.is_level:
        truth = np.concatenate([truth, array.mirror(truth)], 1)
    elevations_deg = elevation_of(truth)
    bumps = np.exp(-0.5 * (azimuth_gap_deg(azimuth_of(truth)[..., None], GRID_DEG) / TARGET_WIDTH_DEG) ** 2)
    # The mirror image in a tilted array may lie far above or below any direction that is steered to.
    bumps = np.where((np.abs(elevations_deg - 12) < 54)[..., None], bumps, 0)
    elevation_deg = np.take_along_axis(np.nan_to_num(elevations_deg), bumps.argmax(1), 1)
    return {"target": bumps.max(1), "elevation_deg": elevation_deg}


def direct_share(rendering: Rendering) -> np.ndarray:
    """How much of each cell, as (steps, bands), is speech on its direct path."""
    both = np.stack([rendering.direct, rendering.audio[:, 0] - rendering.direct], 1)
    power = np.square(np.abs(STFT(both)[..., FIRST_BIN : FIRST_BIN + BINS]))
    power = power.reshape(-1, BAND_BINS) @ np.ones(BAND_BINS, np.float32)
    direct, rest = power.reshape(-1, STRIDE, 2, BANDS).sum(1).transpose(1, 0, 2)
    return direct / (direct + rest + 1e-12)


def draw_piece(rng: np.random.Generator, sounds: Sounds, array: MicArray, scenes: int) -> Piece:
    steps = PIECE_STEPS // scenes
    examples = []
    for _ in range(scenes):
        scene = random_scene(rng, array, steps * STEP_S)
        rendering = render(scene, sounds)
        spectra = _spectra(rendering.audio)
        examples.append(
            {"spectra": spectra, "direct_share": direct_share(rendering), **targets(array, scene, steps)}
        )
    tables = {name: torch.from_numpy(table) for name, table in steering_tables(array).items()}
    return _stacked(examples) | tables


def draw_clips(rng: np.random.Generator, sounds: Sounds) -> Piece:
    """Short scenes for a pair of microphones, mostly of noises, and whether each step holds a voice."""
    pair = MicArray(np.array([[0, 0], [log_uniform(rng, 0.03, 0.3), 0]]))
    examples = []
    for _ in range(CLIPS):
        scene = random_scene(rng, pair, CLIP_STEPS * STEP_S, CLIP_RECIPE)
        # Babble is made of voices: only its lack of a direction tells it from a talker.
        if scene.diffuse_sound == "babble":
            scene = replace(scene, diffuse_sound="coloured")
        voice = ~np.isnan(_truth(scene, CLIP_STEPS)).all((1, 2))
        examples.append({"spectra": _spectra(render(scene, sounds).audio), "voice": voice})
    return _stacked(examples)
