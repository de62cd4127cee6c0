"""What CUPTI sees of a model with several graphs: a frame goes up once, and no tensor comes back.

The results need no copy, since kernels write them into mapped host memory.
"""

import json
import subprocess
from collections import Counter

import pytest
from PIL import Image
from support.cli import BUILD, ROOT, write

pytestmark = pytest.mark.gpu

FIRST_FRAMES, FURTHER_FRAMES = 12, 10
MODELS = {
    "SAMBase": ({"prompts": ["point 160 90", "box 40 30 200 150"]}, "mask"),
    "SAM2Tiny": ({"prompts": ["point 160 90", "box 40 30 200 150"]}, "mask"),
    "RTMPoseTiny": ({"detector": "YOLO11"}, "keypoints"),
}


def program(frames):
    return [str(BUILD / "bin/run_library"), "model.json", "picture", *["frame.png"] * frames]


def traced_calls(headroom, frames):
    record = json.loads(headroom("run", "--profile", "--json", "--", *program(frames)).stdout)
    assert not record["profile"]["missing"]
    copies = Counter({one["name"]: one["calls"] for one in record["copies"]})
    return copies + Counter(kernels=sum(one["calls"] for one in record["kernels"]))


@pytest.mark.parametrize("preset", MODELS)
def test_a_frame_is_the_only_copy(headroom, tools, preset):
    parameters, result = MODELS[preset]
    Image.open(ROOT / "examples/photos/astronaut.jpg").resize((320, 180)).save("frame.png")
    wrapper = {"type": preset, "parameters": parameters | {"stand_in": True}}
    write("model.json", json.dumps({"model_wrapper": wrapper, "optimizers": "auto"}))
    # This also fills the cache, so that the two traces load the same way.
    objects = json.loads(subprocess.check_output(program(1)))["objects"]
    assert len(objects) >= 2 and all(one[result] for one in objects)

    # Loading and the first frames' checks copy too, and do so in both runs alike.
    further = traced_calls(headroom, FIRST_FRAMES + FURTHER_FRAMES)
    further.subtract(traced_calls(headroom, FIRST_FRAMES))
    print(f"{preset}, in {FURTHER_FRAMES} further frames: {dict(further)}")
    assert further["kernels"] >= 10 * FURTHER_FRAMES
    assert further["[CUDA memcpy HtoD]"] == FURTHER_FRAMES
    assert further["[CUDA memcpy DtoH]"] == further["[CUDA memcpy]"] == 0
