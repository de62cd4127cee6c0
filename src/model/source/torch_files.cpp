// Finds the files of a model that only PyTorch's Python can open.
#include "base/json_fields.h"
#include "base/mapping.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "model/formats.h"
#include "model/source/model_files.h"
#include "model/source/model_folder.h"

namespace headroom {
namespace {

constexpr size_t max_source_entries = 20'000;

// Repositories hold the same weights in several forms, of which one is enough.
Texts weight_files(Texts files) {
  const auto is_safe = [](const std::string& file) { return file.ends_with(".safetensors"); };
  std::erase_if(files, [](const std::string& file) { return contains(file, "/"); });
  const bool has_safe = any_of(files, is_safe);
  std::erase_if(files, [&](const std::string& file) {
    return has_safe ? !is_safe(file)
                    : !file.starts_with("pytorch_model") || !file.ends_with(".bin");
  });
  return files;
}

Texts needed_files(const Resource& folder, Texts companions, Progress& progress) {
  const Texts files = files_in(folder, progress);
  if (contains(files, "model_index.json"))
    throw InputError("{} is a diffusers pipeline; add --preset SDXL or FLUX1Schnell",
                     folder.display);
  if (!holds_torch_model(folder, progress)) {
    throw InputError(
        "{} holds no ONNX model, nor the config.json and weights of timm or transformers; name a "
        "model's file in it",
        folder.display);
  }
  Texts needed = weight_files(files);
  append(companions, Texts{"preprocessor_config.json", "model.safetensors.index.json",
                           "pytorch_model.bin.index.json"});
  for (const std::string& name : companions) {
    const bool is_there =
        folder.is_repository() ? contains(files, name) : fs::is_regular_file(folder.path / name);
    if (is_there && !contains(needed, name) && name != hub_config_file) needed.push_back(name);
  }
  return needed;
}

FetchedModel fetch_folder_model(const Resource& resource, const Texts& companions,
                                Progress& progress) {
  FetchedModel model{{}, {.source = resource.display, .format = pytorch_format}};
  for (const std::string& name : needed_files(resource, companions, progress))
    add_part(fetch_from(resource, name, progress), name, model.info);
  const fs::path config = fetch_from(resource, hub_config_file, progress);
  model.file = config.parent_path();
  model.info.sha256 = sha256_of_file(config);
  model.info.size_bytes += static_cast<int64_t>(fs::file_size(config));
  return model;
}

// Fetches only what says how to build the model.
FetchedModel without_weights(const Resource& resource, const Parameters& wrapper,
                             Progress& progress) {
  if (resource.path.empty() && !resource.is_remote()) {
    const auto name = wrapper.get<std::string>("architecture");
    return {{}, {.source = name, .format = pytorch_format, .sha256 = sha256(name)}};
  }
  if (resource.file_name().ends_with(".py")) return fetch_model(resource, pytorch_format, progress);
  if (!is_folder(resource))
    throw InputError("{} holds its weights, so they cannot be random", resource.display);
  const fs::path config = fetch_from(resource, hub_config_file, progress);
  return {config.parent_path(),
          {.source = resource.display, .format = pytorch_format, .sha256 = sha256_of_file(config)}};
}

std::string hash_sources(const fs::path& folder) {
  std::string all;
  for (const fs::path& path : python_sources(folder))
    all += path.lexically_relative(folder).string() + sha256_of_file(path);
  return sha256(all);
}

}  // namespace

std::set<fs::path> python_sources(const fs::path& folder) {
  std::set<fs::path> sources;
  size_t seen = 0;
  for (auto entry =
           fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied);
       entry != end(entry) && ++seen < max_source_entries; ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.') || fs::exists(path / "pyvenv.cfg"))
      entry.disable_recursion_pending();
    if (path.extension() == ".py" && entry->is_regular_file()) sources.insert(path);
  }
  return sources;
}

bool holds_torch_model(const Resource& folder, Progress& progress) {
  const Texts files = files_in(folder, progress);
  return contains(files, hub_config_file) && !weight_files(files).empty();
}

void add_part(const fs::path& file, const std::string& name, ModelInfo& info) {
  info.external_data_sha256[name] = sha256_of_file(file);
  info.size_bytes += static_cast<int64_t>(fs::file_size(file));
}

bool is_pickle(const fs::path& file) {
  if (!fs::is_regular_file(file)) return false;
  const Mapping mapping = Mapping::read_only(file);
  const std::string_view bytes = mapping.view();
  // A zip file's list of entries is at its end.
  const std::string_view end = bytes.substr(bytes.size() - std::min(bytes.size(), 4 * mebibyte));
  return bytes.starts_with("\x80\x02") ||
         (contains(end, "PK\x05\x06") && contains(end, "data.pkl") &&
          !contains(end, "constants.pkl"));
}

FetchedModel fetch_torch_model(const Resource& resource, const Parameters& wrapper,
                               const std::string& graph, const Texts& companions,
                               Progress& progress) {
  const bool trusts_code = wrapper.find<bool>("trust_remote_code") == true;
  const bool is_random = wrapper.find<bool>("random_weights") == true;
  FetchedModel model = is_random             ? without_weights(resource, wrapper, progress)
                       : is_folder(resource) ? fetch_folder_model(resource, companions, progress)
                                             : fetch_model(resource, pytorch_format, progress);
  if (trusts_code && is_folder(resource) && !model.file.empty()) {
    for (const std::string& name : files_in(resource, progress)) {
      if (name.ends_with(".py")) add_part(fetch_from(resource, name, progress), name, model.info);
    }
  }
  Text weights = is_random ? Text() : wrapper.find<std::string>("weights_path");
  if (weights) {
    weights = fetch_file(parse_resource(*weights), progress);
    add_part(*weights, "weights", model.info);
  }
  if (model.file.extension() == ".py")
    model.info.external_data_sha256["*.py"] = hash_sources(model.file.parent_path());
  model.recipe = {{"entry", wrapper.get<Json>("entry")},
                  {"weights_path", fields::encode(weights)},
                  {"trust_pickle", wrapper.find<bool>("trust_pickle").value_or(false)}};
  if (trusts_code) model.recipe["trust_remote_code"] = true;
  if (is_random || wrapper.has("architecture")) {
    model.recipe["build"]["graph"] = graph;
    for (const char* name : {"architecture", "random_weights", "stand_in", "input_size"})
      model.recipe["build"][name] = wrapper.json().value(name, Json());
  }
  return model;
}

}  // namespace headroom
