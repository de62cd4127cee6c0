#include "optimize/optimized_graph.h"

#include <ranges>

#include "base/json_fields.h"
#include "hardware/platform/gpu.h"
#include "measure/device_lock.h"
#include "measure/evaluation.h"
#include "measure/input_plan.h"
#include "measure/make_job.h"
#include "optimize/examples.h"
#include "optimize/graphs.h"
#include "optimize/machine.h"
#include "record/serialize.h"
#include "record/units.h"
#include "runtime/device_choice.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

Shape batches_of(const ModelSetup& setup) {
  return setup.benchmark.parameters.find<Shape>("batch").value_or(Shape());
}

// A sweep runs one model at several batch sizes.
bool follows_batch(const Examples& examples, size_t input) {
  const auto& declared = examples.declared[input].shape;
  return !examples.shapes[input].empty() && (!declared || declared->at(0) < 0);
}

std::vector<Shape> shapes_at(int64_t batch, const Examples& examples) {
  std::vector<Shape> shapes = examples.shapes;
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (follows_batch(examples, i)) shapes[i][0] = batch;
  }
  return shapes;
}

// Returns the inputs' shapes at each point of the sweep, or at none if nothing changes.
std::vector<std::vector<Shape>> points_of(const Job& job, const Shape& batches,
                                          const Examples& examples) {
  auto points = !examples.axes.empty()
                    ? swept_shapes(job, examples, batches)
                    : collect(batches, [&](int64_t batch) { return shapes_at(batch, examples); });
  if (points.size() < 2) points.clear();
  return points;
}

void allow_points(std::vector<std::vector<Shape>> points, const Examples& examples,
                  Parameters& parameters) {
  if (parameters.declares("dynamic_shapes") && !parameters.has("dynamic_shapes"))
    parameters.set("dynamic_shapes", !points.empty());
  if (!parameters.declares("min_shapes")) return;
  if (const Count longest = examples.longest_length) {
    for (const int64_t length : {int64_t{2}, *longest})
      points.emplace_back(examples.shapes.size(), Shape{examples.batch, length});
  }
  Json least = Json::object();
  Json most = Json::object();
  for (size_t i = 0; i < examples.shapes.size(); ++i) {
    Shape low = examples.shapes[i];
    Shape high = low;
    for (const std::vector<Shape>& point : points) {
      std::ranges::transform(low, point[i], low.begin(), std::ranges::min);
      std::ranges::transform(high, point[i], high.begin(), std::ranges::max);
    }
    if (low == high) continue;
    least[std::to_string(i)] = to_string(low);
    most[std::to_string(i)] = to_string(high);
  }
  if (parameters.get<Json>("min_shapes").empty()) parameters.set("min_shapes", least);
  if (parameters.get<Json>("max_shapes").empty()) parameters.set("max_shapes", most);
}

void suit_quantizer(const Target& target, Parameters& parameters) {
  for (const auto& [name, value] :
       {std::pair("symmetric", target.device.is_cuda()), {"reduce_range", target.saturates_int8}}) {
    if (parameters.declares(name) && !parameters.has(name)) parameters.set(name, value);
  }
}

// ONNX Runtime's higher levels would put this CPU's integer kernels, and their faults, in the place
// of the Q/DQ arithmetic that the graph states.
ModelSetup as_stated(ModelSetup setup) {
  Parameters& runtime = setup.runtime.parameters;
  if (runtime.declares("graph_optimization")) runtime.set("graph_optimization", "basic");
  return setup;
}

void refuse_overwriting(const std::vector<Step>& plan, const FetchedModel& original) {
  for (const Step& step : plan) {
    const Text path = step.parameters.find<std::string>("compiled_model_path");
    std::error_code absent;
    if (path && fs::equivalent(*path, original.file, absent))
      throw InputError("compiled_model_path would overwrite the original model, {}", *path);
  }
}

bool has_open_axis(const TensorSpec& input) {
  return !input.shape || any_of(*input.shape, [](int64_t size) { return size < 0; });
}

