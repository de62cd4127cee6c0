// Every flag that changes a scenario is shorthand for an override.
#include "app/scenario/shorthand.h"
#include "app/scenario/source.h"
#include "base/text.h"
#include "cli/commands.h"
#include "measure/serving/settings.h"
#include "measure/settings.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

Node scalar(const std::string& text, const std::string& flag) {
  return {.kind = Node::Kind::scalar, .text = text, .where = flag};
}

Node list(const Texts& items, const std::string& flag) {
  Node node{.kind = Node::Kind::list, .where = flag};
  for (const std::string& item : items) node.children.push_back(scalar(item, flag));
  return node;
}

void add_flag(const char* block, const ParameterSpec& spec, const std::string& flag,
              const Texts& values, std::vector<Override>& overrides) {
  if (spec.arity == Arity::one) {
    overrides.push_back({block, {spec.name}, scalar(values.back(), flag)});
  } else if (spec.arity == Arity::list) {
    const Texts items = spec.type == ValueType::text ? values : split(join(values, ","), ',');
    overrides.push_back({block, {spec.name}, list(items, flag)});
  } else {
    // NAME=VALUE, or a value alone for the input at that position. A URL's '=' names nothing.
    size_t position = 0;
    for (const std::string& value : values) {
      const size_t equals = value.find('=');
      const bool named = equals < value.find("://") && equals < value.find('#');
      overrides.push_back(
          {block,
           {spec.name, named ? value.substr(0, equals) : std::to_string(position++)},
           scalar(named ? value.substr(equals + 1) : value, flag)});
    }
  }
}

// Such a model is not converted: its runtime loads it in the precision.
bool draws_from_prompts(const ScenarioFlags& flags) {
  Node type;
  if (is_scenario_file(flags.subject)) {
    const Node root = load_document(flags.subject);
    const Node* wrapper = root.find("model_wrapper");
    if (wrapper != nullptr && wrapper->find("type") != nullptr) type = *wrapper->find("type");
  }
  for (const Override& override : flags.overrides()) {
    if (override.block == "model_wrapper" && override.path == Texts{"type"}) type = override.value;
  }
  const auto* preset = find_in(presets(), type.text, &Preset::name);
  return preset != nullptr && preset->task->feeds_on == Content::prompts;
}

}  // namespace

Number read_share(const std::string& text, const char* flag) {
  if (text.empty()) return {};
  const Number percent = parse_number(
      trim(std::string_view(text).substr(0, text.size() - (text.ends_with('%') ? 1 : 0))));
  if (!percent || *percent < 0 || *percent > 1000)
    throw InputError("{} takes a percentage, as in 5%, and not '{}'", flag, text);
  if (!text.ends_with('%') && *percent > 0 && *percent < 1)
    throw InputError("{} {} may mean {}% or {:g}%; write the % sign", flag, text, text,
                     100 * *percent);
  return *percent / 100;
}

Texts TestbedFlags::launcher_words() const {
  return launcher ? split_launcher(*launcher) : Texts();
}

Address TestbedFlags::address() const {
  if (targets.size() > 1)
    throw InputError("several targets need a suite; docs/guides/remote.md shows one");
  Address address{targets.empty() ? "" : targets[0], launcher_words()};
  address.check();
  return address;
}

void TestbedFlags::refuse(const char* what) const {
  if (!targets.empty() || launcher)
    throw InputError("{} measures nothing, so it takes no target or launcher", what);
}

void SuiteFlags::refuse() const {
  if (!only.empty()) throw InputError("--only picks rows of a suite, and this is none");
  for (const auto& [flag, is_given] : {std::pair("--jobs", jobs.has_value()),
                                       {"--set-power-modes", may_set_modes},
                                       {"--baseline", !baseline.empty()},
                                       {"--fail-if-slower", !fail_if_slower.empty()},
                                       {"--fail-if-worse", !fail_if_worse.empty()}}) {
    if (is_given) throw InputError("{} is for a suite, and this is none", flag);
  }
}

std::string flag_name(std::string parameter) {
  std::ranges::replace(parameter, '_', '-');
  return "--" + parameter;
}

std::string server_flag_name(const std::string& parameter) {
  const std::map<std::string, std::string> names = {
      {"url", "--server"}, {"model", "--served-model"}, {"command", "--"}};
  return names.contains(parameter) ? names.at(parameter) : flag_name(parameter);
}

std::vector<Override> ScenarioFlags::overrides() const {
  std::vector<Override> all;
  if (!optimizers.empty()) all.push_back(chain_override(optimizers, "--optimize"));
  const auto add = [&](const char* block, const char* parameter, const std::string& value,
                       const char* flag) {
    if (!value.empty()) all.push_back({block, {parameter}, scalar(value, flag)});
  };
  for (const ParameterSpec& spec : benchmark_types()[0].parameters) {
    if (benchmark.contains(spec.name) && !benchmark.at(spec.name).empty())
      add_flag("benchmark", spec, flag_name(spec.name), benchmark.at(spec.name), all);
  }
  for (const ParameterSpec& spec : server_types()[0].parameters) {
    if (server.contains(spec.name))
      add_flag("server", spec, server_flag_name(spec.name), server.at(spec.name), all);
  }
  if (!dataset.empty()) all.push_back({dataset_flag, {}, scalar(dataset, dataset_flag)});
  add("model_wrapper", "random_weights", random_weights ? "true" : "", "--random-weights");
  add("model_wrapper", "stand_in", stand_in ? "true" : "", "--stand-in");
  add(precision_flag, "precision", precision, precision_flag);
  add("model_wrapper", "type", preset, "--preset");
  const bool is_remote = !testbed.targets.empty() || testbed.launcher;
  if (is_remote && names_server(subject)) all.push_back({"protocol", {}, {.where = "--target"}});
  if (platform == "host") {
    for (const char* name : {"name", "mode"})
      all.push_back({"platform", {name}, {.where = "--platform"}});
  } else {
    add("platform", "name", platform, "--platform");
  }
  add("platform", "mode", mode, "--mode");
  if (!platform_files.empty())
    all.push_back({"platform", {"platforms_definitions"}, list(platform_files, "--platform-file")});
  if (!measurements.empty())
    all.push_back({"report", {"measurements"}, list(measurements, "--measurements")});
  add("report", "report_path", report_path, "--report-path");
  add("report", "report_name", report_name, "--report-name");
  std::ranges::transform(sets, std::back_inserter(all), parse_override);
  // Cleared by a flag, the platform would be this machine's CPU if this machine has no GPU.
  for (Override& override : all) {
    if (is_remote && override.block == "platform") override.value.where.insert(0, "the flag ");
  }
  return all;
}

std::vector<Override> scenario_overrides(const ScenarioFlags& flags) {
  std::vector<Override> all = flags.overrides();
  if (flags.precision.empty() || !draws_from_prompts(flags)) return all;
  for (Override& override : all) {
    if (override.block == precision_flag) override = {"runtime", {"precision"}, override.value};
  }
  return all;
}

}  // namespace headroom
