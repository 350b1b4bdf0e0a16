"""When another polarity, order, scale, timing or shape fits so much better that the one given is wrong.

Each must beat the given set-up with the benefit of the doubt, which is `Search.leeway`. The first threshold
of a pair makes a problem for `check`, and the second a clear one, which stops directions.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from hearward.arrays import MicArray
from hearward.arrays.symmetry import symmetries
from hearward.diagnosis.channels import WIDE_M
from hearward.diagnosis.lags import fitting_lag, impossible_lag
from hearward.diagnosis.misfit import Finding, Search
from hearward.diagnosis.report import Problem, named
from hearward.diagnosis.setup import Setup
from hearward.directions import unit_vector
from hearward.errors import HearwardError

# A smaller gain than this is not looked into.
SLIGHT = 1.03
BETTER_SIGNS = 1.12
BETTER_ORDER = 1.08, 1.16
BETTER_SCALE = 1.1, 1.25
SCALES = 2 ** (np.array([-20, -16, -13, -10, -8, -6, -5, 4, 5, 6, 8, 10, 13, 16, 20]) / 6)
# One pair of microphones fits many spacings, and a wide array hears a close talker unlike the model.
BETTER_IF_DOUBTFUL = 1.7
# A close source that is equally far from both makes a pair sound smaller.
SMALLER_PAIR = 2.3
# How many times better the room's decay must fit an array a tenth of the size.
BETTER_TENTH = 10.0
# A misfit this small leaves nothing to explain, and a scale must leave no more than this excess.
EXPLAINED, MENDED_EXCESS = 0.025, 3.5
BETTER_SHAPE = 1.25
# The room's decay adds to a gain, or takes from it, by its own gain to this power.
DECAY_WEIGHT = 0.3
# How much worse one microphone fits than the rest.
STRAY = 2.1, 2.8
# A whole array fits nothing if its misfit is this large, and this many times what chance leaves.
HOPELESS, HOPELESS_EXCESS = (0.22, 0.27), 4.5


def mend(setup: Setup, search: Search, is_thorough: bool) -> Search:
    """Apply the fixes that fit far better, each kind once, the best first."""
    # A lag can put the bass out of step too.
    if (signs := search.best_signs()).gain > BETTER_SIGNS and not impossible_lag(search):
        channels = np.flatnonzero(signs.value < 0).tolist()
        setup.blocks[:, channels] *= -1
        setup.spectra[channels] *= -1
        setup.inverted ^= set(channels)
        has = "has" if len(channels) == 1 else "have"
        half = " (or else the other half has)" * (2 * len(channels) == len(search.order))
        text = f"{named(channels).capitalize()} {has} reversed polarity{half}."
        setup.problems.append(Problem("inverted", tuple(channels), text))
        search = setup.search() or search
    tests: list[Callable[[Search], Finding | None]]
    tests = [
        partial(_order, setup, is_thorough),
        partial(_scale, setup, is_thorough),
        partial(_tenfold, setup),
        fitting_lag,
        impossible_lag,
        partial(_shape, setup),
    ]
    while found := [(finding, test) for test in tests if (finding := test(search))]:
        finding, test = max(found, key=lambda pair: pair[0].gain)
        if _is_better_without_stray(search, finding) and (stray := _stray(search, (0, 0))):
            setup.problems.append(stray._replace(is_clear=finding.problem.is_clear))
            return search
        setup.problems.append(finding.problem)
        if finding.order is None and finding.scale == 1:
            return search
        setup.scale *= finding.scale
        if finding.order is not None:
            setup.channels[setup.working] = finding.order
        tests.remove(test)
        search = setup.search() or search
    if problem := _stray(search, STRAY) or _hopeless(search):
        setup.problems.append(problem)
    return search


def _evidence(setup: Setup, search: Search, gain: float, array: MicArray, order: np.ndarray) -> float:
    """The gain of another array or order over the benefit of the doubt, with what the room's decay adds."""
    if gain <= 1:
        return gain
    decay = setup.decay(search)
    agreement = decay.misfit(search.array, search.order, (0.7, 0.85, 1, 1.2, 1.4, 1.6)) / decay.misfit(
        array, order
    )
    return gain * float(np.clip(agreement, 0.5, 2.5) ** DECAY_WEIGHT)