Text shape_given(const Step& step, const char* bound, const std::vector<TensorSpec>& inputs,
                 size_t index) {
  const Parameters shapes(step.parameters.find_if_declared<Json>(bound).value_or(Json::object()));
  const Text by_name = shapes.find_if_declared<std::string>(inputs[index].name);
  return by_name ? by_name : shapes.find_if_declared<std::string>(std::to_string(index));
}

// Only a pipeline knows the sizes of a part's open axes, and a converter needs an example of them.
Json usual_shapes(const std::vector<TensorSpec>& inputs, const Step& step) {
  Json shapes = Json::object();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].shape || inputs[i].example_shape || !has_open_axis(inputs[i])) continue;
    Shape least = *inputs[i].shape;
    for (int64_t& size : least) size = size < 0 ? 1 : size;
    shapes[std::to_string(i)] =
        shape_given(step, "opt_shapes", inputs, i)
            .value_or(shape_given(step, "min_shapes", inputs, i).value_or(to_string(least)));
  }
  return shapes;
}

bool has_given_shapes(const Parameters& compiler) {
  return any_of(std::array{"min_shapes", "opt_shapes", "max_shapes"},
                [&](const char* name) { return !compiler.get<Json>(name).empty(); });
}

// Returns one bound of each input's range, in the form of a parameter such as min_shapes.
Json by_position(const std::vector<ShapeRange>& ranges, Shape ShapeRange::* bound) {
  Json shapes = Json::object();
  for (size_t i = 0; i < ranges.size(); ++i)
    shapes[std::to_string(i)] = to_string(ranges[i].*bound);
  return shapes;
}

void allow_ranges(const std::vector<ShapeRange>& ranges, Parameters& compiler, Examples& examples) {
  compiler.set("min_shapes", by_position(ranges, &ShapeRange::least));
  compiler.set("max_shapes", by_position(ranges, &ShapeRange::most));
  if (!ranges.at(0).usual.empty()) examples.exact_shapes = {collect(ranges, &ShapeRange::usual)};
}

bool is_same_step(const Step& one, const Step& other) {
  return one.type == other.type && one.parameters.json() == other.parameters.json();
}

bool lowers_precision(const std::vector<Step>& plan) { return any_of(plan, &Step::takes_samples); }

}  // namespace

HEADROOM_JSON_FIELDS(Fallback, optimizers, runtime, on_cpu, is_stopgap)
HEADROOM_JSON_FIELDS(ModelSetup, platform, dataset, model_wrapper, optimizers, runtime, benchmark,
                     inference_loop, model_location, model_format, graph, compiled_graphs, device,
                     reason, fallbacks, has_gpu_onnxruntime, is_served, picture_sizes)
HEADROOM_JSON_FIELDS(FetchedModel, file, info, recipe)
HEADROOM_JSON_FIELDS(GraphState, setup, models, steps, declared, shapes, batch)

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

// Returns what the task says of the inputs of its own graph's engine, unless the user has said it.
std::vector<ShapeRange> OptimizedGraph::stated_ranges(const Step& step,
                                                      const WholeModel& model) const {
  const auto& input_ranges = task_of(model.wrapper).input_ranges;
  if (setup().graph != name_ || !input_ranges || step.type->format != tensorrt_format ||
      step.parameters.has("dla_core") || has_given_shapes(step.parameters))
    return {};
  return input_ranges(model.wrapper.parameters, name_, state_.declared);
}

// An engine takes a range of shapes. Headroom finds that of pictures, and the user may give any.
bool OptimizedGraph::can_vary_shapes(const Step& step, bool is_picture) const {
  if (step.type->format != tensorrt_format)
    return name_ == main_graph ? !step.fixes_shapes() : step.type->format == onnx_format;
  if (step.parameters.has("dla_core")) return false;
  const std::vector<TensorSpec>& inputs = state_.declared;
  for (size_t i = 0; !is_picture && i < inputs.size(); ++i) {
    if (has_open_axis(inputs[i]) &&
        !(shape_given(step, "min_shapes", inputs, i) && shape_given(step, "max_shapes", inputs, i)))
      return false;
  }
  // With no optimizer, a batch of such pictures is refused as it is in any other runtime.
  return !is_picture || setup().optimizers.empty() ||
         (!has_given_shapes(step.parameters) &&
          none_of(batches_of(setup()), [](int64_t batch) { return batch > 1; }));
}

