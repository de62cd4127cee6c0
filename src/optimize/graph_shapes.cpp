// Settles the shapes that an OptimizedGraph's steps are made for, and its engine's profiles.
#include "measure/check_pass.h"
#include "measure/evaluation.h"
#include "measure/input_plan.h"
#include "measure/make_job.h"
#include "optimize/examples.h"
#include "optimize/graphs.h"
#include "optimize/optimized_graph.h"
#include "runtime/registry.h"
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

}  // namespace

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

// An export with open sides leaves TensorRT slower kernels, even in a profile of one shape.
bool OptimizedGraph::export_at_one_size(const Job& job) {
  const auto& coming = setup().picture_sizes;
  // Made-up pictures say nothing of the size that a saved engine will be given.
  const bool knows_pictures = setup().is_served ? !coming.empty() : has_real_samples(job.dataset);
  if (!knows_pictures || !steps().empty() || !original().recipe.contains("build") ||
      job.benchmark.has("calibration"))
    return false;
  const Shape usual = range_of_shapes(job, state_.declared, false, coming, progress_).usual;
  if (usual.empty()) return false;
  const Shape size = {usual.at(2), usual.at(3)};
  state_.setup.model_wrapper.parameters.set("input_size", size);
  state_.models.front().recipe["build"]["input_size"] = size;
  state_.declared = declared_inputs(make_job(original_setup({}), original(), progress_),
                                    original().hash(), progress_);
  return true;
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
    if (!is_part && export_at_one_size(job)) return true;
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
  const Count crops = signature_of(job.model_wrapper).crops_per_batch;
  if (const Count wide = crops ? crops : setup().served_batch; wide && batches.empty())
    batches = {1, *wide};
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

Examples OptimizedGraph::suit_shapes(Step& step, Job job, const WholeModel& model) {
  const Shape batches = batches_of(setup());
  // What keeps its batch open is made once for all batch sizes.
  const bool stays_open = has_free_batch(state_.declared) && !step.fixes_shapes();
  job.batch = batches.empty() || stays_open ? Count() : batches[0];
  const std::vector<ShapeRange> stated = stated_ranges(step, model);
  if (!stated.empty() && name_ != main_graph)
    job.benchmark.set("shape", by_position(stated, &ShapeRange::usual));
  Examples examples = examples_for(step, job, model);
  state_.shapes = examples.shapes;
  state_.named_shapes = collect(examples.named, [&](const TensorSpec& input) {
    return named_shape_text(input, examples.axes);
  });
  // The first axes of a part's inputs count different things, so they make no batch.
  state_.batch = setup().graph == main_graph ? examples.batch : 1;
  if (step.type->format == tensorrt_format) suit_engine(job, step.parameters, examples);
  if (step.fixes_shapes())
    allow_points(points_of(job, batches, examples), examples, step.parameters);
  if (!stated.empty()) allow_ranges(stated, step.parameters, examples);
  return examples;
}

bool has_free_batch(const std::vector<TensorSpec>& inputs) {
  return any_of(inputs, [](const TensorSpec& input) {
    return !input.shape || (!input.shape->empty() && input.shape->front() < 0);
  });
}

}  // namespace headroom
