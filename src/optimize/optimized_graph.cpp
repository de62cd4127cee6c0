#include "optimize/optimized_graph.h"

#include "base/json_fields.h"
#include "hardware/platform/gpu.h"
#include "measure/device_lock.h"
#include "measure/make_job.h"
#include "optimize/examples.h"
#include "optimize/graphs.h"
#include "optimize/machine.h"
#include "optimize/number_formats.h"
#include "record/serialize.h"
#include "record/units.h"
#include "runtime/registry.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

void refuse_overwriting(const std::vector<Step>& plan, const FetchedModel& original) {
  for (const Step& step : plan) {
    const Text path = step.parameters.find<std::string>("compiled_model_path");
    std::error_code absent;
    if (path && fs::equivalent(*path, original.file, absent))
      throw InputError("compiled_model_path would overwrite the original model, {}", *path);
  }
}

bool is_same_step(const Step& one, const Step& other) {
  return one.type == other.type && one.parameters.json() == other.parameters.json();
}

bool lowers_precision(const std::vector<Step>& plan) { return any_of(plan, &Step::takes_samples); }

}  // namespace

HEADROOM_JSON_FIELDS(Fallback, optimizers, runtime, on_cpu, is_stopgap)
HEADROOM_JSON_FIELDS(ModelSetup, platform, dataset, model_wrapper, optimizers, runtime, benchmark,
                     inference_loop, model_location, model_format, graph, compiled_graphs, device,
                     reason, fallbacks, has_gpu_onnxruntime, is_served, picture_sizes, served_batch)
HEADROOM_JSON_FIELDS(FetchedModel, file, info, recipe)
HEADROOM_JSON_FIELDS(GraphState, setup, models, steps, declared, shapes, named_shapes, batch)

void OptimizedGraph::optimize(const WholeModel& model) {
  all_graphs_ = model.graphs;
  while (!try_plan(model)) {
  }
}

std::vector<Step> OptimizedGraph::plan_for(const std::vector<Block>& optimizers,
                                           const Block& runtime) const {
  std::vector<Step> plan =
      plan_steps(original().info.format, optimizers, type_of(runtime_types(), runtime).format);
  for (Step& step : plan) keep_entries_of(name_, all_graphs_, step.parameters);
  return plan;
}

bool OptimizedGraph::try_plan(const WholeModel& model) {
  plan_ = plan_for(setup().optimizers, setup().runtime);
  if (plan_.empty()) return true;
  refuse_overwriting(plan_, original());
  const Parameters& platform = setup().platform.parameters;
  target_ = elsewhere_ ? *elsewhere_
                       : find_target(platform, load_catalog(platform, progress_), setup().device);
  target_.device = setup().device;
  for (const Step& step : plan_) check_number_format(step, target_, setup().runtime);
  if (steps().empty() && !runs_elsewhere(plan_[0]) && !settle_shapes(model)) return false;
  const size_t steps_before = steps().size();
  if (!run_steps(model)) return false;
  if (steps().size() == steps_before) return true;

  Texts& notes = state_.steps.back().notes;
  if (shapes_note_) notes.push_back(*shapes_note_);
  if (static_cast<double>(result().info.size_bytes) / 1e6 > target_.memory_mb.value_or(INFINITY) &&
      !has_steps_left()) {
    notes.push_back(fmt::format("It cannot fit into the {} of {}.",
                                format_megabytes(target_.memory_mb), target_.name));
  }
  // Those kernels do not exist for FP8, and ONNX Runtime asks for them all the same.
  if (steps().back().precision == "float8") state_.setup = as_stated(setup());
  return true;
}

bool OptimizedGraph::runs_elsewhere(const Step& step) const {
  return elsewhere_ &&
         (step.needs_device() || step.parameters.find<std::string>("location") == "target");
}

