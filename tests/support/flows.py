"""Flows of toy models whose results tell which frame they saw, and a flow that is still running."""

import base64
import json
import re
import signal
import sys
import textwrap
from pathlib import Path

import numpy as np
from PIL import Image
from support.cli import wait_until, write
from support.detections import write_fixed_model
from support.models import write_model

WIDTH, HEIGHT = 128, 64
# What `finder` finds in every such frame. The person's mask is the left half of the box.
PERSON, CAT = [20, 12, 80, 40], [104, 8, 16, 16]


def dot_of(number):
    return 30 + number * 3 % 60, 20 + number * 7 % 25


def level_of(number):
    return 10 + number * 4 % 100


def picture(number):
    """Grey, with a red dot. Both follow its number."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    x, y = dot_of(number)
    pixels = np.full((HEIGHT, WIDTH, 3), level_of(number), np.uint8)
    pixels[..., 0] += (140 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 8)).astype(np.uint8)
    return pixels


def write_pictures(count, folder="pictures"):
    Path(folder).mkdir()
    for number in range(count):
        Image.fromarray(picture(number)).save(f"{folder}/{number}.png")
    return folder


def node(kind, name, *inputs, **parameters):
    return {"type": kind, "name": name, "inputs": list(inputs), "parameters": parameters}


def pictures(count, **parameters):
    return node("ImageFolder", "in", path=write_pictures(count), **parameters)


def folder(name, numbers, **parameters):
    Path(name).mkdir()
    for at, number in enumerate(numbers):
        Image.fromarray(picture(number)).save(f"{name}/{at}.png")
    return node("ImageFolder", name, path=name, **parameters)


def pattern(**parameters):
    return node("TestPattern", "in", **{"width": WIDTH, "height": HEIGHT} | parameters)


def runner(name, inputs, preset, wrapper, parameters):
    block = {"type": preset, "parameters": wrapper}
    return node("ModelRuntimeRunner", name, *inputs, model_wrapper=block, **parameters)


def depth(*inputs, name="depth", **parameters):
    """Its depth is the frame's brightest channel."""
    graph = "(float[N,3,H,W] x) => (float[?,?,?] y) { y = ReduceMax<axes=[1], keepdims=0>(x) }"
    wrapper = {"model_path": str(write_model("depth.onnx", graph)), "depth_kind": "metric"}
    wrapper |= {"normalization": "none", "resize_mode": "native"}
    return runner(name, inputs, "DepthEstimator", wrapper, parameters)


def channel(index):
    """A model whose depth is one channel of the frame."""
    graph = "(float[N,3,H,W] x) => (float[?,?,?] y) { y = Gather<axis=1>(x, index) }"
    model = write_model(f"{index}.onnx", graph, index=np.array(index))
    wrapper = {"model_path": str(model), "normalization": "none", "resize_mode": "native"}
    return runner("rgb"[index], ["in"], "DepthEstimator", wrapper, {})


def features(**parameters):
    """Its features are the least value of each channel."""
    graph = "(float[N,3,64,128] x) => (float[N,3] y) { y = ReduceMin<axes=[2,3], keepdims=0>(x) }"
    wrapper = {"model_path": str(write_model("features.onnx", graph)), "normalization": "none"}
    wrapper |= {"resize_mode": "stretch", "input_size": [HEIGHT, WIDTH]}
    return runner("features", ["in"], "DINOv2Features", wrapper, parameters)


def finder(*inputs, **parameters):
    # In its input, a frame is halved and lies 16 pixels down.
    rows = np.array([[[10, 22, 50, 42, 0.9, 0, 1, 0], [52, 20, 60, 28, 0.6, 1, 0, 1]]])
    prototypes = np.ones((1, 2, 32, 32))
    prototypes[0, 0, :, 15:] = -1
    model = write_fixed_model("finder.onnx", [1, 3, 64, 64], [rows, prototypes])
    wrapper = {"model_path": str(model), "class_names": ["person", "cat"]}
    return runner("finder", inputs, "YOLO26Seg", wrapper, parameters)


def pose(*inputs, **parameters):
    """Every keypoint is the reddest spot."""
    graph = """(float[N,3,128,96] x) => (float[N,17,96] a, float[N,17,128] b) {
        maps = Conv(x, redness)
        a = ReduceMax<axes=[2], keepdims=0>(maps)
        b = ReduceMax<axes=[3], keepdims=0>(maps) }"""
    redness = np.array([0.229, -0.224, 0], np.float32).reshape(1, 3, 1, 1).repeat(17, 0)
    wrapper = {"model_path": str(write_model("pose.onnx", graph, redness=redness))}
    return runner("pose", inputs, "TopDownPose", wrapper, parameters)


