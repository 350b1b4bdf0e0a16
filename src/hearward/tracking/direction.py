"""Where a short sound came from, such as a wake word beside a television.

The scores favour whoever has talked longest. So the span's spectra are looked at again, whitened by the sound
before it. That cancels what was there already, echoes and all, and leaves the direction of what is new.
"""

from numbers import Real

import numpy as np

from hearward.directions import unit_vector
from hearward.errors import HearwardError
from hearward.methods import Method
from hearward.results import Frame, Talker
from hearward.tracking.history import History
from hearward.tracking.levels import LevelMeter
from hearward.tracking.selection import Selection

# The background is this long, and ends a little before the span, whose start may be given late.
BACKGROUND_S, GUARD_S = 5.0, 0.15
# The scores show a sound this much later.
LATE_S = 0.15
# Half of a span, or this much of it, must have frames. The newest may be this far behind.
LEAST_S, SLACK_S = 0.25, 0.1
BAND_HZ = (200, 7000)
ELEVATIONS_DEG = (-20, 5, 25, 45)
# Frames whose headings differ by less than this are steered alike.
SAME_HEADING_DEG = 6.0
# A peak this near the answer gives it its exact angles and its track.
NEAR_DEG = 10.0
# Without a peak of this multiple of the method's threshold, nobody was heard.
LEAST_PEAK = 0.6
# Added to the background's covariance, as shares of its power: a diffuse field, and uncorrelated noise.
DIFFUSE, LOADING = 0.1, 1e-3
# The most of a bin that one direction is believed to explain.
SHARPNESS = 0.9
# The scores count only to this power, and from this floor, so that they settle close calls alone.
SCORE_POWER, SCORE_FLOOR = 0.3, 0.02


def direction(
    history: History, selection: Selection, method: Method, start_s: float, end_s: float
) -> Talker | None:
    """None, if nothing like a talker was heard in the span."""
    check_span(start_s, end_s)
    start_s = _kept_start_s(history, start_s, end_s)
    span = history.between(start_s, end_s + history.frame_s)
    scored = history.between(start_s + min(LATE_S, (end_s - start_s) / 2), end_s + LATE_S) or span
    least = LEAST_PEAK * method.threshold
    if not span or not any(peak.confidence > least for frame in scored for peak in frame.peaks):
        return None
    before = history.between(start_s - GUARD_S - BACKGROUND_S, start_s - GUARD_S)
    novelty = np.zeros(len(selection.grid_deg))
    for step in set(map(_heading_step, span)):
        new, old = ([frame for frame in some if _heading_step(frame) == step] for some in (span, before))
        heading_deg = new[len(new) // 2].heading_deg or 0.0
        on_array_deg = selection.grid_deg - heading_deg - selection.rotate_deg
        novelty += _novelty(history, new, old, on_array_deg) * selection.turned(
            selection.reported, heading_deg
        )
    scores = np.max([frame.scores for frame in scored], 0)
    best = int(np.argmax((novelty + 1e-9) * (scores + SCORE_FLOOR) ** SCORE_POWER))
    talker = _refined(Talker(selection.grid_deg.item(best), None, scores.item(best)), scored)
    others = {one.track_id: one for frame in scored for one in frame.talkers if not _is_near(one, talker)}
    others.pop(talker.track_id, None)
    to_array_deg = -(span[len(span) // 2].heading_deg or 0.0) - selection.rotate_deg
    first, last = history.index(span[0]), history.index(span[-1])
    level_db = LevelMeter(history).measure(first, last + 1, [talker, *others.values()], to_array_deg)[0]
    return talker._replace(confidence=method.confidence(talker.confidence), level_db=level_db)


def check_span(start_s: float, end_s: float) -> None:
    if not all(isinstance(each, Real) for each in (start_s, end_s)) or not start_s < end_s:
        raise HearwardError(f"Give a start and a later end in seconds, not {start_s!r:.20}, {end_s!r:.20}.")


def _kept_start_s(history: History, start_s: float, end_s: float) -> float:
    """Raises for a span without enough frames, since None would say that nobody spoke in it."""
    oldest_s, newest_s = history.oldest_s, history.frames[-1].time_s if history.frames else 0.0
    if max(start_s, 0) < oldest_s or end_s <= 0 or start_s > history.count * history.frame_s + SLACK_S:
        raise HearwardError(
            f"There is no audio from {start_s:.1f} to {end_s:.1f} s: count seconds from the stream's start, "
            f"as time_s does, and ask about the last 30. The stream is now at {newest_s:.1f} s."
        )
    if start_s + min((end_s - start_s) / 2, LEAST_S) > newest_s + SLACK_S:
        raise HearwardError(f"The frames reach only {newest_s:.2f} s so far: ask again after more audio.")
    return min(start_s, newest_s - history.frame_s / 2)


def _heading_step(frame: Frame) -> int:
    return round((frame.heading_deg or 0.0) / SAME_HEADING_DEG) % round(360 / SAME_HEADING_DEG)


def _novelty(history: History, new: list[Frame], old: list[Frame], azimuths_deg: np.ndarray) -> np.ndarray:
    """For each azimuth on the array, the evidence in `new` of a source that `old` does not explain."""
    array, count = history.array, len(history.array)
    bins = slice(*np.searchsorted(history.frequencies_hz, BAND_HZ))
    hz = history.frequencies_hz[bins]
    sound, background = (history.spectra_of(frames)[..., bins].T.astype(complex) for frames in (new, old))
    covariance = background @ background.conj().mT / max(len(old), 1)
    power = np.einsum("fmm->f", covariance).real / count + 0.01 * (np.abs(sound) ** 2).mean((1, 2)) + 1e-30
    floor = DIFFUSE * array.acoustics.diffuse_coherence(hz) + LOADING * np.eye(count)
    whitener = np.linalg.inv(np.linalg.cholesky(covariance + power[:, None, None] * floor))
    white = whitener @ sound
    powers = (np.abs(white) ** 2).sum(1) + 1e-30
    # The background comes out with a power of `count`, so this is the share of a bin that is new.
    weights = powers / (powers + count)
    white = (white / np.sqrt(powers)[:, None]).conj().mT.astype(np.complex64)
    best = np.zeros(len(azimuths_deg))
    for elevation_deg in (0,) if array.shape == "line" else ELEVATIONS_DEG[array.is_level :]:
        waves = whitener @ array.acoustics.steering(hz, unit_vector(azimuths_deg, elevation_deg))
        waves = (waves / np.linalg.norm(waves, axis=1, keepdims=True)).astype(np.complex64)
        surprise = -np.log1p(-SHARPNESS * np.abs(white @ waves) ** 2)
        best = np.maximum(best, np.einsum("ft,ftd->d", weights, surprise))
    return best - best.min()


def _refined(guess: Talker, frames: list[Frame]) -> Talker:
    """The strongest peak near a grid point, under the track that was reported there."""
    peaks = [peak for frame in frames for peak in frame.peaks if _is_near(peak, guess)]
    peak = max(peaks, key=lambda one: one.confidence, default=guess)
    tracked = [talker for frame in frames for talker in frame.talkers if _is_near(talker, peak)]
    if not tracked:
        return peak
    return tracked[-1]._replace(
        azimuth_deg=peak.azimuth_deg, elevation_deg=peak.elevation_deg, confidence=peak.confidence
    )


def _is_near(one: Talker, other: Talker) -> bool:
    return abs((one.azimuth_deg - other.azimuth_deg + 180) % 360 - 180) < NEAR_DEG
