#include "app/run/optimization.h"

#include <ranges>

#include "analysis/explain/rules.h"
#include "app/run/preflight.h"
#include "app/run/run.h"
#include "app/scenario/graphs.h"
#include "hardware/platform/gpu.h"
#include "measure/check_pass.h"
#include "measure/device_lock.h"
#include "optimize/examples.h"
#include "optimize/fidelity/fidelity.h"
#include "optimize/picture_sizes.h"
#include "record/units.h"
#include "runtime/device_choice.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

Shape batches_of(const Scenario& scenario) {
  return scenario.benchmark.parameters.find<Shape>("batch").value_or(Shape());
}

bool fixes_shapes(const Step& step) {
  return step.type->compiles || step.type->format == litert_format;
}

// Tells whether this step makes an engine that can take each picture at its own size.
bool takes_range_of_shapes(const Step& step, const Scenario& scenario) {
  if (step.type->format != tensorrt_format || step.parameters.has("dla_core")) return false;
  const auto is_given = [&](const char* name) { return !step.parameters.get<Json>(name).empty(); };
  // With no optimizer, a batch of such pictures is refused as it is in any other runtime.
  return scenario.optimizers.empty() ||
         (std::ranges::none_of(std::array{"min_shapes", "opt_shapes", "max_shapes"}, is_given) &&
          std::ranges::none_of(batches_of(scenario), [](int64_t batch) { return batch > 1; }));
}

// A sweep runs one model at several batch sizes.
void allow_batches(const Shape& batches, const Examples& examples, Parameters& parameters) {
  if (parameters.declares("dynamic_shapes") && !parameters.has("dynamic_shapes"))
    parameters.set("dynamic_shapes", batches.size() > 1);
  if (batches.size() < 2) return;
  const auto [least, most] = std::ranges::minmax(batches);
  for (const auto& [name, batch] : {std::pair("min_shapes", least), {"max_shapes", most}}) {
    if (!parameters.declares(name) || !parameters.get<Json>(name).empty()) continue;
    Json shapes = Json::object();
    for (size_t i = 0; i < examples.shapes.size(); ++i) {
      Shape shape = examples.shapes[i];
      const auto& declared = examples.declared[i].shape;
      if (shape.empty() || (declared && declared->at(0) >= 0)) continue;
      shape[0] = batch;
      shapes[std::to_string(i)] = to_string(shape);
    }
    parameters.set(name, shapes);
  }
}

void suit_quantizer(const Target& target, Parameters& parameters) {
  for (const auto& [name, value] :
       {std::pair("symmetric", target.device.is_cuda()), {"reduce_range", target.saturates_int8}}) {
    if (parameters.declares(name) && !parameters.has(name)) parameters.set(name, value);
  }
}

// ONNX Runtime's higher levels would put this CPU's integer kernels, and their faults, in the place
// of the Q/DQ arithmetic that the graph states.
Scenario as_stated(Scenario scenario) {
  Parameters& runtime = scenario.runtime.parameters;
  if (runtime.find_if_declared<Json>("graph_optimization"))
    runtime.set("graph_optimization", "basic");
  return scenario;
}

// Fetching a model may already export it.
void check_before_fetching(const Scenario& scenario, Progress& progress) {
  check_request(scenario);
  if (!scenario.dataset || !type_of(dataset_types(), *scenario.dataset).read) return;
  Block dataset = *scenario.dataset;
  prepare_dataset(dataset, progress);
  const Selection has_a_sound_list(dataset, {});
}

void refuse_overwriting(const std::vector<Step>& plan, const FetchedModel& original) {
  for (const Step& step : plan) {
    const Text path = step.parameters.find<std::string>("compiled_model_path");
    std::error_code absent;
    if (path && fs::equivalent(*path, original.file, absent))
      throw InputError("compiled_model_path would overwrite the original model, {}", *path);
    if (path && fs::is_directory(*path))
      throw InputError("compiled_model_path names a file, and {} is a folder", *path);
  }
}

}  // namespace