def spotter(*inputs, **parameters):
    """It finds a box of 12 by 12 around the reddest spot."""
    graph = """(float[N,3,64,128] x) => (float[N,1,6] rows) {
        map = Conv(x, redness)
        across = ReduceMax<axes=[2], keepdims=0>(map) column = ArgMax<axis=2>(across)
        down = ReduceMax<axes=[3], keepdims=0>(map) row = ArgMax<axis=2>(down)
        both = Concat<axis=2>(column, row) at = Cast<to=1>(both)
        centres = MatMul(at, twice) rows = Add(centres, rest) }"""
    model = write_model(
        "spotter.onnx",
        graph,
        redness=np.float32([1, -1, 0]).reshape(1, 3, 1, 1),
        twice=np.float32([[1, 0, 1, 0, 0, 0], [0, 1, 0, 1, 0, 0]]),
        rest=np.float32([-6, -6, 6, 6, 0.9, 0]),
    )
    wrapper = {"model_path": str(model), "class_names": ["dot"]}
    return runner("spotter", inputs, "YOLO26", wrapper, parameters)


def box_of(number):
    x, y = dot_of(number)
    return [x - 6, y - 6, 12, 12]


def classifier(*inputs, **parameters):
    """It tells a picture with a red spot from one without."""
    graph = """(float[N,3,32,32] x) => (float[N,2] y) {
        most = ReduceMax<axes=[2,3], keepdims=0>(x) y = Gemm(most, redness, least) }"""
    redness, least = np.float32([[1, 0], [-1, 0], [0, 0]]), np.float32([0, 10])
    model = write_model("classifier.onnx", graph, redness=redness, least=least)
    wrapper = {"model_path": str(model), "class_names": ["dotted", "plain"]}
    wrapper |= {"normalization": "none", "resize_mode": "stretch"}
    return runner("kind", inputs, "ImageClassifier", wrapper, parameters)


def python(body, *inputs, name="own", **parameters):
    """The body is that of its function."""
    start = "import os, time\nkept = {}\ndef process(frame, **arguments):\n"
    file = write(f"{name}.py", start + textwrap.indent(body, "    "))
    return node("Python", name, *inputs, path=str(file), python=sys.executable, **parameters)


def three_models(source="in"):
    return finder(source), pose("finder"), depth(source)


def lines(*inputs, **parameters):
    return node("JSONLines", "lines", *inputs, **{"path": "out.jsonl"} | parameters)


def flow(*nodes, **settings):
    return write("flow.json", json.dumps({"nodes": nodes, **settings}, indent=1))


def read_lines(name=None):
    """The whole lines so far, of one node or of all."""
    text = Path("out.jsonl").read_text() if Path("out.jsonl").exists() else ""
    entries = [json.loads(line) for line in text.split("\n")[:-1]]
    return [entry for entry in entries if name in (None, entry["node"])]


def tensor_of(entry):
    return np.frombuffer(base64.b64decode(entry["float32_base64"]), "f").reshape(entry["shape"])


def nodes_of(record):
    return {entry["name"]: entry for entry in record["nodes"]}


def log_of(record):
    return "\n".join(f"{event['node']}: {event['message']}" for event in record["flow"]["events"])


def descendants(pid):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            own = [int(child) for child in children.read_text().split()]
        except OSError:  # The thread has ended.
            continue
        found += own + [below for child in own for below in descendants(child)]
    return found


def command_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


class Running:
    def __init__(self, headroom, file, *flags, name="running", **options):
        self.errors, self.output = Path(f"{name}.log"), Path(f"{name}.json")
        with self.errors.open("w") as errors, self.output.open("w") as output:
            streams = {"stdout": output, "stderr": errors}
            self.process = headroom.start("flow", file, "--json", *flags, **streams, **options)

    def until(self, condition):
        def holds():
            has_ended = self.process.poll() is not None
            result = condition()
            assert result or not has_ended, self.errors.read_text()
            return result

        return wait_until(holds)

    def says(self, pattern):
        return self.until(lambda: re.search(pattern, self.errors.read_text()))

    def gives(self, count=3, name=None):
        """Waits for that many more lines."""
        before = len(read_lines(name))
        self.until(lambda: len(read_lines(name)) >= before + count)

    def helper(self, *arguments):
        """The process of its own whose command ends so."""
        ending = "".join(f"\0{argument}" for argument in arguments).encode() + b"\0"

        def find():
            return [
                pid for pid in descendants(self.process.pid) if command_of(pid).endswith(ending)
            ]

        return self.until(find)[0]

    def record(self, code=0):
        assert self.process.wait(120) == code, self.errors.read_text()
        return json.loads(self.output.read_text())

    def stop(self, code=0, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.record(code)
