// A user's own code as a node: a Python function, or a plug-in.
#include <fcntl.h>

#include "base/embedded.h"
#include "base/resource/cache.h"
#include "flow/nodes/plugin_host.h"
#include "flow/nodes/types.h"
#include "flow/nodes/user_process.h"

namespace headroom::flow {
namespace {

void flatten(const Json& value, std::span<const int64_t> shape, std::vector<float>& numbers) {
  if (shape.empty() && (value.is_number() || value.is_boolean()))
    return numbers.push_back(value.get<float>());
  if (shape.empty() || !value.is_array() || std::ssize(value) != shape[0])
    throw InputError("a tensor is a number, or lists of numbers that are equally long");
  for (const Json& item : value) flatten(item, shape.subspan(1), numbers);
}

Tensor tensor_from_lists(const std::string& name, const Json& value) {
  Shape shape;
  for (const Json* list = &value; list != nullptr && list->is_array();
       list = list->empty() ? nullptr : &list->front())
    shape.push_back(std::ssize(*list));
  std::vector<float> numbers;
  flatten(value, shape, numbers);
  if (!all_finite(numbers)) throw InputError("'{}' has a number that float32 cannot hold", name);
  Tensor tensor = Tensor::allocate(name, DataType::float32, shape);
  std::ranges::copy(numbers, reinterpret_cast<float*>(tensor.data));
  return tensor;
}

Signature user_signature(const Parameters& parameters, const Signature& before) {
  Signature signature{.result_kinds = {ResultKind::values}, .takes_any = true};
  for (const std::string& name : parameters.get<Texts>("gives")) {
    signature.outputs.push_back({name, name == objects_value ? ValueKind::objects
                                       : name == text_value  ? ValueKind::text
                                                             : ValueKind::tensor});
    if (name != objects_value) continue;
    signature.result_kinds = filtered(before.result_kinds, has_objects);
    if (signature.result_kinds.empty()) signature.result_kinds = {ResultKind::boxes};
  }
  return signature;
}

void check_given_names(const Parameters& parameters) {
  const Texts taken = {"node",      "source",     "frame",          "file",      "width",
                       "height",    "latency_ms", "captured_at_ns", image_value, depth_value,
                       audio_value, boxes_value,  all_objects_value};
  for (const std::string& name : parameters.get<Texts>("gives")) {
    if (trim(name).empty() || contains(taken, name))
      throw InputError("gives cannot have '{}'; an output needs a name of its own", name);
  }
}

class UserNode final : public ModelNode {
 public:
  explicit UserNode(const NodeSetup& setup) : setup_(setup) {}

  Legend load(NodeModel& /*about*/) override {
    start();
    const Legend* before = setup_.inputs.at(0).legend.get();
    if (before != nullptr && has_objects(before->kind)) legend_ = *before;
    const Signature signature = user_signature(setup_.parameters, {.result_kinds = {legend_.kind}});
    legend_.kind = signature.result_kinds.at(0);
    legend_.outputs = signature.outputs;
    // The code may name any class, and what it gives is meant to be seen.
    legend_.class_names.clear();
    legend_.names_every_class = false;
    legend_.has_attributes = legend_.has_classes = true;
    legend_.draw_threshold = 0;
    return legend_;
  }

  void run(Port& port) override {
    while (std::optional<Packet> packet = port.next()) {
      const int64_t start_ns = now_ns();
      if (!process_ && start_ns > retry_ns_) restart();
      const bool was_running = process_.has_value();
      std::optional<Result> result = was_running ? attempt(*packet) : std::nullopt;
      if (result) {
        port.deliver(std::move(*packet), std::move(*result), {.thread_ns = {now_ns() - start_ns}});
        continue;
      }
      setup_.stats.add_wasted(now_ns() - start_ns);
      port.lose(std::move(*packet));
      if (!was_running || process_) continue;
      port.set_absent(true);
      restart();
      port.set_absent(false);
    }
    if (process_) process_->finish();
  }

  std::vector<pid_t> processes() const override { return {pid_}; }

 private:
  void start() {
    const Parameters& parameters = setup_.parameters;
    const auto path = parameters.get<std::string>("path");
    Texts command = {own_executable(), plugin_host_argument, path};
    if (parameters.declares("function"))
      command = {parameters.get<std::string>("python"),
                 "-uB",
                 "-c",
                 std::string(embedded_file("python/flow_node.py")),
                 path,
                 parameters.get<std::string>("function")};
    Json arguments = parameters.get<Json>("arguments");
    for (Json& value : arguments) {
      const auto text = value.get<std::string>();
      if (Json::accept(text)) value = parse_json(text, "an argument");
    }
    pid_ = process_.emplace(setup_, command, arguments).pid();
  }

