"""Small models in the layout of the hub."""

import json
from pathlib import Path

import numpy as np
from support.cli import DEMO, write
from support.models import write_model

FASHION_CLASSES = ["t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker"]
FASHION_CLASSES += ["bag", "ankle-boot"]


def write_fashion_folder(labels=True):
    """The demo's model, as Optimum would export it."""
    config = {"architectures": ["ViTForImageClassification"], "model_type": "vit"}
    config |= {"id2label": dict(enumerate(FASHION_CLASSES))} if labels else {}
    write("net/config.json", json.dumps(config))
    processor = {"size": 28, "image_mean": 0.286, "image_std": 0.353}
    write("net/preprocessor_config.json", json.dumps(processor))
    write("net/onnx/model.onnx", (DEMO / "model.onnx").read_bytes())
    return "net"


def serve_repository(folder, server, monkeypatch):
    """Puts the folder on the server, and returns its name there."""
    names = [str(file.relative_to(folder)) for file in Path(folder).rglob("*") if file.is_file()]
    for name in names:
        server.files[f"/me/net/resolve/main/{name}"] = Path(folder, name).read_bytes()
    listing = {"siblings": [{"rfilename": name} for name in names]}
    server.files["/api/models/me/net/revision/main"] = json.dumps(listing).encode()
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    return "hf://me/net"


def write_passthrough(config, processor=None):
    """A model that gives back its input shows how Headroom preprocesses for a configuration."""
    write("net/config.json", json.dumps(config))
    if processor is not None:
        write("net/preprocessor_config.json", json.dumps(processor))
    graph = "(float[1,3,H,W] x) => (float[1,3,H,W] y) { y = Identity(x) }"
    return write_model("net/model.onnx", graph)


def pixels_fed(headroom, model, photo, *flags):
    flags = ("--preset", "DINOv2Features", "--dataset", photo, "--predictions", "fed", *flags)
    headroom.quick(model, *flags)
    return np.load(next(Path("fed").glob("*.npy")))
