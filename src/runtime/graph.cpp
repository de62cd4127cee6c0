#include "runtime/graph.h"

#include "runtime/runner.h"

namespace headroom {
namespace {

// A tracker's memory grows for some frames, and each capture that is dropped costs a load.
constexpr int64_t runs_before_capture = 8;

bool has_shapes(const Tensors& tensors, const std::vector<Shape>& shapes) {
  return std::ranges::equal(tensors, shapes, {}, &Tensor::shape);
}

std::vector<Shape> shapes_of(const Tensors& tensors) { return collect(tensors, &Tensor::shape); }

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
  is_warm_ = false;
}

RuntimeInfo Graph::describe() {
  RuntimeInfo runtime = session().describe().runtime;
  runtime.cuda_graph = is_captured();
  runtime.cuda_graph_failure = capture_failure_;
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

void Graph::conform(Tensors& inputs) {
  const std::vector<TensorSpec>& declared = this->inputs();
  if (inputs.size() != declared.size())
    throw InputError("the {} has {} inputs, and the task feeds it {}", name_, declared.size(),
                     inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    Tensor& input = inputs[i];
    if (input.type != declared[i].type || !input.is_contiguous())
      input = runner_.to_host(input).copy_as(declared[i].type);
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
  Tensors outputs;
  if (clock.is_detailed) {
    outputs = run_in_steps(inputs, may_stay);
  } else {
    session().bind_inputs(inputs);
    session_->enqueue();
    outputs = take_outputs(may_stay);
    clock.lap(stage_, true);
  }
  for (const GraphObserver& observer : runner_.observers()) {
    if (observer.after) clock.leave_out([&] { observer.after(*this, outputs); });
  }
  return outputs;
}

Tensors Graph::run_in_steps(const Tensors& inputs, bool may_stay) {
  StageClock& clock = runner_.clock();
  const Stream& stream = runner_.stream();
  const bool is_main = name_ == main_graph;
  // The main graph has warmed up in the timing loop, and no stage should show a first run.
  if (!is_main && !std::exchange(is_warm_, true)) infer(session(), inputs);
  Session& session = this->session();
  clock.skip();
  session.bind_inputs(inputs);
  stream.synchronize();
  const int64_t copy_in_ns = clock.skip();
  session.enqueue();
  const int64_t enqueue_ns = clock.skip() - session.overhead_ns();
  stream.synchronize();
  const int64_t compute_ns = enqueue_ns + clock.skip();
  Tensors outputs = take_outputs(may_stay);
  const int64_t copy_out_ns = clock.skip();

  if (!is_main) {
    clock.add(stage_, compute_ns, true);
    clock.add(name_ + "_copies", copy_in_ns + copy_out_ns, true);
  } else if (copies_inside_) {
    clock.add("copies_and_compute", copy_in_ns + compute_ns + copy_out_ns, true);
  } else {
    clock.add("copy_in", copy_in_ns, true);
    if (stream.device().is_cuda()) clock.add(enqueue_stage, enqueue_ns, true);
    clock.add(stage_, compute_ns, true);
    clock.add("copy_out", copy_out_ns, true);
  }
  return outputs;
}

Tensors Graph::take_outputs(bool may_stay) {
  if (may_stay && runner_.shares_device_memory()) {
    Tensors views = session_->output_views();
    runner_.stream().synchronize();
    return views;
  }
  if (GpuFrames* gpu = runner_.gpu_kernels(); gpu != nullptr && session_->takes_device_tensors()) {
    Tensors views = session_->output_views();
    if (all_of(views, GpuFrames::can_fetch)) return gpu->fetch(std::move(views));
  }
  return session_->fetch_outputs();
}

bool Graph::can_capture() {
  return !capture_failure_ && session().describe().can_capture &&
         spec_.runtime.parameters.get<bool>("cuda_graph");
}

void Graph::capture(const Reference& reference) {
  if (Text failure = capture_checked(session(), reference)) {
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
    if (!has_shapes(inputs, captured_shapes_)) drop_capture("the shapes of its inputs changed");
    return;
  }
  if (name_ == main_graph || capture_failure_ || !runner_.stream().device().is_cuda()) return;
  if (!has_shapes(inputs, last_shapes_)) {
    last_shapes_ = shapes_of(inputs);
    steady_runs_ = 0;
    recent_inputs_.clear();
  }
  const int64_t past = ++steady_runs_ - runs_before_capture;
  if (past < -1 || past > 0 || !can_capture()) return;
  runner_.clock().leave_out([&] {
    Tensors& copies = recent_inputs_.emplace_back();
    for (const Tensor& input : inputs) copies.push_back(runner_.to_host(input).copy_as(input.type));
  });
}

void Graph::capture_as_used() {
  const std::vector<Tensors> recent = std::exchange(recent_inputs_, {});
  const Reference reference =
      make_reference(session(), recent.at(0), infer(session(), recent.at(0)), recent.at(1));
  // Two equal inputs cannot check a capture, so it waits for later ones.
  steady_runs_ = 0;
  if (reference.second_outputs) capture(reference);
}

}  // namespace headroom