// Of the compilers, only TensorRT takes each batch of sequences at its own length.
void OptimizedGraph::settle_length(const Job& job) {
  const auto fixes = [](const Step& step) {
    return step.fixes_shapes() &&
           (step.type->format != tensorrt_format || step.parameters.has("dla_core"));
  };
  const Count length =
      any_of(plan_, fixes) ? longest_sequence(job, state_.declared, setup().is_served) : Count();
  if (!length) return;
  shapes_note_ = fmt::format(
      "A compiled model has one length, so every text is padded to {} tokens, for the original "
      "too. --shape {}=N chooses another.",
      *length, sequence_axis);
  progress_.note(*shapes_note_);
  auto shapes = setup().benchmark.parameters.get<Json>("shape");
  shapes[sequence_axis] = std::to_string(*length);
  state_.setup.benchmark.parameters.set("shape", shapes);
}

bool OptimizedGraph::settle_shapes(const WholeModel& model) {
  const Job job = make_job(original_setup({}), original(), progress_);
  state_.declared = declared_inputs(job, original().hash(), progress_);
  // A benchmark feeds the main graph one shape, but for pictures. A pipeline feeds a part any.
  const bool is_part = setup().graph != main_graph;
  if (is_part)
    state_.setup.benchmark.parameters.set("shape", usual_shapes(state_.declared, plan_.back()));
  if (!is_part) settle_length(job);
  const auto fixes = [&](const Step& step) {
    return !can_vary_shapes(step, !is_part) && stated_ranges(step, model).empty();
  };
  const auto compiler = std::ranges::find_if(plan_, fixes);
  const auto engine = std::ranges::find_if(plan_, &Step::fixes_shapes);
  if (compiler == plan_.end() && engine == plan_.end()) return true;
  const auto size = is_part ? std::nullopt : varying_size(job, state_.declared);
  if (!size && !(is_part && any_of(state_.declared, has_open_axis))) return true;

  if (compiler == plan_.end()) {
    if (is_part || !setup().is_served || !setup().picture_sizes.empty() || has_bounded_size(job))
      return true;
    if (fall_back(engine - plan_.begin(), false,
                  "An engine needs a largest size, and model_wrapper.input_size gives none"))
      return false;
  } else if (name_ != main_graph) {
    std::erase_if(state_.setup.fallbacks, [&](const Fallback& next) {
      return any_of(plan_for(next.optimizers, next.runtime), fixes);
    });
    const std::string why =
        fmt::format("Its shapes vary between calls, and {} would fix them", compiler->type->name);
    if (!fall_back(compiler - plan_.begin(), false, why)) throw InputError("{}", why);
    return false;
  }
  shapes_note_ = fmt::format(
      "A compiled model has one size, so every picture is stretched to {}, for the "
      "original too. model_wrapper.input_size chooses another.",
      to_string(*size));
  progress_.note(*shapes_note_);
  state_.setup.model_wrapper.parameters.set("input_size", *size);
  return true;
}

