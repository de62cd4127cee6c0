// `flow`, and `check` of a flow.
#include "app/flow/flow_outputs.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "record/serialize.h"

namespace headroom {
namespace {

// Remappings and parameters count. Log levels and the like are for rclcpp.
void read_ros_arguments(const Texts& arguments, flow::FlowChanges& changes) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& flag = arguments[i];
    if (flag == "--params-file")
      throw InputError("--params-file is not read; use --set NODE.PARAMETER=VALUE");
    const bool is_parameter = flag == "-p" || flag == "--param";
    if (!is_parameter && flag != "-r" && flag != "--remap") continue;
    const std::string rule = ++i < arguments.size() ? arguments[i] : "";
    const size_t sign = rule.find(":=");
    if (sign == std::string::npos) throw InputError("{} takes NAME:=VALUE, not '{}'", flag, rule);
    const std::string name = rule.substr(0, sign);
    const std::string value = rule.substr(sign + 2);
    if (is_parameter) {
      changes.overrides.push_back(parse_override(name + "=" + value));
    } else if (name == "__node" || name == "__name" || name == "__ns") {
      changes.overrides.push_back(
          parse_override((name == "__ns" ? "flow.ros_namespace=" : "flow.ros_node=") + value));
    } else {
      changes.ros_remaps[name] = value;
    }
  }
}

bool writes_standard_output(const flow::FlowFile& file) {
  return any_of(file.nodes, [](const flow::FileNode& node) {
    return node.plan.block.type == "JSONLines" &&
           node.plan.block.parameters.get<std::string>("path") == "-";
  });
}

}  // namespace

ExitCode flow_command(const FlowOptions& options, Console& console) {
  if (options.scenario.subject.empty())
    throw InputError("name a flow, as in `headroom flow flow.yml`");
  flow::FlowChanges changes{options.scenario.overrides(), options.source};
  if (!options.isolation.empty())
    changes.overrides.push_back(
        {"flow", {"isolation"}, {Node::Kind::scalar, "", options.isolation, "--isolation"}});
  read_ros_arguments(options.ros_arguments, changes);
  const auto testbed = make_testbed(options.scenario.testbed.address(), options.command, console);
  flow::FlowFile file = flow::load_flow(options.scenario.subject, changes, *testbed);
  for (const std::string& note : file.notes) console.note(note);
  if (!options.compare_isolation && writes_standard_output(file)) {
    if (options.json) throw InputError("--json and a JSONLines both write to standard output");
    console.give_up_output();
  }

  ResultFiles files = options.result_files(fresh_folder(file.settings.get<std::string>("name")));
  check_writable(files, {options.scenario.subject}, flow::files_read_by(file));
  const Outcome outcome =
      testbed->run_flow(std::move(file), options.compare_isolation,
                        [&](const Record& partial) { write_checkpoint(partial, files, console); });
  return deliver_outcome(outcome, options.json, files, console);
}

ExitCode check_flow_command(const ScenarioFlags& flags, bool json, Console& console) {
  const auto machine = machine_to_check(flags.testbed.address().is_remote(), console);
  const flow::FlowFile file = flow::load_flow(flags.subject, {flags.overrides()}, *machine);
  Texts names;
  for (const flow::FileNode& node : file.nodes) names.push_back(node.plan.name);
  const Record record{.kind = "scenario",
                      .name = file.settings.get<std::string>("name"),
                      .scenario = resolved_json(file)};
  return print_verdict(flags, "a flow of " + join(names), flow::check_flow(file),
                       json ? record : std::optional<Record>(), console);
}

}  // namespace headroom
