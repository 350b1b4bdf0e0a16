"""From each frame's peaks to talkers who keep their identity.

A track is a place, which may move. Voices are not recognised: whoever speaks from a known place gets its id.
A recurrent model's peak outlasts the speech, fading where it last heard it. So a walker's peak moves in
jumps, and only a peak that is near its recent height says where a talker is now.

This runs on every frame, on a few numbers at a time, where plain Python is far quicker than NumPy.
"""

import math
from dataclasses import dataclass

from hearward.directions import STEEP_DEG, narrowing
from hearward.results import Talker, new_talker
from hearward.tracking.track import A_MOMENT_S, SAME_PLACE_DEG, Onset, Track, angle_ahead_deg


@dataclass(frozen=True)
class Tracking:
    """The tracker's settings. `start` and `stop` are multiples of the method's threshold."""

    start: float = 1.2
    """A talker is reported from when its peak has reached this score,"""
    confirm_s: float = 0.06
    """and has lasted this long,"""
    confirm_beside_s: float = 0.5
    """or this long right beside a talker, whose own peak may have split."""
    back_s: float = 1.5
    """One who paused less than this time ago need not last."""
    stop: float = 0.35
    """A talker is reported for as long as its peak stays over this score,"""
    share: float = 0.87
    """and over this share of its usual score to the power 1.5, so that a clear talker is let go sooner,"""
    hold_s: float = 0.1
    """and this much longer,"""
    hold_alone_s: float = 0.13
    """or this much if nobody else talks, when a pause shows at once."""
    usual_s: float = 0.4
    quiet_usual_s: float = 2.0
    """The time constants of the usual score, while a talker is reported and while it is not."""
    fresh: float = 0.85
    """A peak under this share of its recent height is fading."""
    height_s: float = 3.0
    """The time in which that height is forgotten."""
    gate_deg: float = 15.0
    """A peak further than this from a track is someone else,"""
    jump_deg: float = 25.0
    """or than this, if the track was heard a moment ago, and is walking or too young to tell."""
    azimuth_s: float = 0.25
    speed_s: float = 0.8
    """The time constants of the alpha-beta filter that follows a track's azimuth and speed."""
    walking_deg_s: float = 8.0
    """A track that turns faster than this is taken to walk on through a pause,"""
    haste: float = 1.5
    """at up to this multiple of its speed,"""
    walk_on_s: float = 2.5
    """for at most this long. After that only its place is remembered."""
    places: int = 32
    """The most places remembered. The one that has been silent longest goes first."""
    constant_s: float = 12.0
    """A source is marked as constant once it has sounded for this long,"""
    pause_s: float = 1.5
    """with no pause as long as this,"""
    off_s: float = 8.0
    """and it stays marked until a pause as long as this, since people who talk may drown it out."""


def tracking_for(is_calibrated: bool, offline: bool) -> Tracking:
    if not is_calibrated:
        # Scores that are not chances, such as SRP-PHAT's, stand well over 0 where nobody talks.
        return Tracking(stop=0.7)
    # Offline scores have no stray frames and no fading tail, and have bridged short pauses already.
    return (
        Tracking(confirm_s=0.0, stop=0.9, share=0.0, hold_s=0.04, hold_alone_s=0.04)
        if offline
        else Tracking()
    )


# Speed is not measured until a peak has settled.
SETTLE_S = 0.2
YOUNG_S = 1.0
# A peak this near a talker who has just paused is theirs.
BACK_DEG = 8.0
# An onset may be pulled toward an echo or a neighbour, and then slide. It has come to rest once it moves
# less than this angle in this time. One that is still moving after the last time is a walker's.
REST_DEG, REST_S, LONGEST_SLIDE_S = 3.0, 0.3, 1.6
# When the count is capped, a talker gives way only to one that scores this much more.
INCUMBENT_LEAD = 0.25


