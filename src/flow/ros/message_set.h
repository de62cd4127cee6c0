// A message set is the family of types by which pictures go to a model's node and results return.
#pragma once

#include "flow/ros/result_messages.h"
#include "record/values.h"

namespace headroom::ros {

enum class Transport { topic, service, action };

struct MessageSet {
  // A node's `messages` parameter chooses the set by this name.
  const char* name;
  const char* service_type;
  const char* action_type;

  // These throw an InputError if the set cannot bring such a result from another node, or cannot
  // serve it.
  void (*check_can_receive)(ResultKind kind, Transport transport);
  void (*check_can_serve)(ResultKind kind);

  // This returns the type of a topic that carries results of this kind, and the next reads one.
  std::string (*result_type)(ResultKind kind);
  ReceivedResult (*read_result)(Reader& in, ResultKind kind, Size frame);

  // This writes a service's request, or an action's goal.
  void (*write_request)(Writer& out, const Header& header, const Image& image, int64_t number,
                        Transport transport);
  // This reads the answer to either, and throws an InputError if it tells of a failure.
  ReceivedResult (*read_answer)(Reader& in, Size frame, Transport transport);
  // This writes a service's answer. `failure` is empty if the model gave the result.
  void (*write_answer)(Writer& out, const Header& header, const Result& result, Size frame,
                       const Text& failure);

  // If the set has this, a frame and its result are published as one message of `result_type`.
  void (*write_frame_with_result)(Writer& out, const Header& header, const Image& image,
                                  int64_t number, const Result& result) = nullptr;
};

// Returns all sets. The first is the default, with ROS 2's own types and Headroom's.
const std::vector<MessageSet>& message_sets();

}  // namespace headroom::ros
