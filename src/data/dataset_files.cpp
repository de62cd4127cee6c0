#include "data/dataset_files.h"

#include "data/dataset.h"

namespace headroom {

FileSet files_of_dataset(const Block& dataset) {
  ReadLog log;
  type_of(dataset_types(), dataset).read(dataset.parameters, [&](const Sample& sample) {
    if (!sample.file.empty()) log.files.insert(sample.file);
    try {
      if (sample.truth) sample.truth({1, 1});
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the size is made up.
    }
    return true;
  });
  // A missing file is reported by whatever needs it.
  std::erase_if(log.files, [](const fs::path& file) { return !fs::is_regular_file(file); });
  return log.files;
}

}  // namespace headroom
