"""Bags as another library writes and reads them."""

from collections import defaultdict
from pathlib import Path

from rclpy.serialization import serialize_message
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

TYPES = get_typestore(Stores.LATEST)


def write_bag(topics, compress=False, storage=StoragePlugin.MCAP):
    """Each message of a topic is logged 50 ms after the one before."""
    bag = Writer(Path("bag"), version=9, storage_plugin=storage)
    if compress:
        bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with bag:
        for topic, messages in topics.items():
            kind = f"sensor_msgs/msg/{type(messages[0]).__name__}"
            connection = bag.add_connection(topic, kind, typestore=TYPES)
            for number, message in enumerate(messages):
                bag.write(connection, number * 50_000_000, serialize_message(message))
    return Path("bag")


def read_bag(file):
    """The messages by topic, which it decodes with the bag's own definitions."""
    topics = defaultdict(list)
    with AnyReader([Path(file)]) as bag:
        for connection, _, content in bag.messages():
            topics[connection.topic].append(bag.deserialize(content, connection.msgtype))
    return dict(topics)
