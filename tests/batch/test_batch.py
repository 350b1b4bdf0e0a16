import json
import os
import subprocess
import sys
import time

import psutil
import pytest
import soundfile

from hearward import HearwardError, Settings, batch, load_array
from hearward.batch import Job, Locating, run_all
from hearward.batch.jobs import attempt
from hearward.methods.model import DEFAULT_MODEL
from tests.rooms import RATE, record

RING = "ring:4:40mm"
SQUARE = [[0.04, 0], [0, 0.04], [-0.04, 0], [0, -0.04]]
FIRST_FINGERPRINT = "22befcbcbe7330c35e231d19f30cbf7b4a4dfe92e7c06b4564fe12f7ad549dba"
SRP = Settings(method="srp-phat")


def locating(array=RING, format="csv", **options):
    return Locating(load_array(array), format, Settings(method="srp-phat", **options))


class Listing(Job):
    """Writes a text and some WAV files, all of which hold the recording's first samples."""

    suffix = ".txt"

    def __init__(self, count=0, fails=False):
        self.count, self.fails = count, fails
        super().__init__(load_array(RING), SRP, count, fails)

    def run(self, recording, place, progress):
        start = recording.excerpt(0, 0.01)
        for number in range(self.count):
            soundfile.write(place(f".parts/{number}.wav"), start, RATE)
        place(self.suffix).write_text(str(start[0].tolist()))
        if self.fails:
            raise HearwardError("It went wrong at the very end.")


def write(folder, *names, seconds=0.5):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(os.fsencode(folder / name), "w", RATE, 4) as file:
            for _ in range(int(2 * seconds)):
                file.write(record(RING)[: RATE // 2])


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Gives the results that a run writes, without starting processes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        batch, "run_locally", lambda tickets, job, _: (attempt(ticket, job) for ticket in tickets)
    )

    def run(inputs="in", out="out", job=None):
        run.summary = run_all(inputs.split(), out, job or locating())
        return sorted(str(path.relative_to(tmp_path / out)) for path in run.summary.written)

    return run


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*") if path.is_file()
    }


