// A folder for each class.
#include "data/folders.h"
#include "media/image/image.h"

namespace headroom {
namespace {

// Archives usually hold one folder, with the classes inside it.
fs::path without_wrapper(const fs::path& root) {
  auto top = entries_of(root);
  std::erase_if(top, [](const fs::path& entry) {
    return is_system_file(entry.filename()) ||
           !(fs::is_directory(entry) || has_image_extension(entry));
  });
  if (top.size() != 1 || !fs::is_directory(top[0])) return root;
  for (const auto& entry : fs::directory_iterator(top[0])) {
    if (has_image_extension(entry) && !is_system_file(entry.path().filename())) return root;
  }
  return top[0];
}

void read_image_folder(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path given = parameters.get<std::string>("dataset_root");
  const fs::path root = without_wrapper(given);
  for (const fs::path& folder : {given, inside_only_folder(given), root}) {
    if (const auto listed = labelled_by_file(folder)) return for_each_sample(*listed, visit);
  }
  for_each_sorted(root, [&](const fs::path& entry) {
    if (fs::is_directory(entry)) {
      return for_each_picture(entry, [&](const fs::path& file) {
        return visit({file.lexically_relative(root), file, entry.filename(), ""});
      });
    }
    if (has_image_extension(entry)) {
      throw InputError(
          "{} has no class: put each image in a folder named after its class, or list them in "
          "labels.csv",
          entry.string());
    }
    return true;
  });
}

}  // namespace

DatasetType image_folder_dataset() {
  return {{"ImageFolderDataset", "Images in a folder for each class, or beside a file of labels.",
           ParameterSpecs{root_parameter("The folder of classes, or an archive of it.")} +
               selection_parameters(1)},
          read_image_folder,
          fetch_root};
}

}  // namespace headroom
