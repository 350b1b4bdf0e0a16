"""From each frame's peaks to talkers who keep their identity.

A track is a place, which may move. Voices are not recognised: whoever speaks from a known place gets its id.
This runs on every frame, on a few numbers at a time, where plain Python is far quicker than NumPy.
"""

import math
from dataclasses import dataclass

from hearward.results import Talker


@dataclass(frozen=True)
class Tracking:
    """The tracker's settings. Scores are in multiples of the method's threshold."""

    start: float = 1.0
    """A talker is reported from when its peak has reached this score,"""
    confirm_s: float = 0.06
    """and has lasted this long at a known place,"""
    confirm_new_s: float = 0.12
    """this long at a new one,"""
    confirm_beside_s: float = 0.5
    """or this long right beside a talker, whose own peak may have split."""
    stop: float = 0.6
    """It is reported for as long as its peak stays over this score,"""
    hold_s: float = 0.1
    """and this much longer."""
    gate_deg: float = 15.0
    """A peak further than this from a track is someone else."""
    walking_deg_s: float = 12.0
    """A track that turns faster than this is taken to walk on through a pause,"""
    walk_on_s: float = 2.0
    """for at most this long. After that only its place is remembered."""
    places: int = 32
    """The most places remembered. The one that has been silent longest goes first."""


# Time constants of the alpha-beta filter that follows a track's azimuth and speed.
AZIMUTH_S, SPEED_S = 0.12, 0.6
# Speed is not measured until a peak has settled.
SETTLE_S = 0.25
# Tracks whose distances from a peak differ by less than this fit it equally well.
SAME_PLACE_DEG = 6.0
# When the count is capped, a talker gives way only to one that scores this much more.
INCUMBENT_LEAD = 0.25


@dataclass(slots=True, eq=False)
class _Track:
    talker: Talker
    azimuth_deg: float
    heard_s: float = 0.0
    """When its peak was last seen."""
    since_s: float = 0.0
    """When the present run of peaks began."""
    total_s: float = 0.0
    speed_deg_s: float = 0.0
    track_id: int = 0
    speaking: bool = False
    reported_s: float = -math.inf


