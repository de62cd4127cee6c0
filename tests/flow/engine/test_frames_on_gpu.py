"""Cameras' own formats, crops and shared batches give on a GPU what they give on the CPU."""

import base64

import numpy as np
import pytest
from support import flows
from support.cameras import Camera
from support.cli import write
from support.flows import CAT, PERSON, flow, lines, node, nodes_of, read_lines
from support.stand_ins import stand_in_tensorrt

DEVICES = ("cpu", "cuda")


@pytest.fixture(autouse=True, params=["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def gpu(headroom, request, tmp_path, monkeypatch):
    if request.param == "stand-in":
        stand_in_tensorrt(tmp_path, monkeypatch, "rtx")


def run_on(device, headroom, file):
    nodes = nodes_of(headroom.record("flow", file, "--device", device))
    for model in filter(None, (one["model"] for one in nodes.values())):
        assert model["preprocessing"] == {"cpu": "cpu", "cuda": "gpu"}[device]
    return nodes


@pytest.mark.parametrize("name", ["YUYV", "NV12"])
def test_yuv_gets_the_cpus_very_colours(headroom, monkeypatch, name):
    camera = Camera(monkeypatch)
    file = camera.folder / name
    write(file, np.random.default_rng(0).bytes(file.stat().st_size))
    source = node("Camera", "in", device=camera.device, format=name.lower())
    file = flow(source, *map(flows.channel, range(3)), lines(*"rgb", depth_values=True), frames=4)
    planes = {}
    for device in DEVICES:
        run_on(device, headroom, file)
        planes[device] = [read_lines(one)[-1]["depth"]["float32_base64"] for one in "rgb"]
    assert planes["cuda"] == planes["cpu"]
    assert len(set(np.frombuffer(base64.b64decode(planes["cpu"][0]), "f"))) == 256


def test_each_crop_gets_the_class_of_its_own_pixels(headroom):
    nodes = flows.pictures(5), flows.finder("in"), flows.classifier("finder"), lines("kind")
    run_on("cuda", headroom, flow(*nodes))
    assert [
        [(one["box"], one["attributes"]["kind"]["class"]) for one in entry["objects"]]
        for entry in read_lines()
    ] == [[(PERSON, "dotted"), (CAT, "plain")]] * 5


def test_each_source_of_a_shared_batch_gets_its_own_results(headroom):
    numbers = {"left": range(12), "right": range(30, 39), "top": range(50, 62)}
    sources = [flows.folder(name, own) for name, own in numbers.items()]
    model = flows.spotter(*numbers, max_wait=0.05)
    nodes = run_on("cuda", headroom, flow(*sources, model, lines("spotter")))
    for name, own in numbers.items():
        found = [entry["objects"][0]["box"] for entry in read_lines() if entry["source"] == name]
        assert found == [flows.box_of(number) for number in own]
    assert nodes["spotter"]["frames_per_batch"] > 1
