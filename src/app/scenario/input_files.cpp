#include "app/scenario/input_files.h"

#include "base/resource/uri.h"
#include "base/text.h"
#include "data/dataset.h"
#include "optimize/graphs.h"
#include "record/values.h"
#include "tasks/original_model.h"

namespace headroom {
namespace {

// A run writes to these. The runtime's save_model_path counts as the scenario's model, if at all.
constexpr std::array output_parameters = {"predictions", "render", "compiled_model_path",
                                          "timing_cache", "save_model_path"};
// These may name a folder of samples. A dataset's own reader lists its folder.
constexpr std::array folder_parameters = {"path", "calibration"};
// A link may lead back to a folder above it.
constexpr int max_folder_depth = 32;

// Results may be written into the same folders, and are no part of the input.
bool is_sample_or_weights(const fs::path& file) {
  const std::string name = lower(file.filename().string());
  return has_image_extension(file) || name.ends_with(".npy") || name.ends_with(".mcap") ||
         may_be_part_of_model(file);
}

void add_folder(const fs::path& folder, int depth, FileSet& visited, FileSet& files) {
  std::error_code unreadable;
  if (depth > max_folder_depth || !visited.insert(fs::canonical(folder, unreadable)).second) return;
  for (const fs::path& entry : entries_of(folder)) {
    if (entry.filename().string().starts_with('.')) continue;
    if (fs::is_directory(entry, unreadable)) {
      add_folder(entry, depth + 1, visited, files);
    } else if (is_sample_or_weights(entry)) {
      files.insert(entry);
    }
  }
}

// Returns nothing for a text that is no location, such as a prompt.
std::optional<Resource> resource_in(const Json& value) {
  try {
    if (value.is_string()) return parse_resource(value.get<std::string>());
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
  }
  return {};
}

void add_named(const Json& value, bool may_be_folder, FileSet& files) {
  if (value.is_structured()) {
    for (const Json& item : value) add_named(item, may_be_folder, files);
  }
  const std::optional<Resource> resource = resource_in(value);
  if (!resource || resource->is_remote() || resource->path.empty()) return;
  std::error_code absent;
  const fs::path path = fs::absolute(resource->path).lexically_normal();
  if (fs::is_regular_file(path, absent)) {
    files.insert(path);
  } else if (FileSet visited; may_be_folder && fs::is_directory(path, absent)) {
    add_folder(path, 0, visited, files);
  }
}

FileSet files_named_by_blocks(const Scenario& scenario) {
  FileSet files;
  add_named(scenario.model_location, true, files);
  const Block& wrapper = scenario.model_wrapper;
  for (const std::string& name : model_parameters_of(wrapper))
    add_named(wrapper.parameters.get<Json>(name), true, files);
  Texts companions = model_hooks(wrapper).companions;
  for (const auto& [name, side] : side_setups(scenario)) {
    add_named(side.model_location, true, files);
    append(companions, model_hooks(side.model_wrapper).companions);
  }
  for (const fs::path& model : FileSet(files)) files.merge(companions_of(model, companions));
  for (const Block* block :
       {&scenario.platform, &scenario.model_wrapper, &scenario.runtime, &scenario.benchmark})
    files.merge(files_named_in(block->parameters));
  for (const Block& optimizer : scenario.optimizers)
    files.merge(files_named_in(optimizer.parameters));
  if (scenario.dataset) files.merge(files_named_in(scenario.dataset->parameters));
  return files;
}

// Its files would join the samples, or take the place of the true depth maps.
void refuse_writing_among(const fs::path& folder, const FileSet& samples) {
  std::error_code absent;
  for (const fs::path& file : samples) {
    const bool is_sample = has_image_extension(file) || file.extension() == ".npy";
    if ((is_sample && fs::equivalent(file.parent_path(), folder, absent)) ||
        (file.extension() == ".npy" && resolves_inside(file, folder)))
      throw InputError("that would write into {}, which holds the input {}; name another folder",
                       folder.string(), file.filename().string());
  }
}

}  // namespace

FileSet files_named_in(const Parameters& parameters) {
  FileSet files;
  for (const auto& [name, value] : parameters.json().items()) {
    if (!contains(output_parameters, name))
      add_named(value, contains(folder_parameters, name), files);
  }
  return files;
}

FileSet input_files(const Block& dataset) {
  FileSet files = files_named_in(dataset.parameters);
  const auto is_remote = [](const Json& value) {
    const std::optional<Resource> resource = resource_in(value);
    return resource && resource->is_remote();
  };
  const Json& values = dataset.parameters.json();
  if (!type_of(dataset_types(), dataset).read ||
      std::any_of(values.begin(), values.end(), is_remote))
    return files;
  try {
    Block prepared = dataset;
    if (prepared.parameters.declares("download_dataset"))
      prepared.parameters.set("download_dataset", false);
    Progress silent;
    {
      ReadLog log;
      prepare_dataset(prepared, silent);
      files.merge(log.files);
    }
    files.merge(files_named_in(prepared.parameters));
    files.merge(files_of_dataset(prepared));
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
  }
  return files;
}

FileSet input_files(const Scenario& scenario) {
  FileSet files = files_named_by_blocks(scenario);
  if (scenario.dataset) files.merge(input_files(*scenario.dataset));
  return files;
}

void refuse_replacing_inputs(const Scenario& scenario) {
  for (const char* name : {"predictions", "render"}) {
    const Text output = scenario.benchmark.parameters.find<std::string>(name);
    if (!output || !fs::exists(*output)) continue;
    FileSet inputs = input_files(scenario);
    refuse_replacing({*output}, [&] { return inputs; });
    if (fs::is_directory(*output)) refuse_writing_among(*output, inputs);
  }
  for (const Block& optimizer : scenario.optimizers) {
    if (const Text output = optimizer.parameters.find<std::string>("compiled_model_path"))
      refuse_replacing({*output}, [&] { return files_named_by_blocks(scenario); });
  }
}

}  // namespace headroom
