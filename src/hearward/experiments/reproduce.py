"""Runs one experiment, and writes its table, its rows and its plot."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context

from hearward.errors import HearwardError
from hearward.evaluation import Responses, meeting_room, open_methods, read_manifest, report, two_rooms
from hearward.experiments.complexity import TABLES
from hearward.experiments.plan import FIGURES, LINE, NETWORKS, SQUARE, TRIANGLE, Figure
from hearward.experiments.plots import PLOTS, having, mean, values_of
from hearward.experiments.study import Study, label_of
from hearward.storage import atomic

EXPERIMENTS = {"bohlender": ["table1"], "chakrabarty": ["multiscale-table1"]}
for _name, _figure in FIGURES.items():
    EXPERIMENTS["chakrabarty" if _figure.test == "blocks" else "bohlender"].append(_name)
EXPERIMENTS |= {name: [name] for name in (*TABLES, *FIGURES)}

log = logging.getLogger("hearward")


def experiments_named(names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in EXPERIMENTS:
            raise HearwardError(f"There is no experiment '{name}': choose from {', '.join(EXPERIMENTS)}.")
    return list(dict.fromkeys(experiment for name in names for experiment in EXPERIMENTS[name]))


def rooms_for(
    figures: Sequence[str], manifest: Path | None, microphones: str | None = None, triangle_only: bool = False
) -> list[Responses]:
    """The first paper's test room: measured responses, or its meeting room for each array."""
    if all(FIGURES[name].test == "blocks" for name in figures):
        if manifest:
            raise HearwardError("The second paper tests in its own simulated rooms: leave out --responses.")
        return []
    if manifest:
        data = read_manifest(manifest, microphones)
        if not isinstance(data, Responses):
            raise HearwardError(f"{manifest} lists recordings, but the experiments need impulse responses.")
        return [data._replace(name=f"measured responses, {data.name}")]
    if microphones:
        raise HearwardError("--microphones picks from the array of --responses, which is not given.")
    log.warning("No measured responses were given, so the tests are in a simulated copy of the meeting room.")
    return [meeting_room(array) for array in ([TRIANGLE] if triangle_only else [TRIANGLE, SQUARE])]


def _rooms_of(figure: Figure, rooms: Sequence[Responses]) -> Sequence[Responses]:
    return [two_rooms(LINE)] if figure.test == "blocks" else rooms


def check_inputs(
    figures: Sequence[str],
    study: Study,
    rooms: Sequence[Responses],
    only: Collection[str],
    also: Collection[str],
) -> None:
    """Refuse a slip now, not after hours of training."""
    for name in only:
        if name not in NETWORKS:
            raise HearwardError(f"There is no network '{name}': choose from {', '.join(NETWORKS)}.")
    labels = [*NETWORKS, *map(label_of, also)]
    for name in also:
        if labels.count(label_of(name)) > 1:
            raise HearwardError(f"Two methods would be called {label_of(name)}: rename {name}.")
    networks = {name for figure in figures for name in FIGURES[figure].methods} & set(only or NETWORKS)
    if any(NETWORKS[name].recipe.sources == "speech" for name in networks):
        study.speech.required("This experiment")
    for figure in {FIGURES[name].test: FIGURES[name] for name in figures}.values():
        for data in _rooms_of(figure, rooms):
            open_methods(also, data.array)
            study.rehearse(data, figure.test)


def reproduce_table(name: str, out: Path) -> str:
    return _write(out / f"{name}.md", _markdown(TABLES[name]()))


def reproduce_figure(
    name: str, study: Study, rooms: Sequence[Responses], only: Collection[str] = (), also: Sequence[str] = ()
) -> str:
    """Train and score what the figure needs, in `rooms` unless it has its own, and return its table.

    `only` leaves out the other networks, and `also` adds methods that the paper does not have.
    """
    figure = FIGURES[name]
    left_out = [method for method in figure.methods if only and method in NETWORKS and method not in only]
    panels = [[method for method in row if method not in left_out] for row in figure.rows]
    methods = dict.fromkeys(
        method for row in panels if len(row) > (figure.test == "diffuse") for method in row
    )
    if not methods:
        return f"{figure.title}: not run, because --only leaves nothing to compare.\n"
    rooms = _rooms_of(figure, rooms)
    rows = [
        row
        for data in rooms
        for method in methods | dict.fromkeys(also)
        for row in study.scores(method, data, figure.test)
        if row["talkers"] in figure.talkers
    ]
    with atomic(study.out / f"{name}.csv") as path, path.open("w", encoding="utf-8", newline="") as stream:
        report.write_csv(rows, stream)
    setting = f"Tested in: {rooms[0].name}." + " Short-run training." * study.short_run
    with rc_context({"text.parse_math": False}), atomic(study.out / f"{name}.png") as path:
        canvas = PLOTS[figure.test](figure, rows)
        canvas.suptitle(f"{figure.title}\n{setting}", size=11)
        canvas.savefig(path)
    not_run = f"\nNot run: {', '.join(left_out)}.\n" if left_out else ""
    table = _markdown(_summary(figure, rows))
    return _write(study.out / f"{name}.md", f"# {figure.title}\n\n{setting}\n\n{table}{not_run}")


def _summary(figure: Figure, rows: list[report.Row]) -> list[dict[str, Any]]:
    """Each method's scores over all distances and SNRs."""
    lines = []
    for microphones in values_of(rows, "microphones"):
        for method in values_of(rows, "method"):
            own = having(rows, microphones=microphones, method=method)
            frames = own[0]["frames_trained"]
            line = {
                "microphones": microphones,
                "method": method,
                "frames trained": f"{frames:,}" if frames else "",
            }
            for talkers in figure.talkers:
                line[f"{talkers} talking, % within 5°"] = (
                    f"{mean(having(own, talkers=talkers), 'within_5'):.1f}"
                )
            if figure.test == "blocks":
                line["both within 5°, %"] = f"{mean(own, 'all_within_5'):.1f}"
            lines.append(line | {"MAE, °": f"{mean(own, 'mae_deg'):.1f}"})
    return lines


def _markdown(lines: list[dict[str, Any]]) -> str:
    cells = [list(lines[0]), ["---"] * len(lines[0]), *(line.values() for line in lines)]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in cells)


def _write(path: Path, text: str) -> str:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return text
