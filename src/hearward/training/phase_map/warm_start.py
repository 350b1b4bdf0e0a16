"""How a sketch is trained: first each bin's votes, by a teacher, and then all after the convolutions."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from hearward.arrays import MicArray
from hearward.simulation.corpus import Corpus
from hearward.simulation.response_bank import TRAINING, VALIDATION
from hearward.training.loop import Budget
from hearward.training.phase_map.kept_scenes import SCENE_FRAMES, SOUND_FRAMES, KeptScenes
from hearward.training.phase_map.network import PhaseMapNetwork
from hearward.training.phase_map.scenes import Examples
from hearward.training.phase_map.sketch import Sketch
from hearward.training.phase_map.task import PhaseMapSettings, PhaseMapTask, run_quickly
from hearward.training.phase_map.teacher import Teacher

# An update of the votes takes every eighth bin of at least this many frames.
VOTE_FRAMES, VOTE_STRIDE = 128, 8
# The votes' share of the budget grows with the number of microphones, whose phases they must combine.
VOTES_SHARE_PER_MICROPHONE, MOST_VOTES_SHARE = 0.05, 0.35
# They have learned all that they can by then, however long the run is.
MOST_VOTES_MINUTES, MOST_VOTES_FRAMES = 4, 1_000_000
# Batches of single frames grow with the frames so far, so that a short run still has many updates.
STILL_FRAMES = 256
LONG_AFTER_FRAMES = 2_000_000
# Adam's rates, by the last part of a parameter's name. Muon trains the convolutions' weights.
RATES = {"votes": 1e-2, "corrections": 6e-3, "shared": 6e-3, "own": 4e-5, "own_bias": 2e-4}
OTHER_RATE, CONVOLUTION_RATE = 5e-3, 1e-2
# A class's neighbours count as nearly right. A whole class of blur, as the second paper's networks have,
# would merge the talkers of the first's small arrays.
LABEL_WIDTH = 0.5
# Most single frames say little, and give every class a floor that swamps a running average. So a network
# that is averaged that way is written out with steeper and lower logits, which favours its sure frames.
STEEPER, LOWER = 2, 1


class Style(NamedTuple):
    """What differs between networks. Short sequences teach directions, and long ones how long to remember."""

    early: tuple[int, int] = 48, 24
    """The sequences in a batch, and their frames."""
    late: tuple[int, int] = 48, 64
    rates: dict[str, float] = RATES


LSTM_STYLE = Style((16, 96), (32, 96), RATES | {"corrections": 2e-3, "shared": 4e-3})


class Growth(NamedTuple):
    """How large a long run's updates grow. Small ones would leave a GPU idle."""

    share: float
    """A batch of single frames is about this share of the frames so far."""
    grain: int
    """It grows by this many at a time, since a GPU prepares anew for each size."""
    vote_frames: int
    still_frames: int
    late_multiple: int
    """Of the sequences in a late batch."""


ON_CPU = Growth(1e-3, STILL_FRAMES, VOTE_FRAMES, 2048, 1)
ON_GPU = Growth(8e-3, 512, 2048, 4096, 2)


def votes_share(microphones: int, budget: Budget) -> float:
    share = min(VOTES_SHARE_PER_MICROPHONE * max(microphones - 2, 1), MOST_VOTES_SHARE)
    limits = (MOST_VOTES_MINUTES, budget.minutes), (MOST_VOTES_FRAMES, budget.frames)
    caps = [most / limit for most, limit in limits if limit]
    if not budget.steps:
        # Only the tightest limit is ever reached, so a looser one must not shorten the votes.
        return min(share, max(caps, default=1))
    # A step of the votes is far shorter than one of the whole network, but another limit may come first.
    return share if caps else share / (share + (1 - share) / 8)


