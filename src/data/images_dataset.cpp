// Pictures with no labels.
#include "data/folders.h"

namespace headroom {
namespace {

void read_images_dataset(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  if (fs::is_directory(root)) {
    for_each_picture(root, [&](const fs::path& file) { return visit(picture_sample(root, file)); });
  } else {
    visit(picture_sample(root.parent_path(), root));
  }
}

// An archive or a repository may turn out to hold labels too.
Block resolve_images_dataset(Parameters parameters, Progress& progress) {
  const fs::path given = parameters.get<std::string>("dataset_root");
  const fs::path root = fetch_root_or_file(parameters, progress);
  // Whoever names this type for a folder of their own has chosen to leave its labels out.
  const bool may_have_labels = !fs::is_directory(given) && fs::is_directory(root);
  std::string name = may_have_labels ? guess_dataset(root).value().first : "ImagesDataset";
  if (may_have_labels && name == "ImagesDataset" && holds_label_maps(root))
    name = segmentation_dataset_name;
  Block found = block_with(type_of(dataset_types(), {name, {}}), parameters);
  if (name != "ImagesDataset") prepare_dataset(found, progress);
  return found;
}

}  // namespace

DatasetType images_dataset() {
  DatasetType type{
      {"ImagesDataset", "Pictures with no labels, so with no quality figure.",
       ParameterSpecs{root_parameter("A folder of pictures, an archive of it, or one picture.")} +
           selection_parameters(1)},
      read_images_dataset,
      {},
      Content::pictures};
  type.resolve = resolve_images_dataset;
  return type;
}

}  // namespace headroom