  void restart() {
    if (setup_.context.is_stopping()) return;
    try {
      start();
      ++setup_.stats.restarts;
      setup_.stats.end_fault();
      setup_.log("is back");
    } catch (const Error& error) {
      retry_ns_ = now_ns() + to_ns(1);
      if (error.code() != ExitCode::interrupted) complain(error.what());
    }
  }

  void complain(const std::string& why) const {
    setup_.stats.begin_fault(why);
    setup_.log(why);
  }

  std::optional<Result> attempt(const Packet& packet) {
    try {
      return read_outputs(ask(packet), *packet.frame);
    } catch (const Json::exception& error) {
      complain(fmt::format("its outputs for frame {} cannot be read: {}", packet.frame->id,
                           error.what()));
    } catch (const Error& error) {
      if (error.code() != ExitCode::bad_input) process_.reset();
      complain(fmt::format("frame {}: {}", packet.frame->id, error.what()));
    }
    return {};
  }

  Json ask(const Packet& packet) {
    const Frame& frame = *packet.frame;
    Values values = sample_of(frame).inputs;
    if (frame.values) values.insert(frame.values->begin(), frame.values->end());
    if (packet.result) {
      for (const auto& [name, value] : packet.result->others) values[name] = value;
      if (!packet.result->depth.values.empty()) values[depth_value] = packet.result->depth;
    }
    const Size size = frame.image ? frame.size() : Size();
    Json message = {{"source", setup_.inputs.at(packet.input).source},
                    {"frame", frame.id},
                    {"captured_at_ns", frame.header.value_or(ros::Header()).stamp_ns()},
                    {"width", size.width},
                    {"height", size.height},
                    {"objects", packet.result ? objects_json(*packet.result) : Json::array()},
                    {"texts", Json::object()},
                    {"arrays", Json::array()}};
    for (const auto& [name, value] : values) {
      if (const auto* text = std::get_if<std::string>(&value)) {
        message["texts"][name] = *text;
      } else if (!std::holds_alternative<Objects>(value)) {
        message["arrays"].push_back(name);
      }
    }
    return process_.value().process(message, values);
  }

  Result read_outputs(const Json& outputs, const Frame& frame) const {
    Legend legend = legend_;
    Result result;
    for (const auto& [name, value] : outputs.items()) {
      if (name != objects_value && !contains(legend.outputs, name, &ValueSpec::name))
        throw InputError("it gave '{}', which is not in its gives", name);
    }
    for (const ValueSpec& output : legend_.outputs) {
      if (!outputs.contains(output.name)) throw InputError("it did not give '{}'", output.name);
      const Json& value = outputs[output.name];
      if (output.kind == ValueKind::objects) {
        result.objects = objects_from_json(value, frame.image ? frame.size() : Size(), legend);
      } else if (output.kind == ValueKind::text) {
        result.others[output.name] = value.get<std::string>();
      } else {
        result.others[output.name] = tensor_from_lists(output.name, value);
      }
    }
    result.legend = std::make_shared<const Legend>(std::move(legend));
    return result;
  }

  const NodeSetup& setup_;
  Legend legend_;
  std::optional<UserProcess> process_;
  std::atomic<pid_t> pid_ = 0;
  int64_t retry_ns_ = 0;
};

NodeType user_node(BlockType block) {
  block.parameters =
      block.parameters +
      ParameterSpecs{
          {"arguments", map_of(ValueType::text),
           "Its settings by name. A text that is valid JSON, such as 0.5 or \"[1, 2]\", is read as "
           "that.",
           Json::object()},
          {"gives", list_of(ValueType::text),
           "The names of its outputs: objects, text, or any other for a tensor.",
           Json::array({objects_value})},
          seconds_parameter(
              "timeout",
              "If a frame takes longer than this many seconds, the node is started again.", 5)};
  NodeType type = model_type<UserNode>(std::move(block));
  type.signature = user_signature;
  type.check = check_given_names;
  type.prepare = [](Parameters& parameters, Progress& progress) {
    const fs::path file = fetch_file(parse_resource(parameters.get<std::string>("path")), progress);
    open_file(file, O_RDONLY);
    parameters.set("path", fs::absolute(file));
  };
  return type;
}

}  // namespace

NodeType python_node() {
  return user_node({"Python",
                    "Calls your Python function for each frame, in a process of its own.",
                    {required_text("path", "The .py file.", ValueType::location),
                     {"function", ValueType::text, "The function's name.", "process"},
                     {"python", ValueType::text,
                      "The interpreter, with the packages that it needs.", "python3"}}});
}

NodeType plugin_node() {
  return user_node(
      {"Plugin",
       "Calls your C or C++ code for each frame, in a process of its own.",
       {required_text("path", "A shared library with the table of headroom/node_plugin.h.",
                      ValueType::location)}});
}

}  // namespace headroom::flow