class Tracker:
    def __init__(self, threshold: float, frame_s: float, most: int, settings: Tracking | None = None) -> None:
        self._settings = settings = settings or Tracking()
        self.floor = settings.stop * threshold
        """Give `step` only the peaks that score over this."""
        self._start = settings.start * threshold
        self._frame_s = frame_s
        self._most = most
        self._forgetting = math.exp(-frame_s / settings.height_s)
        self._azimuth_gain = 1 - math.exp(-frame_s / settings.azimuth_s)
        self._speed_gain = self._azimuth_gain / settings.speed_s
        self._present: list[Track] = []
        self._silent: list[Track] = []
        self._track_count, self._speaking_count, self._hold_s = 0, 0, settings.hold_s

    def step(self, time_s: float, peaks: list[Talker]) -> tuple[Talker, ...]:
        """The talkers of the next frame, given its peaks. Both are strongest first."""
        if not peaks and not self._present:
            return ()
        settings = self._settings
        self._hold_s = settings.hold_s if self._speaking_count > 1 else settings.hold_alone_s
        present, unseen = self._match(time_s, peaks)
        self._present = present
        for track in unseen:
            if track.speaking and time_s - track.clear_s <= self._hold_s:
                present.append(track)
            elif track.track_id:
                self._silent.append(track)
                del self._silent[: -settings.places]
        for track in present:
            if not track.speaking and track.fresh_s == time_s and track.peak.confidence >= self._start:
                self._confirm(track, time_s)
            elif track.onset and time_s - track.onset.last_s >= REST_S:
                self._review(track, track.onset, time_s)
        return self._report(time_s)

    def turn(self, angle_deg: float) -> None:
        """Add an angle to every place, as when the first heading comes in mid-stream."""
        for track in self._present + self._silent:
            track.azimuth_deg, track.onset = track.azimuth_deg + angle_deg, None
            track.peak = track.peak._replace(azimuth_deg=(track.peak.azimuth_deg + angle_deg) % 360)

    def _report(self, time_s: float) -> tuple[Talker, ...]:
        speaking, since_s, self._speaking_count = [], time_s - self._hold_s, 0
        for track in self._present:
            if track.speaking:
                self._speaking_count += 1
                if track.clear_s >= since_s:
                    speaking.append(track)
        if len(speaking) > self._most:
            since_s = time_s - 1.5 * self._frame_s
            speaking.sort(key=lambda one: -one.peak.confidence - INCUMBENT_LEAD * (one.reported_s > since_s))
            del speaking[self._most :]
        talkers, settings = [], self._settings
        for track in speaking:
            if not track.track_id:
                self._track_count = track.track_id = self._track_count + 1
            pause_s = settings.off_s if track.unbroken_s >= settings.constant_s else settings.pause_s
            track.unbroken_s = (
                track.unbroken_s + self._frame_s if time_s - track.reported_s < pause_s else 0.0
            )
            track.reported_s, is_constant = time_s, track.unbroken_s >= settings.constant_s
            peak = track.peak
            talkers.append(new_talker((peak[0], peak[1], peak[2], track.track_id, None, is_constant, True)))
        return tuple(talkers)

    def _match(self, time_s: float, peaks: list[Talker]) -> tuple[list[Track], list[Track]]:
        """Give each peak a track, nearest pairs first. Also return the present tracks that got none."""
        unseen, gate_deg = self._present, self._settings.gate_deg
        pairs: list[tuple[int, Track]] = []
        owners: dict[int, Track] = {}
        is_one_each = True
        for track in unseen:
            last, before = track.peak, len(pairs)
            last_deg, is_steep = last[0] - 180.0, not -STEEP_DEG <= (last[1] or 0.0) <= STEEP_DEG
            for rank, peak in enumerate(peaks):
                gap_deg = abs((peak[0] - last_deg) % 360.0 - 180.0)
                if gap_deg < gate_deg or (is_steep and gap_deg * narrowing(peak[1], last[1]) < gate_deg):
                    pairs.append((rank, track))
                    owners[rank] = track
            is_one_each = is_one_each and len(pairs) == len(owners) == before + 1
        if is_one_each:  # as nearly always
            unseen = []
        else:
            owners = {}
            for rank, track in sorted(pairs, key=lambda pair: pair[1].distance_deg(peaks[pair[0]], time_s)):
                if rank not in owners and track in unseen:
                    owners[rank] = track
                    unseen.remove(track)
        seen = []
        for rank, peak in enumerate(peaks):
            if owner := owners.get(rank):
                self._follow(owner, peak, time_s)
            seen.append(
                owner
                or Track(peak, peak.confidence, peak[0], time_s, time_s - self._frame_s, self._start, time_s)
            )
        return seen, unseen

    def _follow(self, track: Track, peak: Talker, time_s: float) -> None:
        settings, track.peak, score = self._settings, peak, peak[2]
        if score >= settings.share * track.usual**1.5:
            track.clear_s = time_s
        usual_s = settings.usual_s if time_s - track.clear_s <= self._hold_s else settings.quiet_usual_s
        track.usual += self._frame_s / usual_s * (score - track.usual)
        track.height *= self._forgetting
        if score > track.height:
            track.height = score
        elif score < settings.fresh * track.height:
            return
        expected_deg = track.expected_deg(time_s)
        error_deg = (peak[0] - expected_deg + 180.0) % 360.0 - 180.0
        track.azimuth_deg, track.fresh_s = expected_deg + self._azimuth_gain * error_deg, time_s
        if time_s - track.since_s > SETTLE_S:
            track.speed_deg_s += self._speed_gain * error_deg
        track.total_s += self._frame_s

    def _confirm(self, track: Track, time_s: float) -> None:
        """Start reporting a track that has lasted, under the id of the talker that it continues."""
        settings, peak, lasted_s = self._settings, track.peak, time_s - track.since_s
        is_young = settings.confirm_s > 0 and lasted_s < max(settings.confirm_s, 1.5 * self._frame_s)
        if is_young and not self._is_back(peak, time_s):
            return
        fading = []
        for other in self._present:
            if other.speaking:
                if other.fresh_s < time_s and other.peak.confidence < peak.confidence:
                    fading.append(other)
                elif lasted_s < settings.confirm_beside_s:
                    walks = abs(other.speed_deg_s) > settings.walking_deg_s
                    if self._gap_deg(other, peak, time_s) < (
                        settings.jump_deg if walks else settings.gate_deg
                    ):
                        return
        track.onset = Onset(peak.azimuth_deg, peak.azimuth_deg, time_s, None)
        if known := self._recall(self._silent + fading, peak, time_s):
            track.continue_from(known)
            if time_s - known.fresh_s < settings.walk_on_s:
                track.speed_deg_s = known.speed_deg_s
            if known in fading:
                track.azimuth_deg, track.fresh_s, track.since_s = (
                    known.azimuth_deg,
                    known.fresh_s,
                    known.since_s,
                )
                known.track_id, known.speaking, known.since_s, known.speed_deg_s = 0, False, time_s, 0.0
            else:
                self._silent.remove(known)
                track.onset.taken = known
        track.speaking, track.clear_s = True, time_s

    def _is_back(self, peak: Talker, time_s: float) -> bool:
        """Whether a talker, and not a stray peak, has only just paused at this place."""
        for known in reversed(self._silent):
            if time_s - known.clear_s > self._settings.back_s:
                break
            if known.total_s > REST_S and abs(angle_ahead_deg(known.azimuth_deg, peak[0])) < BACK_DEG:
                return True
        return False

    def _review(self, track: Track, onset: Onset, time_s: float) -> None:
        """An onset that has slid to a known place takes its id, and the place learns where it began."""
        now_deg = track.peak.azimuth_deg
        is_moving = abs(angle_ahead_deg(now_deg, onset.last_deg)) > REST_DEG
        onset.last_deg, onset.last_s = now_deg, time_s
        if not is_moving or time_s - track.since_s > LONGEST_SLIDE_S:
            track.onset = None
        slide_deg = angle_ahead_deg(onset.first_deg, now_deg)
        if is_moving or not SAME_PLACE_DEG < abs(slide_deg) < self._settings.jump_deg:
            return
        if not onset.taken or abs(angle_ahead_deg(onset.taken.azimuth_deg, now_deg)) > SAME_PLACE_DEG:
            here = [
                one for one in self._silent if abs(angle_ahead_deg(one.azimuth_deg, now_deg)) < SAME_PLACE_DEG
            ]
            if known := max(here, key=lambda one: one.total_s, default=None):
                track.continue_from(known)
                self._silent.remove(known)
                self._silent += [onset.taken] if onset.taken else []
        track.azimuth_deg, track.speed_deg_s = now_deg, 0.0
        track.slides_deg = (*track.slides_deg[-3:], slide_deg)

    def _recall(self, tracks: list[Track], peak: Talker, time_s: float) -> Track | None:
        """The track that a peak belongs to, if there is one."""
        settings, gaps_deg = self._settings, {}
        for track in tracks:
            gap_deg = self._gap_deg(track, peak, time_s)
            may_walk = abs(track.speed_deg_s) > settings.walking_deg_s or track.total_s < YOUNG_S
            may_jump = may_walk and time_s - track.fresh_s < A_MOMENT_S
            if gap_deg < (settings.jump_deg if may_jump else settings.gate_deg):
                gaps_deg[track] = gap_deg
        near = [track for track in gaps_deg if gaps_deg[track] < min(gaps_deg.values()) + SAME_PLACE_DEG]
        # So that ids which share a place do not take turns: who has just paused, else who is heard most.
        recent = [track for track in near if time_s - track.fresh_s < settings.walk_on_s]
        return max(recent or near, key=lambda track: track.total_s, default=None)

    def _gap_deg(self, track: Track, peak: Talker, time_s: float) -> float:
        """How far a peak is from where a track may be: where it was heard or has begun, or along its way."""
        ahead_deg, pause_s = angle_ahead_deg(peak.azimuth_deg, track.azimuth_deg), time_s - track.fresh_s
        if abs(track.speed_deg_s) > self._settings.walking_deg_s and pause_s < self._settings.walk_on_s:
            low_deg, high_deg = sorted((0.0, self._settings.haste * track.speed_deg_s * pause_s))
            ahead_deg -= min(max(ahead_deg, low_deg), high_deg)
        ahead_deg *= narrowing(peak.elevation_deg, track.peak.elevation_deg)
        # A place of its own goes before one whose onsets have begun there.
        return min([abs(ahead_deg), *(abs(ahead_deg - slide) + SAME_PLACE_DEG for slide in track.slides_deg)])
