// This is the half of an Optimization that checks the results against the original.
#include "analysis/explain/rules.h"
#include "app/run/identity.h"
#include "app/run/optimization.h"
#include "app/run/run.h"
#include "hardware/platform/gpu.h"
#include "measure/check_pass.h"
#include "measure/device_lock.h"
#include "optimize/fidelity/fidelity.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

// A failure becomes part of the fidelity, since a result that cannot be checked is still reported.
Fidelity fidelity_or_failure(const std::function<Fidelity()>& check) {
  try {
    return check();
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    // The original took the same samples, and its task could read what it gave.
    Fidelity fidelity;
    (error.code() == ExitCode::bad_input ? fidelity.mismatch : fidelity.unknown_reason) =
        error.what();
    return fidelity;
  }
}

// Returns what the rules see of a graph after its first `count` steps.
Record after_steps(const OptimizedGraph& graph, size_t count) {
  Record record{.optimization = graph.steps(), .fidelity = graph.steps().at(count - 1).fidelity};
  record.optimization.resize(count);
  return record;
}

bool fall_back_from_damage(OptimizedGraph& graph, const Record& damaged) {
  size_t culprit = 0;
  while (culprit + 1 < graph.steps().size() && !is_damaged(after_steps(graph, culprit + 1)))
    ++culprit;
  const std::string evidence = optimization_damage(damaged).value().evidence;
  return graph.fall_back(culprit, true,
                         fmt::format("The fastest variant fails the fidelity check ({})",
                                     evidence.substr(0, evidence.find_last_not_of(". ") + 1)));
}

}  // namespace

Evaluation Optimization::evaluate(Job job, const std::string& label, Count limit) const {
  if (job.benchmark.has("batch")) job.batch = job.benchmark.get<Shape>("batch")[0];
  if (limit) job.sample_limit = std::min(*limit, job.sample_limit.value_or(*limit));
  prefer_real_samples(job, progress_);
  reach_every_graph(job);
  // After a brief check, the run itself is scored.
  std::optional<Judging> judging;
  if (limit != compared_samples) judging.emplace(scenario_, job, progress_);
  Evaluation evaluation = [&] {
    std::optional<HeadroomGpu> gpu;
    if (const Device device = parse_device(job.device); device.is_cuda()) gpu = find_gpu(device);
    const DeviceLock lock(gpu ? &*gpu : nullptr, "a check of outputs", progress_);
    return Evaluation(job, label, progress_);
  }();
  if (judging) judging->score(evaluation.record());
  append(software_, software_of(evaluation.record()));
  return evaluation;
}

Evaluation Optimization::evaluate_original(Count limit) const {
  if (!has_original()) {
    if (const auto& reference = scenario_.handover->reference) return *reference;
    throw MachineError("{}", scenario_.handover->reference_failure);
  }
  Job job = assemble_job(&OptimizedGraph::reference_form);
  if (limit)
    job.check_seconds =
        job.benchmark.find<double>("check_duration").value_or(limit > compared_samples ? 60 : 10);
  return evaluate(job, "the original", limit);
}

Evaluation Optimization::evaluate_result(Count limit, Count batches) const {
  Job job = assemble_job(
      [](const OptimizedGraph& graph) { return graph.checking_form(graph.steps().size()); });
  job.check_batches = batches;
  return evaluate(job, "the result", limit);
}

Fidelity Optimization::check_step(const std::string& name, size_t index,
                                  const Evaluation& reference, Count limit) {
  OptimizedGraph& graph = graphs_.at(name);
  OptimizationStep& step = graph.step(index);
  Job job = graph.job_for(graph.checking_form(index + 1));
  job.check_batches = reference.summary().batch_count;
  if (graphs_.size() > 1) {
    job.replayed = name;
    job.replayed_folder = reference.folder();
    job.model_wrapper = preset_block(bare_model_preset);
    job.dataset.reset();
  }
  const Evaluation found = evaluate(job, title_of(step), limit);
  if (const Text& caveat = found.record().runtime.value().caveat)
    step.notes.push_back(caveats_.emplace_back(*caveat));
  return job.replayed ? compare_graph(reference, name, found) : compare_outputs(reference, found);
}

