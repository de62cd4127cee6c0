#include "app/run/job.h"

#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "data/dataset.h"
#include "hardware/platform/host.h"
#include "runtime/registry.h"

namespace headroom {

Text source_graph(const Scenario& scenario, const FetchedModel& model) {
  if (model.info.format == onnx_format) return model.file;
  const Text named = scenario.model_wrapper.parameters.find<std::string>("model_path");
  if (!named || has_random_weights(scenario)) return {};
  const Resource original = parse_resource(*named);
  if (!original.file_name().ends_with(".onnx")) return {};
  const fs::path file = original.is_remote() ? cached_path(original) : fs::absolute(original.path);
  return fs::is_regular_file(file) ? Text(file) : Text();
}

Catalog load_catalog(const Parameters& platform, Progress& progress) {
  std::vector<fs::path> files;
  for (const Json& location : platform.get<Json>("platforms_definitions"))
    files.push_back(fetch_file(parse_resource(location), progress));
  return Catalog(files);
}

Job make_feeding_job(const Scenario& scenario, const FetchedModel& model, Progress& progress) {
  const auto local = [&](const Json& location) {
    return fetch_file(parse_resource(location), progress).string();
  };
  Job job{.model = {{main_graph, {model.file, scenario.runtime}}},
          .model_wrapper = scenario.model_wrapper,
          .dataset = scenario.dataset,
          .benchmark = scenario.benchmark.parameters,
          .device = to_string(scenario.device)};
  if (runs_in_python(job.main().runtime) && job.benchmark.get<int>("streams") > 1)
    throw InputError("{} runs in a Python process, with one stream", job.main().runtime.type);
  if (scenario.inference_loop)
    job.sample_limit = scenario.inference_loop->parameters.find<int64_t>("inference_limit");
  if (job.dataset) prepare_dataset(*job.dataset, progress);
  for (const char* name : {"class_names_file", "exemplar_image", "exemplar_mask", "people_file"}) {
    Parameters& wrapper = job.model_wrapper.parameters;
    if (wrapper.has(name)) wrapper.set(name, local(wrapper.get<Json>(name)));
  }
  auto inputs = job.benchmark.get<Json>("input");
  for (Json& file : inputs) file = local(file);
  job.benchmark.set("input", inputs);
  if (inputs.empty() && job.benchmark.get<Json>("shape").empty())
    job.benchmark.set("shape", shapes_from_io_spec(model.file));
  job.source_graph = source_graph(scenario, model);
  return job;
}

Job make_job(const Scenario& scenario, const FetchedModel& model, Progress& progress) {
  Job job = make_feeding_job(scenario, model, progress);
  Parameters& runtime = job.main().runtime.parameters;
  if (!runtime.has("threads")) {
    runtime.set("threads", std::max(1, physical_core_count(SystemFiles()) /
                                           job.benchmark.get<int>("streams")));
  }
  for (const auto& [name, value] : model.recipe.items()) runtime.set(name, value);
  prepare_runtime(job.main(), scenario.device, progress);
  // TVM's objects are linked there, whatever the runtime's parameters.
  const bool is_linked = model.info.format == tvm_format;
  if (scenario.device.is_cuda() || is_linked) {
    const Json identity = {model.info.sha256, model.info.external_data_sha256,
                           is_linked ? Json() : runtime.json()};
    job.main().cache_folder = cache_folder() / "compiled" / short_hash(dump_json(identity));
    use_cached(job.main().cache_folder, progress);
  }
  return job;
}

}  // namespace headroom
