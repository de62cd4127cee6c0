"""PyTorch's tensors and modules, on the CPU and on a real GPU."""

import importlib.util
import sys
from textwrap import dedent

import pytest
from support.cli import ROOT, write

pytestmark = [pytest.mark.converters, pytest.mark.unsanitized]

PYTHON = (
    sys.executable if importlib.util.find_spec("torch") else ROOT / ".env/references/bin/python"
)
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
START = """
import copy, torch, warnings
from torch import nn
warnings.filterwarnings("error", "The exported graph differs")
torch.manual_seed(0)
torch.backends.cudnn.allow_tf32 = False
same = lambda a, b: torch.testing.assert_close(a, b, rtol=5e-3, atol=5e-3)
def refusal(work):
    try:
        work()
    except hr.InputError as error:
        return str(error)
    raise AssertionError("it was not refused")
"""


@pytest.fixture
def with_torch(passes, monkeypatch):
    # Nothing here may install a PyTorch of its own.
    monkeypatch.setenv("HEADROOM_PYTHON_TORCH", "/bin/false")

    def run(text, device="cpu"):
        return passes(f"{START}device = {device!r}\n{dedent(text)}", python=PYTHON)

    return run


@pytest.mark.parametrize("device", DEVICES)
def test_tensors_come_back_as_tensors(with_torch, model, device):
    with_torch(
        """
        values = torch.randn(6, 4, device=device)
        relu = hr.Model("relu.onnx", values, device=device)
        forms = [values, values.double(), values.half(), values.bfloat16(), values.T.contiguous().T]
        forms += [values.repeat(2, 2)[1::2, 3:7], values[:1].expand(6, 4), nn.Parameter(values)]
        forms += [torch.complex(values, values).conj().imag]
        forms += [torch.randn(25, device=device)[1:].view(6, 4)]
        for given, result in [(given, relu(given)) for given in forms * 3]:
            assert torch.equal(result, given.detach().float().relu()), given
        with torch.inference_mode():
            assert torch.equal(relu(values + 1), (values + 1).relu())
        assert relu(values.cpu()).device.type == "cpu"
        assert type(relu(values.cpu().numpy())) is np.ndarray
        for wrong in (values.to_sparse(), values.to("meta"), values.long(), values.cfloat()):
            assert refusal(lambda: relu(wrong))

        demo = hr.Model(hr.DEMO / "scenario.yml", device=device)
        pixels = hr.load_image(min(hr.DEMO.glob("images/bag/*")))
        assert demo(torch.from_numpy(pixels).to(device).permute(2, 0, 1)).objects[0].name == "bag"
        """,
        device,
    )


@pytest.mark.parametrize("device", DEVICES)
def test_a_module_is_passed_as_it_is_and_stays_so(with_torch, device):
    with_torch(
        """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                convolution = nn.utils.parametrizations.weight_norm(nn.Conv2d(3, 4, 3))
                self.body = nn.Sequential(convolution, nn.BatchNorm2d(4), nn.Dropout(0.5))
            def forward(self, pixels, shift, gain=1.0):
                maps = self.body(pixels) * gain
                return {"pooled": maps.mean((2, 3)) + shift, "maps": maps, "nothing": None}

        net = Net().to(device)
        net.body[0].eval()
        pixels, shift = torch.randn(1, 3, 8, 8, device=device), torch.randn(4, device=device)
        state = lambda: (copy.deepcopy(net.state_dict()), torch.get_rng_state(), pixels.clone())
        before, modes = state(), [part.training for part in net.modules()]
        examples = {"gain": 2.0, "shift": shift, "pixels": pixels}
        model = hr.Model(net, examples, device=device, open_axes={"pixels": [2]})
        record = hr.run(net, (pixels, shift), device=device, iterations=10)
        assert (record["name"], record["model.inputs.pixels.shape"]) == ("Net", [1, 3, 8, 8])
        assert hr.explain(net, examples, platform="jetson_agx_orin_64gb")["estimates"]
        small = hr.optimize(net, examples, device=device, precision="fp16")
        assert small["fidelity"] and hr.Model(small.model_path, device=device)(pixels, shift)
        torch.testing.assert_close(state(), before, rtol=0, atol=0)
        assert [part.training for part in net.modules()] == modes

        for given in (pixels, torch.randn(3, 3, 11, 8, device=device)):
            found, expected = model(given, shift), net.eval()(given, shift, 2.0)
            assert found.names == ("pooled", "maps")
            same(list(found), [expected["pooled"], expected["maps"]])
        """,
        device,
    )


