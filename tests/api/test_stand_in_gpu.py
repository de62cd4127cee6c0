"""On the stand-in GPU, a stream does nothing until something waits for it."""

from collections import Counter
from pathlib import Path
from textwrap import dedent

import pytest
from support.models import write_model
from support.stand_ins import stand_in_tensorrt

pytestmark = pytest.mark.unsanitized

START = """
import ctypes, sys, time
from support import stand_in_torch as torch
sys.modules["torch"] = torch
values = np.arange(-12, 12, dtype=np.float32).reshape(6, 4).copy()
"""


@pytest.fixture
def on_gpu(passes, model, tmp_path, monkeypatch):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    return lambda text: passes(START + dedent(text))


def test_tensors_stay_there_and_results_are_kept_also_once_captured(on_gpu, monkeypatch):
    monkeypatch.setenv("STAND_IN_COPY_LOG", "copies.log")
    monkeypatch.setenv("STAND_IN_GRAPH_MS", "20")
    on_gpu("""
        model = hr.Model("relu.onnx", values)
        assert model.device == "cuda:0"
        results = [model(torch.Tensor(values + step)) for step in range(12)]
        given, start = torch.Tensor(values + 12), time.monotonic()
        open("copies.log", "w")
        results.append(model(given))
        __import__("os").rename("copies.log", "one call.log")
        assert time.monotonic() - start > 0.02, "it replays a CUDA graph"
        assert np.array_equal(model(values), np.maximum(values, 0))
        del model
        for step, result in enumerate(results):
            assert np.array_equal(result.numpy(), np.maximum(values + step, 0))""")
    assert Counter(Path("one call.log").read_text().splitlines()) == {"DtoD 96": 2}


def test_a_released_result_is_not_overwritten_under_its_readers(on_gpu):
    on_gpu("""
        model = hr.Model("relu.onnx", values)
        result, reader = model(torch.Tensor(values)), torch.Tensor(values * 0)
        torch.copy(reader.address, result.address, values.nbytes)
        del result
        first, torch.stream = torch.stream, ctypes.c_void_p(None)
        model(torch.Tensor(values + 100))
        torch.stream = first
        assert np.array_equal(reader.numpy(), np.maximum(values, 0))""")


def test_any_layout_and_type_gives_the_right_answer(on_gpu):
    write_model("ids.onnx", "(int32[6,4] x) => (int32[6,4] y) { y = Neg(x) }")
    on_gpu("""
        relu, negate = hr.Model("relu.onnx", values), hr.Model("ids.onnx")
        for model, expected, types in [
            (relu, lambda x: np.maximum(x, 0), ["f2", "f4", "f8"]),
            (negate, np.negative, ["i4", "i8"]),
        ]:
            for whole in (np.tile(values, (2, 2)).astype(one) for one in types):
                for given in (whole[:6, :4].copy(), whole[::2, ::-2], whole[:4, 1:7].T):
                    assert np.array_equal(model(torch.Tensor(given)).numpy(), expected(given))

        class Other:
            def __dlpack_device__(self):
                return 2, 0
            def __dlpack__(self, stream):
                torch.stream = ctypes.c_void_p(stream)
                self.tensor = torch.Tensor(values)
                return torch.to_dlpack(self.tensor)
        assert np.array_equal(relu(Other()), np.maximum(values, 0))

        for model, device in [(relu, 1), (hr.Model("relu.onnx", device="cpu"), 0)]:
            try:
                sys.exit(model(torch.Tensor(values, device=device)))
            except hr.InputError as error:
                assert f"a tensor is on cuda:{device}" in str(error)""")


def test_a_picture_may_lie_on_the_gpu(on_gpu):
    on_gpu("""
        model = hr.Model(hr.DEMO / "scenario.yml")
        pixels = hr.load_image(min(hr.DEMO.glob("images/bag/*"))).copy()
        torch._C._from_dlpack = None
        assert model(torch.Tensor(pixels[::-1])).objects == model(pixels[::-1]).objects""")


def test_an_engine_grows_to_the_shapes_that_come(on_gpu):
    write_model("open.onnx", "(float[N,W] x) => (float[N,W] y) { y = Relu(x) }")
    builds = on_gpu("""
        model = hr.Model("open.onnx", values[:1])
        sys.stderr = sys.stdout
        for shape in [(1, 4), (5, 4), (8, 4), (2, 4), (1, 3), (7, 2), (1, 4)]:
            given = np.random.default_rng(0).normal(size=shape).astype(np.float32)
            assert np.array_equal(model(given), np.maximum(given, 0))""")
    assert [line.split()[-1] for line in builds.splitlines() if "again" in line] == ["5x4.", "1x3."]


def test_the_programs_context_is_kept_and_any_thread_may_call(on_gpu):
    on_gpu("""
        from concurrent.futures import ThreadPoolExecutor
        own = torch.make(torch.driver.cuCtxGetCurrent)
        model = hr.Model("relu.onnx", values, device="cuda:1")
        model(values)
        assert torch.make(torch.driver.cuCtxGetCurrent) == own
        call = lambda step: np.array_equal(model(values + step), np.maximum(values + step, 0))
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(call, range(40)))
        model.close()
        assert torch.make(torch.driver.cuCtxGetCurrent) == own""")


def test_a_benchmark_waits_for_the_gpu_and_reads_its_sensors(on_gpu):
    on_gpu("""
        weights = torch.Tensor(np.zeros(5_000_000, np.uint8))
        nap = ctypes.CDLL(None).usleep
        launch = lambda: torch.driver.cuLaunchHostFunc(torch.stream, nap, 5000)
        record = hr.benchmark(launch, duration=1.5, warm_up=0)
        assert record["timing.min_ms"] >= 5
        assert 90 < record["energy.mean_power_w"] < 110 and record["memory.peak_gpu_mb"] == 5
        assert record["energy.per_inference_j"] >= 0.45
        waited = []
        callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(waited.append)
        launch = lambda: torch.driver.cuLaunchHostFunc(torch.stream, callback, None)
        assert hr.benchmark(launch, iterations=3, warm_up=0, device="cpu")["context.gpu"] is None
        assert not waited""")


def test_a_benchmark_opens_no_gpu_but_notices_one_that_is_opened_late(passes, on_gpu):
    passes("""
        import ctypes, itertools
        assert hr.benchmark(int, iterations=3)["context.gpu"] is None
        assert "stand_in_driver" not in open("/proc/self/maps").read()
        calls = itertools.count()
        def work():
            if next(calls) > 1:
                from support import stand_in_torch as torch
                torch.driver.cuLaunchHostFunc(torch.stream, ctypes.CDLL(None).usleep, 5000)
        assert hr.benchmark(work, iterations=5, warm_up=0)["timing.min_ms"] >= 5""")
