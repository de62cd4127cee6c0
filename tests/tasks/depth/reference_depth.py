"""reference_depth.py VARIANT PHOTOS OUT: saves a stand-in, and transformers' depths."""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[3] / "python"))
from families.depth import with_random_weights


def processor_for(variant):
    """As the models' own preprocessor_config.json files have it."""
    if variant.startswith("anything"):
        return transformers.DPTImageProcessor(
            size={"height": 518, "width": 518},
            keep_aspect_ratio=True,
            ensure_multiple_of=14,
            image_mean=[0.485, 0.456, 0.406],
            image_std=[0.229, 0.224, 0.225],
        )
    return transformers.DPTImageProcessor(
        do_resize=False,
        do_rescale=False,
        do_pad=True,
        size_divisor=14,
        image_mean=[123.675, 116.28, 103.53],
        image_std=[58.395, 57.12, 57.375],
    )


if __name__ == "__main__":
    variant, photos, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    torch.manual_seed(0)
    model, processor = with_random_weights(variant, stand_in=True).eval(), processor_for(variant)
    model.save_pretrained(out / "model")
    for file in photos.rglob("*.jpg"):
        image = Image.open(file).convert("RGB")
        with torch.no_grad():
            outputs = model(**processor(image, return_tensors="pt"))
        depth = processor.post_process_depth_estimation(outputs, [image.size[::-1]])[0]
        np.save(out / f"{file.name}.npy", depth["predicted_depth"])
