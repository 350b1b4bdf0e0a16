"""Tells where each talker is, from the audio of any microphone array."""

from hearward.arrays import MicArray, load_array
from hearward.errors import HearwardError
from hearward.locator import Locator
from hearward.recordings import check, locate
from hearward.results import Frame, Result, Talker, Turn

__all__ = [
    "Frame",
    "HearwardError",
    "Locator",
    "MicArray",
    "Result",
    "Talker",
    "Turn",
    "check",
    "load_array",
    "locate",
]
