"""Whole runs on stand-ins for a GPU's driver and for a Jetson's files."""

import json
import shutil

import pytest
from support.boards import on_board, write_tree
from support.cli import DEMO, finding, finding_ids, wait_for_samples
from support.stand_ins import stand_in_gpus, stand_in_model

CUDA = ("--device", "cuda")
without_a_driver = pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="there is a GPU")


@pytest.fixture
def gpu_model(headroom, tmp_path, monkeypatch):
    stand_in_gpus(tmp_path, monkeypatch)
    return stand_in_model(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("visible", "device", "watts"), [(None, "cuda", 100), ("1", "cuda", 200), (None, "cuda:1", 200)]
)
def test_it_samples_the_gpu_that_ran(headroom, gpu_model, monkeypatch, visible, device, watts):
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    record = headroom.record("run", gpu_model, "--device", device, "--duration", 1.5)
    energy = record["energy"]
    assert energy["mean_power_w"] == pytest.approx(watts, rel=0.1)
    assert energy["per_inference_j"] == pytest.approx(
        energy["mean_power_w"] / record["timing"]["inferences_per_s"]
    )
    assert record["telemetry"]["max_temperature_c"] is None
    assert record["telemetry"]["throttle_reasons"] == []
    assert record["runtime"]["cuda_graph"]
    assert record["runtime"]["tf32"] == (watts == 100)  # The second GPU is older than TF32.


def test_a_short_run_has_no_energy(headroom, gpu_model):
    record = headroom.quick(gpu_model, *CUDA)
    assert record["energy"]["per_inference_j"] is None
    assert record["platform"]["name"] == "nvidia_rtx_4090"


def test_disturbances_are_findings(headroom, gpu_model, monkeypatch):
    monkeypatch.setenv("STAND_IN_PROCESSES", "2")
    monkeypatch.setenv("STAND_IN_THROTTLE", str(0x20))
    record = headroom.record("run", gpu_model, *CUDA, "--duration", 0.4)
    assert {"other-gpu-user", "gpu-throttled"} <= set(finding_ids(record))


@without_a_driver
def test_nvml_is_not_required(headroom, tmp_path, monkeypatch):
    stand_in_gpus(tmp_path, monkeypatch, ["libcuda.so.1"])
    record = headroom.quick(stand_in_model(tmp_path, monkeypatch), *CUDA)
    assert "no power sensor" in record["energy"]["unknown_reason"]


@pytest.mark.parametrize(
    ("fault", "reason"), [("cannot-capture", "waits for the host"), ("freezes-input", "differs")]
)
def test_a_bad_capture_falls_back_and_says_why(
    headroom, gpu_model, tmp_path, monkeypatch, fault, reason
):
    record = headroom.quick(stand_in_model(tmp_path, monkeypatch, fault), *CUDA)
    assert not record["runtime"]["cuda_graph"]
    assert reason in finding(record, "graph-capture-failed")["evidence"]


def test_asking_for_a_gpu_never_measures_the_cpu(headroom, gpu_model, monkeypatch):
    on_cpu = headroom.quick(DEMO / "model.onnx", "--device", "cpu")["runtime"]["settings"]
    monkeypatch.setenv("HEADROOM_ONNXRUNTIME", on_cpu["library"])
    assert "sees 2 device(s)" in headroom.refusal("run", gpu_model, "--device", "cuda:2", code=3)
    providers = "runtime.execution_providers=[CUDAExecutionProvider, CPUExecutionProvider]"
    line = headroom.refusal("run", DEMO / "model.onnx", "--set", providers, code=3)
    assert "built without CUDAExecutionProvider" in line


@without_a_driver
@pytest.mark.parametrize("flags", [CUDA, ("--set", "platform.type=CUDAPlatform")])
def test_no_driver_is_exit_3(headroom, model, flags):
    assert "no NVIDIA driver" in headroom.refusal("run", model, *flags, code=3)


@pytest.mark.unsanitized
def test_a_run_on_a_jetsons_files(headroom, tmp_path, monkeypatch):
    tree = write_tree("agx_orin", tmp_path / "tree")
    jetson = on_board(headroom, tree)
    model = stand_in_model(tmp_path, monkeypatch)

    record = jetson.record("run", model, "--duration", 1.5, "--platform", "jetson_agx_orin_64gb")
    assert record["energy"]["mean_power_w"] == pytest.approx(30)
    assert record["context"]["power_mode"] == record["platform"]["mode"] == "MAXN"
    assert record["telemetry"]["gpu_clock_mhz"] == pytest.approx(1300.5)

    assert "clocks-not-pinned" not in finding_ids(record)
    (tree / "sys/class/devfreq/17000000.gpu/min_freq").write_text("306000000")
    assert "clocks-not-pinned" in finding_ids(jetson.quick(model))

    process = jetson.start("run", model, "--duration", 2, "--json")
    wait_for_samples(process)
    (tree / "var/lib/nvpmodel/status").write_text("pmode:0002")
    changed = finding(json.loads(process.communicate()[0]), "power-mode-changed")
    assert changed["evidence"] == "MAXN, then MODE_30W."
