"""When to test a stream against its array, and when to act on the verdict."""

from collections import deque

import numpy as np

from hearward.arrays import MicArray
from hearward.diagnosis.quick_look import QuickLook
from hearward.diagnosis.tape import Tape
from hearward.diagnosis.verdict import Repairs, judge

# A test hears the looks since the last one, but no more than this many: 8 s.
MOST_LOOKS = 32
# It takes this many loud looks. The first test comes soon, and the second, which also hears all that the
# first did, may overrule it. From then on it takes two verdicts in a row to stop or restart directions.
FIRST_LOUD, SECOND_LOUD, LOUD = 8, 18, 12
# Looks to rest for after a test that finds nothing. The rest doubles from the first to the second.
SHORTEST_REST, LONGEST_REST = 16, 64
# So that rounding leaves a test no block short.
MARGIN_S = 0.001


class Alarm:
    """Keeps `refusal` and `repairs` up to date. It is told of each look, which takes `look_s` of audio."""

    def __init__(self, array: MicArray, channels: tuple[int, ...], tape: Tape, look_s: float) -> None:
        self.refusal, self.repairs = "", Repairs()
        self._array, self._channels, self._tape, self._look_s = array, list(channels), tape, look_s
        self._loud: deque[bool] = deque(maxlen=MOST_LOOKS)
        self._tests = self._verdicts = self._rest = 0
        self._next_rest = SHORTEST_REST
        self._is_in_doubt, self._quick = False, QuickLook(tape.rate, self._channels)
        tape.keep(look_s + MARGIN_S)

    def wake(self) -> None:
        """Something has happened that may have changed the wiring."""
        self._rest, self._next_rest = 0, SHORTEST_REST

    def look(self, end: int, is_loud: bool, broken: set[int]) -> bool:
        """`end` is the tape's sample number. Returns whether there has been a test."""
        if self._rest:
            self._rest -= 1
            return False
        self._loud.append(is_loud)
        self._tape.keep(MOST_LOOKS * self._look_s + MARGIN_S)
        wanted = (FIRST_LOUD, SECOND_LOUD, LOUD)[min(self._verdicts, 2)]
        # Copies show in any sound, so the very first test does not wait long for speech.
        is_overdue = len(self._loud) == MOST_LOOKS and sum(self._loud) >= FIRST_LOUD
        if sum(self._loud) < wanted and not is_overdue and (self._tests or len(self._loud) < 12):
            return False
        self._tests += 1
        self._test(self._tape.before(end, len(self._loud) * self._look_s + MARGIN_S), broken)
        if self._rest:
            self._tape.keep(self._look_s + MARGIN_S)
        return True

    def _test(self, samples: np.ndarray, broken: set[int]) -> None:
        array, rate = self.repairs.with_polarity(self._array), self._tape.rate
        is_settled = self._verdicts > 1 and not (self.refusal or self._is_in_doubt or self.repairs.left_out)
        if is_settled and not self._quick.finds_news(samples, array, broken):
            self._take_a_rest()
            return
        verdict = judge(samples, rate, array, self._channels)
        if not verdict.refusal:
            inverted = self.repairs.inverted ^ verdict.repairs.inverted
            self.repairs = Repairs(verdict.repairs.left_out, inverted)
        if not verdict.refusal and not verdict.search:
            self._loud.clear()
            self._rest = SHORTEST_REST // 2 * (self._tests > 1)
            return
        if not verdict.problems:
            self._quick.clear(samples, array, broken)
        is_news = not verdict.doubts if self.refusal else bool(verdict.refusal)
        if is_news and (self._verdicts < 2 or self._is_in_doubt):
            self.refusal, is_news = verdict.refusal, False
        self._is_in_doubt = is_news
        self._verdicts += 1
        if self._verdicts > 1:
            self._loud.clear()
            if not self.refusal and not self._is_in_doubt:
                self._take_a_rest()
                # Some right arrays always look odd at a glance, and the whole test is costly.
                self._rest *= 4 if is_settled else 1

    def _take_a_rest(self) -> None:
        self._loud.clear()
        self._rest, self._next_rest = self._next_rest, min(2 * self._next_rest, LONGEST_REST)
