#include "model/source/model_files.h"

#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/text.h"
#include "model/formats.h"
#include "model/onnx/onnx.h"
#include "model/source/torch_files.h"
#include "tasks/detection/ultralytics_export.h"
#include "tasks/text_generation/language_model.h"
#include "tasks/text_to_image/diffusion_model.h"

namespace headroom {
namespace {

std::vector<std::string> onnx_files(const Resource& repository, Progress& progress) {
  std::vector<std::string> models = repository_files(repository, progress);
  std::erase_if(models, [](const std::string& file) {
    return !file.ends_with(".onnx") || !stays_inside(file);
  });
  return models;
}

Resource pick_model(const Resource& repository, Progress& progress) {
  const std::vector<std::string> models = onnx_files(repository, progress);
  if (models.empty())
    throw InputError("{} holds no ONNX model; export one, or name a file in it",
                     repository.display);
  for (const std::string& file : models) {
    if (models.size() > 1 && file != "model.onnx" && file != "onnx/model.onnx") continue;
    Resource model = repository.beside(file);
    model.display = repository.display + "/" + file;
    model.sha256 = repository.sha256;
    return model;
  }
  throw InputError("{} holds several models; add one of them to the URI: {}", repository.display,
                   join(models));
}

void add_graph(const Resource& resource, FetchedModel& model, Progress& progress) {
  const OnnxGraph graph = read_onnx(model.file);
  for (const auto& [name, size] : graph.external_data) {
    if (resource.is_remote()) fetch_beside(resource, name, progress);
  }
  check_external_data(graph, model.file);
  for (const auto& [name, size] : graph.external_data) {
    const fs::path file = model.file.parent_path() / name;
    model.info.external_data_sha256[name] = sha256_of_file(file);
    model.info.size_bytes += static_cast<int64_t>(fs::file_size(file));
  }
  model.info.parameter_count = graph.parameter_count;
  model.info.node_count = graph.node_count;
  if (graph.weight_type) model.info.weight_type = name_of(*graph.weight_type);
}

}  // namespace

std::string FetchedModel::hash() const {
  Json parts = {info.sha256, info.external_data_sha256, recipe.value("entry", Json())};
  if (recipe.contains("build")) parts.push_back(recipe["build"]);
  return sha256(dump_json(parts));
}

FetchedModel fetch_model(Resource resource, const std::string& format, Progress& progress) {
  if (resource.is_repository()) resource = pick_model(resource, progress);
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

FetchedModel fetch_original(const Scenario& scenario, Progress& progress) {
  if (scenario.model_format == gguf_format) return fetch_language_model(scenario, progress);
  if (scenario.model_format == diffusers_format) return fetch_text_to_image(scenario, progress);
  const Resource resource = parse_resource(scenario.model_location);
  const Parameters& wrapper = scenario.model_wrapper.parameters;
  const std::string& format = scenario.model_format;
  if (has_random_weights(scenario) && format != pytorch_format &&
      wrapper.find<std::string>("model_path") == scenario.model_location &&
      !wrapper.has("architecture"))
    throw InputError(
        "{} holds its weights; --random-weights is for a preset's architecture, or a timm or "
        "transformers model",
        resource.display);
  if (format == pytorch_format || is_ultralytics_module(scenario) ||
      (resource.is_repository() && onnx_files(resource, progress).empty()))
    return fetch_torch_model(resource, wrapper, progress);
  FetchedModel model = fetch_model(resource, format, progress);
  if (format == torchscript_format && is_pickle(model.file))
    return fetch_torch_model(resource, wrapper, progress);
  for (const char* name : {"entry", "weights_path"}) {
    if (wrapper.has(name) && scenario.model_location == wrapper.get<std::string>("model_path"))
      throw InputError("{} is for a PyTorch module, and {} is {}", name, resource.display, format);
  }
  return model;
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