Optimization::Optimization(Scenario scenario, Progress& progress, std::optional<Target> elsewhere)
    : scenario_(std::move(scenario)), progress_(progress), elsewhere_(std::move(elsewhere)) {
  const std::string& wanted = type_of(runtime_types(), scenario_.runtime).format;
  if (const auto& done = scenario_.handover) {
    std::tie(models_, steps_, declared_, shapes_, batch_) =
        std::tie(done->models, done->steps, done->declared, done->shapes, done->batch);
  } else {
    if (!scenario_.optimizers.empty() || scenario_.model_format != wanted ||
        needs_export(scenario_))
      check_before_fetching(scenario_, progress);
    models_.push_back(open_original(scenario_, progress));
  }
  follow_plan();
}

void Optimization::follow_plan() {
  while (!try_plan()) {
  }
}

bool Optimization::try_plan() {
  const std::vector<Step>& plan = plan_ =
      plan_steps(original().info.format, scenario_.optimizers,
                 type_of(runtime_types(), scenario_.runtime).format);
  has_steps_left_ = false;
  if (side_graphs_.empty()) add_side_graphs(!elsewhere_ || !plan.empty());
  if (plan.empty()) return true;

  refuse_overwriting(plan, original());
  if (std::ranges::any_of(plan, &Step::calibrates)) {
    const Parameters& benchmark = scenario_.benchmark.parameters;
    if (!scenario_.handover)
      check_calibration_source(scenario_.model_wrapper, scenario_.dataset, benchmark);
    hold_out_calibration(scenario_.dataset, benchmark, progress_);
  }
  const Parameters& platform = scenario_.platform.parameters;
  target_ = elsewhere_ ? *elsewhere_
                       : find_target(platform, load_catalog(platform, progress_), scenario_.device);
  if (steps_.empty() && !runs_elsewhere(plan[0]) && !settle_inputs()) return false;
  if (!run_steps()) return false;
  has_steps_left_ = steps_.size() < plan.size();
  if (elsewhere_) return true;
  // Those kernels do not exist for FP8, and ONNX Runtime asks for them all the same.
  if (steps_.back().precision == "float8") scenario_ = as_stated(scenario_);
  if (static_cast<double>(result().info.size_bytes) / 1e6 > target_.memory_mb.value_or(INFINITY)) {
    steps_.back().notes.push_back(fmt::format("It cannot fit into the {} of {}.",
                                              format_megabytes(target_.memory_mb), target_.name));
  }
  return true;
}

bool Optimization::runs_elsewhere(const Step& step) const {
  return elsewhere_ &&
         (step.needs_device() || step.parameters.find<std::string>("location") == "target");
}

Handover Optimization::handover() const {
  return {models_,
          sides_,
          steps_,
          declared_,
          shapes_,
          batch_,
          steps_.empty() || !runs_in_python(original_scenario({}).runtime)};
}

// A runtime that is not going to run here is not installed either.
void Optimization::add_side_graphs(bool may_run) {
  for (const auto& [name, scenario] : side_scenarios(scenario_)) {
    const Optimization side(scenario, progress_, elsewhere_);
    if (elsewhere_) {
      sides_[name] = side.scenario();
      sides_[name].handover = std::make_shared<Handover>(side.handover());
    }
    if (!may_run) continue;
    const Job job = side.result_job();
    const bool on_cpu = scenario_.device.is_cuda() && !scenario.device.is_cuda();
    if (on_cpu) {
      progress_.note(fmt::format(
          "The {} runs on the CPU, since this machine has no ONNX Runtime for its GPU.", name));
    }
    GraphSpec& graph = side_graphs_[name] = job.main();
    graph.on_cpu = on_cpu;
    if (scenario.model_wrapper.type != scenario_.model_wrapper.type)
      graph.wrapper = job.model_wrapper;
    side_sources_[name] = fmt::format("{}, in {}{}", side.original().info.source,
                                      job.main().runtime.type, on_cpu ? " on the CPU" : "");
  }
}

Job Optimization::job_for(const Scenario& scenario, const FetchedModel& model) const {
  Job job = make_job(scenario, model, progress_);
  job.model.insert(side_graphs_.begin(), side_graphs_.end());
  // Every step's result is fed as the first ONNX graph asks, so that they all get the same values.
  const auto source = std::ranges::find(models_, onnx_format,
                                        [](const FetchedModel& one) { return one.info.format; });
  if (source != models_.end() && fs::exists(source->file)) job.source_graph = source->file;
  return job;
}

