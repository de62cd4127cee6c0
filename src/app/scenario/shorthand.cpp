#include "app/scenario/shorthand.h"

#include "app/scenario/source.h"
#include "base/resource/uri.h"
#include "base/text.h"
#include "optimize/optimizers.h"

namespace headroom {

Override chain_override(const Texts& types, const std::string& origin) {
  if (types == Texts{auto_optimizers})
    return {"optimizers", {}, {Node::Kind::scalar, "", auto_optimizers, origin}};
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

std::vector<Override> dataset_overrides(const Node& location, const TaskType& task) {
  const Content wanted = task.feeds_on;
  std::pair<std::string, std::string> type = {"ImageFolderDataset", "dataset_root"};
  const std::string extension = extension_of(parse_resource(location.text).file_name());
  if (!wanted.has_pictures) {
    type.first = wanted.usual_dataset;
  } else if (const auto guess = wanted == Content::pictures
                                    ? guess_dataset(location.text, task.preferred_dataset)
                                    : std::nullopt) {
    type = *guess;
  } else if (extension == ".csv" || extension == ".tsv" || extension == ".txt") {
    type = {"CSVDataset", "labels"};
  }
  return {{"dataset", {}, {.where = location.where}},
          {"dataset", {"type"}, {Node::Kind::scalar, "", type.first, location.where}},
          {"dataset", {type.second}, location}};
}

}  // namespace headroom
