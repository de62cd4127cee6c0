"""reference_features.py PHOTOS OURS: prints each cosine of our features to transformers'."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

NAME = "facebook/dinov2-small"
model = transformers.AutoModel.from_pretrained(NAME)
processor = transformers.AutoImageProcessor.from_pretrained(NAME)
cosines = []
for file in Path(sys.argv[1]).glob("*.jpg"):
    with torch.no_grad():
        theirs = model(**processor(Image.open(file).convert("RGB"), return_tensors="pt"))[0]
    ours = torch.from_numpy(np.load(Path(sys.argv[2], f"{file.name}.npy")))
    cosines.append(torch.cosine_similarity(theirs.flatten(), ours.flatten(), 0).item())
print(json.dumps(cosines))
