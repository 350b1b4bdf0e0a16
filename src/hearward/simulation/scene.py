"""A scene: a small description of who talks where, which a renderer turns into sound.

Talkers' positions are in the array's coordinates, from its centre, so they give the true directions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hearward.arrays import MicArray
from hearward.directions import azimuth_of, turned, unit_vector
from hearward.simulation.room import Room

Point = tuple[float, float, float]
Sound = Literal["speech", "babble", "recording", "synthetic", "white", "coloured"]


@dataclass(frozen=True)
class ScriptedTurn:
    """One source, sounding from `start_s` to `end_s`."""

    talker: int
    start_s: float
    end_s: float
    position_m: Point
    level_db: float = 0.0
    """Its power at the microphones, reverberation included."""
    circling_deg_s: float = 0.0
    looking_away_deg: float | None = None
    """0 faces the array. None radiates alike in all directions."""
    sound: Sound = "speech"
    dry: np.ndarray | None = field(default=None, compare=False, repr=False)
    """The very samples to play, in place of a random sound."""
    place: int = 0
    """In a measured room, whose response it takes."""

    def position_at(self, time_s: float) -> np.ndarray:
        return turned(self.position_m, self.circling_deg_s * (time_s - self.start_s))

    def directions_at(self, times_s: np.ndarray) -> np.ndarray:
        """Unit vectors, as (times, 3), that are NaN outside the turn."""
        position_m = np.array(self.position_m)
        elevation_deg = np.degrees(np.arcsin(position_m[2] / np.linalg.norm(position_m)))
        azimuths_deg = azimuth_of(position_m) + self.circling_deg_s * (times_s - self.start_s)
        sounding = (self.start_s <= times_s) & (times_s < self.end_s)
        return np.where(sounding[:, None], unit_vector(azimuths_deg, elevation_deg), np.nan)


class MeasuredRoom(NamedTuple):
    """A room that is known by a response from each of some places, as (samples, microphones), on demand."""

    responses: Sequence[Callable[[], np.ndarray]]

    def response(self, place: int) -> np.ndarray:
        """As (microphones, samples), without the delay and the loss on the way."""
        response = self.responses[place]().T
        envelope = np.abs(response).max(0)
        response = response[:, max(0, np.argmax(envelope > 0.1 * envelope.max()) - 48) :]
        return response * (len(response) ** 0.5 / np.linalg.norm(response))


AnyRoom = TypeVar("AnyRoom", bound=Room | MeasuredRoom, covariant=True)


@dataclass(frozen=True)
class Flaws:
    """How the recording chain departs from the ideal."""

    solid_body: bool = False
    casing: float = 0.0
    """How strongly each microphone's mount echoes the treble, differently from each direction."""
    sensor_noise_db: float = -80.0
    electrical_noise_db: float | None = None
    """The level of a sound that is the same in every channel."""
    highpass_hz: tuple[float, ...] | None = None
    """Each microphone's own first-order corner: unequal ones shift the phase of low frequencies."""
    band_hz: tuple[float, float] = (0.0, 8000.0)


@dataclass(frozen=True, eq=False)
class Scene(Generic[AnyRoom]):
    positions_m: np.ndarray
    """Where the microphones really are, about the array's centre."""
    room: AnyRoom
    centre_m: Point
    duration_s: float
    turns: tuple[ScriptedTurn, ...]
    snr_db: float
    """How far the diffuse noise is below one talker at 0 dB."""
    seed: int
    yaw_deg: float = 0.0
    """The array's +x axis, in the room's coordinates."""
    diffuse_sound: Sound = "white"
    unevenness: float = 0.0
    """The share of the diffuse noise, and of late reverberation, that favours some directions."""
    varied_voices: bool = False
    """Whether each turn's speed and tone colour are changed at random."""
    flaws: Flaws = Flaws()
    array: MicArray | None = None
    """If its microphones are more than bare points, its acoustics are heard in place of `positions_m`."""

    def in_room(self, points_m: ArrayLike) -> np.ndarray:
        return turned(points_m, self.yaw_deg) + self.centre_m

    @property
    def speech_turns(self) -> tuple[ScriptedTurn, ...]:
        return tuple(turn for turn in self.turns if turn.sound == "speech")

    @property
    def talker_count(self) -> int:
        return max((turn.talker + 1 for turn in self.speech_turns), default=0)

    def directions_at(self, times_s: np.ndarray) -> np.ndarray:
        """The truth, unfolded, as (times, talkers, 3). It is NaN where a talker is silent."""
        truth = np.full((len(times_s), self.talker_count, 3), np.nan)
        for turn in self.speech_turns:
            directions = turn.directions_at(times_s)
            np.copyto(truth[:, turn.talker], directions, where=~np.isnan(directions))
        return truth