def _order(setup: Setup, is_thorough: bool, search: Search) -> Finding | None:
    least, clear = (BETTER_IF_DOUBTFUL,) * 2 if search.array.aperture_m > 2 * WIDE_M else BETTER_ORDER
    if not is_thorough and search.best_order(tries=3, rounds=1).gain <= 1:
        return None
    rolls = [search.gain_of(np.roll(search.order, step)) for step in range(1, len(search.order))]
    tries = 28 if len(search.order) <= 8 else 12
    # One swap or a rotation is the likely slip, so any other order must fit clearly better.
    best = max([*rolls, search.best_swap(search.order, tries)], key=lambda rival: rival.gain)
    other = search.best_order(tries, rounds=8)
    if best.gain < SLIGHT or other.gain > BETTER_ORDER[0] * best.gain:
        best = other
    if best.gain < SLIGHT or search.at_best.misfit < EXPLAINED / 1.5:
        return None
    if (evidence := _evidence(setup, search, best.gain / search.leeway, search.array, best.value)) < least:
        return None
    # Of the orders that sound the same, give the swap or the rotation.
    alike = [best.value[order] for order in symmetries(search.array)]
    rolled = [order for order in alike if any((order == rival.value).all() for rival in rolls)]
    order = min(alike, key=lambda order: (order != search.order).sum())
    is_inner_swap = (order != search.order).sum() == 2 and (order == search.order)[[0, -1]].any()
    order = rolled[0] if rolled and not is_inner_swap else order
    moved, is_clear = sorted(order[order != search.order].tolist()), evidence > clear
    how = f"{'are' if is_clear else 'seem'} {'swapped' if len(moved) == 2 else 'in another order'}"
    return Finding(
        best.gain, Problem("order", tuple(moved), f"{named(moved).capitalize()} {how}.", is_clear), order
    )


def _scale(setup: Setup, is_thorough: bool, search: Search) -> Finding | None:
    array = search.array
    # Radius is taken for diameter, or millimetres for centimetres.
    slips = [0.5, 2.0] + [10.0] * (array.aperture_m < 0.025)
    if array.measured or (not is_thorough and search.best_scale(slips).gain < SLIGHT):
        return None
    sizes_m, closest_m = SCALES * array.aperture_m, SCALES * np.sort(array.distances_m)[:, 1].min()
    scales = SCALES[(sizes_m > 0.01) & (sizes_m < 2.5) & (closest_m > 0.002)]
    gain, scale = search.best_scale(scales.tolist())
    is_doubtful = min(float(scale), 1.0) * array.aperture_m > WIDE_M or len(array) == 2
    least, clear = (BETTER_IF_DOUBTFUL,) * 2 if is_doubtful else BETTER_SCALE
    if len(array) == 2 and scale < 1:
        least = clear = SMALLER_PAIR
    if gain < least or search.excess / gain > MENDED_EXCESS:
        return None
    # A table, or a room that favours some directions, makes an array sound a little smaller.
    leeway = search.misfit / min(search.at_best.misfit, search.at_scale(0.8).misfit)
    if search.at_best.misfit < EXPLAINED:
        return None
    if (
        evidence := _evidence(setup, search, gain / leeway, array.scaled(float(scale)), search.order)
    ) < least:
        return None
    factor = float(f"{scale:.2g}")
    slip = (
        "were radius and diameter confused?" if 1.5 < max(factor, 1 / factor) < 2.6 else "measure it again."
    )
    text = f"The array sounds about {factor:g} times as large as its coordinates say: {slip}"
    return Finding(gain, Problem("scale", (), text, evidence > clear), scale=factor)


def _tenfold(setup: Setup, search: Search) -> Finding | None:
    """Centimetres for millimetres. So wide an array is fitted only in the bass, which all channels share."""
    if search.array.aperture_m < 0.3 or search.array.measured or len(search.order) < 3:
        return None
    decay, order = setup.decay(search), search.order
    gain = decay.misfit(search.array, order, (0.5, 0.7, 1, 1.4)) / decay.misfit(
        search.array, order, (0.08, 0.1, 0.13)
    )
    text = "The array sounds a tenth as large as its coordinates say: were millimetres given as centimetres?"
    return Finding(gain, Problem("scale", (), text), scale=0.1) if gain > BETTER_TENTH else None


def larger_than_given(search: Search) -> list[str]:
    """A note on a size that a body would explain as well as wrong coordinates."""
    gain, scale = search.best_scale([1.25, 1.5, 1.75, 2.0])
    if (
        search.array.has_body
        or scale < 1.5
        or gain < 1.3
        or gain < 1.3 * search.misfit / search.anywhere.misfit
    ):
        return []
    text = (
        f"The array sounds about {scale:.1f} times as large as its coordinates say. If it is on a head or a "
    )
    return [text + "ball, give sphere_radius_m in its file. If not, were radius and diameter confused?"]


