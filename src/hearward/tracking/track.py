"""What the tracker knows of one place."""

import math
from dataclasses import dataclass

from hearward.results import Talker

A_MOMENT_S = 0.8
# Tracks whose distances from a peak differ by less than this fit it equally well.
SAME_PLACE_DEG = 6.0


@dataclass(slots=True, eq=False)
class Track:
    peak: Talker
    height: float
    azimuth_deg: float
    """The filter's azimuth at `fresh_s`, when the peak was last not fading."""
    fresh_s: float
    since_s: float
    """When the present run of peaks began."""
    usual: float
    clear_s: float
    """When the peak was last high enough to report."""
    total_s: float = 0.0
    speed_deg_s: float = 0.0
    track_id: int = 0
    speaking: bool = False
    reported_s: float = -math.inf
    unbroken_s: float = 0.0
    onset: "Onset | None" = None
    slides_deg: tuple[float, ...] = ()
    """How far from this place its last few onsets that slid began."""

    def expected_deg(self, time_s: float) -> float:
        pause_s = time_s - self.fresh_s
        return self.azimuth_deg + self.speed_deg_s * (pause_s if pause_s < A_MOMENT_S else A_MOMENT_S)

    def distance_deg(self, peak: Talker, time_s: float) -> float:
        """One who is being reported has the better claim to a peak."""
        return abs(angle_ahead_deg(peak[0], self.expected_deg(time_s))) + SAME_PLACE_DEG * (not self.speaking)

    def continue_from(self, known: "Track") -> None:
        self.track_id, self.total_s, self.reported_s = known.track_id, known.total_s, known.reported_s
        self.unbroken_s, self.slides_deg = known.unbroken_s, known.slides_deg


@dataclass(slots=True)
class Onset:
    """A track's first moments, until its peak has come to rest."""

    first_deg: float
    last_deg: float
    last_s: float
    taken: Track | None
    """The silent place whose id it took."""


def angle_ahead_deg(azimuth_deg: float, of_deg: float) -> float:
    return (azimuth_deg - of_deg + 180.0) % 360.0 - 180.0
