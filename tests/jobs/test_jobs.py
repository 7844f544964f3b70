import shutil
import sys

import psutil
import pytest

from admin.data.corpora import list_corpora
from admin.jobs import supervisor, tasks
from admin.training.configs import ClassifierConfig, LabelConfig
from counterspeech.errors import UserError
from counterspeech.store.jobs import get_job, update_job
from tests.helpers import CASES, pairs, quiet, table, wait_until


def state(services, job_id):
    return next(job.state for job in supervisor.current_jobs(services) if job.id == job_id)


def test_kill_resume_and_cancel(services, db, tmp_path, tiny_bert):
    data = str(table(tmp_path / "pairs.csv", pairs(90)))
    long = supervisor.submit(
        services,
        ClassifierConfig(name="long", data=data, base_model=str(tiny_bert), epochs=9999),
        "lead",
    )
    label = supervisor.submit(
        services, LabelConfig(name="pairs", data=str(CASES / "thread.csv")), "lead"
    )
    starter = supervisor.Supervisor(services)
    starter.step()
    try:
        wait_until(lambda: len(supervisor.curves(services, long)) > 30)
        starter.step()
        assert state(services, label) == "queued"
        psutil.Process(get_job(db, long).pid).kill()
        wait_until(lambda: state(services, long) == "interrupted")

        (supervisor.job_folder(services, long) / "metrics.jsonl").unlink()
        supervisor.resume(services, long)
        supervisor.Supervisor(services).step()
        assert wait_until(lambda: supervisor.curves(services, long))[0]["step"] > 25
    finally:
        supervisor.cancel(services, long)
    wait_until(lambda: supervisor._process(get_job(db, long)) is None)
    assert state(services, long) == "cancelled"
    assert services.library.names("outcomes") == ["bundled"]

    starter.step()
    wait_until(lambda: state(services, label) == "done")
    assert list_corpora(services.settings) == {"pairs": 3}


def test_a_failure_keeps_its_message(services, db, tmp_path):
    data = shutil.copy(CASES / "thread.csv", tmp_path)
    job = supervisor.submit(services, LabelConfig(name="pairs", data=data), "lead")
    shutil.copy(CASES / "comments_bom.csv", data)
    supervisor.Supervisor(services).step()
    wait_until(lambda: state(services, job) == "failed")
    assert "no 'parent_id' column" in get_job(db, job).message
    assert "no 'parent_id' column" in supervisor.log_tail(services, job)


def test_a_job_runs_behind_a_launcher_as_on_windows(services, db, tmp_path, monkeypatch):
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    config = LabelConfig(name="pairs", data=str(CASES / "thread.csv"))
    job, starter = supervisor.submit(services, config, "lead"), supervisor.Supervisor(services)
    starter.step()
    wait_until(lambda: state(services, job) != "running")
    assert state(services, job) == "done"
    # Cancelling has to reach the worker, and not its launcher.
    assert get_job(db, job).pid != starter._children[0].pid


def test_another_process_with_the_same_pid_is_not_the_job(services, db):
    job = supervisor.submit(
        services, LabelConfig(name="pairs", data=str(CASES / "thread.csv")), "lead"
    )
    update_job(db, job, ["queued"], state="running", pid=psutil.Process().pid, process_started=1.0)
    assert state(services, job) == "interrupted"


def test_data_memory_and_disk_are_checked_first(services, tmp_path, tiny_bert, monkeypatch):
    with pytest.raises(UserError, match="neither a file nor a corpus"):
        supervisor.submit(services, ClassifierConfig(name="x", data="missing"), "lead")
    config = ClassifierConfig(
        name="x", data=str(table(tmp_path / "p.csv", pairs(90))), base_model=str(tiny_bert)
    )
    memory, disk = psutil.virtual_memory(), shutil.disk_usage(tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory._replace(available=1e8))
    with pytest.raises(UserError, match="GB of memory"):
        tasks.run(config, services, tmp_path / "work", quiet)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: disk._replace(free=1e6))
    with pytest.raises(UserError, match="free on the disk"):
        supervisor.submit(services, config, "lead")
