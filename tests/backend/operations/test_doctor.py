import shutil

import huggingface_hub
import pytest

from popout.cli import main
from popout.operations import doctor
from popout.settings import Settings
from popout.storage.tables.jobs import Queue
from popout.worker.heartbeat import Heartbeat
from tests.analysis.models.networks import cards
from tests.backend.databases import free_port
from tests.backend.fixtures import on_postgres, on_sqlite


def problems(settings):
    return [f.text for f in doctor.examine_database(settings) if f.verdict == "problem"]


@on_sqlite
def test_the_command_fails_until_each_queue_has_a_worker(settings, storage, capsys, monkeypatch):
    monkeypatch.setattr(doctor, "LOW_DISK_BYTES", 0)
    monkeypatch.setenv("POPOUT_WORKER_TIMEOUT_S", "1000")
    command = ["doctor", "--data-dir", str(settings.data_dir)]
    Heartbeat(storage, [Queue.STATISTICS], 20).beat()
    assert main(command) == 1
    assert "models: 0 listening, 0 unfinished. Start `popout worker`" in capsys.readouterr().out
    Heartbeat(storage, list(Queue), 20).beat()
    assert main(command) == 0
    report = capsys.readouterr().out
    assert "statistics: 2 listening" in report
    assert "with PyTorch" in report
    monkeypatch.setattr(doctor, "LOW_DISK_BYTES", 2 * shutil.disk_usage(settings.data_dir).total)
    assert "Make room" in problems(settings)[0]


@on_postgres
def test_a_postgresql_that_could_lose_a_commit_is_a_problem(settings):
    assert "has fsync off" in problems(settings)[0]


def test_a_database_that_is_missing_or_blank_is_named_and_left_alone(postgres, tmp_path):
    assert "There is no database at" in problems(Settings(data_dir=tmp_path))[0]
    assert list(tmp_path.iterdir()) == []
    blank = Settings(database_url=postgres.create_database())
    for _ in range(2):
        assert "is not set up. Run `popout migrate`" in problems(blank)[0]
    url = f"postgresql://lab:hunter2@127.0.0.1:{free_port()}/popout?password=hunter2"
    (problem,) = problems(Settings(database_url=url))
    assert "Connection refused" in problem
    assert "hunter2" not in problem


@pytest.mark.parametrize("device", ["cuda:99", "abacus"])
def test_a_device_that_cannot_compute_is_a_problem(monkeypatch, device):
    monkeypatch.setenv("POPOUT_DEVICE", device)
    assert doctor.examine_device()[:2] == ("Device", "problem")


@pytest.mark.parametrize("chosen", ["", "cuda"])
@pytest.mark.parametrize(
    ("error", "advice"), [(cards.NO_KERNEL, "CUDA 12.6"), (cards.OLD_DRIVER, "Update the driver")]
)
def test_a_gpu_that_torch_cannot_use_is_a_problem_with_a_remedy(monkeypatch, error, advice, chosen):
    cards.install_card(monkeypatch, error)
    monkeypatch.setenv("POPOUT_DEVICE", chosen)
    finding = doctor.examine_device()
    assert (finding.verdict, advice in finding.text) == ("problem", True)
    monkeypatch.setenv("POPOUT_DEVICE", "cpu")
    assert doctor.examine_device().verdict == "ok"


def test_the_weights_on_this_machine_are_listed(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    assert doctor.examine_weights().verdict == "note"
    for name, text in [("refs/main", "abc"), ("snapshots/abc/model.safetensors", "")]:
        file = tmp_path / "models--timm--vgg16.tv_in1k" / name
        file.parent.mkdir(parents=True)
        file.write_text(text)
    assert f"{tmp_path}: vgg16.tv_in1k. Any other" in doctor.examine_weights().text