def _shape(setup: Setup, search: Search) -> Finding | None:
    """The wrong preset: the device is one of the usual shapes, and the array given is not like it."""
    count, pairs = len(search.order), np.triu_indices(len(search.order), 1)
    if count < 3:
        return None
    spokes = unit_vector(np.arange(count - 1) * 360 / (count - 1))
    shapes = [
        ("a line", np.outer(range(count), [1, 0, 0])),
        ("a ring", unit_vector(np.arange(count) * 360 / count)),
    ]
    shapes += [("a ring round a centre", np.insert(spokes, at, 0, 0)) for at in (0, count - 1) if count > 4]
    arcs = [whole for whole in (6, 8) if 3 < count < whole]
    shapes += [("part of a ring", unit_vector(np.arange(count) * 360 / whole)) for whole in arcs]
    alike = search.alike[np.ix_(search.order, search.order)][pairs]

    def unlikeness(distances_m: np.ndarray) -> float:
        """Near pairs are the most alike, so the true shape makes this small."""
        roots = np.sqrt(distances_m[pairs])
        return float(
            (alike - alike.mean()) @ roots / (np.linalg.norm(roots - roots.mean()) + 0.05 * roots.mean())
        )

    given_m, rivals = search.array.distances_m, []
    for name, points in shapes:
        shape = MicArray(points / np.ptp(points, axis=0).max() * 0.5)
        ratios = shape.distances_m[pairs] / given_m[pairs]
        if ratios.max() > 1.7 * ratios.min() and (
            unlikeness(shape.distances_m) < unlikeness(given_m) or count == 3
        ):
            factors = (
                np.array([0.45, 0.6, 0.8, 1, 1.3, 1.7, 2.2]) * search.array.aperture_m / shape.aperture_m
            )
            sizes_m = factors * shape.aperture_m
            gain, factor = search.best_scale(
                factors[(sizes_m > 0.004 * count) & (sizes_m < 2.5)].tolist() or [1.0], shape
            )
            if gain > SLIGHT:
                evidence = _evidence(
                    setup, search, gain / search.leeway, shape.scaled(float(factor)), search.order
                )
                rivals.append((evidence, gain, name))
    evidence, gain, name = max(rivals, default=(0, 0, ""))
    if evidence < (BETTER_SHAPE if count > 3 else BETTER_IF_DOUBTFUL):
        return None
    text = f"The microphones sound like {name}, unlike these coordinates: is this the right array?"
    # Another order of the right array is the likelier slip.
    return Finding(gain / 1.15, Problem("misfit", (), text))


def _stray(search: Search, thresholds: tuple[float, float]) -> Problem | None:
    if search.stray(search.fitted)[0] <= thresholds[0]:
        return None
    oddness, channel = search.stray(search.at_best if thresholds[0] else search.fitted)
    text = f"Channel {channel} does not fit its position: its coordinates are wrong, or it is processed."
    return Problem("misfit", (channel,), text, oddness > thresholds[1]) if oddness > thresholds[0] else None


def _hopeless(search: Search) -> Problem | None:
    if search.misfit < HOPELESS[0] or search.at_best.misfit < HOPELESS[0]:
        return None
    text = "No order or scale of these coordinates fits the sound: check them against the device."
    problem = Problem("misfit", (), text, search.at_best.misfit > HOPELESS[1])
    return problem if search.excess_of(search.at_best.errors) > HOPELESS_EXCESS else None


def _is_better_without_stray(search: Search, finding: Finding) -> bool:
    """One wrong coordinate can make another order or scale fit better, but less so than leaving it out."""
    oddness, channel = search.stray(search.fitted)
    if oddness < 1.7:
        return False
    if len(search.order) == 4:  # any three fit well, so ask whether the fix removes the stray
        if finding.order is None:
            return finding.scale != 1 and search.stray(search.at_scale(finding.scale))[0] > 1.7
        reordered = Search(search.array, search.bins, search.coherences, finding.order)
        return reordered.stray(reordered.fitted)[0] > 1.7
    others = search.order != channel
    try:
        rest = search.array.subset(np.flatnonzero(others).tolist())
    except HearwardError:
        return False
    without = Search(rest, search.bins, search.coherences, search.order[others])
    return without.excess * (1.1 if finding.order is None else 1.3) < search.excess / finding.gain