bool Optimization::settle_inputs() {
  const Job job = make_job(original_scenario({}), original(), progress_);
  declared_ = declared_inputs(job, original().hash(), progress_);
  const auto compiler = std::ranges::find_if(plan_, fixes_shapes);
  const auto size = compiler != plan_.end() ? varying_size(job, declared_) : std::nullopt;
  if (!size) return true;
  if (takes_range_of_shapes(*compiler, scenario_)) {
    if (!scenario_.takes_any_picture || has_bounded_size(job)) return true;
    if (fall_back(compiler - plan_.begin(), false,
                  "An engine needs a largest size, and model_wrapper.input_size gives none"))
      return false;
  }
  progress_.note(
      fmt::format("A compiled model has one size, so every picture is stretched to {}, for the "
                  "original too. model_wrapper.input_size chooses another.",
                  to_string(*size)));
  scenario_.model_wrapper.parameters.set("input_size", *size);
  return true;
}

// An engine is built for all that its runtime is told, and for each size that it will be fed.
void Optimization::suit_engine(const Job& job, Parameters& compiler) const {
  const Parameters& runtime = scenario_.runtime.parameters;
  for (const ParameterSpec& spec : tensorrt_parameters()) {
    if (compiler.get<Json>(spec.name).empty())
      compiler.set(spec.name, runtime.get<Json>(spec.name));
  }
  if (!runtime.get<bool>("tf32")) compiler.set("tf32", false);
  if (!varying_size(job, declared_)) return;
  // The fidelity check may also take the calibration's pictures.
  const bool is_open =
      scenario_.takes_any_picture || (job.benchmark.has("calibration") && has_bounded_size(job));
  const ShapeRange range = range_of_shapes(job, declared_, is_open, progress_);
  compiler.set("min_shapes", Json{{"0", to_string(range.least)}});
  compiler.set("max_shapes", Json{{"0", to_string(range.most)}});
}

std::optional<Error> Optimization::try_original() const {
  return try_one_sample(job_for(as_stated(original_scenario({})), original()), progress_);
}

void Optimization::check_before_converting() {
  constexpr double budget_s = 20;
  if (std::exchange(is_checked_, true) || scenario_.handover || !scenario_.dataset) return;
  const Job job = make_feeding_job(scenario_, original(), progress_);
  if (!type_of(dataset_types(), job.dataset.value()).read ||
      job.dataset->type == shapes_dataset_name)
    return;
  try_original();
  check_samples(*job.dataset, job.sample_limit, budget_s, progress_);
}

bool Optimization::run_steps() {
  if (steps_.size() == plan_.size()) return true;
  Job job = make_feeding_job(original_scenario({}), original(), progress_);
  job.model.insert(side_graphs_.begin(), side_graphs_.end());
  const Shape batches = batches_of(scenario_);
  const bool batch_is_free = has_free_batch(declared_);
  for (Step step : std::span(plan_).subspan(steps_.size())) {
    if (runs_elsewhere(step)) return true;
    const bool is_engine = step.type->format == tensorrt_format;
    // What keeps its batch open is made once for all batch sizes.
    job.batch = batches.empty() || (batch_is_free && !fixes_shapes(step)) ? Count() : batches[0];
    if (batches.empty() && batch_is_free && is_engine) job.batch = scenario_.usual_batch;
    const Examples examples = make_examples(job, declared_, step, progress_);
    std::tie(shapes_, batch_) = std::tie(examples.shapes, examples.batch);
    allow_batches(batches, examples, step.parameters);
    if (is_engine) suit_engine(job, step.parameters);
    if (step.calibrates()) suit_quantizer(target_, step.parameters);
    const FetchedModel& input = models_.back();

    // A compiler that times kernels must not share the GPU with a benchmark, nor disturb one.
    std::optional<DeviceLock> lock;
    if (step.type->compiles && target_.native && target_.device.is_cuda()) {
      const HeadroomGpu gpu = find_gpu(target_.device);
      lock.emplace(&gpu, step.type->name, progress_);
    }
    bool is_input_at_fault = false;
    try {
      steps_.push_back(run_step(step, input, examples, target_, progress_, [&] {
        is_input_at_fault = true;
        check_before_converting();
        is_input_at_fault = false;
      }));
    } catch (const Error& error) {
      // TensorRT calls some sound models invalid, so its word on that is not final.
      if (is_input_at_fault || error.code() == ExitCode::interrupted ||
          (error.code() == ExitCode::bad_input && !is_engine))
        throw;
      if (fall_back(steps_.size(), false, error.what())) return false;
      if (!is_engine || !scenario_.reason) throw;
      throw Error(error.code(), fmt::format("{}. --device cpu runs it on the CPU", error.what()));
    }
    OptimizationStep& made = steps_.back();
    models_.push_back(
        fetch_model({.display = made.path, .path = made.path}, made.format, progress_));
    if (const Text path = step.parameters.find<std::string>("compiled_model_path")) {
      publish(made, *path, progress_);
      models_.back().info.source = made.path = *path;
    }
  }
  return true;
}

