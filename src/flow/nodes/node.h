// The three roles that a node can have, and what it is given to play one.
#pragma once

#include "base/block.h"
#include "base/output_files.h"
#include "base/progress.h"
#include "flow/nodes/flow_context.h"
#include "flow/nodes/frame.h"
#include "flow/nodes/node_stats.h"
#include "record/record.h"

namespace headroom::flow {

struct Input {
  std::string name;
  // Null for a source.
  std::shared_ptr<const Legend> legend;
};

// What it refers to lasts as long as the flow.
struct NodeSetup {
  std::string name;
  Parameters parameters;
  std::vector<Input> inputs;
  FlowContext& context;
  NodeStats& stats;

  void log(const std::string& message) const { context.log(name, message); }
  // Moves an earlier file out of a sink's way, and tells the user where it went.
  void keep_earlier(const fs::path& file) const {
    if (const Text note = headroom::keep_earlier({file})) context.tell(*note);
  }
  // Counts a message or a frame that is of no use.
  void skip_malformed(const std::string& why) const {
    stats.add_malformed();
    log("skipped a malformed frame or message: " + why);
  }
};

// Returns whether to go on, and never throws.
using Emit = std::function<bool(Frame)>;
// Runs on a thread of its own until it has no more frames, or the flow stops.
using Source = std::function<void(const NodeSetup&, const Emit&)>;

// A model's ends in the flow.
class Port {
 public:
  virtual ~Port() = default;

  // Waits for one. Empty at the flow's end.
  virtual std::optional<Packet> next() = 0;
  virtual std::optional<Packet> next_if_waiting() { return {}; }
  // Any thread may call these, but for one packet at a time and in order.
  virtual void deliver(Packet packet, Result result, const StageTimes& times) = 0;
  // The model cannot take this frame.
  virtual void refuse(Packet packet, const std::string& why) = 0;
  // The model gave NaN or infinity for this frame, which no other node is then given.
  virtual void discard(Packet packet) = 0;
  virtual void lose(Packet packet) = 0;
  // It can take no frame any more. `next` then returns nothing.
  virtual void fail(const Error& error) = 0;
  // If that has changed since loading.
  virtual void describe(const NodeModel& about) = 0;
  // While it is, live frames do not wait for it.
  virtual void set_absent(bool /*is_absent*/) {}
};

// It stays on one thread, as a runtime's sessions must.
class ModelNode {
 public:
  virtual ~ModelNode() = default;

  // Adds what only loading tells to `about`.
  virtual Legend load(NodeModel& about) = 0;
  virtual void run(Port& port) = 0;
  // Those that it has started. Any thread may ask.
  virtual std::vector<pid_t> processes() const { return {}; }
};

class Sink {
 public:
  virtual ~Sink() = default;

  virtual void take(const Packet& packet) = 0;
  // Completes its files, and adds what it has to say.
  virtual void finish(FlowNode& /*node*/, Record& /*record*/) {}
};

enum class Role { source, model, sink };

inline const char* name_of(Role role) {
  return std::array{"source", "model", "sink"}.at(static_cast<size_t>(role));
}

// Which of a model's or a source's frames a sink is given.
enum class InputPolicy {
  each,
  // One packet for a frame, once every input is done with it. A frame with no result is left out.
  joined,
  // The same with none left out, and none dropped.
  joined_all,
};

struct NodeType : BlockType {
  Role role = Role::source;
  Source source = {};
  std::function<std::unique_ptr<ModelNode>(const NodeSetup&)> make_model = {};
  std::function<std::unique_ptr<Sink>(const NodeSetup&)> make_sink = {};
  // The results that a sink can use. If empty, all.
  std::vector<ResultKind> accepts = {};
  bool accepts_frames = true;
  InputPolicy input_policy = InputPolicy::each;
  // Refuses what its parameters cannot mean together, with no device and no network.
  std::function<void(const Parameters&)> check = {};
  // Before any model is fetched: makes locations local, and refuses what is missing.
  std::function<void(Parameters&, Progress&)> prepare = {};
  // Set for a type of Kenning's: the node of Headroom's that does its job.
  std::function<Block(const Parameters&)> translate = {};
};

const Registry<NodeType>& node_types();
const NodeType& node_type(const std::string& name);
// With defaults for all that `values` lacks.
Block node_block(const std::string& type, const Json& values);

inline constexpr const char* runner_type = "ModelRuntimeRunner";

}  // namespace headroom::flow
