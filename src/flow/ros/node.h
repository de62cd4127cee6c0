// A Node is a ROS 2 node on the DDS plug-in. It needs no installation of ROS.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "flow/ros/names.h"
#include "headroom/dds_plugin.h"

namespace headroom::ros {

struct Qos {
  bool is_reliable = true;
  int depth = 10;
  bool is_transient_local = false;
};

// Returns the profile named "default" or "sensor_data".
Qos qos_named(const std::string& name);

// An Endpoint is a publisher or a subscription. It is valid as long as its node.
class Endpoint {
 public:
  Endpoint(HeadroomEndpoint* handle, HeadroomGuid guid, std::string name)
      : handle_(handle), guid_(guid), name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  const HeadroomGuid& guid() const { return guid_; }
  bool is_matched(const HeadroomGuid* peer = nullptr) const;
  bool has_incompatible_peer() const;

  HeadroomSampleId write(std::string_view bytes, const HeadroomSampleId* related = nullptr) const;
  // Gives reliable readers a moment to get what they lack.
  void flush() const;
  // Waits for a sample. Its bytes last until the next call.
  std::optional<HeadroomSample> take(double timeout_s) const;

 private:
  HeadroomEndpoint* handle_;
  HeadroomGuid guid_;
  std::string name_;
};

inline std::string_view bytes_of(const HeadroomSample& sample) {
  return {sample.bytes, sample.size};
}

bool same_guid(const HeadroomGuid& a, const HeadroomGuid& b);

// A server and a client each have these two endpoints.
struct ServiceEnds {
  Endpoint writer;
  Endpoint reader;
};

class Node {
 public:
  // Joins the domain in ROS_DOMAIN_ID.
  explicit Node(Names names);

  std::string describe() const;

  // A type is a name such as "sensor_msgs/msg/Image".
  Endpoint publish(const std::string& topic, const std::string& type, Qos qos);
  Endpoint subscribe(const std::string& topic, const std::string& type, Qos qos);
  // Opens the server's ends if `serves`, and otherwise a client's.
  ServiceEnds open_service(const std::string& service, const std::string& type, bool serves);

  const Names& names() const { return names_; }

 private:
  Endpoint open(const std::string& name, const std::string& dds_name, const std::string& type,
                Qos qos, bool writes);
  Endpoint announce(Endpoint endpoint, std::vector<HeadroomGuid>& list);
  void publish_graph() const;
  void follow_peers(const Endpoint& graphs, const std::stop_token& stop);

  Names names_;
  uint32_t domain_;
  std::shared_ptr<HeadroomParticipant> participant_;
  HeadroomGuid guid_{};
  std::mutex mutex_;
  std::optional<Endpoint> graph_;
  std::vector<HeadroomGuid> readers_;
  std::vector<HeadroomGuid> writers_;
  size_t gid_size_;
  // This comes last, so that its thread ends before the rest is destroyed.
  std::jthread listener_;
};

}  // namespace headroom::ros
