"""Prints each dataset's labels as Ultralytics reads them. One named pose has keypoints."""

import json
import sys
from pathlib import Path

from ultralytics.data.utils import img2label_paths, verify_image_label

rows = []
for name in sys.argv[1:]:
    pose = name == "pose"
    pictures = sorted(map(str, Path(name).absolute().glob("images/val/*")))
    for picture, labels in zip(pictures, img2label_paths(pictures), strict=True):
        _, boxes, shape, _, points, *_ = verify_image_label(
            (picture, labels, "", pose, 2, 17 * pose, 3, False)
        )
        points = points.tolist() if pose else [[]] * len(boxes)
        rows.append({"shape": shape, "objects": sorted(zip(boxes.tolist(), points, strict=True))})
print(json.dumps(rows))
