#include "flow/ros/node.h"

#include <cstring>

#include "base/environment.h"
#include "base/plugin.h"
#include "base/text.h"
#include "flow/ros/cdr.h"
#include "hardware/software/plugin_builder.h"

namespace headroom::ros {
namespace {

const HeadroomDdsApi& dds() {
  static const auto& table = *static_cast<const HeadroomDdsApi*>(
      load_or_build_plugin("dds", "headroom_dds_plugin", HEADROOM_DDS_ABI));
  return table;
}

uint32_t domain_id() {
  // Past it, DDS's ports are not valid.
  constexpr int64_t last_domain = 232;
  const std::string text = environment("ROS_DOMAIN_ID").value_or("0");
  const auto id = parse_integer(text);
  if (!id || *id < 0 || *id > last_domain)
    throw InputError("ROS_DOMAIN_ID must be from 0 to {}, not '{}'", last_domain, text);
  return static_cast<uint32_t>(*id);
}

bool keeps_to_loopback() {
  const auto range = environment("ROS_AUTOMATIC_DISCOVERY_RANGE");
  return environment("ROS_LOCALHOST_ONLY") == "1" || range == "LOCALHOST" || range == "OFF";
}

// A GID has 24 bytes up to Humble, and is as short as a GUID from Iron on.
constexpr size_t long_gid = 24;
constexpr size_t short_gid = 16;

// A later ROS reads a graph of long GIDs as an empty one, while Humble fails on short GIDs.
size_t first_gid_size() {
  const std::string distro = environment("ROS_DISTRO").value_or("humble");
  return distro == "foxy" || distro == "galactic" || distro == "humble" ? long_gid : short_gid;
}

// A long GID ends in zeros and is followed by the count of nodes, which is where a short one has
// that count.
size_t gid_size_in(std::string_view graph) {
  const std::string_view rest = graph.substr(encapsulation_bytes + short_gid);
  const bool is_long = rest.size() >= long_gid - short_gid + sizeof(uint32_t) &&
                       rest.find_first_not_of('\0') >= long_gid - short_gid;
  return is_long ? long_gid : short_gid;
}

void write_gid(Writer& out, const HeadroomGuid& guid, size_t size) {
  std::string bytes(reinterpret_cast<const char*>(guid.bytes), sizeof guid.bytes);
  bytes.resize(size);
  out.raw(bytes);
}

}  // namespace

Qos qos_named(const std::string& name) { return name == "sensor_data" ? Qos{false, 5} : Qos{}; }

bool same_guid(const HeadroomGuid& a, const HeadroomGuid& b) {
  return std::ranges::equal(a.bytes, b.bytes);
}

bool Endpoint::is_matched(const HeadroomGuid* peer) const {
  return dds().is_matched(handle_, peer) != 0;
}

bool Endpoint::has_incompatible_peer() const { return dds().count_incompatible(handle_) > 0; }

HeadroomSampleId Endpoint::write(std::string_view bytes, const HeadroomSampleId* related) const {
  HeadroomSampleId id{};
  call_plugin(dds().write, handle_, bytes.data(), bytes.size(), related, &id);
  return id;
}

void Endpoint::flush() const { dds().flush(handle_, 500); }

std::optional<HeadroomSample> Endpoint::take(double timeout_s) const {
  HeadroomSample sample{};
  call_plugin(dds().take, handle_, static_cast<int32_t>(timeout_s * 1e3), &sample);
  if (sample.bytes == nullptr) return {};
  return sample;
}

Node::Node(Names names)
    : names_(std::move(names)), domain_(domain_id()), gid_size_(first_gid_size()) {
  HeadroomParticipant* participant = nullptr;
  try {
    call_plugin(dds().join, domain_, "enclave=/;", keeps_to_loopback() ? 1 : 0, &participant,
                &guid_);
  } catch (const Error& error) {
    throw MachineError("cannot join ROS domain {}: {}", domain_, error.what());
  }
  participant_.reset(participant, dds().leave);
  const auto open_graph = [&](int depth, bool writes) {
    return open("ros_discovery_info", "ros_discovery_info",
                "rmw_dds_common/msg/ParticipantEntitiesInfo", {true, depth, true}, writes);
  };
  graph_ = open_graph(1, true);
  publish_graph();
  listener_ = std::jthread([this, graphs = open_graph(100, false)](const std::stop_token& stop) {
    follow_peers(graphs, stop);
  });
}

// Every ROS process publishes its own graph, and so tells which size of GID it reads. A short one
// settles it, since a long one may be another Headroom's first guess.
void Node::follow_peers(const Endpoint& graphs, const std::stop_token& stop) {
  const std::string_view own(reinterpret_cast<const char*>(guid_.bytes), sizeof guid_.bytes);
  for (bool is_settled = false; !stop.stop_requested() && !is_settled;) {
    try {
      const auto sample = graphs.take(0.05);
      if (!sample || sample->size < encapsulation_bytes + short_gid ||
          bytes_of(*sample).substr(encapsulation_bytes, short_gid) == own)
        continue;
      const size_t theirs = gid_size_in(bytes_of(*sample));
      is_settled = theirs == short_gid;
      const std::scoped_lock lock(mutex_);
      if (std::exchange(gid_size_, theirs) != theirs) publish_graph();
    } catch (const Error&) {
      return;  // The flow's own topics report a failure of DDS.
    }
  }
}

std::string Node::describe() const {
  return fmt::format("{} in domain {}", Names{names_.node, names_.space}.resolve(names_.node),
                     domain_);
}

Endpoint Node::open(const std::string& name, const std::string& dds_name, const std::string& type,
                    Qos qos, bool writes) {
  const std::string wire_type = dds_type(type);
  const HeadroomEndpointRequest request{dds_name.c_str(),
                                        wire_type.c_str(),
                                        writes ? 1 : 0,
                                        qos.is_reliable ? 1 : 0,
                                        qos.is_transient_local ? 1 : 0,
                                        qos.depth};
  HeadroomEndpoint* handle = nullptr;
  HeadroomGuid guid{};
  try {
    call_plugin(dds().open_endpoint, participant_.get(), &request, &handle, &guid);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("cannot use {}: {}", name, error.what()));
  }
  return {handle, guid, name};
}

