import subprocess
import sys
import time

import psutil
import pytest
import soundfile

from hearward import load_array
from hearward.batch import Settings, locate_all
from hearward.batch.jobs import run_job
from hearward.batch.plan import plan
from tests.rooms import RATE, record

RING = "ring:4:40mm"
SETTINGS = Settings(load_array(RING), "csv", "srp-phat")


def write(folder, *names, seconds=0.5):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(folder / name, "w", RATE, 4) as file:
            for _ in range(int(2 * seconds)):
                file.write(record(RING)[: RATE // 2])


def run(inputs, out, settings=SETTINGS):
    """The results that a run writes, without starting processes."""
    jobs, _ = plan(inputs, out, settings)
    return sorted(str(job.result.relative_to(out)) for job in jobs if not run_job(job, settings).error)


def test_one_bad_file_does_not_stop_the_rest(tmp_path, caplog):
    write(tmp_path / "in", "a.wav", "deep/b.WAV", ".hidden/c.wav")
    (tmp_path / "in/bad.wav").write_text("not audio")
    for channel in range(4):
        audio = record(RING)[: RATE // 2, channel] * (channel != 3)
        soundfile.write(tmp_path / f"in/ES2002a.Array1-0{channel + 1}.wav", audio, RATE)
    summary = locate_all([tmp_path / "in"], out := tmp_path / "out", SETTINGS, workers=2)
    assert sorted(summary.written) == [out / "ES2002a.Array1.csv", out / "a.csv", out / "deep/b.csv"]
    assert list(summary.failed) == [tmp_path / "in/bad.wav"]
    assert (out / "a.csv").read_text() == (out / "deep/b.csv").read_text()
    assert "Array1-01.wav: Channel 3 is dead" in caplog.text


def test_equal_names_do_not_collide_and_no_other_file_is_overwritten(tmp_path):
    write(tmp_path, "one/a.wav", "one/a.flac", "one/b.wav", "one/c.wav", "two/c.wav")
    (tmp_path / "one/b.csv").write_text("my labels")
    assert run([tmp_path / "one"], tmp_path / "one") == ["a.flac.csv", "a.wav.csv", "b.wav.csv", "c.csv"]
    assert run([tmp_path / "two"], tmp_path / "one") == ["c.wav.csv"]
    assert run([tmp_path / "one"], tmp_path / "one") == []
    assert (tmp_path / "one/b.csv").read_text() == "my labels"


def test_a_rerun_resumes_but_keeps_nothing_made_otherwise(tmp_path):
    write(tmp_path / "in", "a.wav", "b.wav", "c.wav")
    inputs, out = [tmp_path / "in"], tmp_path / "out"
    run(inputs, out)
    (out / "a.csv").unlink()
    write(tmp_path / "in", "b.wav", seconds=1)
    assert run(inputs, out) == ["a.csv", "b.csv"]
    for changed in (
        Settings(load_array(RING, scale=1.1), "csv", "srp-phat"),
        Settings(load_array(RING), "csv", "srp-phat", options={"rotate_deg": 5}),
    ):
        assert len(plan(inputs, out, changed)[0]) == 3
        assert not list(out.glob("*.csv"))
        assert len(run(inputs, out)) == 3


def test_new_weights_in_the_same_folder_are_other_settings(tmp_path):
    (tmp_path / "model.json").write_text("{}")
    fingerprints = set()
    for weights in "old", "new":
        (tmp_path / "model.onnx").write_text(weights)
        fingerprints.add(Settings(SETTINGS.array, "csv", model=tmp_path).fingerprint)
    assert len(fingerprints) == 2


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
