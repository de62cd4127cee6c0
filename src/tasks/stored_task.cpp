#include "tasks/stored_task.h"

#include "base/document.h"
#include "base/output_files.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

fs::path task_file(const fs::path& model) {
  return fs::path(model).concat(stored_task_suffix) / "task.json";
}

// The others say where the original is, or allow code to run, which only the user may do.
bool is_stored(const Block& wrapper, const std::string& name) {
  return name == "architecture" || name == "graphs" ||
         (contains(task_of(wrapper).parameters, name, &ParameterSpec::name) &&
          !contains(model_hooks(wrapper).model_parameters, name));
}

void copy_tree(const fs::path& source, const fs::path& target, Progress& progress) {
  if (!fs::is_directory(source)) return copy_output(source, target, progress);
  for (const fs::path& entry : entries_of(source))
    copy_tree(entry, target / entry.filename(), progress);
}

// Returns what the copy's path adds to the model's.
std::string store_file(const std::string& location, const fs::path& model,
                       const std::string& folder, Progress& progress) {
  const fs::path file = fetch_file(parse_resource(location), progress);
  std::string suffix = fs::path(stored_task_suffix) / folder / file.filename();
  copy_tree(file, fs::path(model).concat(suffix), progress);
  return suffix;
}

// The folder may be a stranger's, so it leads to no file outside the model's own folders.
fs::path stored_file(const fs::path& model, const std::string& suffix) {
  const std::string folder = suffix.substr(0, suffix.find('/'));
  if ((folder != stored_task_suffix && folder != ".graphs") || !stays_inside(suffix))
    throw InputError("it names '{}', which is outside the model's folders", suffix);
  fs::path file = fs::absolute(model).concat(suffix);
  if (!fs::exists(file)) throw InputError("{} is missing; copy it with the model", file.string());
  return file;
}

Recognition read_stored_task(const Json& stored, const fs::path& model) {
  const Block wrapper = preset_block(stored.at("type"));
  Json parameters = stored.at("parameters");
  for (const auto& [name, value] : parameters.items()) {
    if (!is_stored(wrapper, name)) throw InputError("it may not set '{}'", name);
    if (name != "graphs" && !contains(file_parameters_of(wrapper), name)) continue;
    // A single value iterates as a list of one.
    for (Json& location : value) {
      const std::string extension = extension_of(location.get<std::string>());
      // Other formats may hold code, which the user has not allowed by naming this model.
      if (name == "graphs" && extension != ".onnx" && extension != extension_of(model))
        throw InputError("it names a graph that is neither ONNX nor of the model's format");
      location = stored_file(model, location);
    }
  }
  return {wrapper.type,
          fmt::format("an optimized model for {}, whose settings are beside it",
                      replace_all(task_of(wrapper).name, "_", " ")),
          parameters};
}

}  // namespace

void store_task(const fs::path& model, const Block& wrapper,
                const std::map<std::string, std::string>& graphs, Progress& progress) {
  Json parameters = Json::object();
  for (const auto& [name, value] : wrapper.parameters.json().items()) {
    if (!value.is_null() && is_stored(wrapper, name)) parameters[name] = value;
  }
  for (const std::string& name : file_parameters_of(wrapper)) {
    if (!parameters.contains(name)) continue;
    int count = 0;
    for (Json& location : parameters[name]) {
      const std::string folder = count++ == 0 ? name : fmt::format("{}.{}", name, count);
      location = store_file(location, model, folder, progress);
    }
  }
  parameters["graphs"] = graphs;
  const Json stored = {
      {"type", wrapper.type}, {"model_sha256", sha256_of_file(model)}, {"parameters", parameters}};
  write_output(task_file(model),
               [&](const fs::path& draft) { write_atomically(draft, stored.dump(2) + '\n'); });
}

std::optional<Recognition> stored_task(const fs::path& model, Progress& progress) {
  const fs::path file = task_file(model);
  std::error_code unreadable;
  if (!fs::is_regular_file(file, unreadable) || !fs::is_regular_file(model)) return {};
  const Json stored = load_json(file);
  try {
    if (stored.at("model_sha256") == sha256_of_file(model)) return read_stored_task(stored, model);
  } catch (const InputError& error) {
    throw InputError("cannot use {}: {}", file.string(), error.what());
  } catch (const Json::exception& error) {
    throw InputError("{} is damaged: {}", file.string(), error.what());
  }
  progress.note(fmt::format("{} was written for another file than this {}, so it is not read.",
                            file.string(), model.filename().string()));
  return {};
}

}  // namespace headroom
