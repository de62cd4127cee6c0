#include "scenario/shorthand.h"

#include "core/plugin.h"
#include "core/text.h"
#include "dataset/guess.h"
#include "optimize/optimizers.h"
#include "optimize/target.h"
#include "scenario/job.h"

namespace headroom {

Override chain_override(const std::vector<std::string>& types, const std::string& origin) {
  Node list{.kind = Node::Kind::list, .where = origin};
  for (std::string type : types) {
    // "tvm" is TVMCompiler.
    for (const OptimizerType& known : optimizer_types()) {
      if (lower(type) == lower(known.format) || lower(type + "Compiler") == lower(known.name))
        type = known.name;
    }
    list.children.push_back({.kind = Node::Kind::map,
                             .where = origin,
                             .children = {{Node::Kind::scalar, "type", type, origin}}});
  }
  return {"optimizers", {}, list};
}

std::vector<Override> dataset_overrides(const Node& location, Content wanted) {
  std::pair<std::string, std::string> type = {"ImageFolderDataset", "dataset_root"};
  const std::string extension =
      lower(fs::path(parse_resource(location.text).file_name()).extension().string());
  if (wanted == Content::prompts || wanted == Content::text) {
    type.first = wanted == Content::text ? "TextDataset" : "PromptDataset";
  } else if (const auto guess =
                 wanted == Content::pictures ? guess_dataset(location.text) : std::nullopt) {
    type = *guess;
  } else if (extension == ".csv" || extension == ".tsv" || extension == ".txt") {
    type = {"CSVDataset", "labels"};
  }
  return {{"dataset", {}, {.where = location.where}},
          {"dataset", {"type"}, {Node::Kind::scalar, "", type.first, location.where}},
          {"dataset", {type.second}, location}};
}

std::vector<Override> usual_optimizers(const Scenario& scenario, Machine& machine) {
  constexpr const char* origin = "--optimize";
  const Parameters& platform = scenario.platform.parameters;
  const Catalog catalog = load_catalog(platform, machine.progress());
  if (const Text name = platform.find<std::string>("name")) {
    const std::vector<std::string>& preferred = catalog.named(*name).default_optimizer;
    if (!preferred.empty()) return {chain_override({preferred[0]}, origin)};
  }
  const Target target = machine.target_for(scenario.platform, scenario.device);
  if (!scenario.device.is_cuda()) return {chain_override({onnx_compiler}, origin)};
  // An engine is the fastest, but can only be built on the device.
  const bool has_tensorrt = machine.facts().has_plugin("tensorrt");
  const char* type = !target.native ? "TVMCompiler"
                     : has_tensorrt ? "TensorRTCompiler"
                                    : onnx_compiler;
  return {chain_override({type}, origin),
          {"optimizers", {"precision"}, parse_value("fp16", origin)}};
}

}  // namespace headroom
