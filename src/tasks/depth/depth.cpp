#include "tasks/depth/depth.h"

#include "tasks/depth/depth_scorer.h"
#include "tasks/hub_config.h"
#include "tasks/image_pipeline.h"
#include "tasks/ultralytics.h"

namespace headroom {
namespace {

// Axes of size 1 do not count.
std::optional<Size> map_size(const Tensor& output, int64_t batch) {
  Shape axes = output.shape;
  std::erase(axes, 1);
  if (batch > 1 && !axes.empty() && axes[0] == batch) axes.erase(axes.begin());
  if (!is_floating(output.type) || axes.size() != 2 || output.size() != batch * axes[0] * axes[1] ||
      output.size() == 0)
    return {};
  return Size{static_cast<int>(axes[1]), static_cast<int>(axes[0])};
}

class DepthEstimator final : public ImagePipeline {
 public:
  explicit DepthEstimator(const Parameters& parameters) : ImagePipeline(parameters) {
    const auto mode = parameters.get<std::string>("resize_mode");
    if (takes_centre(mode))
      throw InputError("depth is for the whole picture, so resize_mode cannot be {}", mode);
    // The few pixels that `native` adds stay in, as in the pipeline that the models come with.
    is_padded_ = mode == "letterbox" || mode == "pad";
    const auto name = parameters.get<std::string>("output_interpolation");
    if (name != "bicubic")
      interpolation_ =
          name == "bilinear" ? Interpolation::bilinear : Interpolation::bilinear_aligned_corners;
  }

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    batch_ = batch;
    const Text wanted = parameters().find<std::string>("output_name");
    for (output_ = 0; output_ < outputs.size(); ++output_) {
      const Tensor& output = outputs[output_];
      if (wanted.value_or(output.name) == output.name && map_size(output, batch)) return;
    }
    throw InputError("the model has no output {}with a map of depth for a batch of {}: {}",
                     wanted ? fmt::format("'{}' ", *wanted) : "", batch, describe_tensors(outputs));
  }

  Legend legend() const override {
    return {.kind = ResultKind::depth,
            .depth_kind = depth_kind_named(parameters().get<std::string>("depth_kind"))};
  }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    const auto respond = [&](const LoadedSample& loaded, const Slot& slot) {
      const auto depth = [this, &runner, slot] { return depth_in(slot, runner); };
      Response response{[depth] { return Values(depth_value, depth()); }};
      if (loaded.is_scored) {
        response.evaluate = [this, depth, size = slot.placement.image] {
          return resize(depth().view(), size, interpolation_);
        };
      }
      return response;
    };
    run_whole(batch, runner, responder, respond, true);
  }

 private:
  // Returns the part of the map that is not padding.
  Window window_in(Size whole, const Placement& placement) const {
    if (!is_padded_) return {0, 0, whole};
    const auto scaled = [](int at, int to, int from) {
      return static_cast<int>(int64_t{at} * to / from);
    };
    const auto& [left, top, size] = placement.window;
    const Size input = placement.input;
    return {scaled(left, whole.width, input.width),
            scaled(top, whole.height, input.height),
            {std::max(1, scaled(size.width, whole.width, input.width)),
             std::max(1, scaled(size.height, whole.height, input.height))}};
  }

  Plane depth_in(const Slot& slot, Runner& runner) const {
    Tensor map = slot.outputs.at(output_);
    const Size whole = map_size(map, batch_).value();
    const auto [left, top, size] = window_in(whole, slot.placement);
    map.data += ((slot.index * whole.height + top) * whole.width + left) * size_of(map.type);
    map.shape = {size.height, size.width};
    map.strides = {whole.width, 1};
    if (is_on_gpu(map)) return runner.gpu_kernels()->fetch_plane(map);
    Plane depth(size);
    for (int64_t y = 0; y < size.height; ++y)
      std::copy_n(floats_of(map) + y * whole.width, size.width, depth.row(static_cast<int>(y)));
    return depth;
  }

  bool is_padded_ = false;
  Interpolation interpolation_ = Interpolation::bicubic;
  size_t output_ = 0;
  int64_t batch_ = 1;
};

std::optional<Recognition> recognize_depth_estimator(const ModelFolder& folder) {
  if (ultralytics_task(folder) == "depth")
    return Recognition{"YOLODepth", "Ultralytics' YOLO for depth"};
  // Other models of depth differ in what their maps mean, and in how they are padded.
  const bool is_dpt = folder.architecture() == "DPTForDepthEstimation";
  if (!is_dpt && folder.architecture() != "DepthAnythingForDepthEstimation") return {};
  Recognition claim = claim_vision_model(folder, "DepthEstimator", "a depth estimator");
  const Json backbone = folder.config().value("backbone_config", Json());
  if (claim.preset == bare_model_preset || !backbone.is_object() ||
      backbone.value("model_type", "") != "dinov2" || backbone.value("patch_size", 14) != 14)
    return claim;
  // The family's export takes pictures of any size.
  claim.parameters["architecture"] = "depth:pretrained";
  // Meta trained its DPT heads for DINOv2 on metres, and their files do not say so.
  if (is_dpt) claim.parameters["depth_kind"] = "metric";
  return claim;
}

}  // namespace

TaskType depth_task() {
  using enum ValueType;
  const ParameterSpecs own = {
      {"depth_kind", text,
       "What the model gives: metres, or depth or its inverse up to a scale and a shift, "
       "which are fitted before scoring.",
       "relative_inverse", one_of(depth_kind_names)},
  };
  const ParameterSpecs output = {
      {"output_interpolation", text, "How the map is brought to the picture's size.", "bicubic",
       one_of({"bicubic", "bilinear", "bilinear_aligned_corners"})},
      {"output_name", text, "The output with the depth. By default the first that fits."}};
  ModelHooks hooks = ultralytics_hooks();
  hooks.recognize = recognize_depth_estimator;
  hooks.adopt_metadata = adopt_ultralytics_basics;
  hooks.hub_config = HubConfig::beside_exports;
  return {.name = "depth",
          .parameters = image_input_parameters() + own + depth_range_parameters() + output,
          .feeds_on = Content::pictures,
          .signature = fixed(image_signature(depth_value, ValueKind::plane, {ResultKind::depth})),
          .make_pipeline = pipeline_of<DepthEstimator>,
          .make_scorer = make_depth_scorer,
          .model = hooks};
}

}  // namespace headroom
