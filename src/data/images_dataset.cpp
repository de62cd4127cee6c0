// Pictures with no labels.
#include "data/folders.h"
#include "data/guess.h"
#include "data/picture_datasets.h"

namespace headroom {
namespace {

// It names the type of dataset that an archive or a repository turned out to hold.
constexpr const char* found_type = "found_type";

void read_images_dataset(const Parameters& parameters, const SampleVisitor& visit) {
  if (const auto type = parameters.find<std::string>(found_type))
    return type_of(dataset_types(), {*type, {}}).read(parameters, visit);
  const fs::path root = parameters.get<std::string>("dataset_root");
  if (fs::is_directory(root)) {
    for_each_picture(root, [&](const fs::path& file) { return visit(picture_sample(root, file)); });
  } else {
    visit(picture_sample(root.parent_path(), root));
  }
}

void prepare_images_dataset(Parameters& parameters, Progress& progress) {
  const fs::path given = parameters.get<std::string>("dataset_root");
  const fs::path root = fetch_root_or_file(parameters, progress);
  // Whoever names this type for a folder of their own has chosen to leave its labels out.
  if (fs::is_directory(given) || !fs::is_directory(root)) return;
  const std::string name = guess_dataset(root).value().first;
  if (name == "ImagesDataset") return;
  const DatasetType& type = *std::ranges::find(dataset_types(), name, &DatasetType::name);
  for (const ParameterSpec& spec : type.parameters) {
    if (!parameters.has(spec.name)) parameters.set(spec.name, spec.default_value);
  }
  parameters.set(found_type, name);
  type.prepare(parameters, progress);
}

}  // namespace

DatasetType images_dataset() {
  return {
      {"ImagesDataset", "Pictures with no labels, so with no quality figure.",
       ParameterSpecs{root_parameter("A folder of pictures, an archive of it, or one picture.")} +
           selection_parameters(1)},
      read_images_dataset,
      prepare_images_dataset,
      Content::pictures};
}

}  // namespace headroom
