"""Stands in for an interpreter with diffusers, and paints pictures whose distance is known.

Each is one grey level, 100 plus its seed. In half precision it is lighter by the prompt's length,
and the prompt "overflow" is not finite. The parameters that it was opened with are its settings.
In full precision, the negative prompts "too large" and "hungry" change what memory it takes,
and compiling makes the picture lighter.
"""

import json
import sys
from pathlib import Path

import numpy as np

STAGES_MS = {"text_encoder": 1, "step_1": 10, "step_2": 20, "vae": 4}


class Painter:
    def __init__(self, model, parameters, device):
        self.parameters = parameters | {"model": model}
        self.is_half = parameters["precision"] != "fp32"
        if not self.is_half and parameters["negative_prompt"] == "too large":
            raise MemoryError("out of memory")
        if not self.is_half and parameters["negative_prompt"] == "hungry":
            self.weights = np.ones(200_000_000, np.uint8)

    def describe(self):
        settings = self.parameters | {"parameter_counts": {"unet": 5, "vae": 2}}
        return {"runtime": {"version": "0", "device": "cpu", "settings": settings}}

    def set_inputs(self, inputs):
        self.prompt, self.seed = inputs[0].tobytes().decode(), inputs[1].item()

    def run(self):
        level = 100 + self.seed + (len(self.prompt) if self.is_half else 0)
        if not self.is_half and self.parameters["compile"]:
            level += 50
        self.picture = np.full((16, 24, 3), level % 256, np.uint8)

    def outputs(self):
        facts = {"finite": not (self.is_half and self.prompt == "overflow"), "cut_to": 0}
        facts |= {name: ms * 1_000_000 for name, ms in STAGES_MS.items()}
        return [
            ("picture", self.picture),
            *((k, np.array([v], np.int64)) for k, v in facts.items()),
        ]


open_session = Painter

if __name__ == "__main__":
    adapters, command, argument = sys.argv[1:4]
    if command == "inspect":
        Path(argument).write_text(json.dumps({"versions": {"diffusers": "0"}, "packages": ""}))
    else:
        sys.path.insert(0, adapters)
        sys.modules[f"adapters.{argument}"] = sys.modules[__name__]
        from adapters.server import serve

        serve(argument)
