#include "model/source/model_files.h"

#include "base/document.h"
#include "base/output_files.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "model/formats.h"
#include "model/gguf/gguf.h"
#include "model/onnx/onnx.h"

namespace headroom {
namespace {

Texts onnx_files(const Resource& repository, Progress& progress) {
  Texts models = files_in(repository, progress);
  if (!repository.is_repository()) {
    for (const fs::path& file : entries_of(repository.path / "onnx"))
      models.push_back("onnx" / file.filename());
  }
  std::erase_if(models, [](const std::string& file) {
    return !file.ends_with(".onnx") || !stays_inside(file);
  });
  return models;
}

// Returns each file's stem, or its path where another file has the same stem.
Texts shortest_names(const Texts& files) {
  const Texts stems = collect(files, [](const fs::path& file) { return file.stem().string(); });
  Texts names = files;
  for (size_t i = 0; i < files.size(); ++i) {
    if (std::ranges::count(stems, stems[i]) == 1 && !contains(stems[i], ".")) names[i] = stems[i];
  }
  return names;
}

Resource pick_model(const Resource& repository, Progress& progress) {
  const Texts models = onnx_files(repository, progress);
  if (models.empty())
    throw InputError("{} holds no ONNX model; export one, or name a file in it",
                     repository.display);
  for (const std::string& file : models) {
    if (models.size() > 1 && file != "model.onnx" && file != "onnx/model.onnx") continue;
    Resource model = repository.is_repository() ? repository.beside(file)
                                                : Resource{.path = repository.path / file};
    model.display = fs::path(repository.display) / file;
    model.sha256 = repository.sha256;
    return model;
  }
  throw InputError("{} holds several models; add one of them to the URI: {}", repository.display,
                   join(repository.is_repository() ? shortest_names(models) : models));
}

void add_graph(const Resource& resource, FetchedModel& model, Progress& progress) {
  const OnnxGraph graph = read_onnx(model.file);
  for (const auto& [name, size] : graph.external_data) {
    if (resource.is_remote()) fetch_beside(resource, name, progress);
  }
  check_external_data(graph, model.file);
  for (const auto& [name, size] : graph.external_data)
    add_part(model.file.parent_path() / name, name, model.info);
  model.info.parameter_count = graph.parameter_count;
  model.info.node_count = graph.node_count;
  if (graph.weight_type) model.info.weight_type = name_of(*graph.weight_type);
}

// Returns those of `names` that the folder has, and all that a model in Python may import.
std::set<fs::path> files_beside(const fs::path& model, const fs::path& folder, const Texts& names) {
  std::set<fs::path> files;
  if (model.extension() == ".py") files = python_sources(folder);
  for (const std::string& name : names) {
    if (fs::is_regular_file(folder / name)) files.insert(folder / name);
  }
  return files;
}

}  // namespace

std::string FetchedModel::hash() const {
  Json parts = {info.sha256, info.external_data_sha256, recipe.value("entry", Json())};
  if (recipe.contains("build")) parts.push_back(recipe["build"]);
  return sha256(dump_json(parts));
}

bool is_folder(const Resource& model) {
  return model.is_repository() || fs::is_directory(model.path);
}

Texts files_in(const Resource& folder, Progress& progress) {
  if (folder.is_repository()) return repository_files(folder, progress);
  Texts names;
  for (const fs::path& entry : entries_of(folder.path)) names.push_back(entry.filename());
  return names;
}

fs::path fetch_from(const Resource& folder, const std::string& name, Progress& progress) {
  return folder.is_repository() ? fetch_beside(folder, name, progress)
                                : fs::absolute(folder.path / name);
}

FetchedModel fetch_model(Resource resource, const std::string& format, Progress& progress) {
  if (resource.is_repository() || (format == onnx_format && is_folder(resource)))
    resource = pick_model(resource, progress);
  FetchedModel model{fetch_file(resource, progress),
                     {.source = resource.display, .format = format}};
  if (!fs::is_regular_file(model.file))
    throw InputError("the model {} is not a file", resource.display);
  progress.update("Reading " + resource.file_name(), {});
  try {
    if (format == onnx_format) add_graph(resource, model, progress);
  } catch (const InputError&) {
    // Otherwise a login page that came in its place would stay in the cache for good.
    if (resource.is_remote()) fs::remove(model.file);
    throw;
  }
  model.info.size_bytes += static_cast<int64_t>(fs::file_size(model.file));
  model.info.sha256 = sha256_of_file(model.file);
  return model;
}

Text model_named_by_stem(const std::string& location, Progress& progress) {
  const Resource named = parse_resource(location);
  const std::string stem = named.file_name();
  const size_t slash = location.rfind("/" + stem);
  if (!named.is_on_hub || named.is_repository() || contains(stem, ".") ||
      slash == std::string::npos)
    return {};
  const std::string home = location.substr(0, slash);
  const Resource repository = parse_resource(home);
  if (!repository.is_repository() || contains(repository_files(repository, progress), stem))
    return {};
  const Texts models = onnx_files(repository, progress);
  if (models.empty()) return {};
  const Texts names = shortest_names(models);
  if (!contains(names, stem))
    throw InputError("{} has no model '{}'; the nearest is {}, of: {}", repository.display, stem,
                     nearest(stem, names), join(names));
  return home + "/" + models[index_in(names, stem)] + location.substr(slash + 1 + stem.size());
}

bool holds_onnx_model(const Resource& repository, Progress& progress) {
  return !onnx_files(repository, progress).empty();
}

std::optional<fs::path> find_beside(const Resource& model, const std::string& name,
                                    Progress& progress) {
  fs::path file = (fs::is_directory(model.path) ? model.path : model.path.parent_path()) / name;
  try {
    if (model.is_remote()) file = fetch_beside(model, name, progress);
  } catch (const InputError&) {
    return {};
  }
  return fs::exists(file) ? std::optional(fs::absolute(file)) : std::nullopt;
}

std::set<fs::path> companions_of(const fs::path& model, Texts names) {
  for (std::string& name : names) {
    if (name.starts_with('*')) name.replace(0, 1, model.stem());
  }
  append(names, gguf_part_names(model.filename()));
  try {
    if (model.extension() == ".onnx") {
      for (const auto& [name, size] : read_onnx(model).external_data) names.push_back(name);
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the run says what is wrong.
  }
  names.insert(names.end(),
               {model.filename().string() + ".json", "config.json", "preprocessor_config.json"});
  return files_beside(model, model.parent_path(), names);
}

bool may_be_part_of_model(const fs::path& file) {
  constexpr std::array extensions = {".safetensors", ".bin",   ".pt",  ".pth", ".gguf",
                                     ".onnx",        ".model", ".txt", ".py"};
  const std::string name = lower(file.filename().string());
  if (name.ends_with(".json"))
    return any_of(std::array{"config", "index", "token", "vocab"},
                  [&](const char* part) { return contains(name, part); });
  return contains(extensions, fs::path(name).extension());
}

std::set<fs::path> FetchedModel::parts() const {
  const bool is_whole_folder = fs::is_directory(file);
  Texts names = is_whole_folder ? Texts{"config.json", "model_index.json"}
                                : Texts{file.filename().string() + ".json"};
  for (const auto& [name, hash] : info.external_data_sha256) names.push_back(name);
  return files_beside(file, is_whole_folder ? file : file.parent_path(), names);
}

void copy_output(const fs::path& source, const fs::path& target, Progress& progress) {
  const Text kept = write_output(target, [&](const fs::path& draft) {
    std::error_code error;
    fs::copy_file(source, draft, error);
    if (error) throw file_error("write", target, error.value());
  });
  if (kept) progress.note(*kept);
}

std::map<std::string, std::string> shapes_from_io_spec(const fs::path& model) {
  const fs::path file = model.string() + ".json";
  if (!fs::exists(file)) return {};
  const Node spec = load_document(file);
  const Node* inputs =
      spec.find("processed_input") != nullptr ? spec.find("processed_input") : spec.find("input");
  std::map<std::string, std::string> shapes;
  for (size_t index = 0; inputs != nullptr && index < inputs->children.size(); ++index) {
    const Node* shape = inputs->children[index].find("shape");
    if (shape == nullptr || shape->children.empty()) continue;
    Shape sizes;
    for (const Node& size : shape->children)
      sizes.push_back(parse_integer(size.text).value_or(dynamic_axis));
    if (sizes[0] == dynamic_axis) sizes[0] = 1;
    if (std::ranges::min(sizes) > 0) shapes[std::to_string(index)] = to_string(sizes);
  }
  return shapes;
}

}  // namespace headroom
