"""What a peer on another vendor's DDS receives, with the types written out as IDL has them."""

import struct
from dataclasses import dataclass

import numpy as np
import pytest
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import array, int32, sequence, uint8, uint32
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from support.flows import Running, depth, flow, node, picture, pictures

LOOPBACK = """<CycloneDDS><Domain><General>
  <Interfaces><NetworkInterface name="lo" multicast="true"/></Interfaces>
</General></Domain></CycloneDDS>"""


@dataclass
class Image(IdlStruct, typename="sensor_msgs::msg::dds_::Image_"):
    seconds: int32
    nanoseconds: uint32
    frame_id: str
    height: uint32
    width: uint32
    encoding: str
    is_bigendian: uint8
    step: uint32
    data: sequence[uint8]


def graph_type(gid_size):
    @dataclass
    class Gid(IdlStruct):
        data: array[uint8, gid_size]

    @dataclass
    class Node(IdlStruct):
        namespace: str
        name: str
        readers: sequence[Gid]
        writers: sequence[Gid]

    @dataclass
    class Graph(IdlStruct, typename="rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_"):
        gid: Gid
        nodes: sequence[Node]

    return Graph


@pytest.fixture
def subscribe(domain):
    settings = Domain(domain, LOOPBACK)
    participant = DomainParticipant(domain)

    def reader(topic, kind, *policies):
        qos = Qos(Policy.Reliability.Reliable(10**9), *policies)
        return DataReader(participant, Topic(participant, topic, kind), qos)

    yield reader
    participant.__del__()
    settings.__del__()


def publishing(headroom):
    out = node("ROS2Publisher", "out", "in", "depth")
    return Running(headroom, flow(pictures(1, loop=True, rate=20), depth("in"), out))


def test_it_receives_pictures_and_results(headroom, subscribe):
    readers = [subscribe(topic, Image) for topic in ("rt/in/image_raw", "rt/depth/depth")]
    running = publishing(headroom)
    [image], [deep] = (running.until(reader.take) for reader in readers)
    assert (image.frame_id, image.encoding, image.width, image.step) == ("in", "rgb8", 128, 384)
    assert bytes(image.data) == picture(0).tobytes()
    assert bytes(deep.data) == picture(0).max(2).astype(np.float32).tobytes()


@pytest.mark.parametrize(("distro", "gid_size"), [("", 24), ("humble", 24), ("jazzy", 16)])
def test_the_graph_has_the_gids_of_the_distribution(
    headroom, subscribe, monkeypatch, distro, gid_size
):
    if distro:
        monkeypatch.setenv("ROS_DISTRO", distro)
    running = publishing(headroom)
    running.says("publishing /depth/depth")
    reader = subscribe("ros_discovery_info", graph_type(gid_size), Policy.Durability.TransientLocal)
    [graph] = running.until(reader.take)
    [own] = graph.nodes
    assert (own.namespace, own.name) == ("/", "headroom")
    # Three topics, the diagnostics, and the replies of the six services for parameters.
    assert len(own.writers) == 10
    assert {bytes(gid.data[:12]) for gid in own.writers + own.readers} == {
        bytes(graph.gid.data[:12])
    }


def test_the_graph_follows_a_peer_on_humble_whatever_the_variable_says(
    headroom, subscribe, monkeypatch
):
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    running = publishing(headroom)
    kind = graph_type(24)
    reader = subscribe("ros_discovery_info", kind, Policy.Durability.TransientLocal)
    qos = Qos(Policy.Reliability.Reliable(10**9), Policy.Durability.TransientLocal)
    writer = DataWriter(reader.participant, reader.topic, qos)
    writer.write(kind(kind.__annotations__["gid"](bytes(range(16)) + bytes(8)), []))

    def names():
        try:
            return [own.name for graph in reader.take(10) for own in graph.nodes]
        except (ValueError, IndexError, struct.error):  # The first graphs have short GIDs.
            return []

    running.until(lambda: "headroom" in names())
