#include "app/flow/flow_file.h"

#include "app/flow/flow_outputs.h"
#include "app/flow/node_entry.h"
#include "app/kenning/types.h"
#include "app/scenario/limits.h"
#include "app/scenario/source.h"
#include "base/resource/uri.h"
#include "base/secrets.h"
#include "base/text.h"
#include "flow/engine/flow_monitor.h"
#include "flow/nodes/types.h"
#include "record/requirement.h"

namespace headroom::flow {
namespace {

constexpr size_t max_nodes = 64;

// A file that is a list is read as a map with that list as its `nodes`.
Node read_root(const std::string& path) {
  if (!is_scenario_file(path))
    throw InputError("a flow's name ends in .yml or .json, and {} does not", path);
  Node root = load_document(path);
  if (root.find("model_wrapper") != nullptr)
    root.fail("this is a scenario, not a flow; `headroom run` runs those");
  if (root.find("format_version") != nullptr)
    root.fail("this is a result, not a flow; `headroom report` reads those");
  if (root.kind == Node::Kind::list) {
    root.key = "nodes";
    root = Node{.kind = Node::Kind::map, .where = root.where, .children = {root}};
  }
  Texts keys = {"nodes", "platform"};
  for (const ParameterSpec& spec : flow_settings().parameters) keys.push_back(spec.name);
  root.expect_keys(keys, "a flow");
  const Node* nodes = root.find("nodes");
  if (nodes == nullptr || nodes->kind != Node::Kind::list || nodes->children.empty())
    root.fail("a flow needs a list of nodes");
  if (nodes->children.size() > max_nodes) nodes->fail("a flow has at most {} nodes", max_nodes);
  return root;
}

// `run`'s flags reach a flow as overrides of the benchmark.
Text setting_for(const Override& override) {
  if (override.block == "flow") return override.path.at(0);
  if (override.block == "report" && override.path.at(0) == "report_name") return "name";
  if (override.block != "benchmark") return {};
  const std::string& key = override.path.at(0);
  if (key == "device" || key == "duration" || key == "require") return key;
  if (key == "iterations") return "frames";
  override.value.fail("a flow has no {}", key);
}

void set_child(Node& map, const std::string& key, const Node& value) {
  Node& target = child_of(map, key, value.where) = value;
  target.key = key;
}

void replace_source(const std::string& location, std::vector<FileNode>& nodes) {
  const auto is_source = [](const FileNode& node) { return node.plan.type().role == Role::source; };
  if (const auto count = count_if(nodes, is_source); count != 1)
    throw InputError("--source replaces a flow's only source, and this has {}", count);
  FileNode& source = *find_where(nodes, is_source);
  source.plan.block = source_for(location);
  source.plan.written_type = source.plan.block.type;
  source.plan.dataset.reset();
  source.where = "--source";
}

void name_ros_node(const FlowChanges& changes, const Text& named_by_node, FlowFile& file) {
  ros::Names& names = file.ros_names;
  names.node =
      file.settings.find<std::string>("ros_node").value_or(named_by_node.value_or(names.node));
  names.space = file.settings.get<std::string>("ros_namespace");
  names.remaps = changes.ros_remaps;
  names.check();
  for (const FileNode& node : file.nodes) {
    const Block& block = node.plan.block;
    for (const char* key : {"topic", "camera_info", "result_topic", "service", "action"}) {
      if (block.type != "ROS2Bag" && block.parameters.find_if_declared<Json>(key))
        node.blame([&] { names.resolve(block.parameters.get<std::string>(key)); });
    }
  }
}

CheckResult check_node(const FileNode& node) {
  const NodeType& type = node.plan.type();
  Parameters parameters = node.plan.block.parameters;
  Progress silent;
  CheckResult result = node.scenario ? check_scenario(*node.scenario, silent) : CheckResult();
  if (node.plan.dataset)
    check_dataset(*node.plan.dataset, parameters.find<int64_t>("limit"), result, silent);
  check_output_files(node.plan);
  bool reads_files = false;
  for (const ParameterSpec& spec : type.parameters) {
    if (spec.type != ValueType::location || !parameters.has(spec.name)) continue;
    if (parse_resource(parameters.get<std::string>(spec.name)).is_remote()) {
      result.unchecked.push_back(
          fmt::format("its {}, since it would have to be downloaded", spec.name));
      return result;
    }
    reads_files = true;
  }
  if (reads_files) type.prepare(parameters, silent);
  return result;
}

}  // namespace

const BlockType& flow_settings() {
  using enum ValueType;
  static const BlockType type = {
      "flow",
      "The settings at the top of a flow's file, beside `nodes` and `platform`.",
      {{"name", text, "The report's title. By default the file's name."},
       {"isolation", text,
        "Models run in threads of one process, in a process each, or in those under MPS.",
        thread_isolation, one_of({thread_isolation, process_isolation, mps_isolation})},
       {"device", text, "cpu, cuda or cuda:N, for every model."},
       {"frames", integer, "Each source ends after this many frames.", at_least(1)},
       {"duration", number, "The flow ends this many seconds after its first frame.",
        between(0.001, 1e9)},
       {"require", list_of(text), "Limits on the Record, such as timing.p99_ms<33.", Json::array()},
       {"monitor", text, "Serve /healthz and /metrics at this port of loopback, or at HOST:PORT."},
       {"report_frames", integer, "The report shows this many frames with their results.", 4,
        between(0, 16)},
       {"ros_node", text, "The flow's name as a ROS 2 node. By default it is headroom."},
       {"ros_namespace", text, "The namespace of the flow's ROS 2 node.", "/"},
       {"mps_folder", text,
        "Where the MPS daemon listens, for other programs to join. By default a new folder."}}};
  return type;
}

void FileNode::blame(const std::function<void()>& work) const {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    throw Error(error.code(), fmt::format("{}: {}: {}", where, plan.name, error.what()));
  }
}