def test_one_bad_file_does_not_stop_the_rest(tmp_path, caplog):
    write(tmp_path / "in", "a.wav", "deep/b.WAV", ".hidden/c.wav")
    (tmp_path / "in/bad.wav").write_text("not audio")
    for channel in range(4):
        audio = record(RING)[: RATE // 2, channel] * (channel != 3)
        soundfile.write(tmp_path / f"in/ES2002a.Array1-0{channel + 1}.wav", audio, RATE)
    job = batch.Settings(load_array(RING), "csv")
    summary = batch.locate_all([tmp_path / "in"], out := tmp_path / "out", job, workers=2)
    assert sorted(summary.written) == [out / "ES2002a.Array1.csv", out / "a.csv", out / "deep/b.csv"]
    assert list(summary.failed) == [tmp_path / "in/bad.wav"]
    assert (out / "a.csv").read_text() == (out / "deep/b.csv").read_text()
    assert "Array1-01.wav: Channel 3 is dead" in caplog.text


def test_odd_names_stop_nothing_and_all_that_is_left_is_named(run, tmp_path, caplog):
    latin, longest = os.fsdecode(b"caf\xe9"), "n" * 251
    write(
        folder := tmp_path / "in", f"{latin}.wav", f"{longest}.wav", "line\nbreak.wav", ".a.wav", ".git/a.wav"
    )
    (folder / "notes.txt").touch()
    os.mkfifo(folder / "pipe.wav")
    (folder / "loop.wav").symlink_to("loop.wav")
    (folder / "linked").symlink_to(tmp_path)
    written = run(f"in {longest * 2}.wav", job=locating(format="rttm"))
    assert [name[:6] for name in written] == [f"in/{latin}"[:6], "in/lin", "in/nnn"]
    assert {path.name for path in run.summary.failed} == {"loop.wav", f"{longest * 2}.wav"}
    for name in ".a.wav", ".git", "notes.txt", "pipe.wav", "linked":
        assert f"{name} is passed over" in caplog.text
    assert run(f"in {longest * 2}.wav", job=locating(format="rttm")) == []


def test_equal_names_do_not_collide_and_no_other_file_is_overwritten(run, tmp_path):
    write(tmp_path, "one/a.wav", "one/a.flac", "one/b.wav", "one/c.wav", "two/c.wav")
    (tmp_path / "one/b.csv").write_text("my labels")
    assert run("one", "one") == ["a.flac.csv", "a.wav.csv", "b.wav.csv", "c.csv"]
    assert run("two", "one") == ["c.wav.csv"]
    assert run("one", "one") == []
    assert (tmp_path / "one/b.csv").read_text() == "my labels"


def test_a_rerun_resumes_but_counts_nothing_made_otherwise_as_done(run, tmp_path):
    write(tmp_path / "in", "a.wav", "b.wav", "c.wav")
    run()
    (tmp_path / "out/a.csv").unlink()
    write(tmp_path / "in", "b.wav", seconds=1)
    assert run() == ["a.csv", "b.csv"]
    for changed in locating("ring:4:41mm"), locating(rotate_deg=5), locating():
        assert run(job=changed) == ["a.csv", "b.csv", "c.csv"]


@pytest.mark.parametrize("shipped", [None, "ANY_SOUND_MODEL", "DEFAULT_MODEL"])
def test_new_weights_in_the_same_folder_are_other_settings(tmp_path, monkeypatch, shipped):
    job = Locating(load_array(RING))
    job.settings = Settings(model=tmp_path)
    if shipped:  # which runs beside the model that is given
        job.settings = Settings(model=DEFAULT_MODEL, sounds="any")
        monkeypatch.setattr(f"hearward.batch.jobs.{shipped}", tmp_path)
    (tmp_path / "model.json").write_text("{}")
    digests = set()
    for weights in "old", "new":
        (tmp_path / "model.onnx").write_text(weights)
        digests.add(job.digest("the same facts"))
    assert len(digests) == 2


@pytest.mark.parametrize("offline", [False, True])
def test_new_weights_for_looking_ahead_matter_only_offline(tmp_path, monkeypatch, offline):
    before = locating(offline=offline).fingerprint
    (tmp_path / "weights.npz").write_text("new")
    monkeypatch.setattr("hearward.tracking.hindsight.WEIGHTS_FILE", tmp_path / "weights.npz")
    assert (locating(offline=offline).fingerprint != before) == offline


def test_a_failed_rerun_changes_nothing(run, tmp_path):
    write(tmp_path / "in", "a.wav")
    run(job=Listing(2))
    before = contents(tmp_path / "out")
    assert run(job=Listing(1, fails=True)) == [] and run.summary.failed
    assert contents(tmp_path / "out") == before
    assert run(job=Listing(2)) == [] and run.summary.kept


def test_a_failed_job_leaves_no_claim_on_a_name(run, tmp_path):
    write(tmp_path / "in", "a.wav")
    run(job=Listing(fails=True))
    (tmp_path / "out/a.txt").write_text("mine")
    assert run(job=Listing()) == ["a.wav.txt"]
    assert (tmp_path / "out/a.txt").read_text() == "mine"


def test_an_edited_result_stays_where_it_is(run, tmp_path, caplog):
    write(tmp_path / "in", "a.wav")
    run()
    (tmp_path / "out/a.csv").write_text("corrected")
    assert run() == []
    for rotate_deg in 5, 10:
        assert run(job=locating(rotate_deg=rotate_deg)) == ["a.wav.csv"]
    assert (tmp_path / "out/a.csv").read_text() == "corrected"
    assert "a.csv has been edited" in caplog.text


def test_a_result_of_several_files_drops_its_stale_ones_and_is_never_taken_for_input(run, tmp_path):
    write(tmp_path / "in", "a.wav")
    assert run("in", "in", Listing(3)) == ["a.txt"] and len(run.summary.files) == 4
    (tmp_path / "in/a.parts/2.wav").write_text("edited")
    assert run("in", "in", Listing(1)) == ["a.txt"] and not run.summary.failed
    assert sorted(path.name for path in (tmp_path / "in/a.parts").iterdir()) == ["0.wav", "2.wav"]


def test_what_came_from_one_pipe_is_not_replaced_by_the_next(run, tmp_path, monkeypatch):
    write(tmp_path, "a.wav")
    names = []
    for _ in range(3):
        with (tmp_path / "a.wav").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            names += run("-", job=Listing())
    assert len(set(names)) == 3 and names[0] == "stdin.txt"


@pytest.mark.parametrize("names", ["mic3 mic4 mic1 mic2", "north west south east", "b1 b2 a1 a2"])
def test_mono_files_keep_the_order_given(run, tmp_path, names):
    for channel, name in enumerate(names.split()):
        soundfile.write(tmp_path / f"{name}.wav", [channel / 32768] * 200, RATE)
    (result,) = run(names.replace(" ", ".wav ") + ".wav", job=Listing())
    assert (tmp_path / "out" / result).read_text() == "[0, 1, 2, 3]"


def test_a_folder_from_the_first_release_resumes_and_loses_nothing(run, tmp_path):
    write(tmp_path / "in", "a.wav", "b.wav")
    (tmp_path / "out/.hearward").mkdir(parents=True)
    for path in (tmp_path / "in").iterdir():
        # As that release stamped a run of srp-phat on SQUARE, before each job.
        versions = [[path.stat().st_size, path.stat().st_mtime_ns]]
        stamp = {"files": [str(path)], "versions": versions, "settings": [FIRST_FINGERPRINT]}
        (tmp_path / f"out/.hearward/{path.stem}.csv.stamp").write_text(json.dumps(stamp))
    (tmp_path / "out/a.csv").write_text("perhaps edited")
    assert run(job=locating(SQUARE)) == ["b.csv"]
    assert (tmp_path / "out/a.csv").read_text() == "perhaps edited"
    assert run(job=locating(SQUARE, rotate_deg=5)) == ["a.csv", "b.csv"]
    assert (tmp_path / "out/.hearward/earlier/a.csv").read_text() == "perhaps edited"


def start(folder, *more):
    command = [sys.executable, "-c", "from hearward.cli import main; main()", "locate", folder / "in"]
    return subprocess.Popen(
        [*command, "--array", RING, "--method", "srp-phat", "--out", folder / "out", *more]
    )


def kill_a_busy_worker(workers):
    """`workers` gives processes that this test started."""
    for _ in range(6000):
        for worker in workers():
            if any(".partial" in file.path for file in worker.open_files()):
                worker.kill()
                return
        time.sleep(0.01)
    pytest.fail("No worker became busy.")


def assert_all_whole(folder):
    texts = [path.read_text() for path in (folder / "out").glob("*.csv")]
    assert len(texts) == 4 and len(set(texts)) == 1
    assert float(texts[0].splitlines()[-1].split(",")[0]) == 20
    assert not list((folder / "out").rglob("*partial*"))


def test_a_killed_worker_loses_no_result(tmp_path):
    write(tmp_path / "in", "a.wav", "b.wav", "c.wav", "d.wav", seconds=20)
    with start(tmp_path, "--workers", "2") as process:
        kill_a_busy_worker(psutil.Process(process.pid).children)
    assert process.returncode == 0
    assert_all_whole(tmp_path)


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_of_two_workers_loses_no_result_when_one_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    write(tmp_path / "in", "a.wav", "b.wav", "c.wav", "d.wav", seconds=20)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, local_directory=tmp_path
    ) as cluster:
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        with start(tmp_path, "--scheduler", cluster.scheduler_address) as process:
            kill_a_busy_worker(lambda: workers)
    assert process.returncode == 0
    assert_all_whole(tmp_path)


def test_dcase_scorers_get_a_flat_folder_of_nothing_but_the_references_names(run, tmp_path):
    write(tmp_path / "in", "dev-test-sony/fold4_room23_mix001.wav", "dev-test-tau/fold4_room2_mix001.wav")
    run(job=locating(format="dcase2023"))
    names = sorted(path.name for path in (tmp_path / "out/dcase2023").iterdir())
    assert names == ["fold4_room23_mix001.csv", "fold4_room2_mix001.csv"]


def test_the_results_of_another_batch_are_no_input(run, tmp_path):
    write(tmp_path, "in/a.wav")
    run_all(["in"], "in/voices", Listing(2))
    summary = run_all(["in"], "out", Listing())
    assert summary.written == [tmp_path / "out/a.txt"] and not summary.failed and not summary.passed_over


def test_a_batch_locates_any_sound(run, tmp_path):
    write(tmp_path / "in", "a.wav", "b.wav")
    assert run(job=Locating(load_array(RING), "csv", Settings(sounds="any"))) == ["a.csv", "b.csv"]
