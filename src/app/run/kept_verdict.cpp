// This is the part of an Optimization that keeps the fidelity check's verdict in the cache, so that
// a model that comes from there is not checked again.
#include "app/run/identity.h"
#include "app/run/optimization.h"
#include "app/scenario/input_files.h"
#include "base/file_stamp.h"
#include "base/installation.h"
#include "base/json_fields.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "hardware/platform/gpu.h"
#include "hardware/platform/host.h"
#include "measure/check_pass.h"
#include "record/serialize.h"

namespace headroom {
namespace {

// A check reads none of these settings. Any other one is taken to matter.
Parameters without_timing(Parameters benchmark) {
  for (const char* name :
       {"iterations", "duration", "max_duration", "target_error", "warm_up", "repeats", "rate",
        "predictions", "render", "skip_original", "profile", "require"})
    benchmark.set(name, nullptr);
  return benchmark;
}

// A flow divides the cores among its models, so adding one would have the others checked again.
void without_threads(Block& runtime) {
  if (runtime.parameters.declares("threads")) runtime.parameters.set("threads", nullptr);
}

Json hardware_of(Device device) {
  const Json cpu = fields::encode(describe_host(SystemFiles()).cpu);
  const auto gpu = device.is_cuda() ? gpu_if_present(device.index) : std::nullopt;
  return gpu ? Json{cpu, gpu->name, gpu->cuda_version} : cpu;
}

}  // namespace

std::optional<fs::path> Optimization::verdict_file(Count limit) const {
  // The reference of another machine cannot be told from an earlier one.
  if (!has_original()) return {};
  Hash hash;
  Json key = {build_id(), fields::encode(limit), hardware_of(scenario_.device)};
  for (const auto& [name, graph] : graphs_) {
    ModelSetup setup = graph.setup();
    setup.benchmark.parameters = without_timing(setup.benchmark.parameters);
    const auto skips_cache = [](const Block& one) { return !one.parameters.get<bool>("cache"); };
    if (any_of(setup.optimizers, skips_cache)) return {};
    // What the optimizers made is in the key, so it does not matter how they came to it.
    setup.optimizers.clear();
    setup.fallbacks.clear();
    setup.reason.reset();
    without_threads(setup.runtime);
    key.push_back({name, setup, graph.is_for_elsewhere()});
    for (const FetchedModel& model : graph.state().models) key.push_back(model.hash());
    for (const OptimizationStep& step : graph.steps()) key.push_back(step.tools);
  }
  // The job names the local copies of the samples, and the original's interpreter or library.
  Job job = assemble_job(&OptimizedGraph::reference_form);
  prefer_real_samples(job, progress_);
  job.benchmark = without_timing(job.benchmark);
  for (auto& [name, graph] : job.model) without_threads(graph.runtime);
  hash.add(dump_json({key, job}));
  Scenario local = scenario_;
  std::tie(local.dataset, local.model_wrapper, local.benchmark.parameters) =
      std::tie(job.dataset, job.model_wrapper, job.benchmark);
  input_files(local)([&](const fs::path& file) { hash.add(file.string() + stamp_of(file)); });
  return cache_folder() / "verdicts" / hash.finish();
}

bool Optimization::recall_verdict(const fs::path& file) {
  use_cached(file, progress_);
  if (!fs::exists(file)) return false;
  const Json kept = Json::from_cbor(read_file(file, 64 * mebibyte), true, false);
  if (!kept.is_object() || kept.at("environment") != stamp_environment(kept.at("software")))
    return false;
  append(software_, kept.at("software").get<Texts>());
  fidelity_ = kept.at("whole");
  for (auto& [name, graph] : graphs_) {
    for (size_t index = 0; index < graph.steps().size(); ++index) {
      const Json& its = kept.at("steps").at(name).at(index);
      OptimizationStep& step = graph.step(index);
      if (step.fidelity) continue;
      fields::decode(its, "fidelity", step.fidelity);
      if (its.contains("caveat")) step.notes.push_back(caveats_.emplace_back(its["caveat"]));
    }
  }
  return true;
}

void Optimization::keep_verdict(const fs::path& file) const {
  // A result that did not run may have met a passing fault, such as a lack of memory.
  const auto has_failed = [](const std::optional<Fidelity>& fidelity) {
    return fidelity && (fidelity->unknown_reason || fidelity->mismatch);
  };
  if (has_failed(fidelity_)) return;
  Json kept = {{"software", software_},
               {"environment", stamp_environment(software_)},
               {"whole", fidelity_.value()}};
  for (const OptimizationStep& step : steps()) {
    if (has_failed(step.fidelity)) return;
    Json its = {{"fidelity", fields::encode(step.fidelity)}};
    if (const auto* caveat =
            find_where(step.notes, [&](const auto& note) { return contains(caveats_, note); }))
      its["caveat"] = *caveat;
    kept["steps"][step.graph].push_back(its);
  }
  // CBOR can hold an error that is infinite.
  std::string bytes;
  Json::to_cbor(kept, bytes);
  write_atomically(file, bytes);
}

}  // namespace headroom
