"""Progress of long jobs, as log lines: they read as well in a log file as between results on a terminal."""

import logging
import time

FIRST_S = 2.0
EVERY_S = 5.0

log = logging.getLogger("hearward")


class Progress:
    """Says how far a job of `total` units has come. A short job says nothing."""

    def __init__(self, label: str, total: float | None, unit: str) -> None:
        self._label, self._total, self._unit = label, total, unit
        self._done = 0.0
        self._start_s = time.monotonic()
        self._due_s = FIRST_S

    def advance(self, amount: float = 1) -> None:
        self._done += amount
        elapsed_s = time.monotonic() - self._start_s
        if elapsed_s < self._due_s or not self._done:
            return
        self._due_s = elapsed_s + EVERY_S
        done = f"{self._done:.0f} {self._unit}"
        if self._total:
            share = min(self._done / self._total, 1)
            left_s = elapsed_s / share - elapsed_s
            done = f"{self._done:.0f} of {self._total:.0f} {self._unit} ({share:.0%}), {left_s:.0f} s to go"
        log.info("%s: %s", self._label, done)