Fidelity Optimization::compare(const Evaluation& reference, const Evaluation& found) {
  if (graphs_.size() == 1 || steps().empty()) return compare_outputs(reference, found);
  std::map<std::string, Fidelity> each;
  for (const auto& [name, graph] : graphs_) {
    if (graph.steps().empty()) continue;
    const std::optional<Fidelity>& known = graph.steps().back().fidelity;
    each[name] = known ? *known : check_step(name, graph.steps().size() - 1, reference, {});
  }
  return compare_graphs(reference, found, each);
}

void Optimization::check_steps(Count limit) {
  std::optional<Evaluation> reference;
  while (!steps().empty()) {
    try {
      const std::optional<fs::path> file = verdict_file(limit);
      if (!file || !recall_verdict(*file)) {
        if (!reference) reference = evaluate_original(limit);
        check_against(*reference, limit);
        if (file) keep_verdict(*file);
      }
    } catch (const Error& error) {
      if (reference || error.code() == ExitCode::interrupted) throw;
      fidelity_.emplace().unknown_reason =
          fmt::format("the original does not run here: {}", error.what());
      for (auto& [name, graph] : graphs_) {
        for (size_t i = 0; i < graph.steps().size(); ++i) graph.step(i).fidelity = fidelity_;
      }
      return;
    }
    if (!fall_back_from_check()) return;
    fidelity_.reset();
  }
}

void Optimization::check_against(const Evaluation& reference, Count limit) {
  for (auto& [name, graph] : graphs_) {
    const size_t count = graph.steps().size();
    for (size_t index = count; index-- > 0;) {
      if (graph.steps()[index].fidelity) continue;
      // The earlier steps run on the CPU. For a slow model they are worth that only to find a
      // culprit.
      if (index + 1 < count && reference.summary().is_cut_short &&
          !graph.steps().back().fidelity->unknown_reason &&
          !optimization_damage(after_steps(graph, count)))
        break;
      graph.step(index).fidelity = fidelity_or_failure(
          [&, &name = name] { return check_step(name, index, reference, limit); });
    }
  }
  const auto check_whole = [&] {
    return compare(reference, evaluate_result(limit, reference.summary().batch_count));
  };
  fidelity_ =
      graphs_.size() == 1 ? main().steps().back().fidelity : fidelity_or_failure(check_whole);
}

bool Optimization::fall_back_from_check() {
  Record whole;
  describe(whole);
  const auto is_suspect = [](const auto& entry) {
    const OptimizedGraph& graph = entry.second;
    return !graph.steps().empty() && (graph.steps().back().fidelity->unknown_reason ||
                                      is_damaged(after_steps(graph, graph.steps().size())));
  };
  // Graphs that are sound alone may still fail together, and then any of them may be the cause.
  const bool has_suspect = any_of(graphs_, is_suspect);
  for (auto& entry : graphs_) {
    auto& [name, graph] = entry;
    if (graph.steps().empty() || (has_suspect && !is_suspect(entry))) continue;
    const Text failure =
        (has_suspect ? graph.steps().back().fidelity : fidelity_).value().unknown_reason;
    const bool has_fallen_back =
        failure ? !graph.is_for_elsewhere() &&
                      graph.fall_back(graph.steps().size() - 1, false,
                                      "The result could not be checked: " + *failure)
                : is_damaged(whole) && fall_back_from_damage(graph, whole);
    if (!has_fallen_back) continue;
    optimize(name);
    // A fallback on a target leaves alone what the host has published.
    if (!scenario_.handover || name == main_graph) publish_task();
    return true;
  }
  return false;
}

}  // namespace headroom
