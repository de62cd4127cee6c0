"""What every runtime must do, behind its own optimizer. NumPy gives the expected answers."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.binding import check_binding
from support.cli import BUILD, QUICK, write
from support.models import write_model
from support.stand_ins import stand_in_tensorrt

HEAVY = pytest.mark.converters
BACKENDS = [
    "onnx",
    "tvm",
    "iree",
    "tensorrt",
    pytest.param("litert", marks=HEAVY),
    pytest.param("torchscript", marks=[HEAVY, pytest.mark.libtorch]),
    pytest.param("aotinductor", marks=[HEAVY, pytest.mark.libtorch]),
]
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.normal(size=(6, 5)).astype(np.float32)
FILTERS = RANDOM.normal(size=(4, 3, 1, 1)).astype(np.float32)


class Backend:
    def __init__(self, name, headroom):
        self.name, self.headroom = name, headroom
        self.from_torch = name in ("torchscript", "aotinductor")
        default = "cuda" if name == "tensorrt" else "cpu"
        self.device = os.environ.get("HEADROOM_TEST_DEVICE", default)

    def source(self, graph, forward, examples, **weights):
        if not self.from_torch:
            return write_model("source.onnx", graph, **weights)
        lines = ["import torch"]
        lines += [f"{name} = torch.tensor({value.tolist()})" for name, value in weights.items()]
        lines += ["class Net(torch.nn.Module):", f"    def forward{forward}"]
        return write("source.py", "\n".join([*lines, f"example_inputs = {examples}"]))

    def dense(self):
        graph = "(float[N,6] x) => (float[N,5] y) { h = MatMul(x, w) y = Relu(h) }"
        return self.source(graph, "(self, x): return (x @ w).relu()", "torch.ones(1, 6)", w=WEIGHTS)

    def optimize(self, source, *flags):
        flags = ("--optimize", self.name, "--device", self.device, *flags)
        self.record = self.headroom.record("optimize", source, *flags)
        return Path(self.record["optimization"][-1]["path"])

    def run(self, model, *batches, code=0):
        folder = Path("tensors")
        folder.mkdir()
        for number, inputs in enumerate(batches):
            for index, tensor in enumerate(inputs):
                np.save(folder / f"in.{number}.{index}.npy", tensor)
        command = [BUILD / "bin/show_outputs", model, self.device, folder]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == code, result.stderr
        outputs = [sorted(folder.glob(f"out.{number}.*")) for number in range(len(batches))]
        return [[np.load(file) for file in files] for files in outputs]


@pytest.fixture(params=[*BACKENDS, "tensorrt-rtx"])
def backend(request, headroom, tools, tmp_path, monkeypatch):
    name, _, edition = request.param.partition("-")
    if name == "tensorrt":
        stand_in_tensorrt(tmp_path, monkeypatch, edition or "full")
    return Backend(name, headroom)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def assert_same(found, expected, tolerance=1e-4):
    assert [tensor.shape for tensor in found] == [tensor.shape for tensor in expected]
    for one, other in zip(found, expected, strict=True):
        # A GPU may compute in TF32.
        floor = 5e-3 if "HEADROOM_TEST_DEVICE" in os.environ else 0
        np.testing.assert_allclose(one, other, atol=max(tolerance, floor))


def test_the_same_outputs_in_the_same_layout(backend):
    graph = "(float[N,3,5,7] x) => (float[N,4,5,7] y) { h = Conv(x, w) y = Relu(h) }"
    forward = "(self, x): return torch.nn.functional.conv2d(x, w).relu()"
    source = backend.source(graph, forward, "torch.ones(1, 3, 5, 7)", w=FILTERS)
    model = backend.optimize(source)
    assert backend.record["fidelity"]["cosine"] > 0.99999

    batches = [[floats(1, 3, 5, 7)] for _ in range(2)]
    for [x], found in zip(batches, backend.run(model, *batches), strict=True):
        assert_same(found, [np.einsum("nchw,oc->nohw", x, FILTERS[:, :, 0, 0]).clip(0)])

    # The file alone is enough, and its extension picks the runtime.
    copy = write("elsewhere" + model.suffix, model.read_bytes())
    record = backend.headroom.quick(copy, "--device", backend.device, "--set", "runtime.threads=1")
    assert record["runtime"]["device"].startswith(backend.device)
    assert record["runtime"]["timed_in_python"] == (backend.name == "iree")
    assert record["model"]["outputs"][0]["shape"] == [1, 4, 5, 7]
    assert record["timing"]["count"] == 10


def test_dynamic_shapes(backend):
    model = backend.optimize(backend.dense(), "--batch", "2,1,5")
    batches = [[floats(rows, 6)] for rows in (2, 5, 1, 5)]
    for [x], found in zip(batches, backend.run(model, *batches), strict=True):
        assert_same(found, [(x @ WEIGHTS).clip(0)])


def test_several_inputs_and_outputs_keep_their_order(backend):
    graph = """(float[2,3] z, float[2,3] a, int32[2,3] m)
        => (float[2,3] y, int32[2,3] c, bool[2,3] b)
        { y = Sub(z, a) c = Add(m, m) b = Greater(z, a) }"""
    examples = "torch.ones(2, 3), torch.ones(2, 3), torch.ones(2, 3, dtype=torch.int32)"
    source = backend.source(graph, "(self, z, a, m): return z - a, m + m, z > a", examples)
    z, a, m = floats(2, 3), floats(2, 3), np.arange(6, dtype=np.int32).reshape(2, 3)
    [found] = backend.run(backend.optimize(source), [z, a, m])
    assert_same(found, [z - a, m + m, z > a])
    assert [tensor.dtype for tensor in found] == [np.float32, np.int32, np.bool_]


def test_binding_the_callers_buffers(backend):
    graph = "(float[N,4] x) => (float[N,4] y) { y = Add(x, x) }"
    source = backend.source(graph, "(self, x): return x + x", "torch.ones(2, 4)")
    model = backend.optimize(source, "--batch", "2,1,3")
    copies = backend.name not in ("onnx", "tensorrt", "torchscript")
    check_binding(model, backend.device, copies=copies)


@pytest.mark.parametrize("element", ["float16", "int32", "int64"])
@pytest.mark.parametrize("backend", ["onnx", "tensorrt", "tensorrt-rtx"], indirect=True)
def test_binding_tensors_of_other_types(backend, element):
    graph = f"({element}[N,4] x) => ({element}[N,4] y) {{ y = Add(x, x) }}"
    model = backend.optimize(write_model("source.onnx", graph), "--batch", "2,1,3")
    check_binding(model, backend.device)


@pytest.mark.converters
@pytest.mark.libtorch
@pytest.mark.parametrize("backend", ["torchscript"], indirect=True)
def test_a_model_that_writes_to_its_input_is_given_a_copy(backend):
    source = backend.source("", "(self, x): return x.mul_(2).clone()", "torch.ones(2, 4)")
    check_binding(backend.optimize(source), backend.device, copies=True)


@pytest.mark.parametrize(
    "backend",
    ["onnx", "tvm", "iree"]
    + [pytest.param(name, marks=HEAVY) for name in ("litert", "tensorrt", "tensorrt-rtx")],
    indirect=True,
)
def test_quantized_tensors(backend):
    for number in range(8):
        np.save(write(f"samples/{number}.npy", ""), floats(4, 6) * 1.2)
    flags = ["--precision", "int8", "--calibration", "samples", "--batch", 4]
    if backend.name == "litert":
        flags += ["--set", "optimizers.inference_input_type=int8"]
        flags += ["--set", "optimizers.inference_output_type=uint8"]
    x = floats(4, 6) * 0.7
    [found] = backend.run(backend.optimize(backend.dense(), *flags), [x])
    expected = (x @ WEIGHTS).clip(0)
    assert_same(found, [expected], tolerance=0.06)
    assert np.abs(found[0] - expected).max() > 1e-4, "it was not quantized"


def test_errors(backend):
    model = backend.optimize(backend.dense())
    backend.run(model, [floats(1, 7)], code=2)
    whole = model.read_bytes()
    for name, content in {
        "cut": whole[: len(whole) // 2],
        "empty": b"",
        "text": b"<html>" * 99,
    }.items():
        damaged = write(name + model.suffix, content)
        message = backend.headroom.refusal("run", damaged, "--device", backend.device, *QUICK)
        assert damaged.name in message