bool OptimizedGraph::run_steps(const WholeModel& model) {
  if (!has_steps_left()) return true;
  const Job job = make_feeding_job(original_setup({}), original(), progress_);
  for (Step step : std::span(plan_).subspan(steps().size())) {
    if (runs_elsewhere(step)) return true;
    const bool is_engine = step.type->format == tensorrt_format;
    Examples examples = suit_shapes(step, job, model);
    if (step.quantizes()) suit_quantizer(target_, step.parameters);
    examples.resident_inputs = task_of(model.wrapper).resident_inputs;

    // A compiler that times kernels must not share the GPU with a benchmark, nor disturb one.
    std::optional<DeviceLock> lock;
    if (step.type->compiles && target_.native && target_.device.is_cuda()) {
      const HeadroomGpu gpu = find_gpu(target_.device);
      lock.emplace(&gpu, step.type->name, progress_);
    }
    bool is_input_at_fault = false;
    try {
      state_.steps.push_back(run_step(step, result(), examples, target_, progress_, [&] {
        is_input_at_fault = true;
        model.before_converting();
        is_input_at_fault = false;
      }));
    } catch (const Error& error) {
      // TensorRT calls some sound models invalid, and others cannot be made FP16, such as those in
      // BF16. They may still run in another way.
      const bool may_be_sound = is_engine || (step.takes_samples() && !step.quantizes() &&
                                              step.parameters.get<Json>("keep_precision").empty());
      if (is_input_at_fault || error.code() == ExitCode::interrupted ||
          (error.code() == ExitCode::bad_input && !may_be_sound))
        throw;
      if (fall_back(steps().size(), false, error.what())) return false;
      if (!is_engine || !setup().reason) throw;
      throw Error(error.code(), fmt::format("{}. --device cpu runs it on the CPU", error.what()));
    }
    OptimizationStep& made = state_.steps.back();
    made.graph = name_;
    state_.models.push_back(
        fetch_model({.display = made.path, .path = made.path}, made.format, progress_));
    if (const Text path = step.parameters.find<std::string>("compiled_model_path")) {
      publish(made, *path, progress_);
      state_.models.back().info.source = made.path = *path;
    }
  }
  return true;
}

bool OptimizedGraph::fall_back(size_t culprit, bool is_damage, const std::string& why) {
  ModelSetup& own = state_.setup;
  const bool is_main = name_ == main_graph;
  const Text path = is_main ? published_path(own.optimizers) : Text();
  while (!own.fallbacks.empty()) {
    Fallback next = std::move(own.fallbacks.front());
    own.fallbacks.erase(own.fallbacks.begin());
    if (path) {
      // The file's name promises its format.
      if (next.optimizers.empty() || next.optimizers.back().type != own.optimizers.back().type)
        continue;
      next.optimizers.back().parameters.set("compiled_model_path", *path);
    }
    const std::vector<Step> plan = plan_for(next.optimizers, next.runtime);
    const size_t shared = std::ranges::mismatch(plan, plan_, is_same_step).in1 - plan.begin();
    // It would take the same step again, or lose the same digits in another runtime.
    if (shared > culprit ||
        (is_damage && (next.is_stopgap || (lowers_precision(plan_) && lowers_precision(plan)))))
      continue;

    const std::string told =
        fmt::format("{}{}. So it runs in {}{}{}.", is_main ? "" : "The " + name_ + ": ", why,
                    next.runtime.type, next.on_cpu ? " on the CPU" : "",
                    lowers_precision(plan) ? "" : " at the model's own precision");
    progress_.note(told);
    own.reason = own.reason ? *own.reason + " " + told : told;
    next.runtime.parameters.set("threads", own.runtime.parameters.get<Json>("threads"));
    own.optimizers = std::move(next.optimizers);
    own.runtime = std::move(next.runtime);
    // A lowered graph is made for its device.
    state_.steps.resize(next.on_cpu ? 0 : std::min(shared, steps().size()));
    state_.models.resize(steps().size() + 1);
    // The last step that is kept was checked on the CPU, and may now be what runs.
    if (!steps().empty()) state_.steps.back().fidelity.reset();
    if (next.on_cpu) own.device = {};
    return true;
  }
  return false;
}

}  // namespace headroom
