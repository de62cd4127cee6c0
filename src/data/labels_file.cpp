
// A folder of pictures may hold a file that labels them, and then its subfolders are not classes.
#include "base/text.h"
#include "data/folders.h"

namespace headroom {
namespace {

// A folder with more text files than this has one for each picture.
constexpr size_t max_tables = 64;

// A lower rank is likelier to list the pictures that are meant for scoring.
size_t rank_of(const fs::path& file) {
  const std::string stem = lower(file.stem().string());
  const Texts likely = {"labels", "metadata", "val", "test"};
  return std::ranges::find_if(likely,
                              [&](const std::string& name) {
                                return stem == name || (name == "val" && stem.starts_with(name));
                              }) -
         likely.begin();
}

}  // namespace

std::optional<Block> labelled_by_file(const fs::path& folder) {
  std::vector<fs::path> tables;
  size_t tried = 0;
  for_each_sorted(folder, [&](const fs::path& entry) {
    const std::string extension = extension_of(entry);
    const bool is_table = extension == ".csv" || extension == ".tsv";
    if (!fs::is_regular_file(entry) || (!is_table && (extension != ".txt" || ++tried > max_tables)))
      return true;
    // A table of this name is read whatever it holds, so that a mistake in it is told.
    if ((is_table && rank_of(entry) == 0) || is_label_table(entry)) tables.push_back(entry);
    return true;
  });
  if (tables.empty()) {
    if (fs::exists(folder / "labels.json") && fs::is_directory(folder / "images"))
      return dataset_at(imagenet_dataset(), folder);
    if (fs::exists(folder / "annotations/list.txt")) return dataset_at(pet_dataset(), folder);
    return {};
  }
  std::ranges::stable_sort(tables, {}, rank_of);
  if (tables.size() > 1 && rank_of(tables[0]) == rank_of(tables[1])) {
    throw InputError("{} and {} both label pictures; name one of them with --dataset",
                     tables[0].string(), tables[1].filename().string());
  }
  Block dataset = dataset_at(csv_dataset(), folder);
  dataset.parameters.set("labels", tables[0]);
  return dataset;
}

}  // namespace headroom
