import pytest
import torch

from activerec_ros.core.errors import InputError
from activerec_ros.learn.devices import choose_device
from activerec_ros.learn.training import TrainingOptions, train_bundle

TOO_OLD = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def old_gpu(monkeypatch):
    def first_kernel(*shape, device):
        raise RuntimeError(f"{TOO_OLD}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", first_kernel)


def test_a_gpu_that_is_too_old_gives_way_to_the_cpu_with_a_warning(old_gpu, caplog):
    assert choose_device("auto").type == "cpu"
    assert caplog.messages == [
        f"Training on the CPU, since torch cannot compute on cuda:0 ({TOO_OLD})."
    ]


def test_the_cpu_can_be_asked_for(old_gpu, caplog):
    assert (choose_device("cpu").type, caplog.messages) == ("cpu", [])


@pytest.mark.parametrize(("name", "processes"), [("cuda", 1), ("cuda:1", 1), ("auto", 2)])
def test_it_is_an_error_when_asked_for_or_shared(old_gpu, name, processes):
    with pytest.raises(InputError, match=r"no kernel image.*use --device cpu"):
        choose_device(name, processes)


@pytest.mark.parametrize(
    ("name", "message"), [("cuda", "finds no CUDA GPU"), ("gpu", "auto, cpu, cuda or cuda:N")]
)
def test_a_refused_device_leaves_no_folder(toy_store, tmp_path, monkeypatch, name, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=message):
        train_bundle(toy_store, tmp_path / "bundle", TrainingOptions("paper", device=name))
    assert not (tmp_path / "bundle").exists()
