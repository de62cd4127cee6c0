#include "app/scenario/kinds.h"

#include "app/kenning/types.h"
#include "app/kenning/vocabulary.h"
#include "data/dataset.h"
#include "hardware/platform/catalog.h"
#include "measure/serving/settings.h"
#include "measure/settings.h"
#include "optimize/optimizers.h"
#include "runtime/registry.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

template <typename... Entries>
std::vector<const BlockType*> types_in(const Registry<Entries>&... registries) {
  std::vector<const BlockType*> types;
  const auto add = [&](const auto& registry) {
    for (const BlockType& type : registry) types.push_back(&type);
  };
  (add(registries), ...);
  return types;
}

const Registry<BlockType>& report_types() {
  static const Registry<BlockType> types = {
      {"MarkdownReport",
       "A report in Markdown and HTML.",
       {{"measurements", list_of(ValueType::text),
         "Where `test` writes the Record, and `report` reads it."},
        {"report_path", ValueType::text, "Where to write the Markdown. The HTML goes beside it."},
        {"report_name", ValueType::text, "The report's title."}}}};
  return types;
}

const Registry<BlockType>& inference_loop_types() {
  static const Registry<BlockType> types = {
      {"LocalSequentialInferenceLoop",
       "Scores the dataset on this machine.",
       {{"inference_limit", ValueType::integer, "Score at most this many samples.", at_least(1)}}}};
  return types;
}

bool lacks_a_model(const BlockType& preset) {
  return none_of(preset.parameters, [](const ParameterSpec& spec) {
    return (spec.name == "model_path" || spec.name == "architecture") &&
           !spec.default_value.is_null();
  });
}

Json block_schema(const BlockKind& kind) {
  Json forms = {{{"type", "null"}}};
  for (const BlockType* type : kind.types) {
    Json parameters = parameters_schema(kind.parameters_of(*type));
    if (kind.key == "model_wrapper" && lacks_a_model(*type))
      parameters["anyOf"] = {{{"required", {"model_path"}}}, {{"required", {"architecture"}}}};
    Json required = Json::array();
    if (type->name != kind.default_type && kind.key != "runtime") required.push_back("type");
    if (!parameters["required"].empty() || parameters.contains("anyOf"))
      required.push_back("parameters");
    forms.push_back(
        {{"description", type->summary},
         {"type", "object"},
         {"additionalProperties", false},
         {"required", required},
         {"properties",
          {{"type", {{"type", "string"}, {"pattern", fmt::format(R"((^|\.){}$)", type->name)}}},
           {"parameters", parameters}}}});
  }
  return {{"description", kind.summary}, {"anyOf", forms}};
}

}  // namespace

const BlockType* BlockKind::find(const std::string& name) const {
  const auto* found = find_in(types, name, &BlockType::name);
  return found != nullptr ? *found : nullptr;
}

ParameterSpecs BlockKind::parameters_of(const BlockType& type) const {
  return kenning::written_parameters(key, type);
}

const std::vector<BlockKind>& block_kinds() {
  static const std::vector<BlockKind> kinds = {
      {"platform", "The device to measure on.", types_in(platform_types()), "LocalPlatform"},
      {"dataset", "What to score the model on.", types_in(dataset_types()), ""},
      {"model_wrapper", "The model, and the preset that says how to feed and read it.",
       types_in(presets(), kenning::wrapper_types()), bare_model_preset},
      {"optimizers",
       "A list of steps that change the model. Each works on the result of the one before.",
       types_in(optimizer_types()), ""},
      {"runtime",
       "What runs the model. By default the last optimizer, or the file's extension, decides.",
       types_in(runtime_types()), ""},
      {"server", "A server of language models, to measure in the place of a model.",
       types_in(server_types()), "LanguageServer"},
      {"benchmark", "How to measure.", types_in(benchmark_types()), "Benchmark"},
      {"inference_loop", "How much of the dataset to score.", types_in(inference_loop_types()),
       "LocalSequentialInferenceLoop"},
      {"report", "Where the results go.", types_in(report_types()), "MarkdownReport"}};
  return kinds;
}

const BlockKind& block_kind(const std::string& key) {
  const auto* found = find_in(block_kinds(), key, &BlockKind::key);
  ensure(found != nullptr, "a known kind of block");
  return *found;
}

const BlockKind& node_kind() {
  static const BlockKind kind = {"nodes", "A flow's sources, models and sinks.",
                                 types_in(flow::node_types(), kenning::node_types()), ""};
  return kind;
}

Json scenario_schema() {
  Json properties = Json::object();
  for (const BlockKind& kind : block_kinds()) properties[kind.key] = block_schema(kind);
  properties["optimizers"] = {{"type", {"array", "null"}}, {"items", properties["optimizers"]}};
  properties["$schema"] = {{"type", "string"}};
  return {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
          {"title", "Headroom scenario"},
          {"type", "object"},
          {"additionalProperties", false},
          {"anyOf", {{{"required", {"model_wrapper"}}}, {{"required", {"server"}}}}},
          {"properties", properties}};
}

}  // namespace headroom
