"""Many recordings, with one result file for each."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from hearward.batch.jobs import Settings
from hearward.batch.plan import plan
from hearward.batch.workers import core_count, run_locally, run_on_cluster
from hearward.errors import HearwardError
from hearward.formats import writer_class
from hearward.locator import Locator
from hearward.progress import Progress

__all__ = ["Settings", "Summary", "locate_all"]

log = logging.getLogger("hearward")


class Summary(NamedTuple):
    written: list[Path]
    kept: list[Path]
    """Results that an earlier run made from the same audio, with the same settings."""
    failed: dict[Path, str]
    """The cause, by recording."""


def locate_all(
    inputs: Sequence[str | PathLike[str]],
    out: str | PathLike[str],
    settings: Settings,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Summary:
    """Locate the talkers in files and folders, on `workers` processes or the Dask cluster at `scheduler`."""
    out = Path(out).absolute()
    suffix = writer_class(settings.format, settings.options.get("talkers")).suffix
    if not out.is_dir() and (out.exists() or out.name.endswith(suffix)):
        raise HearwardError(f"--out names a folder, not a file: for one result, use > {out.name} instead.")
    # Bad settings are refused once, and before any earlier result is touched.
    Locator(settings.array, method=settings.method, model=settings.model, **settings.options)
    settings = replace(settings, model=settings.model and Path(settings.model).absolute())
    jobs, done = plan([Path(path) for path in inputs], out, settings)
    summary = Summary([], [job.result for job in done], {})
    progress = Progress(out.name, len(jobs), "recordings")
    if scheduler and jobs:
        outcomes = run_on_cluster(jobs, settings, scheduler)
    else:
        outcomes = run_locally(jobs, settings, workers or core_count())
    for job, error, warnings in outcomes:
        shutil.rmtree(job.workspace, ignore_errors=True)
        for text in *warnings, *filter(None, [error]):
            log.warning("%s", text if text.startswith(str(job.files[0])) else f"{job.files[0]}: {text}")
        if error:
            summary.failed[job.files[0]] = error
        else:
            summary.written.append(job.result)
        progress.advance()
    return summary
