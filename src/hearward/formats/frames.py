"""Formats that give the talkers of each frame."""

import math
from collections.abc import Sequence

from hearward.directions import unit_vector
from hearward.formats.base import LAST_AZIMUTH_DEG, Writer, azimuth_text, fixed, numbered
from hearward.results import Frame, Talker


class Csv(Writer):
    suffix = ".csv"
    header = "time_s,track_id,azimuth_deg,elevation_deg,confidence,level_db,is_constant,is_speech\n"
    _ROW = "%s,%s,%.1f,%.1f,%.3f,%.1f,%d,%d\n"

    def _text(self, frames: Sequence[Frame]) -> str:
        # These rows are a good part of the time that a file takes, and % is the quickest way to make them.
        rows = []
        for frame in frames:
            time = f"{frame.time_s:.3f}"
            if not frame.talkers:
                rows.append(f"{time},,,,,,,\n")
            for azimuth, elevation, confidence, track_id, level, is_constant, is_speech in frame.talkers:
                numbers = (
                    azimuth if azimuth < LAST_AZIMUTH_DEG else 0.0,
                    math.nan if elevation is None else elevation,
                    confidence,
                    math.nan if level is None else level,
                )
                rows.append(self._ROW % (time, track_id or "", *numbers, is_constant, is_speech))
        return "".join(rows).replace("nan", "").replace("-0.0,", "0.0,")


class JsonLines(Writer):
    suffix = ".jsonl"

    def _text(self, frames: Sequence[Frame]) -> str:
        return "".join(map(_frame_json, frames))


def _frame_json(frame: Frame) -> str:
    talkers = ", ".join(map(_talker_json, frame.talkers))
    wall = "" if frame.unix_time_s is None else f', "unix_time_s": {frame.unix_time_s:.3f}'
    return f'{{"time_s": {frame.time_s:.3f}, "talkers": [{talkers}]{wall}}}\n'


def _talker_json(talker: Talker) -> str:
    # All numbers, so nothing needs escaping, and this is several times faster than the json module.
    elevation = "null" if talker.elevation_deg is None else fixed(talker.elevation_deg, 1)
    level = "null" if talker.level_db is None else f"{talker.level_db:.1f}"
    return (
        f'{{"track_id": {talker.track_id or "null"}, "azimuth_deg": {azimuth_text(talker.azimuth_deg)}, '
        f'"elevation_deg": {elevation}, "confidence": {talker.confidence:.3f}, '
        f'"level_db": {level}, "is_constant": {"true" if talker.is_constant else "false"}, '
        f'"is_speech": {"true" if talker.is_speech else "false"}}}'
    )


class Dcase(Writer):
    """Predictions as DCASE's SELD scorer of 2022 reads them: `frame,class,source,x,y,z`, every 100 ms."""

    suffix = ".dcase.csv"
    STEP_S = 0.1
    # The task has a class for female speech, 0, and one for male; hearward does not tell them apart.
    SPEECH_CLASS = 0
    ROW_END = "\n"
    _step = 0

    def _text(self, frames: Sequence[Frame]) -> str:
        rows = []
        for frame in frames:
            # Each step takes the frame that holds its middle.
            while (self._step + 0.5) * self.STEP_S <= frame.time_s:
                for number, talker in numbered(frame).items():
                    if not talker.is_speech:
                        continue  # Its class is not known.
                    direction = unit_vector(talker.azimuth_deg, talker.elevation_deg or 0.0).tolist()
                    xyz = ",".join(fixed(part, 4) for part in direction)
                    rows.append(f"{self._step},{self.SPEECH_CLASS},{number - 1},{xyz}{self.ROW_END}")
                self._step += 1
        return "".join(rows)


class Dcase2023(Dcase):
    """The scorers of 2023 and 2024 need a distance too. It is not estimated, so it is 0."""

    suffix = ".dcase2023.csv"
    ROW_END = ",0\n"
