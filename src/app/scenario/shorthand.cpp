#include "app/scenario/shorthand.h"

#include "app/scenario/source.h"
#include "base/resource/uri.h"
#include "base/text.h"
#include "data/folders.h"
#include "media/image/image.h"
#include "optimize/optimizers.h"

namespace headroom {
namespace {

// Tells whether this is a picture, or a folder of pictures with no folders and no file of labels.
bool has_no_classes(const Resource& place) {
  if (place.is_remote() || !fs::is_directory(place.path))
    return has_image_extension(place.file_name());
  const auto entries = entries_of(place.path);
  const auto is_class = [](const fs::path& entry) {
    return fs::is_directory(entry) && !is_system_file(entry.filename());
  };
  return none_of(entries, is_class) && any_of(entries, has_image_extension) &&
         !labelled_by_file(place.path);
}

}  // namespace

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
  } else if (has_no_classes(parse_resource(location.text))) {
    type.first = "ImagesDataset";
  }
  return {{"dataset", {}, {.where = location.where}},
          {"dataset", {"type"}, {Node::Kind::scalar, "", type.first, location.where}},
          {"dataset", {type.second}, location}};
}

}  // namespace headroom
