"""Plugs the stand-in V4L2 camera in, and holds what it sees."""

import io
import itertools
from pathlib import Path

import numpy as np
from PIL import Image
from support.cli import BUILD, write

COLOURS = [(200, 30, 40), (20, 180, 60), (30, 50, 220), (128, 128, 128)]


def scene(width=128, height=64):
    """A colour in each quarter."""
    return np.array(COLOURS, np.uint8).reshape(2, 2, 3).repeat(height // 2, 0).repeat(width // 2, 1)


def video_levels(pixels):
    """Y, Cb and Cr by ITU-R BT.601, in its limited range."""
    red, green, blue = pixels.transpose(2, 0, 1) / 255
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    planes = 16 + 219 * luma, 128 + 224 * (blue - luma) / 1.772, 128 + 224 * (red - luma) / 1.402
    return [np.round(plane).astype(np.uint8) for plane in planes]


def padded(rows):
    return np.pad(rows.reshape(len(rows), -1), ((0, 0), (0, 16))).tobytes()


class Camera:
    def __init__(self, monkeypatch):
        self.folder = Path("camera").resolve()
        self.device = str(self.folder / "video0")
        self.pluggings = itertools.count()
        y, u, v = video_levels(scene())
        write(
            self.folder / "YUYV", padded(np.dstack([y[:, ::2], u[:, ::2], y[:, 1::2], v[:, ::2]]))
        )
        write(self.folder / "NV12", padded(y) + padded(np.dstack([u, v])[::2, ::2]))
        self.compress(scene())
        self.plug()
        monkeypatch.setenv("STAND_IN_CAMERA", str(self.folder))
        monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0", prepend=":")
        monkeypatch.setenv("LD_PRELOAD", str(BUILD / "lib/libstand_in_camera.so"))

    def compress(self, pixels):
        """Without the standard Huffman tables, as webcams send it."""
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=95, subsampling="4:2:2")
        jpeg = file.getvalue()
        write(
            self.folder / "MJPG", jpeg[: jpeg.index(b"\xff\xc4")] + jpeg[jpeg.index(b"\xff\xda") :]
        )

    def plug(self):
        write(self.folder / "new", f"stand-in camera {next(self.pluggings)}").rename(self.device)

    def unplug(self):
        Path(self.device).unlink()

    def changes(self):
        file = self.folder / "controls"
        return file.read_text().splitlines() if file.exists() else []
