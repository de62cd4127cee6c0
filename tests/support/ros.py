"""Another ROS 2 node, on rclpy as it is."""

import threading

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from support.cli import wait_until
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

TYPES = {"rgb8": np.uint8, "mono8": np.uint8, "32FC1": np.float32}


def header_of(number):
    return Header(stamp=Time(sec=1000 + number, nanosec=number), frame_id="optical")


def stamp_ns(header):
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def image_of(pixels, encoding="rgb8", **fields):
    height, width = pixels.shape[:2]
    layout = {"width": width, "height": height, "step": pixels[0].nbytes, "encoding": encoding}
    return Image(data=pixels.tobytes(), **layout | fields)


def pixels_of(image):
    values = np.frombuffer(image.data, TYPES[image.encoding])
    return values.reshape(image.height, image.width, -1).squeeze()


def detections_of(header, objects):
    """Of (class, score, box)."""
    message = Detection2DArray(header=header)
    for name, score, box in objects:
        x, y, width, height = map(float, box)
        found = Detection2D(results=[ObjectHypothesisWithPose()])
        found.results[0].hypothesis.class_id, found.results[0].hypothesis.score = name, score
        found.bbox.center.position.x, found.bbox.center.position.y = x + width / 2, y + height / 2
        found.bbox.size_x, found.bbox.size_y = width, height
        message.detections.append(found)
    return message


def objects_in(message):
    def one(found):
        guess, box, centre = found.results[0].hypothesis, found.bbox, found.bbox.center.position
        corner = [centre.x - box.size_x / 2, centre.y - box.size_y / 2]
        return guess.class_id, round(guess.score, 3), [*corner, box.size_x, box.size_y]

    return [one(found) for found in message.detections]


class Peer:
    def __enter__(self):
        self.context = rclpy.Context()
        rclpy.init(context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("peer", context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.has_ended = False
        self.thread = threading.Thread(target=self.spin)
        self.thread.start()
        return self

    def spin(self):
        while not self.has_ended:
            self.executor.spin_once(0.02)

    def __exit__(self, *_):
        self.has_ended = True
        self.thread.join()
        self.node.destroy_node()
        self.context.shutdown()

    def listen(self, kind, topic, qos=10):
        """A list that grows."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def publisher(self, kind, topic, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        wait_until(publisher.get_subscription_count)
        return publisher

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        assert client.wait_for_service(60)
        return client.call(kind.Request(**fields), 60)