Scenario Optimization::scenario_for(size_t model, Device device) const {
  Scenario scenario = scenario_;
  scenario.optimizers.clear();
  const std::string& format = models_[model].info.format;
  const RuntimeType& type = runtime_of_format(format);
  if (type.name != scenario.runtime.type) {
    scenario.runtime = default_block(type);
    scenario.runtime.parameters.set("threads", scenario_.runtime.parameters.get<Json>("threads"));
  }
  // The original opens in the interpreter that was chosen to convert it.
  if (model == 0 && type.plugin.empty() && !scenario_.optimizers.empty())
    scenario.runtime.parameters.set("python",
                                    scenario_.optimizers[0].parameters.get<Json>("python"));
  std::vector<std::string> unheard;
  scenario.device = settle_device(scenario.runtime,
                                  type.only == Device::Kind::cpu ? Device() : device, {}, unheard);
  return scenario;
}

// On a target, a model has no location to be fetched from.
Scenario Optimization::with_model(Scenario scenario, const FetchedModel& model) const {
  if (scenario_.handover)
    scenario.handover = std::make_shared<Handover>(Handover{{model}, scenario_.handover->sides});
  return scenario;
}

Scenario Optimization::original_scenario(Device device) const {
  Scenario scenario = with_model(scenario_for(0, device), original());
  scenario.model_format = original().info.format;
  // The reference is the model as it was saved.
  if (scenario.runtime.parameters.find_if_declared<Json>("precision"))
    scenario.runtime.parameters.set("precision", nullptr);
  if (runs_in_python(scenario.runtime)) scenario.benchmark.parameters.set("streams", 1);
  return scenario;
}

// Converters rename inputs and forget their example shapes, so a result is fed by position.
Scenario Optimization::fed_as_original(Scenario scenario) const {
  if (steps_.empty()) return scenario;
  Parameters& benchmark = scenario.benchmark.parameters;
  const Json given = benchmark.get<Json>("input");
  Json shapes = Json::object();
  Json files = Json::object();
  for (size_t i = 0; i < declared_.size(); ++i) {
    const std::string position = std::to_string(i);
    for (const std::string& key : {declared_[i].name, position}) {
      if (given.contains(key)) files[position] = given[key];
    }
    if (!shapes_[i].empty() && !files.contains(position)) shapes[position] = to_string(shapes_[i]);
  }
  benchmark.set("shape", shapes);
  benchmark.set("input", files);
  if (!benchmark.has("batch") && batch_ > 1) benchmark.set("batch", Json::array({batch_}));
  return scenario;
}

Scenario Optimization::for_result(Scenario scenario) const {
  if (steps_.empty()) return scenario;
  if (steps_.back().precision == "float8") scenario = as_stated(scenario);
  scenario.optimizers.clear();
  // With what only the original's files told.
  scenario.model_wrapper = scenario_.model_wrapper;
  for (const auto& [name, graph] : side_graphs_) {
    Json files = scenario.model_wrapper.parameters.get<Json>("graphs");
    if (fs::is_regular_file(graph.file)) files[name] = graph.file;
    scenario.model_wrapper.parameters.set("graphs", files);
  }
  scenario.model_location = result().file;
  scenario.model_format = result().info.format;
  return fed_as_original(with_model(std::move(scenario), result()));
}

Text Optimization::source_graph() const {
  for (const FetchedModel& model : std::views::reverse(models_)) {
    if (model.info.format == onnx_format && fs::exists(model.file)) return model.file;
  }
  return headroom::source_graph(scenario_, original());
}

Job Optimization::result_job() const { return job_for(fed_as_original(scenario_), result()); }

