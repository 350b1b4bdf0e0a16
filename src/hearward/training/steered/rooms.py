"""What the `steered` network learns from: rooms whose sources are rendered apart, and mixed in many ways.

Rendering is slow, and mixing is quick on any device. Each mix has other talkers, levels and overlaps.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hearward.arrays import MicArray
from hearward.directions import azimuth_gap_deg, azimuth_of, elevation_of
from hearward.methods.steering import GRID_DEG, STFT, STRIDE, steering_tables
from hearward.simulation.random_scenes import (
    OTHER_SOURCE_DB,
    REAL_WORLD,
    diffuse_sound,
    other_source,
    random_scene,
    snrs_db,
)
from hearward.simulation.scene import Scene, Sound
from hearward.simulation.sounding import sounding_turns
from hearward.simulation.waveform import Sounds, Stage
from hearward.training.steered.features import TUNING

STEPS = 160
FRAMES = STEPS * STRIDE
SAMPLES = (FRAMES - 1) * STFT.hop + STFT.size
# Each part starts up to this many frames in. More would undo the scene's keeping its talkers apart.
SLACK_FRAMES = 32
TALKERS, OTHER_SOURCES, DIFFUSE_NOISES = 6, 2, 2
CROWDED = replace(REAL_WORLD, talkers=(0,) * TALKERS + (1,), other_source=0, rough_bodies=True)
# Machines run for longer than people talk.
ANY_SOUNDS = replace(CROWDED, turn_s=5, brisk=0.1, walking=0.08)
# Many mixes have no talker, since those teach what is not a voice.
TALKER_ODDS, SOUND_ODDS = np.array([[14, 25, 34, 23, 4], [14, 44, 32, 9, 1]]) / 100
MOST_TALKERS = len(TALKER_ODDS) - 1
MUTED_CHANCE = 0.03
# Truth lags by the sound's travel and half a window: nothing can be known sooner.
TRUTH_LAG_S = 0.04
NO_TALKER_DEG = 180.0
PLANS = 1024
GOLDEN_RATIO = (1 + 5**0.5) / 2
WORD = 4  # samples in 64 bits

RoomParts = dict[str, Tensor]
"""A scene's stems and noises, their truth, the array's tables, and plans for mixes."""


class Mixes(NamedTuple):
    spectra: Tensor
    """(mixes * frames, microphones, interleaved bins)"""
    gap_deg: Tensor
    """(mixes, steps, azimuths): how far the nearest talker or mirror image is."""
    elevation_deg: Tensor
    """That talker's elevation."""


class KeptRooms:
    """The newest rooms. One pick's arrays all have the same number of directions, so they make one batch."""

    def __init__(self, most_bytes: int) -> None:
        self._rooms: deque[RoomParts] = deque()
        self._sizes: deque[int] = deque()
        self._free_bytes = most_bytes
        self._turn = 0.0

    def __len__(self) -> int:
        return len(self._rooms)

    def add(self, room: RoomParts) -> None:
        self._free_bytes -= _bytes(room)
        while self._rooms and self._free_bytes < 0:
            self._free_bytes += _bytes(self._rooms.popleft())
            self._sizes.popleft()
        self._rooms.append(room)
        self._sizes.append(room["steering"].shape[2])

    def pick(self, rng: np.random.Generator, count: int) -> list[RoomParts]:
        # Steps of the golden ratio give each number its share of any few picks, as chance would not.
        self._turn = (self._turn + GOLDEN_RATIO) % 1
        sizes = np.array(self._sizes)
        alike = np.flatnonzero(sizes == np.sort(sizes)[int(self._turn * len(sizes))])
        return [self._rooms[index] for index in np.resize(rng.permutation(alike), count)]


def _bytes(room: RoomParts) -> int:
    return sum(each.nbytes for each in room.values())


def nearest_talker(array: MicArray, scene: Scene, times_s: np.ndarray) -> np.ndarray:
    """As (talkers, gap or elevation, times, azimuths), how far off and how high each talker is."""
    truth = array.fold(scene.directions_at(times_s)).transpose(1, 0, 2)
    images = np.stack([truth, truth if array.is_level else array.mirror(truth)])
    elevations_deg = elevation_of(images)[..., None]
    gaps_deg = azimuth_gap_deg(azimuth_of(images)[..., None].astype("f4"), GRID_DEG.astype("f4"))
    # The mirror image in a tilted array may lie far above or below any direction that is steered to.
    gaps_deg = np.where(np.abs(elevations_deg - 12) < 54, gaps_deg, NO_TALKER_DEG)
    elevation_deg = np.where(gaps_deg[0] <= gaps_deg[1], *np.nan_to_num(elevations_deg))
    return np.stack([gaps_deg.min(0), elevation_deg], 1, dtype=np.float32)


