#include "measure/make_job.h"

#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "data/dataset.h"
#include "hardware/platform/host.h"
#include "hardware/software/nvrtc.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

bool takes_pictures(const Block& wrapper) {
  const TaskType& task = task_of(wrapper);
  return task.signature && task.signature(wrapper.parameters).takes(image_value);
}

}  // namespace

Job make_feeding_job(const ModelSetup& setup, const FetchedModel& model, Progress& progress) {
  const auto local = [&](const Json& location) {
    return fetch_file(parse_resource(location), progress).string();
  };
  Job job{.model = {{main_graph, {model.file, setup.runtime}}},
          .model_wrapper = setup.model_wrapper,
          .dataset = setup.dataset,
          .benchmark = setup.benchmark.parameters,
          .device = to_string(setup.device)};
  if (runs_in_python(job.main().runtime) && job.benchmark.get<int>("streams") > 1)
    throw InputError("{} runs in a Python process, with one stream", job.main().runtime.type);
  job.served_batch = setup.served_batch;
  job.sample_limit = setup.sample_limit();
  job.main().recipe = model.recipe;
  if (job.dataset) prepare_dataset(*job.dataset, progress);
  for (const std::string& name : file_parameters_of(job.model_wrapper)) {
    Parameters& wrapper = job.model_wrapper.parameters;
    if (wrapper.has(name)) wrapper.set(name, local(wrapper.get<Json>(name)));
  }
  if (const auto& prepare = model_hooks(job.model_wrapper).prepare)
    prepare(job.model_wrapper.parameters, progress);
  auto inputs = job.benchmark.get<Json>("input");
  for (Json& file : inputs) file = local(file);
  job.benchmark.set("input", inputs);
  if (inputs.empty() && job.benchmark.get<Json>("shape").empty())
    job.benchmark.set("shape", shapes_from_io_spec(model.file));
  job.source_graph = source_graph(setup, model);
  return job;
}

Job make_job(const ModelSetup& setup, const FetchedModel& model, Progress& progress) {
  Job job = make_feeding_job(setup, model, progress);
  Parameters& runtime = job.main().runtime.parameters;
  if (!runtime.has("threads")) {
    runtime.set("threads", std::max(1, physical_core_count(SystemFiles()) /
                                           job.benchmark.get<int>("streams")));
  }
  prepare_runtime(job.main(), setup.device, progress);
  const RuntimeType& type = type_of(runtime_types(), setup.runtime);
  if (takes_pictures(setup.model_wrapper))
    provide_nvrtc(type.plugin, setup.runtime.parameters, progress);
  const bool is_linked = type.links_in_cache;
  if (setup.device.is_cuda() || is_linked) {
    const Json identity = {model.info.sha256, model.info.external_data_sha256,
                           is_linked ? Json() : runtime.json()};
    job.main().cache_folder = cache_folder() / "compiled" / short_hash(dump_json(identity));
    use_cached(job.main().cache_folder, progress);
  }
  return job;
}

}  // namespace headroom
