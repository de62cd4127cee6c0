#include <deque>

#include "base/environment.h"
#include "flow/nodes/types.h"
#include "flow/viewer/panel.h"
#include "flow/viewer/server.h"

namespace headroom::flow {
namespace {

Json control_json(const CameraControl& control) {
  return {{"name", control.name},
          {"is_boolean", control.is_boolean},
          {"is_writable", control.is_writable},
          {"value", control.value},
          {"min", control.min},
          {"max", control.max},
          {"step", control.step},
          {"choices", control.choices}};
}

// It only keeps the newest of each input. All else is done for a browser when that asks.
class ViewerSink final : public Sink, private viewer::Content {
 public:
  explicit ViewerSink(const NodeSetup& setup) : Sink(setup) {
    const Parameters& parameters = setup_.parameters;
    for (size_t i = 0; i < setup_.inputs.size(); ++i)
      panels_.emplace_back(parameters.get<int>("longest_side"));
    viewer::Access access{parameters.get<std::string>("host"), parameters.get<Texts>("hosts"),
                          parameters.find<std::string>("token")};
    if (!access.token) access.token = environment("HEADROOM_VIEWER_TOKEN");
    const bool makes_token = !access.token && !access.is_loopback();
    if (makes_token) access.token = viewer::random_token();
    server_.emplace(access, parameters.find<int>("port"), setup_.context.health,
                    static_cast<viewer::Content*>(this));
    setup_.log("open " + server_->url());
    if (makes_token) setup_.context.tell(setup_.name + ": it will ask for this: " + *access.token);
  }

  void take(const Packet& packet) override {
    panels_.at(packet.input)
        .show({packet.frame->image, packet.result, packet.frame->id,
               to_ms(packet.sent_ns - packet.frame->captured_ns)});
  }

 private:
  Json layout() override {
    Json panels = Json::array();
    for (const Input& input : setup_.inputs) {
      const Legend* legend = input.legend.get();
      Json& panel = panels.emplace_back(Json{{"name", input.name}, {"kind", "frames"}});
      if (legend == nullptr) continue;
      panel["kind"] = name_of(legend->kind);
      panel["threshold"] =
          setup_.parameters.find<double>("threshold").value_or(legend->draw_threshold);
      panel["keypoint_threshold"] = legend->keypoint_threshold;
      panel["has_random_weights"] = legend->has_random_weights;
    }
    return {{"panels", panels}};
  }

  Json status() override {
    Json status = setup_.context.status();
    Json& events = status["events"] = Json::array();
    for (const auto& [at_s, node, message] : setup_.context.events().all())
      events.push_back({{"at_s", at_s}, {"node", node}, {"message", message}});
    return status;
  }

  std::shared_ptr<const std::string> panel(size_t index, int64_t after) override {
    if (index >= panels_.size()) throw InputError("there is no such panel");
    return panels_[index].newer_than(after);
  }

  Json controls() override {
    Json list = Json::array();
    for (const CameraControl& control : setup_.context.controls().list())
      list.push_back(control_json(control));
    return list;
  }

  void set_control(const std::string& name, const std::string& value) override {
    setup_.context.controls().set(name, value);
  }

  std::deque<viewer::Panel> panels_;
  std::optional<viewer::Server> server_;
};

}  // namespace

NodeType viewer_sink() {
  using enum ValueType;
  NodeType type = sink_type<ViewerSink>(
      {"Viewer",
       "Serves a page with the frames, each model's results, the camera's controls and the log.",
       {{"host", text, "The address to listen on. Any but loopback needs a token.", "127.0.0.1"},
        {"port", integer,
         "The port to listen on, or 0 for any free one. By default it is 8080 if that is free.",
         between(0, 65535)},
        {"token", text,
         "The token that browsers must give. By default it is HEADROOM_VIEWER_TOKEN, or a random "
         "one if one is needed."},
        {"hosts", list_of(text),
         "Names by which browsers reach it, beside its addresses and the machine's name.",
         Json::array()},
        side_parameter("longest_side", "Larger frames are shrunk for the page.", 960),
        {"threshold", number,
         "The score that the page's filters start at. By default it is each model's "
         "draw_threshold.",
         between(0, 1)}}});
  // With several, the results need the room.
  type.most_unnamed_sources = 1;
  type.check = [](const Parameters& parameters) {
    if (const Text token = parameters.find<std::string>("token")) viewer::check_token(*token);
  };
  return type;
}

}  // namespace headroom::flow
