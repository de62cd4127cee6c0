"""Train the demo's classifier, and write it beside this file with a sample of the test images.

Needs Debian's `dataset-fashion-mnist` and the environment in environments/reference.yml.
"""

import argparse
import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch
from PIL import Image

CLASSES = (
    "t-shirt",
    "trouser",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "ankle-boot",
)
MEAN, STD = 0.286, 0.353  # Of the training set; presets/fashion-mnist.yml repeats them.
IMAGES_PER_CLASS = 30
BATCH = 128

Bytes = npt.NDArray[np.uint8]


def read_split(folder: Path, split: str) -> tuple[Bytes, Bytes]:
    images = gzip.decompress((folder / f"{split}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{split}-labels-idx1-ubyte.gz").read_bytes())
    return (
        np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28),
        np.frombuffer(labels, np.uint8, offset=8),
    )


def normalize(images: Bytes) -> torch.Tensor:
    return (torch.tensor(images).unsqueeze(1) / 255 - MEAN) / STD


def make_network() -> torch.nn.Module:
    layers: list[torch.nn.Module] = []
    for before, after in ((1, 16), (16, 32), (32, 64)):
        layers += [
            torch.nn.Conv2d(before, after, 3, padding=1, bias=False),
            torch.nn.BatchNorm2d(after),
            torch.nn.ReLU(),
            torch.nn.MaxPool2d(2),
        ]
    return torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(576, len(CLASSES)))


def train(network: torch.nn.Module, images: Bytes, labels: Bytes, epochs: int) -> None:
    inputs, targets = normalize(images), torch.tensor(labels).long()
    optimizer = torch.optim.AdamW(network.parameters())
    steps = epochs * -(-len(inputs) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps)
    for _ in range(epochs):
        for batch in torch.randperm(len(inputs)).split(BATCH):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(inputs[batch]), targets[batch]).backward()
            optimizer.step()
            schedule.step()
    network.eval()


def save_without_source_paths(module: torch.jit.ScriptModule, file: Path) -> None:
    """TorchScript's debug entries name the folders of the machine that traced the model."""
    saved = io.BytesIO(module.save_to_buffer())
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(file, "w") as kept:
        for name in whole.namelist():
            if not name.endswith(".debug_pkl"):
                kept.writestr(name, whole.read(name))


def export(network: torch.nn.Module, folder: Path) -> None:
    example = torch.zeros(1, 1, 28, 28)
    save_without_source_paths(torch.jit.trace(network, example), folder / "model.pt")
    torch.onnx.export(
        network,
        (example,),
        folder / "model.onnx",
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


def write_sample(images: Bytes, labels: Bytes, folder: Path) -> None:
    for label, name in enumerate(CLASSES):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for index in np.flatnonzero(labels == label)[:IMAGES_PER_CLASS]:
            Image.fromarray(images[index]).save(folder / name / f"{index:04}.png", optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    here = Path(__file__).parent

    torch.manual_seed(0)
    network = make_network()
    train(network, *read_split(arguments.data, "train"), arguments.epochs)

    images, labels = read_split(arguments.data, "t10k")
    with torch.no_grad():
        predicted = network(normalize(images)).argmax(1).numpy()
    print(f"top-1 on the {len(labels)} test images: {(predicted == labels).mean():.4f}")
    export(network, here)
    write_sample(images, labels, here / "images")


if __name__ == "__main__":
    main()
