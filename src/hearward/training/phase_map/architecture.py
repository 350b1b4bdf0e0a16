"""Which layers a phase-map network has, from its name and the number of microphones.

A name is the convolutions, then perhaps the temporal context: `d1123`, `cnn-tcn`, `dilated-lstm`.
"""

import re
from dataclasses import dataclass
from itertools import accumulate

from hearward.errors import HearwardError

NAME = re.compile(
    r"(?:cnn(?P<layers>\d*)|dilated|(?P<kind>[df])(?P<numbers>\d+(?:,\d+)*))"
    r"(?:-(?P<context>tcn|lstm|lstm-b|lstm-b-prime))?"
)


@dataclass(frozen=True)
class Architecture:
    microphones: int
    filters: tuple[tuple[int, int], ...]
    """Each convolution across the microphones, as (length, dilation)."""
    context: str = ""
    """Empty for single frames, else `tcn`, `lstm` (option C), `lstm-b` or `lstm-b-prime`."""
    of_second_paper: bool = False
    """Whether Chakrabarty and Habets' framing and averaging apply."""

    @property
    def ends_in_lstm(self) -> bool:
        return self.context == "lstm"

    @property
    def rows(self) -> list[int]:
        """What is left of the microphone axis after each convolution."""
        spans = accumulate((length - 1) * dilation for length, dilation in self.filters)
        return [self.microphones - span for span in spans]


def gradual_dilations(microphones: int) -> list[int]:
    """1, 1, 2, 3 and so on, with what is left over sorted in. For 8 microphones this is D1123."""
    dilations = [1]
    while left := microphones - 1 - sum(dilations):
        dilations.append(min(len(dilations), left))
    return sorted(dilations)


def match_name(name: str) -> re.Match[str]:
    match = NAME.fullmatch(name.lower().replace("-lstm-c", "-lstm"))
    if not match:
        raise HearwardError(
            f"There is no architecture '{name}': give steered, or one of cnn, cnn4, dilated, d1123, d133 "
            "and f2342, alone or with -lstm or -tcn."
        )
    return match


def parse_architecture(name: str, microphones: int) -> Architecture:
    match, span = match_name(name), microphones - 1
    if match["kind"]:
        digits = match["numbers"]
        numbers = [int(number) for number in (digits.split(",") if "," in digits else digits)]
        filters = [(2, number) if match["kind"] == "d" else (number, 1) for number in numbers]
        spans = [(length - 1) * dilation for length, dilation in filters]
        if filters[0][1] != 1 or min(spans) < 1:
            raise HearwardError(
                f"'{name}' is no schedule: dilations start at 1 and are never 0, and lengths are at least 2."
            )
        if sum(spans) != span:
            raise HearwardError(
                f"'{name}' is for {sum(spans) + 1} microphones, but the array has {microphones}: "
                "'dilated' fits any array."
            )
    elif match["layers"] is None:
        filters = [(2, dilation) for dilation in gradual_dilations(microphones)]
    else:
        layers = int(match["layers"] or span)
        if not 1 <= layers <= span:
            raise HearwardError(f"{microphones} microphones allow 1 to {span} convolutions, not {layers}.")
        filters = [(2, 1)] * layers
    context = match["context"] or ""
    return Architecture(microphones, tuple(filters), context, not context and match["layers"] != "")
