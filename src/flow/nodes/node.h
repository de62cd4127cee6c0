// A node is a source, a model or a sink. This header has the interface of each role.
#pragma once

#include "base/block.h"
#include "base/output_files.h"
#include "base/progress.h"
#include "flow/nodes/flow_context.h"
#include "flow/nodes/frame.h"
#include "flow/nodes/node_stats.h"
#include "record/record.h"
#include "tasks/signature.h"

namespace headroom::flow {

// A node that carries the frames of several sources is an input for each, named NODE/SOURCE.
struct Input {
  std::string name;
  // This is null for a source.
  std::shared_ptr<const Legend> legend;
  // This is null unless Headroom itself runs the model.
  const Block* wrapper = nullptr;
  std::string node = name;
  std::string source = name;
};

class SourceGpu;

// A node is made from this. All that it refers to lasts as long as the flow.
struct NodeSetup {
  std::string name;
  Parameters parameters;
  std::vector<Input> inputs;
  FlowContext& context;
  NodeStats& stats;
  // Only a DatasetSource has this, and it has been prepared.
  std::optional<Block> dataset = {};
  // A model needs the dataset's first samples in order, and not a spread of them.
  bool in_sequence = false;
  // A source's thread may call this. It returns null unless frames can stay on a model's GPU.
  std::function<SourceGpu*()> open_gpu = [] { return nullptr; };

  void log(const std::string& message) const { context.log(name, message); }
  // Moves an earlier file out of a sink's way, and tells the user where it went.
  void keep_earlier(const fs::path& file) const {
    if (const Text note = headroom::keep_earlier({file})) context.tell(*note);
  }
  // Counts a message or a frame that is of no use.
  void skip_malformed(const std::string& why) const {
    ++stats.malformed;
    log("skipped a malformed frame or message: " + why);
  }
};

// A source gives each frame to this. It returns whether the source should go on, and never throws.
using Emit = std::function<bool(Frame)>;
// A source runs on a thread of its own until it has no more frames, or the flow stops.
using Source = std::function<void(const NodeSetup&, const Emit&)>;

// A model takes its frames from a Port, and tells it what became of each.
class Port {
 public:
  virtual ~Port() = default;

  // Waits for the next packet. Returns nothing at the flow's end.
  virtual std::optional<Packet> next() = 0;
  // Returns nothing if no packet has come by this time.
  virtual std::optional<Packet> next_by(int64_t /*deadline_ns*/) { return {}; }
  // Any thread may call this and the next two, but for one packet at a time and in order. A result
  // with no legend gets the one that `load` returned.
  virtual void deliver(Packet packet, Result result, const StageTimes& times) = 0;
  // Reports that the model cannot take this frame, which is bad input, or that it gave NaN or
  // infinity for it, which is a missed limit. No other node gets a result for the frame.
  virtual void reject(Packet packet, const Error& why) = 0;
  // Counts the frame as dropped.
  virtual void lose(Packet packet) = 0;
  // Reports that the model can take no frame any more. `next` then returns nothing.
  virtual void fail(const Error& error) = 0;
  // Replaces what the Record says of the model, if that has changed since it was loaded.
  virtual void describe(const NodeModel& about) = 0;
  // While the model is absent, live frames do not wait for it.
  virtual void set_absent(bool /*is_absent*/) {}
};

// A model is loaded and run on one thread, as a runtime's sessions must be.
class ModelNode {
 public:
  virtual ~ModelNode() = default;

  // Loads the model, and adds to `about` what only loading tells.
  virtual Legend load(NodeModel& about) = 0;
  // Takes frames from the port until it has no more.
  virtual void run(Port& port) = 0;
  // Returns the processes that this node has started. Any thread may ask.
  virtual std::vector<pid_t> processes() const { return {}; }
};

class Sink {
 public:
  explicit Sink(const NodeSetup& setup) : setup_(setup) {}
  virtual ~Sink() = default;

  virtual void take(const Packet& packet) = 0;
  // Completes the sink's files, and adds what it has to report. It is called once, after the last
  // packet.
  virtual void finish(FlowNode& /*node*/, Record& /*record*/) {}

 protected:
  const NodeSetup& setup_;
};

enum class Role { source, model, sink };

inline const char* name_of(Role role) {
  return std::array{"source", "model", "sink"}.at(static_cast<size_t>(role));
}

// This says which packets a sink is given.
enum class InputPolicy {
  // The sink gets every packet of every input.
  each,
  // The sink gets one packet for a frame, once every input is done with it. A frame with no result
  // is left out.
  joined,
  // The sink gets one packet for every frame, and none is ever dropped.
  joined_all,
};

struct NodeType : BlockType {
  Role role = Role::source;
  Source source = {};
  std::function<std::unique_ptr<ModelNode>(const NodeSetup&)> make_model = {};
  std::function<std::unique_ptr<Sink>(const NodeSetup&)> make_sink = {};
  // A source reads the `dataset` among its parameters, and its frames hold that dataset's values.
  bool reads_dataset = false;
  // Any other source's frames hold these.
  // An optional one is there only for some kinds of message.
  std::function<std::vector<ValueSpec>(const Parameters&)> gives = [](const Parameters&) {
    return std::vector<ValueSpec>{{image_value}};
  };
  // A source of this kind takes other sources, and has no `source` function.
  bool joins_sources = false;
  // This returns what a node with `make_model` takes and gives, after a node that gives `before`.
  std::function<Signature(const Parameters&, const Signature& before)> signature = {};
  // Such a node takes microseconds for a frame, so it has a sink's queue and drops none in a burst.
  bool is_light = false;
  // It also wants the objects that are too faint to show, down to its `threshold`.
  bool wants_faint_objects = false;
  // If such a sink cannot write a live frame, it drops that and tries again with the next.
  bool outlasts_failures = false;
  // A sink needs these values in its frames.
  std::vector<ValueSpec> takes = {{image_value}};
  // A sink can use a model that gives one of these, whatever the frames hold. One with no name is
  // any of its kind.
  std::vector<ValueSpec> uses = {};
  // A sink can use results of these kinds.
  std::vector<ResultKind> accepts = {ResultKind::classes, ResultKind::boxes, ResultKind::masks,
                                     ResultKind::poses,   ResultKind::depth, ResultKind::regions};
  // A sink can use a source's frames with no result.
  bool accepts_frames = true;
  // A sink gets the frames of its models' sources, even if the file does not name those, unless
  // there are more sources than this.
  size_t most_unnamed_sources = 0;
  InputPolicy input_policy = InputPolicy::each;
  // This refuses what the parameters cannot mean together. It uses no device and no network.
  std::function<void(const Parameters&)> check = {};
  // This makes locations local and refuses what is missing. It runs before any model is fetched.
  std::function<void(Parameters&, Progress&)> prepare = {};
  // After `prepare`, this returns each size that a source's frames will have, if it can tell.
  std::function<std::vector<Size>(const Parameters&, const std::optional<Block>& dataset)>
      frame_sizes = {};
};

const Registry<NodeType>& node_types();
const NodeType& node_type(const std::string& name);
// Returns a block of this type, with defaults for all that `values` lacks.
Block node_block(const std::string& type, const Json& values);

inline constexpr const char* runner_type = "ModelRuntimeRunner";

}  // namespace headroom::flow
