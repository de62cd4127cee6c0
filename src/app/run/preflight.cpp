#include "app/run/preflight.h"

#include <unistd.h>

#include "app/scenario/limits.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/resource/uri.h"
#include "data/selection.h"
#include "measure/evaluation.h"
#include "measure/input_provider.h"
#include "measure/supervisor.h"
#include "optimize/examples.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"

namespace headroom {
namespace {

void check_is_there(const Json& locations) {
  // A single value iterates as a list of one.
  for (const Json& location : locations) {
    const Resource resource = parse_resource(location.get<std::string>());
    // An absolute path may be one on the target.
    if (!resource.is_remote() && resource.path.is_relative() &&
        access(resource.path.c_str(), R_OK) != 0)
      throw file_error("read", resource.path, errno);
  }
}

}  // namespace

void check_can_write(const fs::path& output) {
  if (fs::is_character_file(output) || fs::is_fifo(output)) return;
  fs::path folder = fs::absolute(output).parent_path();
  std::error_code absent;
  while (!fs::exists(folder, absent)) folder = folder.parent_path();
  if (!fs::is_directory(folder)) throw file_error("write", output, ENOTDIR);
  if (!fs::is_directory(output) && access(folder.c_str(), W_OK) != 0)
    throw file_error("write", output, errno);
}

void check_request(const Scenario& scenario) {
  const Parameters& benchmark = scenario.benchmark.parameters;
  const Parameters& wrapper = scenario.model_wrapper.parameters;
  check_limit_keys(benchmark.get<Texts>("require"));
  check_is_there(benchmark.get<Json>("input"));
  // Without a dataset, fidelity is checked on those samples too.
  if (scenario.dataset ? needs_calibration(scenario.optimizers) : !scenario.optimizers.empty())
    check_is_there(benchmark.get<Json>("calibration"));
  for (const std::string& name : file_parameters_of(scenario.model_wrapper))
    check_is_there(wrapper.get<Json>(name));
  if (!has_random_weights(scenario)) {
    for (const std::string& name : model_parameters_of(scenario.model_wrapper)) {
      // Another file may run in the place of this one.
      if (name != "model_path") check_is_there(wrapper.get<Json>(name));
    }
  }
  for (const char* name : {"predictions", "render"}) {
    if (const Text output = benchmark.find<std::string>(name)) check_can_write(*output);
  }
  for (const Block& optimizer : scenario.optimizers) {
    const Text output = optimizer.parameters.find<std::string>("compiled_model_path");
    if (output && fs::is_directory(*output))
      throw InputError("compiled_model_path names a file, and {} is a folder", *output);
    if (output) check_can_write(*output);
  }
  if (needs_calibration(scenario.optimizers))
    check_calibration_source(scenario.model_wrapper, scenario.dataset, benchmark);
}

void check_samples(const Block& prepared_dataset, Count limit, double budget_s,
                   Progress& progress) {
  const Selection selection(prepared_dataset, limit);
  const Content content = type_of(dataset_types(), prepared_dataset).content;
  if (!content.has_pictures && content != Content::speech) return;
  const int64_t start_ns = now_ns();
  double count = 0;
  selection.for_each([&](const Sample& sample) {
    throw_if_interrupted();
    progress.update("Checking the dataset", ++count / static_cast<double>(selection.count()));
    if (to_seconds(now_ns() - start_ns) < budget_s) {
      const LoadedSample loaded = load_sample(sample);
      if (sample.truth) sample.truth(loaded.image_size());
    } else if (!sample.decode && access(sample.file.c_str(), R_OK) != 0) {
      throw file_error("read", sample.file, errno);
    }
    return true;
  });
}

std::optional<Error> try_one_sample(Job job, Progress& progress) {
  const TemporaryFolder outputs;
  job.check_pass = outputs_pass;
  job.outputs_folder = outputs.path();
  job.sample_limit = 1;
  job.benchmark.set("streams", 1);
  if (job.benchmark.has("batch")) job.batch = job.benchmark.get<Shape>("batch").at(0);
  if (type_of(runtime_types(), job.main().runtime).read_inputs != nullptr)
    InputProvider(job).fit(declared_inputs(job, "", progress));
  const Trial trial = run_trial(job, DeviceSensors(SystemFiles(), nullptr, nullptr), false,
                                "Trying the original: ", progress);
  throw_if_interrupted();
  // The worker describes the model once it has loaded it.
  if (trial.failure && trial.failure->code() == ExitCode::bad_input && trial.reported.model)
    throw Error(*trial.failure);
  return trial.failure;
}

}  // namespace headroom
