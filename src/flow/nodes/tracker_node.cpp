#include "flow/nodes/types.h"
#include "media/objects/tracker.h"

namespace headroom::flow {
namespace {

// Each source has a tracker of its own, and no two of their tracks have one number.
class TrackerNode final : public ModelNode {
 public:
  explicit TrackerNode(const NodeSetup& setup) : setup_(setup) {}

  Legend load(NodeModel& /*about*/) override { return showing_all(*setup_.inputs.at(0).legend); }

  void run(Port& port) override {
    while (std::optional<Packet> packet = port.next()) {
      const int64_t start_ns = now_ns();
      Result result = track(*packet->frame, *packet->result);
      port.deliver(std::move(*packet), std::move(result), {.thread_ns = {now_ns() - start_ns}});
    }
  }

 private:
  struct Followed {
    Tracker tracker;
    int64_t last_frame = 0;
    // Names that are only one message's are given numbers that last.
    Texts class_names = {};
  };

  // A track that is faint for a moment must not blink.
  static Legend showing_all(Legend legend) {
    legend.draw_threshold = 0;
    legend.outputs.clear();
    return legend;
  }

  Tracker::Options options_for(const Frame& frame, const Legend& legend) const {
    const Parameters& parameters = setup_.parameters;
    return {
        legend.has_random_weights ? 0 : parameters.get<double>("track_threshold"),
        parameters.get<double>("threshold"),
        std::llround(parameters.get<double>("patience") * frame.rate_hz.value_or(usual_rate_hz)),
        parameters.get<bool>("per_class")};
  }

  Result track(const Frame& frame, const Result& found) {
    if (!sources_.contains(frame.source))
      sources_.emplace(frame.source, Followed{{options_for(frame, *found.legend), last_number_}});
    Followed& own = sources_.at(frame.source);
    const int64_t frames = frame.id - std::exchange(own.last_frame, frame.id) + frame.missed;
    const auto* all = found.others.get_if<Objects>(all_objects_value);
    if (found.legend->names_every_class)
      return {own.tracker.update(all != nullptr ? *all : found.objects, frames)};
    Objects objects = found.objects;
    for (Object& object : objects) {
      const std::string name = found.legend->class_name(object.label);
      object.label = index_in(own.class_names, name);
      if (object.label == std::ssize(own.class_names)) own.class_names.push_back(name);
    }
    Legend legend = showing_all(*found.legend);
    legend.class_names = own.class_names;
    return {.objects = own.tracker.update(objects, frames),
            .legend = std::make_shared<const Legend>(std::move(legend))};
  }

  const NodeSetup& setup_;
  int64_t last_number_ = 0;
  std::map<size_t, Followed> sources_;
};

}  // namespace

NodeType tracker_node() {
  const Tracker::Options usual;
  NodeType type = model_type<TrackerNode>(
      {"Tracker",
       "Gives each object a number that stays the same from frame to frame, by ByteTrack.",
       {{"track_threshold", ValueType::number, "An object that scores this much can begin a track.",
         usual.sure_score, between(0, 1)},
        {"threshold", ValueType::number, "One that scores above this can go on with a track.",
         usual.least_score, between(0, 1)},
        {"patience", ValueType::number, "A hidden object keeps its number for this many seconds.",
         1, between(0, 60)},
        switch_parameter("per_class", "An object that changes its class gets a new number.")}});
  type.signature = [](const Parameters& /*own*/, const Signature& before) {
    return Signature{{{boxes_value, ValueKind::objects}},
                     {{objects_value, ValueKind::objects}},
                     before.result_kinds};
  };
  type.is_light = type.wants_faint_objects = true;
  return type;
}

}  // namespace headroom::flow