bool is_flow_file(const std::string& path) {
  return is_scenario_file(path) && is_flow(load_document(path));
}

FlowFile load_flow(const std::string& path, const FlowChanges& changes, Machine& machine) {
  Node root = read_root(path);
  std::vector<NodeEntry> entries = list_entries(*root.find("nodes"));
  ModelDefaults defaults{path, machine};
  for (const Override& override : changes.overrides) {
    if (auto* entry = find_in(entries, override.block, &NodeEntry::name)) {
      entry->apply(override);
    } else if (const Text key = setting_for(override)) {
      if (key == "require") {
        add_limits(child_of(root, *key, override.value.where), override.value);
      } else {
        set_child(root, *key, override.value);
      }
      if (key == "device") defaults.overrides.push_back({"benchmark", {*key}, override.value});
    } else {
      check_is_for_models(override, entries);
      defaults.overrides.push_back(override);
    }
  }

  FlowFile file;
  Node settings = root;
  std::erase_if(settings.children,
                [](const Node& node) { return node.key == "nodes" || node.key == "platform"; });
  file.settings = read_parameters(flow_settings().parameters, settings, "a flow");
  if (!file.settings.has("name")) file.settings.set("name", fs::path(path).stem());
  for (const Json& limit : file.settings.get<Json>("require"))
    Requirement{limit.get<std::string>()};
  if (file.settings.has("device")) parse_device(file.settings.get<std::string>("device"));
  if (const Text address = file.settings.find<std::string>("monitor"))
    parse_monitor_address(*address);
  if (const Node* platform = root.find("platform"))
    set_child(defaults.content, "platform", *platform);
  if (file.settings.has("device")) defaults.device = *root.find("device");
  std::vector<Override> of_platform = defaults.overrides;
  std::erase_if(of_platform, [](const Override& one) { return one.block != "platform"; });
  file.platform = ScenarioSource(path, of_platform, &defaults.content).read("platform", file.notes);

  Text named_by_node;
  for (const NodeEntry& entry : entries) {
    file.nodes.push_back(entry.read(defaults, file.notes));
    if (!named_by_node) named_by_node = kenning::ros_node_name(entry.text);
  }
  if (!changes.source.empty()) replace_source(changes.source, file.nodes);
  for (const FileNode& node : file.nodes) {
    if (const auto& check = node.plan.type().check)
      node.blame([&] { check(node.plan.block.parameters); });
  }
  wire(file.nodes);
  suit_models_to_flow(file.nodes);
  name_ros_node(changes, named_by_node, file);
  refuse_shared_files(path, file);
  return file;
}

CheckResult check_flow(const FlowFile& file) {
  check_limit_keys(file.settings.get<Texts>("require"));
  CheckResult result{.notes = file.notes,
                     .checked = {"how the nodes are wired"},
                     .unchecked = {"opening the sources and the sinks"}};
  for (const FileNode& node : file.nodes)
    node.blame([&] { result.add(check_node(node), node.plan.name); });
  return result;
}

Json resolved_json(const FlowFile& file) {
  Json json = file.settings.json();
  json["platform"] = {{"type", file.platform.type},
                      {"parameters", file.platform.parameters.json()}};
  for (const FileNode& node : file.nodes) {
    Json entry = {{"name", node.plan.name},
                  {"type", node.plan.block.type},
                  {"parameters", node.plan.block.parameters.json()},
                  {"inputs", Json::array()}};
    for (const size_t input : node.plan.inputs)
      entry["inputs"].push_back(file.nodes[input].plan.name);
    // It names the source whose frames it takes from a shared model.
    if (node.plan.sources.size() == 1 && any_of(node.plan.inputs, [&](size_t input) {
          return file.nodes[input].plan.sources.size() > 1;
        }))
      entry["inputs"].push_back(file.nodes[node.plan.sources[0]].plan.name);
    if (const std::optional<Block>& dataset = node.plan.dataset)
      entry["parameters"]["dataset"] = {{"type", dataset->type},
                                        {"parameters", dataset->parameters.json()}};
    if (node.scenario) {
      const Json scenario = resolved_json(*node.scenario);
      entry["parameters"]["device"] = to_string(node.scenario->device);
      for (const char* key : model_blocks) {
        if (scenario.contains(key)) entry["parameters"][key] = scenario[key];
      }
    }
    json["nodes"].push_back(std::move(entry));
  }
  return redact_json(json);
}

}  // namespace headroom::flow
