"""Builds the interface packages that PyPI lacks, with ROS's own generators, into this Python."""

import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

OURS = Path(__file__).resolve().parents[3] / "ros/headroom_msgs"
HEADER = "std_msgs/Header header"
FRAME = "VideoFrameMsg frame"
# The fields of other projects' types, as far as Headroom speaks them.
THEIRS = {
    "vision_msgs": {
        "msg/Point2D": "float64 x; float64 y",
        "msg/Pose2D": "Point2D position; float64 theta",
        "msg/BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
        "msg/ObjectHypothesis": "string class_id; float64 score",
        "msg/ObjectHypothesisWithPose": (
            "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose"
        ),
        "msg/Detection2D": (
            f"{HEADER}; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id"
        ),
        "msg/Detection2DArray": f"{HEADER}; Detection2D[] detections",
        "msg/Classification": f"{HEADER}; ObjectHypothesis[] results",
    },
    "kenning_computer_vision_msgs": {
        "msg/VideoFrameMsg": "sensor_msgs/Image frame; uint64 frame_id; string video_id",
        "msg/BoxMsg": "float32 xmin; float32 ymin; float32 xmax; float32 ymax",
        "msg/MaskMsg": "uint8[] data; int64[] dimension",
        "msg/SegmentationMsg": (
            "MaskMsg[] masks; BoxMsg[] boxes; string[] classes; float32[] scores"
        ),
        "msg/KeyPoint2dMsg": "float32 x; float32 y; int32 id",
        "msg/PoseMsg": "KeyPoint2dMsg[] keypoints",
        "msg/PoseEstimationMsg": "PoseMsg[] poses; SegmentationMsg segmentation",
        "msg/DepthEstimationMsg": "int32 rows; int32 cols; float32[] data",
        "msg/FrameSegmentationMsg": f"{FRAME}; SegmentationMsg segmentation",
        "msg/FramePoseEstimationMsg": f"{FRAME}; PoseEstimationMsg estimation",
        "msg/FrameDepthEstimationMsg": f"{FRAME}; DepthEstimationMsg depth",
        "srv/SegmentCVNodeSrv": (
            "VideoFrameMsg input; ---; bool success; SegmentationMsg segmentation"
        ),
        "action/SegmentationAction": (
            "VideoFrameMsg[] input; ---; bool success; VideoFrameMsg[] frames; "
            "SegmentationMsg[] segmentations; ---"
        ),
    },
}


def write_package(folder, types):
    """In the shape of Headroom's own."""
    files = [f"{name}.{name.split('/')[0]}" for name in types]
    for file, fields in zip(files, types.values(), strict=True):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(fields.replace("; ", "\n") + "\n")
    for name in ("package.xml", "CMakeLists.txt"):
        text = (OURS / name).read_text().replace("vision_msgs", "std_msgs")
        text = text.replace("srv/Infer.srv action/Infer.action", " ".join(files))
        (folder / name).write_text(text.replace("headroom_msgs", folder.name))
    return folder


def find_own_headers():
    """The wheels' CMake files name Python's and NumPy's headers where the wheels were built."""
    builder = "/opt/python/cp312-cp312"
    for file in Path(sys.prefix).glob("share/*/cmake/*generator_pyExport.cmake"):
        text = file.read_text().replace(f"{builder}/include", f"{sys.base_prefix}/include")
        text = re.sub(r'[^;"]*/numpy/_core/include', np.get_include(), text)
        file.write_text(text.replace(builder, sys.prefix))


def install(package, build):
    settings = {
        "CMAKE_PREFIX_PATH": sys.prefix,
        "CMAKE_INSTALL_PREFIX": sys.prefix,
        "Python3_EXECUTABLE": sys.executable,
        "PYTHON_INSTALL_DIR": Path(sysconfig.get_path("purelib")).relative_to(sys.prefix),
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.check_call(["cmake", "-GNinja", "-S", package, "-B", build, *flags])
    subprocess.check_call(["cmake", "--build", build, "--target", "install"])


if __name__ == "__main__":
    find_own_headers()
    with tempfile.TemporaryDirectory() as work:
        theirs = [write_package(Path(work, name), types) for name, types in THEIRS.items()]
        for package in (*theirs, OURS):
            install(package, Path(work, "build", package.name))
