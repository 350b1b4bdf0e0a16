"""The one verdict on whether sound fits an array, which `check`, `locate` and `listen` all act on."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hearward.arrays import MicArray
from hearward.diagnosis.channels import Survey
from hearward.diagnosis.health import FAULTS, WEAK, first_faults, rounding_of
from hearward.diagnosis.lags import is_one_point
from hearward.diagnosis.mending import mend
from hearward.diagnosis.misfit import Search
from hearward.diagnosis.report import REPAIRED, Problem
from hearward.diagnosis.setup import Setup
from hearward.diagnosis.speech import speech_in, tracks_of
from hearward.diagnosis.wiring import settle_copies, shift

# Later channels and microphones are not tested.
MOST_CHANNELS, MOST_MICROPHONES = 64, 32
ONE_POINT = (
    "The channels differ in level but not in time, as in B-format (Ambisonics) or a coincident stereo pair. "
    "Directions need the signals of spaced microphones, such as the capsules' own (A-format)."
)


class Repairs(NamedTuple):
    """What is put right without asking: the channels to leave out, with the reason, and those to invert."""

    left_out: Mapping[int, str] = {}
    inverted: frozenset[int] = frozenset()

    def with_polarity(self, array: MicArray) -> MicArray:
        return replace(array, inverted=tuple(self.inverted ^ set(array.inverted))) if self.inverted else array


class Verdict(NamedTuple):
    setup: Setup
    search: Search | None
    """How the mended set-up fits. None without speech, or with too few microphones."""

    @property
    def problems(self) -> list[Problem]:
        setup = self.setup
        microphones = {*(setup.picked or ()), *setup.channels.tolist()}
        faults = [problem for one, problem in sorted(setup.faults.items()) if one in microphones]
        found = [*faults, *setup.problems]
        return list({problem.text: problem for problem in found}.values())

    @property
    def repairs(self) -> Repairs:
        problems = self.problems
        left_out = {one.channels[0]: one.text for one in problems if one.leaves_out}
        inverted = [channel for one in problems if one.kind == "inverted" for channel in one.channels]
        return Repairs(left_out, frozenset(inverted))

    @property
    def doubts(self) -> list[Problem]:
        """The problems, clear or not, that cannot be repaired."""
        return [one for one in self.problems if one.kind not in REPAIRED and not one.leaves_out]

    @property
    def refusal(self) -> str:
        """The cause and the fix, if there must be no directions."""
        if not any(problem.is_clear for problem in self.doubts):
            return ""
        causes = " ".join(one.text for one in self.problems if one.kind not in ("dead", "weak", "noisy"))
        options = self.setup.fixes()[0] if self.setup.can_be_mended else ""
        fix = f"Give {options}. " * bool(options)
        if any(problem.kind == "order" for problem in self.doubts):
            fix += "A mirror image sounds the same, so confirm that with `hearward check --talker-at DEG`. "
        return f"The sound does not fit the array. {causes} {fix}To locate all the same, give --trust-array."


def judge(
    samples: np.ndarray,
    rate: float,
    array: MicArray,
    picked: list[int] | None,
    left_out: Collection[int] = (),
    is_thorough: bool = False,
) -> Verdict:
    """Hold samples, as (samples, channels), against an array whose microphones are on the channels `picked`.

    With None for those, it looks for them. `is_thorough` tries alternatives even where nothing hints at them.
    """
    channels = list(range(len(array))) if picked is None else picked
    tested = [one for one in channels if one < MOST_CHANNELS][:MOST_MICROPHONES]
    skipped, inverted = set(channels).difference(tested).union(left_out), set(array.inverted)
    tracks = tracks_of(samples[:, :MOST_CHANNELS], rate, array.inverted)
    nothing = np.empty((0, len(tracks), 0))
    setup = Setup(array, picked, nothing, nothing, np.array(channels), {}, skipped, inverted)
    if not tracks.size or not setup.part(setup.working):
        return Verdict(setup, None)
    broken = _broken(setup, tracks, rounding := rounding_of(samples))
    # One that is silent for a while would pass for a processed channel.
    silent = {one: problem for one, problem in broken.items() if problem.kind == "dead"}
    survey = Survey(tracks, array, channels, skipped | set(silent))
    setup.faults = silent | survey.faults
    heard = [one for one in survey.related if one in channels] or survey.related or tested
    setup.blocks, setup.spectra = speech_in(tracks, survey.spectra[heard]), survey.spectra

    # Of directional microphones, one that faces away from the talker hears echoes, and seems to lag.
    odd = {one for one, fault in survey.faults.items() if fault.kind == "timing" or len(tracks) > len(array)}
    search = None if survey.copies else setup.search(setup.left(odd | set(channels) - survey.in_one_room()))
    if search and is_one_point(search):
        setup.faults, setup.problems = {}, [Problem("misfit", (), ONE_POINT)]
        return Verdict(setup, None)
    if len(setup.blocks):
        shift(setup, survey.related)
    if survey.copies:
        settle_copies(setup, survey.copies)
    if setup.can_be_mended:
        is_as_before = setup.channels.tolist() == channels and setup.faults == silent
        setup.faults |= broken if is_as_before else _broken(setup, tracks, rounding)
    _find_empty(setup, survey.powers.mean(1))
    _require_enough(setup)
    _require_first(setup)
    if not search or search.order.tolist() != setup.channels[setup.working].tolist():
        search = setup.search()
    if search and setup.can_be_mended:
        return Verdict(setup, mend(setup, search, is_thorough))
    return Verdict(setup, None)


def _broken(setup: Setup, tracks: np.ndarray, rounding: float) -> dict[int, Problem]:
    array, channels = setup.part(setup.working), setup.channels[setup.working].tolist()
    return {
        channels[at]: Problem(
            kind, (channels[at],), f"Channel {channels[at]} {FAULTS[kind]} at {time_s:.1f} s."
        )
        for at, (kind, time_s) in (first_faults(tracks[channels], array, rounding) if array else {}).items()
    }


def _require_enough(setup: Setup) -> None:
    """Leaving channels out is a repair only if the rest tell the same directions apart."""
    foreign = {one for one, fault in setup.faults.items() if fault.leaves_out and one in setup.channels}
    whole, rest = setup.part(setup.left(set(setup.faults) - foreign)), setup.part(setup.working)
    if foreign and whole and setup.can_be_mended and (not rest or rest.shape == "line" != whole.shape):
        text = "The microphones left are too few to tell all directions apart: check the device's routing."
        setup.problems.append(Problem("misfit", tuple(sorted(foreign)), text))


def _require_first(setup: Setup) -> None:
    """Devices send their processed channel first, and on a ring the shift that this makes cannot be heard."""
    first = int(setup.channels.min())
    if first in setup.faults and setup.faults[first].kind == "processed" and setup.can_be_mended:
        text = "It comes first, so the microphones may be shifted: record all of the device's channels."
        setup.problems.append(Problem("misfit", (first,), text))


def _find_empty(setup: Setup, powers: np.ndarray) -> None:
    channels = setup.channels[setup.left(set())].tolist()
    if powers[channels].max() < WEAK**1.5 * powers.max():
        text = "The microphone channels are empty, and only processed or playback channels carry sound. "
        setup.problems.append(
            Problem("misfit", (), (text + setup.given.silence_advice).strip(), is_clear=False)
        )