Evaluation Optimization::evaluate(const Scenario& scenario, size_t model,
                                  const Extent& extent) const {
  Job job = job_for(model == 0 ? scenario : fed_as_original(scenario), models_[model]);
  if (job.benchmark.has("batch")) job.batch = job.benchmark.get<Shape>("batch")[0];
  if (const Count limit = extent.samples)
    job.sample_limit = std::min(*limit, job.sample_limit.value_or(*limit));
  job.check_batches = extent.batches;
  job.check_seconds = extent.seconds;
  prefer_real_samples(job, progress_);
  std::optional<HeadroomGpu> gpu;
  if (scenario.device.is_cuda()) gpu = find_gpu(scenario.device);
  const DeviceLock lock(gpu ? &*gpu : nullptr, "a check of outputs", progress_);
  return {job, model == 0 ? "the original" : steps_[model - 1].name, progress_};
}

Evaluation Optimization::evaluate_original(Count limit) const {
  if (!has_original()) {
    if (const auto& reference = scenario_.handover->reference) return *reference;
    throw MachineError("{}", scenario_.handover->reference_failure);
  }
  const double seconds = scenario_.benchmark.parameters.find<double>("check_duration")
                             .value_or(limit > compared_samples ? 60 : 10);
  return evaluate(as_stated(original_scenario({})), 0, {limit, {}, limit ? seconds : Number()});
}

// The result runs as it will be measured. What is only passed on, or is for elsewhere, on the CPU.
Evaluation Optimization::evaluate_here(size_t model, const Extent& extent) const {
  const bool is_elsewhere = !steps_.empty() && !target_.native;
  if (is_elsewhere && is_machine_code(models_[model].info.format))
    throw MachineError("it is compiled for {}; `headroom run` checks it there", target_.name);
  return evaluate(
      model == steps_.size() && !is_elsewhere ? scenario_ : as_stated(scenario_for(model, {})),
      model, extent);
}

void Optimization::check_step(size_t index, const Evaluation& reference, Count limit) {
  OptimizationStep& step = steps_[index];
  try {
    const Evaluation found = evaluate_here(index + 1, {limit, reference.summary().batch_count});
    step.fidelity = compare_outputs(reference, found);
    if (const Text& caveat = found.record().runtime.value().caveat) step.notes.push_back(*caveat);
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    // The original took the same samples, and its task could read what it gave.
    Fidelity& fidelity = step.fidelity.emplace();
    (error.code() == ExitCode::bad_input ? fidelity.mismatch : fidelity.unknown_reason) =
        error.what();
  }
}

void Optimization::check_steps(Count limit) {
  if (steps_.empty()) return;
  std::optional<Evaluation> reference;
  try {
    reference = evaluate_original(limit);
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    for (OptimizationStep& step : steps_)
      step.fidelity.emplace().unknown_reason =
          fmt::format("the original does not run here: {}", error.what());
    return;
  }
  for (check_against(*reference, limit); fall_back_from_check(); check_against(*reference, limit))
    follow_plan();
}

void Optimization::check_against(const Evaluation& reference, Count limit) {
  if (steps_.empty()) return;
  check_step(steps_.size() - 1, reference, limit);
  // The earlier steps run on the CPU. For a slow model they are worth that only to find a culprit.
  Record record;
  describe(record);
  if (reference.summary().is_cut_short && !record.fidelity->unknown_reason &&
      !optimization_damage(record))
    return;
  for (size_t i = 0; i + 1 < steps_.size(); ++i) check_step(i, reference, limit);
}

void Optimization::describe(Record& record) const {
  ModelInfo& model = record.model ? *record.model : record.model.emplace(result().info);
  model.random_weights = has_random_weights(scenario_);
  model.stand_in = scenario_.model_wrapper.parameters.find<bool>("stand_in") == true;
  std::tie(model.licence, model.licence_restriction) = licence_of(scenario_);
  model.graphs = side_sources_;
  if (steps_.empty()) return;
  record.original = original().info;
  record.optimization = steps_;
  record.fidelity = steps_.back().fidelity;
}

bool has_free_batch(const std::vector<TensorSpec>& inputs) {
  return std::ranges::any_of(inputs, [](const TensorSpec& input) {
    return !input.shape || (!input.shape->empty() && input.shape->front() < 0);
  });
}

void add_precision(Record& record) {
  // TensorRT tells what it really chose.
  if (!record.runtime || record.model.value().format == tensorrt_format) return;
  for (const OptimizationStep& step : record.optimization) {
    if (step.precision) record.runtime->precision = step.precision;
  }
}

}  // namespace headroom