// An engine is built for all that its runtime is told, and for each size that it will be fed.
void OptimizedGraph::suit_engine(const Job& job, Parameters& compiler, Examples& examples) const {
  const Parameters& runtime = setup().runtime.parameters;
  for (const ParameterSpec& spec : tensorrt_parameters()) {
    if (compiler.get<Json>(spec.name).empty())
      compiler.set(spec.name, runtime.get<Json>(spec.name));
  }
  if (!runtime.get<bool>("tf32")) compiler.set("tf32", false);
  // A sweep must time each point as a run of that size would. A picture with one person takes a
  // batch of one crop, and any other takes full batches.
  Shape batches = batches_of(setup());
  if (const Count crops = signature_of(job.model_wrapper).crops_per_batch; crops && batches.empty())
    batches = {1, *crops};
  if (!has_free_batch(state_.declared)) batches.clear();
  if (!has_given_shapes(compiler) && !compiler.has("dla_core"))
    examples.exact_shapes = points_of(job, batches, examples);
  if (!varying_size(job, state_.declared)) return;
  // The fidelity check may also take the calibration's pictures.
  const bool is_open =
      setup().is_served || (job.benchmark.has("calibration") && has_bounded_size(job));
  const auto& coming = setup().picture_sizes;
  ShapeRange range = range_of_shapes(job, state_.declared, is_open, coming, progress_);
  // The dataset's pictures say nothing of those that a live model will get.
  if (setup().is_served && coming.empty()) range.usual.clear();
  allow_ranges({range}, compiler, examples);
}

// `job` runs this graph alone, which settles the shapes. The samples come through the whole model.
Examples OptimizedGraph::examples_for(const Step& step, Job job, const WholeModel& model) const {
  if (model.graphs.size() == 1 || !step.takes_samples())
    return make_examples(job, state_.declared, step, progress_);
  const Job whole = model.sampling_job();
  // The user's own tensors say nothing of another graph's inputs, so those are made up.
  if (name_ != main_graph && whole.dataset) {
    const SideGraph side{name_, whole, declared_inputs(whole, model.main_hash, progress_)};
    return make_examples(job, state_.declared, step, progress_, side);
  }
  job.model.insert(whole.model.begin(), whole.model.end());
  job.device = whole.device;
  return make_examples(job, state_.declared, step, progress_);
}

