#include "measure/sample_files.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "data/folders.h"
#include "data/npy.h"
#include "media/image/image.h"
#include "tasks/presets.h"

namespace headroom {

std::vector<fs::path> list_samples(const fs::path& folder, bool images) {
  return files_under(folder, [&](const fs::path& file) {
    return images ? has_image_extension(file) : file.extension() == ".npy";
  });
}

std::vector<std::vector<Tensor>> load_batches(std::span<const fs::path> files,
                                              const std::vector<Tensor>& inputs, size_t most) {
  std::vector<Tensor> stored;
  size_t count = 1;
  for (const Tensor& input : inputs) {
    const fs::path& file = files[stored.size()];
    const Tensor& tensor = stored.emplace_back(load_npy(file).copy_as(input.type));
    const auto but_first = std::views::drop(1);
    if (tensor.size() == 0 ||
        !std::ranges::equal(tensor.shape | but_first, input.shape | but_first)) {
      throw InputError("{} is {}, and the input '{}' is fed {}", file.string(),
                       to_string(tensor.shape), input.name, to_string(input.shape));
    }
    count = std::max<size_t>(count, (tensor.size() + input.size() - 1) / input.size());
  }
  std::vector<std::vector<Tensor>> batches(std::min(count, most));
  for (size_t number = 0; number < batches.size(); ++number) {
    for (const Tensor& input : inputs) {
      const Tensor& rows = stored[batches[number].size()];
      const Tensor& batch = batches[number].emplace_back(input.copy_as(input.type));
      for (size_t at = 0, size = batch.byte_size(), all = rows.byte_size(); at < size; ++at)
        batch.data[at] = rows.data[(number * size + at) % all];
    }
  }
  return batches;
}

std::optional<Block> calibration_dataset(const Block& model_wrapper, const std::string& location,
                                         Progress& progress) {
  const Content content = task_of(model_wrapper).feeds_on;
  if (content.has_pictures) return {};
  const DatasetType& type = *find_in(dataset_types(), content.usual_dataset, &DatasetType::name);
  Block dataset = dataset_at(type, location);
  const fs::path local = fetch_root_or_file(dataset.parameters, progress);
  if (fs::is_directory(local) && !list_samples(local, false).empty()) return {};
  prepare_dataset(dataset, progress);
  return dataset;
}

}  // namespace headroom
