#include "measure/profile.h"

#include "base/plugin.h"
#include "measure/profile_pass.h"
#include "measure/supervisor.h"
#include "measure/trace_summary.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

struct Pass {
  PassResult result;
  Recording trace;
};

std::optional<Pass> profile_pass(Job job, const char* name, const DeviceSensors& sensors,
                                 Record& record, Progress& progress) {
  const TemporaryFolder folder;
  job.profile_pass = name;
  job.trace_folder = folder.path();
  if (job.profile_pass == layer_pass) {
    job.main().profile_folder = folder.path();
    job.main().runtime.parameters.set("cuda_graph", false);
  }
  const Trial trial = run_trial(job, sensors, false,
                                fmt::format("{}, profiling {}: ", record.name, name), progress);
  if (trial.failure && trial.failure->code() == ExitCode::interrupted) throw Error(*trial.failure);
  const auto result = load_pass_result(folder.path());
  if (!result) {
    record.profile->missing.push_back(
        fmt::format("The {} were not profiled: {}.", name,
                    trial.failure ? trial.failure->what() : "the pass left no result"));
    return {};
  }
  Pass pass{*result, read_trace(folder.path())};
  pass.trace.processes.resize(1);
  ProcessTrace& process = pass.trace.processes[0];
  process.title = fmt::format("The pass for {}", name);
  process.layers = std::move(pass.result.layers);
  std::ranges::stable_sort(process.layers, {}, [](const LayerSpan& span) {
    return std::pair(span.start_ns, -span.end_ns);
  });
  keep_between(result->start_ns, result->end_ns, process);
  return pass;
}

}  // namespace

std::string profile_model(Job job, ProfileDepth depth, const DeviceSensors& sensors, Record& record,
                          Progress& progress) {
  Profile& profile = record.profile.emplace();
  job.benchmark.set("streams", 1);
  std::vector<ProcessTrace> drawn;
  if (runs_in_python(job.main().runtime)) {
    profile.missing.emplace_back("A runtime in a Python process cannot be profiled.");
    return "";
  }
  const bool traces = job.device != "cpu" && depth == ProfileDepth::kernels;
  if (traces && find_plugin("cupti").empty()) {
    profile.missing.emplace_back(no_cupti_plugin);
  } else if (traces) {
    if (auto pass = profile_pass(job, kernel_pass, sensors, record, progress)) {
      profile.inferences = pass->result.inferences;
      summarize_gpu(pass->trace, record);
      drawn.push_back(std::move(pass->trace.processes[0]));
    }
  }
  if (auto pass = profile_pass(job, layer_pass, sensors, record, progress)) {
    summarize_layers(pass->trace.processes[0], pass->result.inferences, record);
    if (record.layers.empty()) profile.missing.emplace_back("The runtime told of no layers.");
    record.shape_changes = pass->result.shape_changes;
    drawn.push_back(std::move(pass->trace.processes[0]));
  }
  return trace_json(drawn);
}

}  // namespace headroom
