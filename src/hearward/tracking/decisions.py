"""From a stream's scores to its frames: look-ahead, selection, heading, tracking, level and calibration."""

from collections import deque
from collections.abc import Sequence

from hearward.methods import Method, Scores
from hearward.results import Frame, Talker, new_frame, new_talker
from hearward.settings import Settings
from hearward.tracking.history import History
from hearward.tracking.levels import LevelMeter
from hearward.tracking.look_ahead import look_ahead_for
from hearward.tracking.selection import Selection
from hearward.tracking.sounds import OtherSounds
from hearward.tracking.tracker import Tracker, Tracking, tracking_for
from hearward.tracking.turning import Pose


class Decisions:
    """Without a `history`, as when stored scores are replayed, talkers have no level."""

    def __init__(
        self,
        selection: Selection,
        method: Method,
        settings: Settings,
        history: History | None = None,
        tracking: Tracking | None = None,
    ) -> None:
        self.selection, self._confidence, self._settings = selection, method.confidence, settings
        self.frame_s = method.frame_s
        tracking = tracking or tracking_for(method.calibration != Method.calibration, settings.offline)
        self.tracker = Tracker(method.threshold, self.frame_s, settings.max_talkers, tracking)
        self._look_ahead = look_ahead_for(method) if settings.offline else None
        self._others = OtherSounds(method, self.frame_s) if settings.sounds == "any" else None
        self._meter = LevelMeter(history) if history else None
        self._levels_db: dict[int | None, float] = {}
        self._held_poses: deque[Pose | None] = deque()
        self._has_pose = False
        self.frame_count = self._levels_until = 0

    def push(self, scores: Scores, poses: Sequence[Pose | None] = ()) -> list[Frame]:
        if self._others:
            self._others.hold(scores)
        if not self._look_ahead:
            return self._decide(scores, poses)
        poses = poses or [None] * len(scores.values)
        self._held_poses += poses
        return self._release(self._look_ahead.push(scores, [pose[0] if pose else 0.0 for pose in poses]))

    def finish(self) -> list[Frame]:
        return self._release(self._look_ahead.finish()) if self._look_ahead else []

    def _release(self, scores: Scores) -> list[Frame]:
        return self._decide(scores, [self._held_poses.popleft() for _ in scores.values])

    def _decide(self, scores: Scores, poses: Sequence[Pose | None]) -> list[Frame]:
        selection, tracker, confidence = self.selection, self.tracker, self._confidence
        if others := self._others:
            scores, is_speech = others.join(scores, selection.array)
        if count := self._settings.talkers:
            found = selection.strongest(scores, count)
        else:
            # With room to spare, a talker who is being followed is not crowded out for a moment.
            found = selection.peaks(scores, tracker.floor, self._settings.max_talkers + 2)
        frames, on_grid = [], selection.scores(scores)
        for row, peaks in enumerate(found):
            self.frame_count += 1
            time_s, values, heading_deg = self.frame_count * self.frame_s, on_grid[row], None
            if pose := poses[row] if poses else None:
                heading_deg, values = pose.heading_deg % 360, selection.turned(values, pose.to_room_deg)
                peaks = [new_talker(((peak[0] + pose.to_room_deg) % 360, *peak[1:])) for peak in peaks]
                if not self._has_pose:
                    tracker.turn(pose.heading_deg)
                    self._has_pose = True
            tracked, talkers = peaks if count else tracker.step(time_s, peaks), []
            if tracked:
                levels_db = self._levels(tracked, heading_deg or 0.0)
                for azimuth_deg, elevation_deg, score, track_id, _, is_constant, _ in tracked:
                    chance, level_db = confidence(score), levels_db.get(track_id)
                    talkers.append(
                        new_talker(
                            (azimuth_deg, elevation_deg, chance, track_id, level_db, is_constant, True)
                        )
                    )
            if others:
                turn_deg = self._settings.rotate_deg + (pose.to_room_deg if pose else 0.0)
                talkers, peaks = (others.marked(each, is_speech[row], turn_deg) for each in (talkers, peaks))
            frames.append(new_frame((time_s, tuple(talkers), values, tuple(peaks), heading_deg, None)))
        return frames

    def _levels(self, talkers: Sequence[Talker], heading_deg: float) -> dict[int | None, float]:
        """By track. They are measured when they have grown old, or when a talker has joined."""
        meter, now = self._meter, self.frame_count
        is_due = now >= self._levels_until
        for talker in talkers:
            is_due |= talker[3] not in self._levels_db
        if is_due and meter and talkers[0].track_id:
            to_array_deg = -heading_deg - self._settings.rotate_deg
            levels_db = meter.measure(now - meter.window, now, list(talkers), to_array_deg)
            self._levels_db = dict(zip([talker[3] for talker in talkers], levels_db, strict=True))
            self._levels_until = now + meter.window
        return self._levels_db