bool OptimizedGraph::run_steps(const WholeModel& model) {
  if (!has_steps_left()) return true;
  Job job = make_feeding_job(original_setup({}), original(), progress_);
  const Shape batches = batches_of(setup());
  const bool batch_is_free = has_free_batch(state_.declared);
  for (Step step : std::span(plan_).subspan(steps().size())) {
    if (runs_elsewhere(step)) return true;
    const bool is_engine = step.type->format == tensorrt_format;
    // What keeps its batch open is made once for all batch sizes.
    job.batch = batches.empty() || (batch_is_free && !step.fixes_shapes()) ? Count() : batches[0];
    const std::vector<ShapeRange> stated = stated_ranges(step, model);
    if (!stated.empty() && name_ != main_graph)
      job.benchmark.set("shape", by_position(stated, &ShapeRange::usual));
    Examples examples = examples_for(step, job, model);
    state_.shapes = collect(examples.named, [&](const TensorSpec& input) {
      return named_shape_text(input, examples.axes);
    });
    // The first axes of a part's inputs count different things, so they make no batch.
    state_.batch = setup().graph == main_graph ? examples.batch : 1;
    if (is_engine) suit_engine(job, step.parameters, examples);
    if (step.fixes_shapes())
      allow_points(points_of(job, batches, examples), examples, step.parameters);
    if (!stated.empty()) allow_ranges(stated, step.parameters, examples);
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

ModelSetup OptimizedGraph::in_own_runtime(size_t index, Device device) const {
  ModelSetup own = setup();
  own.optimizers.clear();
  own.fallbacks.clear();
  const RuntimeType& type = runtime_of_format(state_.models[index].info.format);
  if (type.name != own.runtime.type) {
    own.runtime = default_block(type);
    own.runtime.parameters.set("threads", setup().runtime.parameters.get<Json>("threads"));
  }
  // The original opens in the interpreter that was chosen to convert it.
  if (index == 0 && type.plugin.empty() && !setup().optimizers.empty())
    own.runtime.parameters.set("python", setup().optimizers[0].parameters.get<Json>("python"));
  Texts unheard;
  own.device =
      settle_device(own.runtime, type.only == Device::Kind::cpu ? Device() : device, {}, unheard);
  return own;
}

ModelSetup OptimizedGraph::original_setup(Device device) const {
  ModelSetup own = in_own_runtime(0, device);
  own.model_format = original().info.format;
  // The reference is the model as it was saved.
  if (own.runtime.parameters.declares("precision"))
    own.runtime.parameters.set("precision", nullptr);
  if (runs_in_python(own.runtime)) own.benchmark.parameters.set("streams", 1);
  return own;
}

GraphForm OptimizedGraph::reference_form() const {
  // Machine code runs only where it was compiled for.
  const Device device = is_machine_code(original().info.format) ? setup().device : Device();
  return {as_stated(original_setup(device)), 0};
}

GraphForm OptimizedGraph::checking_form(size_t index) const {
  if (is_for_elsewhere() && is_machine_code(state_.models[index].info.format))
    throw MachineError("it is compiled for {}; `headroom run` checks it there", target_.name);
  const bool is_result = index == steps().size() && !is_for_elsewhere();
  return {is_result ? setup() : as_stated(in_own_runtime(index, {})), index};
}

GraphForm OptimizedGraph::sampling_form() const {
  // Its export needs no Python.
  const bool is_exported =
      !steps().empty() && original().info.format != onnx_format && steps()[0].format == onnx_format;
  return is_exported ? GraphForm{as_stated(in_own_runtime(1, {})), 1} : reference_form();
}

// Converters rename inputs and forget their example shapes, so a result is fed by position.
ModelSetup OptimizedGraph::fed_as_original(ModelSetup setup) const {
  if (steps().empty()) return setup;
  Parameters& benchmark = setup.benchmark.parameters;
  const Json given = benchmark.get<Json>("input");
  Json shapes = Json::object();
  Json files = Json::object();
  for (size_t i = 0; i < state_.declared.size(); ++i) {
    const std::string position = std::to_string(i);
    for (const std::string& key : {state_.declared[i].name, position}) {
      if (given.contains(key)) files[position] = given[key];
    }
    if (!state_.shapes[i].empty() && !files.contains(position)) shapes[position] = state_.shapes[i];
  }
  bool names_batch = false;
  for (const auto& [key, sizes] : benchmark.get<GivenShapes>("shape")) {
    for (const std::string& shape : state_.shapes) {
      const Texts axes = split(shape, ',');
      if (parse_integer(key) || !contains(axes, key)) continue;
      shapes[key] = sizes;
      names_batch |= axes[0] == key;
    }
  }
  benchmark.set("shape", shapes);
  benchmark.set("input", files);
  if (!benchmark.has("batch") && state_.batch > 1 && !names_batch)
    benchmark.set("batch", Json::array({state_.batch}));
  return setup;
}

ModelSetup OptimizedGraph::for_result(ModelSetup setup) const {
  setup.optimizers.clear();
  setup.fallbacks.clear();
  // This has what only the original's files told.
  setup.model_wrapper = state_.setup.model_wrapper;
  setup.open_parameters.clear();
  if (steps().empty()) return setup;
  setup.model_location = result().file;
  setup.model_format = result().info.format;
  return fed_as_original(steps().back().precision == "float8" ? as_stated(setup) : setup);
}

Job OptimizedGraph::job_for(const GraphForm& form) const {
  Job job = make_job(form.index == 0 ? form.setup : fed_as_original(form.setup),
                     state_.models[form.index], progress_);
  // Every step's result is fed as the first ONNX graph asks, so that they all get the same values.
  const auto* source =
      find_in(state_.models, onnx_format, [](const FetchedModel& one) { return one.info.format; });
  if (source != nullptr && fs::exists(source->file)) job.source_graph = source->file;
  return job;
}

Text OptimizedGraph::source_graph() const {
  for (const FetchedModel& model : std::views::reverse(state_.models)) {
    if (model.info.format == onnx_format && fs::exists(model.file)) return model.file;
  }
  return headroom::source_graph(setup(), original());
}

bool has_free_batch(const std::vector<TensorSpec>& inputs) {
  return any_of(inputs, [](const TensorSpec& input) {
    return !input.shape || (!input.shape->empty() && input.shape->front() < 0);
  });
}

}  // namespace headroom