def test_the_command_refuses_a_module_that_branches_on_values(headroom, monkeypatch):
    monkeypatch.setenv("HEADROOM_PYTHON_TORCH", str(PYTHON))
    source = """
        import torch
        class Net(torch.nn.Module):
            def forward(self, x):
                return x + 1 if x.sum() > 0 else x - 1
        example_inputs = torch.ones(1, 5)"""
    file = write("net.py", dedent(source))
    assert "control flow" in headroom("optimize", file, code=2).stderr


def test_modules_that_an_export_could_get_wrong(with_torch):
    with_torch("""
        class Of(nn.Module):
            def __init__(self, function):
                super().__init__()
                self.function = function
                self.register_buffer("calls", torch.zeros(()))
            def forward(self, x):
                return self.function(self, x)

        x = torch.randn(1, 5)
        for module in (
            Of(lambda self, x: x.squeeze().softmax(0)),
            Of(lambda self, x: x * 2 if len(x) == 1 else x * 3),
            torch.jit.script(nn.Linear(5, 2)),
            torch.compile(nn.Linear(5, 2), backend="eager"),
        ):
            same(hr.Model(module, x)(x), module(x))
        choosy = hr.Model(Of(lambda self, x: x * 2 if len(x) > 3 else x), torch.ones(4, 5))
        assert "takes the shape 4x5" in refusal(lambda: choosy(x))
        counter = Of(lambda self, x: x + 0 * self.calls.add_(1))
        hr.Model(counter, x)
        assert counter.calls == 0
        assert "example_inputs" in refusal(lambda: hr.Model(counter))
        assert "fails on its example" in refusal(lambda: hr.Model(nn.Linear(3, 2), x))
        branching = Of(lambda self, x: x + 1 if x.sum() > 0 else x - 1)
        assert "cannot export" in refusal(lambda: hr.Model(branching, x))""")


@pytest.mark.gpu
@pytest.mark.parametrize("runtime", ["TensorRTRuntime", "ONNXRuntime"])
def test_work_is_ordered_with_pytorchs_streams(with_torch, model, runtime):
    with_torch(f"""
        from concurrent.futures import ThreadPoolExecutor
        values = torch.randn(1 << 18, 4, device="cuda")
        relu = hr.Model("relu.onnx", values, runtime={runtime!r})

        def late(step):
            with torch.cuda.stream(torch.cuda.Stream() if step % 2 else None):
                given = torch.zeros_like(values)
                torch.cuda._sleep(20_000_000)
                given += values + step
                result = relu(given)
                torch.cuda._sleep(20_000_000)
                return result if step % 3 else result.clone()

        results = [late(step) for step in range(14)]
        with ThreadPoolExecutor(2) as pool:
            results += pool.map(late, range(14, 24))
        relu.close()
        torch.cuda.synchronize()
        for step, result in enumerate(results):
            assert torch.equal(result, (values + step).relu()), step""")


@pytest.mark.gpu
def test_a_benchmark_times_the_gpus_work_and_not_its_launch(with_torch):
    with_torch("""
        square, stream = torch.randn(8192, 8192, device="cuda"), torch.cuda.Stream()
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        def work():
            with torch.cuda.stream(stream):
                start.record()
                square @ square
                end.record()
        record = hr.benchmark(work, duration=2)
        print(record)
        assert 0.8 < record["timing.p50_ms"] / start.elapsed_time(end) < 1.25
        assert record["energy.per_inference_j"] > 0
        assert record["memory.peak_gpu_mb"] > 2 * square.nbytes / 1e6""")
