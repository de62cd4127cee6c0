"""720p at 30 frames a second over DDS on loopback: to and from rclpy, and from rclpy to itself."""

import json
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path
from statistics import quantiles
from typing import Any

import rclpy
from common import HEADROOM, Scoreboard
from sensor_msgs.msg import Image

RATE, COUNT = 30, 600
TOPIC = "/in/image_raw"


def publish(count: int) -> None:
    rclpy.init()
    node = rclpy.create_node("camera")
    publisher = node.create_publisher(Image, TOPIC, 10)
    image = Image(width=1280, height=720, step=3840, encoding="rgb8", data=bytes(3840 * 720))
    start = time.monotonic()
    for number in range(count):
        time.sleep(max(0, start + number / RATE - time.monotonic()))
        image.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(image)


def listen(board: Scoreboard, name: str) -> float:
    """Returns the rate at which pictures come."""
    node = rclpy.create_node("listener")
    arrivals: list[tuple[float, float]] = []

    def take(image: Any) -> None:
        arrivals.append((time.time(), image.header.stamp.sec + image.header.stamp.nanosec / 1e9))

    node.create_subscription(Image, TOPIC, take, 10)
    deadline = time.monotonic() + 2 * COUNT / RATE
    while len(arrivals) < RATE + COUNT and time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)
    node.destroy_node()
    steady = arrivals[RATE:]
    delays = quantiles((1e3 * (came - stamp) for came, stamp in steady), n=100)
    board.show(f"{name}, p50 from stamp to arrival, ms", delays[49], f"p99 {delays[98]:.3g}")
    return (len(steady) - 1) / (steady[-1][0] - steady[0][0])


def start_flow(folder: str, source: dict[str, Any], sink: dict[str, Any], *flags: str) -> Any:
    file = Path(folder, "flow.json")
    file.write_text(json.dumps([source | {"name": "in"}, sink | {"inputs": "in"}]))
    return subprocess.Popen([HEADROOM, "flow", file, "--json", *flags], stdout=subprocess.PIPE)


def main(folder: str) -> int:
    board = Scoreboard()
    rclpy.init()
    camera = get_context("spawn").Process(target=publish, args=(10 * COUNT,), daemon=True)
    camera.start()
    board.show("rclpy to rclpy, frames/s", listen(board, "rclpy to rclpy"))
    topic = {"type": "ROS2Topic", "parameters": {"topic": TOPIC, "qos": "default"}}
    lines = {"type": "JSONLines", "parameters": {"path": "/dev/null"}}
    receiver = start_flow(folder, topic, lines, f"--frames={COUNT}")
    source = json.loads(receiver.communicate()[0])["nodes"][0]
    camera.kill()
    board.at_least("rclpy to Headroom, frames/s", source["frames_per_s"], RATE - 0.1)
    board.at_most("rclpy to Headroom, dropped", source["dropped"], 0)

    sender = start_flow(folder, {"type": "TestPattern"}, {"type": "ROS2Publisher"})
    board.at_least("Headroom to rclpy, frames/s", listen(board, "Headroom to rclpy"), RATE - 0.1)
    sender.terminate()
    sender.communicate()
    return int(not board.all_met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(scratch))