class WarmStartTask(PhaseMapTask):
    network: Sketch
    max_gradient_norm = 1.0
    trains_in_phases = True

    def __init__(
        self,
        array: MicArray,
        settings: PhaseMapSettings,
        *speech: Corpus,
        budget: Budget = Budget(),  # noqa: B008
    ) -> None:
        super().__init__(array, settings, *speech)
        self.settings["warm_start"] = True
        self._votes_share = votes_share(len(array), budget)
        self._teacher = Teacher(array, self._stft.frequencies_hz, self._grid_deg)
        self._state: Tensor | None = None
        self._is_voting = True
        self._steeper, self._lower = (STEEPER, LOWER) if self._averaging[0] == "recursive" else (1, 0)

    def _prepare(self) -> None:
        self._growth = ON_GPU if torch.cuda.is_available() else ON_CPU
        self._style = LSTM_STYLE if self.architecture.ends_in_lstm else Style()
        self._choose_sizes(0)
        studio = self._studio(TRAINING, self._speech, self._stft, SOUND_FRAMES)
        self._scenes = self._kept = KeptScenes(studio, self._settings.content, self._still)
        self.network = Sketch(self.architecture, self._grid_deg, self._array.aperture_m)

    def _choose_sizes(self, frames: int) -> None:
        given, is_long = self._settings, frames >= LONG_AFTER_FRAMES
        count, length = self._style.late if is_long else self._style.early
        length = given.sequence_frames or length
        if self._still:
            grown = self._grown(frames, STILL_FRAMES, self._growth.still_frames)
            self._frames, self._batch_frames = 1, given.batch_frames or grown
        else:
            count *= self._growth.late_multiple if is_long else 1
            count = max(given.batch_frames // length, 1) if given.batch_frames else count
            self._frames, self._batch_frames = length, count * length

    def _grown(self, frames: int, least: int, most: int) -> int:
        share, grain = self._growth.share, self._growth.grain
        return min(max(int(frames * share / grain) * grain, least), most)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        matrices = [layer.get_parameter("weight") for layer in self.network.convolutions]
        groups: dict[float, list[Tensor]] = {}
        for name, values in self.network.named_parameters():
            if not any(values is matrix for matrix in matrices):
                groups.setdefault(self._style.rates.get(name.rpartition(".")[2], OTHER_RATE), []).append(
                    values
                )
        rates = [{"params": each, "lr": rate} for rate, each in groups.items()]
        adam = torch.optim.Adam(rates, betas=(0.9, 0.98), eps=1e-10, fused=True)
        return [adam, torch.optim.Muon(matrices, CONVOLUTION_RATE, weight_decay=0.01)] if matrices else [adam]

    def begin_step(self, frames: int, progress: float) -> None:
        self._choose_sizes(frames)
        self._is_voting = progress < self._votes_share
        vote_frames = self._grown(frames, VOTE_FRAMES, self._growth.vote_frames)
        self.frames_per_step = vote_frames if self._is_voting else self._batch_frames

    def learning_rate_factor(self, step: int, progress: float) -> float:
        """Each phase has its own quick rise and long fall."""
        share = self._votes_share
        within = progress / share if self._is_voting else (progress - share) / (1 - share)
        return min(0.1 + 30 * within, 1.3 * (1 - within), 1)

    def render(self, batch: Any, device: torch.device) -> Sequence[Examples]:
        self._kept.studio.move_to(device)
        rng = np.random.default_rng(batch["seed"])
        if self._is_voting or self._still:
            return [self._kept.frames(rng, self.frames_per_step)]
        return [self._kept.sequences(rng, self._batch_frames // self._frames, self._frames)]

    def _validation_scenes(self, rng: np.random.Generator, count: int) -> Examples:
        studio = self._studio(VALIDATION, self._validation_speech, self._stft, SOUND_FRAMES)
        return KeptScenes(studio, self._settings.content, still=False).sequences(rng, count, SCENE_FRAMES)

    def loss(self, network: torch.nn.Module, piece: Examples) -> Tensor:
        if network.training and self._is_voting:
            bins = slice(int(torch.randint(VOTE_STRIDE, ())), None, VOTE_STRIDE)
            taught = self._teacher.to(piece.phases.device)(piece.phases[:, 0], bins)
            return mse_loss(run_quickly(network, piece.phases, None, bins)[0].float(), taught)
        fits = network.training and self._state is not None and len(self._state) == len(piece.phases)
        state = self._state if fits else None
        if state is not None and not piece.goes_on:
            # Half the new scenes go on from an old one's end, to meet the state of a long stream.
            state[::2] = 0
        logits, state = run_quickly(network, piece.phases, state)
        if network.training:
            self._state = state.detach().float()
        blur = self.network.blur ** (1 if self.architecture.of_second_paper else LABEL_WIDTH**-2)
        return binary_cross_entropy_with_logits(logits.float(), (piece.active @ blur).clamp(max=1))

    def _as_exported(self, logits: Tensor) -> Tensor:
        return self._steeper * logits - self._lower

    @torch.no_grad()
    def published_network(self) -> PhaseMapNetwork:
        """On the CPU, since a GPU's quick products are too coarse for writing the weights out."""
        network = copy.deepcopy(self.network).cpu().network()
        weight, bias = network.output.parameters()
        weight.mul_(self._steeper)
        bias[:] = self._as_exported(bias)
        return network