def draw_room(
    rng: np.random.Generator, sounds: Sounds, array: MicArray, any_sound: bool = False
) -> RoomParts:
    """With `any_sound`, most of the talkers make other sounds, and those are the truth."""
    duration_s = (SAMPLES + SLACK_FRAMES * STFT.hop) / STFT.rate
    scene = truly = random_scene(rng, array, duration_s, ANY_SOUNDS if any_sound else CROWDED)
    if any_sound:
        scene, truly = _with_other_sounds(rng, sounds, scene)
    stage = Stage(scene, sounds)
    parts = [*stage.play(scene.turns, TALKERS)]
    for _ in range(OTHER_SOURCES):
        parts.extend(
            stage.play([] if any_sound else [replace(other_source(rng, scene, CROWDED), level_db=0)])
        )
    parts += [stage.noise(diffuse_sound(rng)) for _ in range(DIFFUSE_NOISES)] + [stage.self_noise()]
    ends_s = (np.arange(FRAMES + SLACK_FRAMES) * STFT.hop + STFT.size) / STFT.rate
    heard = nearest_talker(array, truly, ends_s - TRUTH_LAG_S)
    truth = np.full((TALKERS, *heard.shape[1:]), NO_TALKER_DEG, np.float32)
    truth[: len(heard)] = heard
    rest = (
        _plans(rng, SOUND_ODDS if any_sound else TALKER_ODDS)
        | steering_tables(array, TUNING)
        | {"window": STFT.window}
    )
    return {
        "parts": torch.stack([torch.from_numpy(part).half() for part in parts]),
        "truth": torch.from_numpy(truth).half(),
    } | {name: torch.from_numpy(values) for name, values in rest.items()}


def _with_other_sounds(rng: np.random.Generator, sounds: Sounds, scene: Scene) -> tuple[Scene, Scene]:
    """The scene to play, and the same with only the spans in which each source is heard."""
    played, heard = [], []
    for turn in scene.turns:
        if turn.talker:
            kind: Sound = "recording" if rng.random() < 0.5 else "synthetic"
            turn = replace(
                turn, dry=sounds.draw(rng, kind, round((turn.end_s - turn.start_s) * STFT.rate))[0]
            )
        played.append(turn)
        heard += sounding_turns(turn)
    return replace(scene, turns=tuple(played)), replace(scene, turns=tuple(heard))


def _plans(rng: np.random.Generator, odds: np.ndarray, mixes: int = PLANS) -> dict[str, np.ndarray]:
    """For each mix: which parts, from which sample and at what gain; and which samples are muted."""
    talkers = rng.permuted(np.tile(np.arange(TALKERS), (mixes, 1)), axis=1)[:, :MOST_TALKERS]
    counts = rng.choice(len(odds), (mixes, 1), p=odds)
    talker_gains = (np.arange(MOST_TALKERS) < counts) * 10 ** (rng.normal(0, 1.5, talkers.shape) / 20)
    others = np.tile(TALKERS + np.arange(OTHER_SOURCES), (mixes, 1))
    sounding = rng.random(others.shape) < np.where(counts, 0.18, 0.55)
    other_gains = sounding * 10 ** (rng.uniform(*OTHER_SOURCE_DB, others.shape) / 20)
    diffuse = TALKERS + OTHER_SOURCES + rng.integers(DIFFUSE_NOISES, size=mixes)
    # As in the papers, the SNR is that of all the talkers together.
    diffuse_gains = np.sqrt(counts[:, 0].clip(1)) * 10 ** (-snrs_db(rng, REAL_WORLD, mixes) / 20)
    chosen = np.column_stack([talkers, others, diffuse, np.full(mixes, -1)])
    spans = np.sort(rng.integers(-SAMPLES // 2, SAMPLES, (mixes, 2)))
    return {
        "chosen": chosen,
        "starts": rng.integers(SLACK_FRAMES * STFT.hop, size=chosen.shape),
        "gains": np.column_stack([talker_gains, other_gains, diffuse_gains, np.ones(mixes)]).astype("f4"),
        "muted": spans * (rng.random((mixes, 1)) < MUTED_CHANCE),
    }


def mix(room: RoomParts, plans: slice) -> Mixes:
    chosen, starts, gains, muted = (room[name][plans] for name in ("chosen", "starts", "gains", "muted"))
    # Picking goes by the element, so it is quicker with several samples in each.
    words = room["parts"].view(torch.int64).unfold(2, SAMPLES // WORD, 1)[chosen, :, starts // WORD]
    parts = words.contiguous().view(torch.half).flatten(2)
    audio = (gains[:, None].half() @ parts).reshape(len(gains), -1, SAMPLES)
    samples = torch.arange(SAMPLES, device=audio.device)
    live = (samples < muted[:, :1]) | (samples >= muted[:, 1:])
    frames = (audio * live[:, None]).unfold(2, STFT.size, STFT.hop).transpose(1, 2) * room["window"]
    spectra = torch.view_as_real(torch.fft.rfft(frames)).flatten(0, 1).flatten(2)

    talkers, first_frames = chosen[:, :MOST_TALKERS], starts[:, :MOST_TALKERS] // STFT.hop
    truth = room["truth"].unfold(2, FRAMES, 1)[..., STRIDE - 1 :: STRIDE].transpose(3, 4)
    gaps_deg, elevations_deg = truth[talkers, :, first_frames].float().unbind(2)
    heard = (gains[:, :MOST_TALKERS, None] > 0) & live[:, None, STFT.size :: STRIDE * STFT.hop]
    gap_deg, nearest = torch.where(heard[..., None], gaps_deg, NO_TALKER_DEG).min(1)
    return Mixes(spectra, gap_deg, elevations_deg.gather(1, nearest[:, None])[:, 0])
