#include "flow/engine/model_scene.h"

#include <cmath>

#include "base/clock.h"
#include "flow/engine/plan.h"
#include "runtime/registry.h"

namespace headroom::flow {

// A GPU takes hardly longer for eight people than for one.
constexpr int64_t usual_people = 8;

Scenario for_live_frames(Scenario scenario) {
  scenario.takes_any_picture = true;
  if (takes_people(scenario.model_wrapper) && scenario.device.is_cuda())
    scenario.usual_batch = usual_people;
  return scenario;
}

ModelScene::ModelScene(Job job, int priority)
    : job_(std::move(job)), feed_(job_), lane_(job_, priority) {
  lane_.load();
  const SessionInfo loaded = lane_.session().describe();
  settle_batch(loaded.inputs);
  feed_.fit(loaded.inputs);
  shape_ = feed_.inputs().at(0).shape;
  const Tensors outputs = infer(lane_.session(), feed_.inputs());
  task().check(outputs, feed_.batch());

  const SessionInfo info = lane_.session().describe();
  runtime_ = info.runtime;
  ensure(runtime_.device == job_.device, "the runtime to use the device that it was given");
  may_capture_ = info.can_capture && job_.main().runtime.parameters.get<bool>("cuda_graph");
  is_fitted_ = !task().varies_shape();
  if (is_fitted_) capture(feed_.inputs(), outputs, feed_.others());
  choose_preprocessing();
}

void ModelScene::settle_batch(const std::vector<TensorSpec>& declared) {
  if (job_.benchmark.has("batch")) {
    job_.batch = job_.benchmark.get<Shape>("batch").at(0);
  } else if (takes_people(job_.model_wrapper) && job_.device != "cpu" && declared.size() == 1 &&
             !declared[0].example_shape && declared[0].shape && !declared[0].shape->empty() &&
             declared[0].shape->front() == dynamic_axis) {
    job_.batch = usual_people;
  }
}

void ModelScene::capture(const Tensors& inputs, const Tensors& outputs, const Tensors& others) {
  if (!may_capture_) return;
  runtime_.cuda_graph_failure =
      lane_.capture(make_reference(lane_.session(), inputs, outputs, others));
  runtime_.cuda_graph = !runtime_.cuda_graph_failure;
}

void ModelScene::choose_preprocessing() {
  Text reason;
  if (job_.device != "cpu" && runs_in_python(job_.main().runtime)) {
    reason = "the model runs in a Python process";
  } else if (job_.device != "cpu") {
    try {
      gpu_.emplace(lane_.stream()).load_kernels();
    } catch (const Error& error) {
      reason = error.what();
      gpu_.reset();
    }
  }
  maker_.emplace(task().image_input(), feed_.inputs()[0], gpu_ ? &*gpu_ : nullptr, reason);
}

void ModelScene::describe(NodeModel& about) const {
  about.runtime = job_.main().runtime.type + " " + runtime_.version;
  if (runtime_.precision) about.precision = runtime_.precision;
  about.input_shape = shape_;
  about.cuda_graph = runtime_.cuda_graph;
  about.cuda_graph_failure = runtime_.cuda_graph_failure;
  about.cpu_fallback_count = runtime_.cpu_fallback_count;
  about.preprocessing = maker_.value().uses_gpu() ? "gpu" : "cpu";
  about.preprocessing_reason = maker_->reason();
}

bool ModelScene::needs_fitting(const Image& image) const {
  return !is_fitted_ || (runtime_.cuda_graph && task().varies_shape() &&
                         task().image_input().shape_for({image.width, image.height}) != shape_);
}

void ModelScene::fit_to(const Image& image) {
  const ImageInput& how = task().image_input();
  const Tensor input = how.allocate(image);
  shape_ = input.shape;
  if (std::exchange(is_fitted_, true)) {
    lane_.load();
    runtime_.cuda_graph = false;
    runtime_.cuda_graph_failure = "its input follows the frames' size, which changed";
  } else if (may_capture_) {
    const Tensor other = how.allocate(image);
    how.write(image, input, 0);
    fill(other, {}, 0);
    capture({input}, infer(lane_.session(), {input}), {other});
  }
}

Remainder ModelScene::look(const Packet& packet, const std::vector<Object>* people,
                           StageTimes& times) {
  image_ = packet.frame->image.get();
  people_ = people;
  times_ = &times;
  const FrameContext& context = *packet.context;
  const bool is_here = context.gpu == lane_.stream().device().index;
  maker_.value().begin(*image_, is_here ? context.on_gpu : nullptr);
  const int64_t start_ns = since_ns_ = now_ns();
  has_seen_nan_ = false;
  ++looks_;
  Remainder rest = task().look(*this);
  maker_->end();
  lap(postprocess_stage);
  times.thread_ns[0] = since_ns_ - start_ns;
  if (!rest) return rest;
  return [rest = std::move(rest), has_seen_nan = has_seen_nan_] {
    if (has_seen_nan) throw NonFiniteOutput();
    Result result = rest();
    if (!std::ranges::all_of(result.objects, is_finite)) throw NonFiniteOutput();
    return result;
  };
}

// A decoder passes over a score of NaN, and would report that it found nothing. Reading all of a
// large output would slow the flow, so each frame's look starts one value further on.
void ModelScene::look_for_nan(const Tensors& outputs) {
  constexpr int64_t most_values = 2048;
  if (job_.model_wrapper.parameters.find<bool>("random_weights") == true) return;
  for (const Tensor& output : outputs) {
    if (!is_floating(output.type) || output.device.is_cuda()) continue;
    const int64_t count = output.size();
    // An odd step visits every channel of a tensor whose sides are even.
    const int64_t step = (count / most_values) | 1;
    for (int64_t i = looks_ % step; i < count; i += step)
      has_seen_nan_ |= std::isnan(output.get(i));
  }
}

void ModelScene::lap(const char* stage) {
  const int64_t end_ns = now_ns();
  times_->add(stage, end_ns - std::exchange(since_ns_, end_ns));
}

Scene::Fitted ModelScene::fit() {
  Fitted fitted = maker_.value().fit();
  lap(preprocess_stage);
  return fitted;
}

Tensor ModelScene::cut(std::span<const Warp> crops) {
  Tensor input = maker_.value().cut(crops);
  lap(preprocess_stage);
  return input;
}

Tensors ModelScene::run_main(const Tensor& input, bool keeps) {
  Session& session = lane_.session();
  session.set_inputs({&input, 1});
  session.enqueue();
  Tensors outputs;
  if (keeps || gpu_) outputs = session.output_views();
  if (!keeps || !can_pass_on(outputs)) {
    const bool is_quick = gpu_ && std::ranges::all_of(outputs, GpuFrames::can_fetch);
    outputs = is_quick ? gpu_->fetch(std::move(outputs)) : session.fetch_outputs();
  } else {
    lane_.stream().synchronize();
  }
  lap(task().main_stage());
  look_for_nan(outputs);
  return outputs;
}

const std::vector<TensorSpec>& ModelScene::inputs_of(const std::string& graph) {
  if (!side_inputs_.contains(graph))
    side_inputs_[graph] = lane_.side_graph(graph).describe().inputs;
  return side_inputs_[graph];
}

Tensors ModelScene::run(const std::string& graph, Tensors inputs) {
  conform_inputs(graph, inputs_of(graph), inputs);
  Tensors outputs = infer(lane_.side_graph(graph), inputs);
  lap(graph.c_str());
  look_for_nan(outputs);
  return outputs;
}

}  // namespace headroom::flow
