"""Flows on a real GPU, against the same flows on the CPU."""

import base64
import os
import shutil
import signal

import numpy as np
import pytest
from PIL import Image
from support.cli import wait_until
from support.flows import (
    PERSON,
    Running,
    descendants,
    dot_of,
    flow,
    is_alive,
    level_of,
    lines,
    nodes_of,
    pattern,
    pictures,
    read_lines,
    runner,
)

pytestmark = [pytest.mark.gpu, pytest.mark.libtorch]
ISOLATIONS = ["threads", "processes", "mps"]


def traced(name, forward, shape, **buffers):
    torch = pytest.importorskip("torch")
    module = type("Toy", (torch.nn.Module,), {"forward": forward})()
    for key, values in buffers.items():
        module.register_buffer(key, torch.tensor(values, dtype=torch.float32))
    torch.jit.trace(module, torch.rand(shape)).save(f"{name}.pt")
    return {"model_path": f"{name}.pt"}


def mixer(name="depth", **wrapper):
    """Its depth is of its whole input, with a weight for each channel."""
    model = traced(name, lambda _, x: x[:, 0] + 2 * x[:, 1] + 4 * x[:, 2], (1, 3, 56, 70))
    return runner(name, ["in"], "DepthEstimator", model | {"input_size": [56, 70]} | wrapper, {})


def finder_and_pose():
    """As those of the tests on the CPU."""
    rows = [[[10, 22, 50, 42, 0.9, 0, 1]]]
    found = traced(
        "finder",
        lambda self, x: (self.rows + 0 * x.mean(), x[:, :1, ::2, ::2] * 0 + 1),
        (1, 3, 64, 64),
        rows=rows,
    )

    def reddest(_, x):
        maps = (0.229 * x[:, :1] - 0.224 * x[:, 1:2]).repeat(1, 17, 1, 1)
        return maps.amax(2), maps.amax(3)

    return (
        runner("finder", ["in"], "YOLO26Seg", found | {"class_names": ["person"]}, {}),
        runner(
            "pose",
            ["finder"],
            "TopDownPose",
            traced("pose", reddest, (2, 3, 128, 96)),
            {"priority": 1},
        ),
    )


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(
    "settings",
    [
        {"interpolation": "bicubic"},
        {"interpolation": "bilinear", "normalization": "caffe"},
        {"interpolation": "opencv_linear", "resize_mode": "letterbox", "pad_level": 114},
        {"interpolation": "opencv_cubic", "resize_mode": "pad"},
        {"interpolation": "torch_bilinear", "normalization": "tf"},
        {"interpolation": "opencv_float"},
    ],
    ids=lambda settings: settings["interpolation"],
)
def test_the_gpu_makes_the_input_that_the_cpu_does(headroom, settings, precision):
    source = pictures(3)
    noise = np.random.default_rng(0).integers(0, 256, (300, 501, 3), np.uint8)
    Image.fromarray(noise).save("pictures/1.png")
    Image.fromarray(noise[:33, :20]).save("pictures/2.png")
    file = flow(source, mixer(**settings), lines("depth", depth_values=True))

    def values(*flags):
        record = headroom.record("flow", file, *flags)
        planes = [base64.b64decode(x["depth"]["float32_base64"]) for x in read_lines()]
        return nodes_of(record)["depth"]["model"], np.frombuffer(b"".join(planes), np.float32)

    _, expected = values("--device=cpu")
    about, made = values("--device=cuda", f"--set=runtime.precision={precision}")
    assert (about["preprocessing"], about["cuda_graph"]) == ("gpu", True)
    # Its values span 7 x 255 levels.
    assert np.abs(made - expected).mean() < np.ptp(expected) / (7 * 255)
    assert np.abs(made - expected).max() < np.ptp(expected) / 128


def test_a_trace_that_computes_with_shapes_gets_a_graph(headroom):
    def halved(_, x):
        return x[:, 0].reshape(1, x.shape[2] // 2, x.shape[3] * 2) * 0.5

    wrapper = traced("depth", halved, (1, 3, 56, 70))
    file = flow(pictures(1), runner("depth", ["in"], "DepthEstimator", wrapper, {}), lines("depth"))
    assert nodes_of(headroom.record("flow", file, "--device=cuda"))["depth"]["model"]["cuda_graph"]


def need_mps(isolation):
    if isolation == "mps" and not shutil.which("nvidia-cuda-mps-control"):
        pytest.skip("there is no MPS")


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_each_result_is_of_its_own_frame(headroom, isolation):
    need_mps(isolation)
    models = (*finder_and_pose(), mixer(normalization="none"))
    file = flow(pictures(20, loop=True), *models, lines("pose", "depth"), frames=600)
    record = headroom.record("flow", file, "--device=cuda", "--isolation", isolation)
    assert all(x["model"]["preprocessing"] == "gpu" for x in record["nodes"] if x["model"])
    for number, (posed, deep) in enumerate(
        zip(read_lines("pose"), read_lines("depth"), strict=True)
    ):
        [person] = posed["objects"]
        assert person["box"] == PERSON
        assert np.abs(np.array(person["keypoints"])[:, :2] - dot_of(number % 20)).max() < 1.5
        assert deep["depth"]["min"] == pytest.approx(7 * level_of(number % 20), abs=7)
    assert number == 599


def test_under_mps_a_worker_comes_back_and_nothing_outlives_sigkill(headroom):
    need_mps("mps")
    file = flow(pattern(), mixer(), mixer("other"), lines("depth", "other"), isolation="mps")
    running = Running(headroom, file, "--device=cuda")
    running.gives(3, "depth")
    os.kill(running.helper("--flow-worker", "depth"), signal.SIGKILL)
    running.says("depth: is back")
    running.gives(3, "depth")
    running.gives(3, "other")
    helpers = descendants(running.process.pid)
    running.process.kill()
    wait_until(lambda: not any(map(is_alive, helpers)))
