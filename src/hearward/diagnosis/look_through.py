"""A look through a whole recording before it is located, so that no wrong direction is ever written."""

from collections.abc import Iterator

import numpy as np

from hearward.arrays import MicArray
from hearward.audio.intake import check_audio
from hearward.audio.recording import Recording
from hearward.diagnosis.quick_look import QuickLook
from hearward.diagnosis.verdict import MOST_CHANNELS, Repairs, judge
from hearward.errors import HearwardError

# The first speech gets the whole test. Later places get a quick look, and the test if that hints at a change.
FIRST_S, LATER_S = 10.0, 4.0
STEP_S, LEAST_PLACES, MOST_PLACES = 60.0, 4, 40
# The blocks of speech that it takes to overrule a refusal.
CONVINCING_BLOCKS = 8


def look_through(recording: Recording, array: MicArray) -> Repairs | None:
    """What to repair, or None if no speech was found to test with. Raises if there must be no directions."""
    check_audio(recording.excerpt(0, 0.02), array)
    picked, rate = list(array.pick(recording.channels)), recording.rate
    repairs, broken, quick = Repairs(), set[int](), QuickLook(rate, picked)
    has_fitted, rest, next_rest = False, 0, 1
    first_s = min(FIRST_S, 480 / min(recording.channels, MOST_CHANNELS))
    for start_s, is_last in _places(recording.duration_s, first_s):
        if rest and not is_last:
            rest -= 1
            continue
        length_s = LATER_S if has_fitted else first_s
        if not len(samples := recording.excerpt(start_s, length_s)):
            break
        mended = repairs.with_polarity(array)
        if has_fitted and not quick.finds_news(samples, mended, broken | set(repairs.left_out)):
            continue
        verdict = judge(samples, rate, mended, picked, repairs.left_out)
        if verdict.search and not verdict.problems:
            quick.clear(samples, mended, broken | set(repairs.left_out))
        if verdict.refusal:
            # A slate tone or the handling of the device must not condemn a long recording.
            beside_s = max(start_s - length_s, 0) if is_last and start_s else start_s + length_s
            second = judge(recording.excerpt(beside_s, length_s), rate, mended, picked, repairs.left_out)
            if second.doubts or (len(second.setup.blocks) < CONVINCING_BLOCKS and not has_fitted):
                raise HearwardError(f"From about {start_s:.0f} s on: " * has_fitted + verdict.refusal)
            verdict = second
        if has_fitted and verdict.repairs.inverted:
            raise HearwardError(
                f"A channel's polarity changes before {start_s + length_s:.0f} s: "
                f"leave out channel {min(verdict.repairs.inverted)} with --channels, or give --trust-array."
            )
        left_out, inverted = verdict.repairs
        repairs = Repairs({**repairs.left_out, **left_out}, repairs.inverted | inverted)
        broken |= set(verdict.setup.faults)
        if has_fitted:
            rest, next_rest = next_rest, 2 * next_rest
        has_fitted = has_fitted or verdict.search is not None
    return repairs if has_fitted or any(repairs) else None


def _places(duration_s: float | None, first_s: float) -> Iterator[tuple[float, bool]]:
    """Where to look, and whether that is the end."""
    yield 0.0, False
    if duration_s is None:
        yield from ((step * STEP_S, False) for step in range(1, MOST_PLACES))
    elif duration_s > first_s + LATER_S / 2:
        least = min(LEAST_PLACES, duration_s / LATER_S - 2)
        count = min(int(np.ceil(max(duration_s / STEP_S, least))), MOST_PLACES)
        yield from (((duration_s - LATER_S) * step / count, step == count) for step in range(1, count + 1))