// This is what `ros2 node list` and `ros2 node info` read.
void Node::publish_graph() const {
  const std::string whole = Names{names_.node, names_.space}.resolve(names_.node);
  Writer out;
  write_gid(out, guid_, gid_size_);
  out.count(1);
  out.text(whole.substr(0, std::max<size_t>(1, whole.rfind('/'))));
  out.text(names_.node);
  for (const auto* list : {&readers_, &writers_}) {
    out.count(list->size());
    for (const HeadroomGuid& guid : *list) write_gid(out, guid, gid_size_);
  }
  graph_.value().write(out.take());
}

Endpoint Node::announce(Endpoint endpoint, std::vector<HeadroomGuid>& list) {
  list.push_back(endpoint.guid());
  publish_graph();
  return endpoint;
}

Endpoint Node::publish(const std::string& topic, const std::string& type, Qos qos) {
  const std::scoped_lock lock(mutex_);
  const std::string name = names_.resolve(topic);
  return announce(open(name, "rt" + name, type, qos, true), writers_);
}

Endpoint Node::subscribe(const std::string& topic, const std::string& type, Qos qos) {
  const std::scoped_lock lock(mutex_);
  const std::string name = names_.resolve(topic);
  return announce(open(name, "rt" + name, type, qos, false), readers_);
}

ServiceEnds Node::open_service(const std::string& service, const std::string& type, bool serves) {
  const std::scoped_lock lock(mutex_);
  const std::string name = names_.resolve(service);
  const Endpoint requests = open(name, "rq" + name + "Request", type + "_Request", {}, !serves);
  const Endpoint replies = open(name, "rr" + name + "Reply", type + "_Response", {}, serves);
  return {announce(serves ? replies : requests, writers_),
          announce(serves ? requests : replies, readers_)};
}

}  // namespace headroom::ros
