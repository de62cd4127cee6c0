#include "runtime/graph.h"

#include "runtime/registry.h"
#include "runtime/runner.h"

namespace headroom {
namespace {

// A tracker's memory grows for some frames, and each capture that is dropped costs a load.
constexpr int64_t runs_before_capture = 8;

bool has_shapes(const Tensors& tensors, const std::vector<Shape>& shapes) {
  return std::ranges::equal(tensors, shapes, {}, &Tensor::shape);
}

std::vector<Shape> shapes_of(const Tensors& tensors) { return collect(tensors, &Tensor::shape); }

Tensor converted(const Tensor& source, DataType type, GpuQueue& gpu) {
  Tensor target = gpu.allocate_like({source.name, type, source.shape});
  gpu.copy(source, target);
  return target;
}

DataType kernel_type(const Tensor& tensor) {
  return is_floating(tensor.type) && !tensor.is_contiguous() ? DataType::float32 : tensor.type;
}

bool has_open_batch(const TensorSpec& input) {
  return input.shape && !input.shape->empty() && input.shape->front() == dynamic_axis;
}

// Returns a batch of inputs with values from 0 to 2, which differ from row to row and by `step`.
Tensors patterned(const std::vector<TensorSpec>& specs, int64_t batch, int64_t step) {
  return collect(specs, [&](const TensorSpec& spec) {
    Shape shape = spec.shape.value();
    shape[0] = batch;
    Tensor input = Tensor::allocate(spec.name, spec.type, shape);
    for (int64_t at = 0, count = input.size(); at < count; ++at)
      input.set(at, static_cast<double>(at * step % 251) / 125);
    return input;
  });
}

int64_t shortest_run_ns(Session& session, const Stream& stream) {
  int64_t shortest_ns = INT64_MAX;
  for (int run = 0; run < 5; ++run) {
    const int64_t start_ns = now_ns();
    session.enqueue();
    stream.synchronize();
    shortest_ns = std::min(shortest_ns, now_ns() - start_ns);
  }
  return shortest_ns;
}

}  // namespace

Graph::Graph(Runner& runner, std::string name, GraphSpec spec)
    : runner_(runner), name_(std::move(name)), stage_(name_), spec_(std::move(spec)) {}

Session& Graph::session() {
  if (session_) return *session_;
  runner_.clock().leave_out([&] {
    session_ = runner_.open(spec_);
    const SessionInfo info = session_->describe();
    copies_inside_ = info.runtime.copies_inside;
    if (!inputs_) inputs_ = info.inputs;
  });
  return *session_;
}

void Graph::unload(const Json& changes) {
  runner_.clock().leave_out([&] { session_.reset(); });
  spec_.recipe.update(changes);
  captured_shapes_.clear();
  met_shapes_.clear();
}

RuntimeInfo Graph::describe() {
  RuntimeInfo runtime = session().describe().runtime;
  // A runtime may capture graphs by itself.
  runtime.cuda_graph |= is_captured();
  if (capture_failure_) runtime.cuda_graph_failure = capture_failure_;
  return runtime;
}

const std::vector<TensorSpec>& Graph::inputs() {
  if (!inputs_) session();
  return inputs_.value();
}

void Graph::declare(const Tensors& example) {
  inputs_.emplace();
  for (const Tensor& input : example) inputs_->push_back({input.name, input.type, input.shape});
}

int64_t Graph::batch() {
  const std::optional<Shape>& shape = inputs().at(0).shape;
  return shape && !shape->empty() ? std::max<int64_t>(1, shape->front()) : 1;
}

const Tensors& Graph::resident_inputs(const std::vector<Shape>& shapes) {
  if (resident_.empty()) {
    runner_.clock().leave_out([&] {
      for (const TensorSpec& input : inputs())
        resident_.emplace_back(runner_.zeros(input.type, shapes.at(resident_.size()))).name =
            input.name;
    });
  }
  ensure(has_shapes(resident_, shapes), "resident inputs of one size");
  return resident_;
}

void Graph::conform(Tensors& inputs) {
  const std::vector<TensorSpec>& declared = this->inputs();
  if (inputs.size() != declared.size())
    throw InputError("the {} has {} inputs, and the task feeds it {}", name_, declared.size(),
                     inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    Tensor& input = inputs[i];
    const DataType type = declared[i].type;
    if (input.type != type || !input.is_contiguous()) {
      const bool stays = is_on_gpu(input) && GpuQueue::can_copy(input, type);
      input = stays ? converted(input, type, runner_.gpu_) : runner_.to_host(input).copy_as(type);
    }
    input.name = declared[i].name;
  }
}

Tensors Graph::execute(Tensors inputs, bool may_stay) {
  StageClock& clock = runner_.clock();
  conform(inputs);
  for (const GraphObserver& observer : runner_.observers()) {
    std::optional<Tensors> known;
    if (observer.before) clock.leave_out([&] { known = observer.before(*this, inputs); });
    if (known) return *known;
  }
  follow_shapes(inputs);
  meet_shapes(inputs);
  Tensors outputs = run_in_laps(inputs, may_stay);
  for (const GraphObserver& observer : runner_.observers()) {
    if (!observer.after) continue;
    const auto show = [&] { observer.after(*this, outputs); };
    observer.needs_host ? clock.leave_out(show) : show();
  }
  return outputs;
}

// No stage should show a first run. A benchmark drops the main graph's, and rehearses the others,
// whose new shapes may come late in a video that cannot be played again.
void Graph::meet_shapes(const Tensors& inputs) {
  StageClock& clock = runner_.clock();
  if (!clock.is_detailed || !met_shapes_.insert(shapes_of(inputs)).second) return;
  if (name_ == main_graph) {
    clock.has_first_run_work |= !std::ranges::equal(
        inputs, this->inputs(),
        [](const Tensor& input, const TensorSpec& spec) { return spec.shape == input.shape; });
  } else if (met_shapes_.size() == 1 || runner_.stream().device().is_cuda()) {
    clock.leave_out([&] { infer(session(), inputs); });
  }
}

Tensors Graph::run_in_laps(const Tensors& inputs, bool may_stay) {
  StageClock& clock = runner_.clock();
  Session& session = this->session();
  const bool is_main = name_ == main_graph;
  const bool tells_copies = clock.is_detailed && !(is_main && copies_inside_);
  const auto lap_copy = [&](const char* stage) {
    clock.lap(is_main ? stage : name_ + "_copies", is_main);
  };
  if (!spec_.on_cpu) clock.begin_device_work();
  session.bind_inputs(inputs);
  if (tells_copies) lap_copy("copy_in");
  const int64_t start_ns = now_ns();
  session.enqueue();
  const int64_t enqueue_ns = now_ns() - start_ns - session.overhead_ns();
  if (tells_copies) clock.lap(stage_, true, session.overhead_ns());
  if (tells_copies && is_main && runner_.stream().device().is_cuda())
    clock.add(enqueue_stage, enqueue_ns, true);
  Tensors outputs = take_outputs(may_stay);
  if (!tells_copies) {
    clock.lap(clock.is_detailed ? "copies_and_compute" : stage_, true);
  } else if (!kept_outputs_) {
    lap_copy("copy_out");
  }
  return outputs;
}

Tensors Graph::take_outputs(bool may_stay) {
  kept_outputs_ = false;
  GpuQueue* gpu = runner_.gpu_kernels();
  if (gpu != nullptr && session_->takes_device_tensors()) {
    Tensors views = session_->output_views();
    const auto suits_kernels = [](const Tensor& view) {
      return is_on_gpu(view) && view.size() <= INT32_MAX &&
             GpuQueue::can_copy(view, kernel_type(view));
    };
    if (all_of(views, suits_kernels)) {
      gpu->expect(this);
      if (!may_stay) return gpu->fetch(std::move(views));
      kept_outputs_ = true;
      for (Tensor& view : views) {
        if (!view.is_contiguous()) view = converted(view, kernel_type(view), *gpu);
      }
      return views;
    }
  }
  Tensors outputs = session_->fetch_outputs();
  runner_.clock().finish_device_work();
  return outputs;
}

void Graph::open_wide(int64_t batch) {
  // Kernels for another batch size round differently, and a model that mixes samples is far off.
  constexpr double rounding = 0.05;
  const std::vector<TensorSpec> own = session().describe().inputs;
  if (own.empty() || !all_of(own, has_open_batch)) return;
  const Tensors example = patterned(inputs(), batch, 1);
  auto wide = std::make_unique<Graph>(runner_, name_, spec_);
  wide->name_stage(stage_);
  wide->declare(example);
  Tensors outputs;
  try {
    outputs = infer(wide->session(), example);
  } catch (const Error&) {
    return;  // An engine may have been built for smaller batches.
  }
  const auto has_batch = [&](const Tensor& one) {
    return !one.shape.empty() && one.shape[0] == batch;
  };
  const auto last_row = [&](const Tensor& one) { return row_of(one, batch - 1); };
  if (!all_of(outputs, has_batch) ||
      !are_close(collect(outputs, last_row), infer(session(), collect(example, last_row)),
                 rounding))
    return;
  if (wide->can_capture())
    wide->capture(make_reference(wide->session(), example, outputs, patterned(inputs(), batch, 2)));
  const Stream& stream = runner_.stream();
  least_wide_count_ = std::max<int64_t>(
      2, shortest_run_ns(wide->session(), stream) / shortest_run_ns(session(), stream) + 1);
  if (least_wide_count_ <= batch) wide_ = std::move(wide);
}

bool Graph::can_capture() {
  if (capture_failure_ || !session().describe().can_capture ||
      !spec_.runtime.parameters.get<bool>("cuda_graph"))
    return false;
  if (const auto why_not = type_of(runtime_types(), spec_.runtime).why_no_capture)
    capture_failure_ = why_not(spec_.file);
  return !capture_failure_;
}

void Graph::capture(const Reference& reference) {
  const bool is_resident =
      all_of(resident_, is_on_gpu) && has_shapes(resident_, shapes_of(reference.first_inputs));
  if (Text failure = capture_checked(session(), reference, is_resident ? resident_ : Tensors())) {
    drop_capture(std::move(*failure));
    infer(session(), reference.first_inputs);
  } else {
    captured_shapes_ = shapes_of(reference.first_inputs);
  }
}

void Graph::drop_capture(std::string reason) {
  capture_failure_ = std::move(reason);
  unload(Json::object());
  session();
}

void Graph::follow_shapes(const Tensors& inputs) {
  if (is_captured()) {
    if (!takes_other_shapes_ && !has_shapes(inputs, captured_shapes_))
      drop_capture("the shapes of its inputs changed");
    return;
  }
  if (!learns_shapes_ || capture_failure_ || !runner_.stream().device().is_cuda()) return;
  if (!has_shapes(inputs, last_shapes_)) {
    last_shapes_ = shapes_of(inputs);
    steady_runs_ = 0;
    recent_inputs_.clear();
  }
  const int64_t past = ++steady_runs_ - runs_before_capture;
  if (past < -1 || past > 0) return;
  runner_.clock().leave_out([&] {
    // Even the question is slow, since TensorRT lists all its layers for the answer.
    if (!can_capture()) return;
    Tensors& copies = recent_inputs_.emplace_back();
    for (const Tensor& input : inputs) copies.push_back(runner_.to_host(input).copy_as(input.type));
  });
}

void Graph::capture_as_used() {
  const std::vector<Tensors> recent = std::exchange(recent_inputs_, {});
  // Two equal inputs cannot check a capture, and a camera that stands still may give no others.
  if (std::ranges::equal(recent.at(0), recent.at(1), {}, &Tensor::bytes, &Tensor::bytes)) {
    const Tensor& largest = *std::ranges::max_element(recent.at(1), {}, &Tensor::size);
    for (int64_t i = 0, count = largest.size(); i < count; ++i)
      largest.set(i, largest.get(i) / 2 + 0.25);
  }
  capture(make_reference(session(), recent.at(0), infer(session(), recent.at(0)), recent.at(1)));
}

}  // namespace headroom