class Tracker:
    def __init__(self, threshold: float, frame_s: float, most: int, settings: Tracking | None = None) -> None:
        self._settings = settings = settings or Tracking()
        self.floor = settings.stop * threshold
        """Give `step` only the peaks that score over this."""
        self._start = settings.start * threshold
        self._frame_s = frame_s
        self._most = most
        self._azimuth_gain = 1 - math.exp(-frame_s / AZIMUTH_S)
        self._speed_gain = self._azimuth_gain / SPEED_S
        self._present: list[_Track] = []
        self._silent: list[_Track] = []
        self._track_count = 0

    def step(self, time_s: float, peaks: list[Talker]) -> tuple[Talker, ...]:
        """The talkers of the next frame, given its peaks. Both are strongest first."""
        if not peaks and not self._present:
            return ()
        heard, unheard = self._match(time_s, peaks)
        for track in unheard:
            if track.speaking and time_s - track.heard_s <= self._settings.hold_s:
                heard.append(track)
            elif track.track_id:
                self._silent.append(track)
                del self._silent[: -self._settings.places]
        self._present = heard
        speaking = []
        for track in heard:
            if track.speaking or (track.talker.confidence >= self._start and self._confirm(track, time_s)):
                speaking.append(track)
        if len(speaking) > self._most:
            since_s = time_s - 1.5 * self._frame_s
            speaking.sort(key=lambda t: -t.talker.confidence - INCUMBENT_LEAD * (t.reported_s > since_s))
            del speaking[self._most :]
        talkers = []
        for track in speaking:
            if not track.track_id:
                self._track_count = track.track_id = self._track_count + 1
            track.reported_s = time_s
            azimuth_deg, elevation_deg, confidence, _ = track.talker
            # Twice as fast as calling the class.
            talkers.append(tuple.__new__(Talker, (azimuth_deg, elevation_deg, confidence, track.track_id)))
        return tuple(talkers)

    def _match(self, time_s: float, peaks: list[Talker]) -> tuple[list[_Track], list[_Track]]:
        """Give each peak a track, nearest pairs first. Also return the present tracks that got none."""
        unheard, gate_deg, pairs = self._present, self._settings.gate_deg, []
        for rank, peak in enumerate(peaks):
            for track in unheard:
                gap_deg = abs((peak.azimuth_deg - track.azimuth_deg + 180.0) % 360.0 - 180.0)
                if gap_deg < gate_deg:
                    pairs.append((gap_deg if track.speaking else gap_deg + SAME_PLACE_DEG, rank, track))
        if len(pairs) > 1:
            pairs.sort(key=lambda pair: pair[0])
        owners: dict[int, _Track] = {}
        for _, rank, track in pairs:
            if rank not in owners and track in unheard:
                owners[rank] = track
                unheard.remove(track)
        heard = []
        for rank, peak in enumerate(peaks):
            if owner := owners.get(rank):
                self._follow(owner, peak, time_s)
            heard.append(owner or _Track(peak, peak.azimuth_deg, time_s, time_s - self._frame_s))
        return heard, unheard

    def _follow(self, track: _Track, peak: Talker, time_s: float) -> None:
        elapsed_s = time_s - track.heard_s
        expected_deg = track.azimuth_deg + track.speed_deg_s * elapsed_s
        error_deg = (peak.azimuth_deg - expected_deg + 180.0) % 360.0 - 180.0
        track.azimuth_deg = expected_deg + self._azimuth_gain * error_deg
        if time_s - track.since_s > SETTLE_S:
            track.speed_deg_s += self._speed_gain * error_deg
        track.total_s += elapsed_s
        track.talker, track.heard_s = peak, time_s

    def _confirm(self, track: _Track, time_s: float) -> bool:
        """Start reporting a track that has lasted, under the id of the place that it speaks from."""
        settings, lasted_s = self._settings, time_s - track.since_s
        if lasted_s < max(settings.confirm_s, 1.5 * self._frame_s):
            return False
        if lasted_s < settings.confirm_beside_s and any(
            other.speaking and self._gap_deg(other, track.talker, time_s) < settings.gate_deg
            for other in self._present
        ):
            return False
        if known := self._recall(track.talker, time_s):
            track.track_id, track.total_s = known.track_id, known.total_s
            if time_s - known.heard_s < settings.walk_on_s:
                track.speed_deg_s = known.speed_deg_s
        elif lasted_s < settings.confirm_new_s:
            return False
        track.azimuth_deg, track.speaking = track.talker.azimuth_deg, True
        return True

    def _recall(self, peak: Talker, time_s: float) -> _Track | None:
        """Take the silent track that a peak belongs to, if there is one."""
        gaps_deg = {track: self._gap_deg(track, peak, time_s) for track in self._silent}
        reach_deg = min(min(gaps_deg.values(), default=0.0) + SAME_PLACE_DEG, self._settings.gate_deg)
        near = [track for track, gap_deg in gaps_deg.items() if gap_deg < reach_deg]
        # So that ids which share a place do not take turns: who has just paused, else who is heard most.
        recent = [track for track in near if time_s - track.heard_s < self._settings.walk_on_s]
        known = max(recent or near, key=lambda track: track.total_s, default=None)
        if known:
            self._silent.remove(known)
        return known

    def _gap_deg(self, track: _Track, peak: Talker, time_s: float) -> float:
        """How far a peak is from where a track may be: where it was last heard, or along its way."""
        ahead_deg, pause_s = (peak.azimuth_deg - track.azimuth_deg + 180) % 360 - 180, time_s - track.heard_s
        if abs(track.speed_deg_s) > self._settings.walking_deg_s and pause_s < self._settings.walk_on_s:
            low_deg, high_deg = sorted((0.0, track.speed_deg_s * pause_s))
            ahead_deg -= min(max(ahead_deg, low_deg), high_deg)
        return abs(ahead_deg)
