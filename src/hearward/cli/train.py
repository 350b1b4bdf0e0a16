"""`hearward train`."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from hearward import HearwardError, load_array
from hearward.cli import options

# Without huge pages, Linux spends a third of a training step on faulting in torch's large tensors.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

for_budget, for_sound, _phase_map = map(options.panel, ("The budget", "The sound", "Phase-map networks"))

Speech = Annotated[
    Path | None, for_sound("DIR", "Any folder of speech. By default, what `hearward corpus` fetched.")
]
ValidationSpeech = Annotated[Path | None, for_sound("DIR", "Other speakers, to choose the best snapshot by.")]
ShortRun = Annotated[
    bool,
    for_budget(
        "--short-run",
        "With --as-published: batches of 400 frames, sequences of 50 and a falling rate, to suit a CPU.",
    ),
]
AsPublished = Annotated[
    bool,
    for_budget("--as-published", "The papers' own recipe, which needs a GPU, in place of the warm start."),
]
RoomWorkers = Annotated[int, Option(min=0, help="Processes that simulate rooms meanwhile, as a GPU needs.")]
Seed = Annotated[int, Option(min=0, max=2**32, help="Decides the initial weights and the scenes.")]


def uses_papers_recipe(as_published: bool, short_run: bool, runs: Iterable[Path]) -> bool:
    """It is used if it is asked for, or if any of the runs to resume began with it."""
    from hearward.training.jobs import began_as_published

    as_published = as_published or any(map(began_as_published, runs))
    if short_run and not as_published:
        logging.getLogger("hearward").warning(
            "--short-run does nothing without --as-published: this is a warm start, which suits a CPU."
        )
    return as_published


def command(
    out: Annotated[Path, Option(metavar="DIR", help="The model's folder. A run that is there is resumed.")],
    arch: Annotated[
        str,
        Option(
            metavar="NAME",
            help="steered, post-filter, cnn, cnn-lstm, cnn-tcn, f2342, d1123, d133, or for any array "
            "dilated, dilated-lstm and dilated-tcn. docs/training.md has more.",
        ),
    ] = "steered",
    array: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE", help="The array to train for. With steered, fine-tunes the default model."
        ),
    ] = None,
    start_from: Annotated[
        Path | None,
        Option(metavar="DIR|default", help="A steered model to train on from, in place of random weights."),
    ] = None,
    channels: options.Channels = None,
    scale: options.Scale = 1.0,
    steps: Annotated[int | None, for_budget(None, "Stop after this many updates in all.", min=1)] = None,
    minutes: Annotated[float | None, for_budget(None, "Stop after this long in all.", min=0.001)] = None,
    frames: Annotated[int | None, for_budget(None, "Stop after this many frames in all.", min=1)] = None,
    as_published: AsPublished = False,
    short_run: ShortRun = False,
    speech: Speech = None,
    valid_speech: ValidationSpeech = None,
    noise: Annotated[
        Path | None, for_sound("DIR", "Recordings of noise, for steered and post-filter.")
    ] = None,
    sources: Annotated[
        Literal["speech", "noise"] | None, _phase_map(None, "By default speech, if there is any.")
    ] = None,
    white_noise: Annotated[bool, _phase_map("--white-noise", "Uncorrelated noise, not diffuse.")] = False,
    always_two: Annotated[bool, _phase_map("--always-two", "Two sources, not 0, 1 or 2.")] = False,
    half_circle: Annotated[
        bool, _phase_map("--half-circle", "The papers' 37 classes, 0 to 180 degrees.")
    ] = False,
    batch_frames: Annotated[
        int | None,
        for_budget(
            None, "In one update. For the papers' networks as published 512, or 4000 for sequences.", min=1
        ),
    ] = None,
    sequence_frames: Annotated[
        int | None, _phase_map(None, "As published 200, which is 2 s.", min=1, max=2000)
    ] = None,
    cuda_graphs: Annotated[
        bool, Option("--cuda-graphs", help="Replay steered's updates from CUDA graphs, on one GPU.")
    ] = False,
    sounds: Annotated[
        Literal["speech", "any"], for_sound(None, "What steered learns to locate: talkers, or any sound.")
    ] = "speech",
    workers: RoomWorkers = 0,
    seed: Seed = 0,
) -> None:
    """Train a model on simulated rooms, for `hearward locate --model DIR`."""
    from hearward.methods.model import DEFAULT_MODEL
    from hearward.training import jobs
    from hearward.training.loop import Budget
    from hearward.training.phase_map.architecture import match_name
    from hearward.training.phase_map.scenes import TrainingSet
    from hearward.training.phase_map.task import PhaseMapSettings
    from hearward.training.steered.task import SteeredSettings

    microphones = None if array is None else load_array(array, channels, scale=scale)
    folders, budget = jobs.SpeechFolders.find(speech, valid_speech), Budget(steps, minutes, frames)
    if (start_from or cuda_graphs or sounds == "any") and arch != "steered":
        raise HearwardError(f"--start-from, --cuda-graphs and --sounds are for steered, not for {arch}.")
    if arch in ("steered", "post-filter"):
        for_papers = sources, white_noise, always_two, half_circle, sequence_frames, short_run, as_published
        if any(for_papers) or (batch_frames and arch != "steered"):
            raise HearwardError(f"The options for the papers' networks do not apply to {arch}.")
        if arch == "steered":
            start = DEFAULT_MODEL if start_from == Path("default") else start_from
            steered = SteeredSettings(microphones, start, batch_frames, seed, cuda_graphs, sounds)
            jobs.train_steered(steered, folders, noise, out, budget, workers)
        elif microphones:
            raise HearwardError("The post-filter works for any array: leave out --array.")
        else:
            jobs.train_post_filter(folders, noise, out, budget, seed, workers)
    else:
        if microphones is None:
            match_name(arch)
            raise HearwardError(f"Only steered works for any array: give --array to train '{arch}'.")
        if noise:
            raise HearwardError("--noise is for steered: the papers' networks train on simulated noise.")
        content = TrainingSet(
            sources or folders.best_sources(),
            "white" if white_noise else "diffuse",
            (2,) if always_two else TrainingSet.source_counts,
        )
        settings = PhaseMapSettings(arch, content, half_circle, batch_frames, sequence_frames, seed=seed)
        settings = settings.for_recipe(uses_papers_recipe(as_published, short_run, [out]), short_run)
        jobs.train_phase_maps(microphones, folders, {out: settings}, budget, workers)
    print(out)
