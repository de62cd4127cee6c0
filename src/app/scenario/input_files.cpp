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
  if (scenario.server) files.merge(files_named_in(scenario.server->parameters));
  return files;
}

// Its files would join the samples, or take the place of the true depth maps.
void refuse_writing_among(const fs::path& folder, const fs::path& input) {
  std::error_code absent;
  const bool is_sample = has_image_extension(input) || input.extension() == ".npy";
  if ((is_sample && fs::equivalent(input.parent_path(), folder, absent)) ||
      (input.extension() == ".npy" && resolves_inside(input, folder)))
    throw InputError("that would write into {}, which holds the input {}; name another folder",
                     folder.string(), input.filename().string());
}

void list_dataset(const Block& dataset, const FileVisitor& visit) {
  std::ranges::for_each(files_named_in(dataset.parameters), visit);
  const auto is_remote = [](const Json& value) {
    const std::optional<Resource> resource = resource_in(value);
    return resource && resource->is_remote();
  };
  const Json& values = dataset.parameters.json();
  if (!type_of(dataset_types(), dataset).read ||
      std::any_of(values.begin(), values.end(), is_remote))
    return;
  // The dataset's errors are told by whatever reads it, but the visitor's must get through.
  bool is_visiting = false;
  const FileVisitor tracked = [&](const fs::path& file) {
    is_visiting = true;
    visit(file);
    is_visiting = false;
  };
  try {
    Block prepared = dataset;
    if (prepared.parameters.declares("download_dataset"))
      prepared.parameters.set("download_dataset", false);
    Progress silent;
    {
      ReadLog log;
      prepare_dataset(prepared, silent);
      std::ranges::for_each(std::exchange(log.files, {}), tracked);
    }
    std::ranges::for_each(files_named_in(prepared.parameters), tracked);
    for_each_file(prepared, tracked);
  } catch (const Error& error) {
    if (is_visiting || error.code() == ExitCode::interrupted) throw;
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

FileLister input_files(const Block& dataset) {
  return std::bind_front(list_dataset, std::cref(dataset));
}

FileLister input_files(const Scenario& scenario) {
  return [&scenario](const FileVisitor& visit) {
    std::ranges::for_each(files_named_by_blocks(scenario), visit);
    if (scenario.dataset) list_dataset(*scenario.dataset, visit);
  };
}

void refuse_replacing_inputs(const Scenario& scenario) {
  for (const char* name : {"predictions", "render"}) {
    const Text output = scenario.benchmark.parameters.find<std::string>(name);
    if (!output) continue;
    refuse_replacing({*output}, {}, input_files(scenario));
    if (fs::is_directory(*output))
      input_files(scenario)(std::bind_front(refuse_writing_among, fs::path(*output)));
  }
  for (const Block& optimizer : scenario.optimizers) {
    const Text output = optimizer.parameters.find<std::string>("compiled_model_path");
    if (output && fs::exists(*output)) refuse_replacing({*output}, files_named_by_blocks(scenario));
  }
}

}  // namespace headroom
