#include "base/plugin.h"
#include "headroom/task_plugin.h"
#include "media/objects/mask.h"
#include "tasks/detection/decoding.h"
#include "tasks/detection/detection.h"

namespace headroom {
namespace {

std::vector<HeadroomTensor> views_of(std::span<const Tensor> outputs) {
  std::vector<HeadroomTensor> views;
  for (const Tensor& output : outputs) {
    views.push_back({output.name.c_str(), static_cast<int32_t>(output.type), HEADROOM_HOST,
                     static_cast<int32_t>(output.shape.size()), output.shape.data(),
                     output.strides.data(), output.data});
  }
  return views;
}

class PluginDecoder final : public Decoder {
 public:
  PluginDecoder(const std::string& plugin, Parameters parameters)
      : api_(*static_cast<const HeadroomTaskApi*>(
            load_plugin(plugin, "headroom_task_plugin", HEADROOM_TASK_ABI))),
        parameters_(std::move(parameters)) {}

  Contract check(std::span<const Tensor> outputs, int64_t /*batch*/, Size input) override {
    void* opened = nullptr;
    call_plugin(api_.open, dump_json(parameters_.json()).c_str(), views_of(outputs).data(),
                outputs.size(), input.width, input.height, &contract_, &opened);
    task_ = std::shared_ptr<void>(opened, api_.close);
    if (contract_.class_count < 1 ||
        std::min({contract_.keypoint_count, contract_.mask_width, contract_.mask_height}) < 0)
      throw MachineError("the task's plug-in promises no class, or a count below 0");
    return {contract_.class_count, has_masks(), static_cast<size_t>(contract_.keypoint_count)};
  }

  std::vector<Object> decode(std::span<const Tensor> outputs, int64_t slot,
                             const Placement& placement, Runner& /*runner*/) const override {
    const HeadroomObject* found = nullptr;
    size_t count = 0;
    call_plugin(api_.decode, task_.get(), views_of(outputs).data(), outputs.size(), slot, &found,
                &count);
    const auto threshold = parameters_.get<float>("score_threshold");
    std::vector<Proposal> proposals;
    for (size_t i = 0; i < count; ++i) {
      const HeadroomObject& one = found[i];
      const Box box = Box::from_corners(one.left, one.top, one.right, one.bottom);
      if (one.score > threshold && has_finite_edges(box))
        proposals.push_back({box, one.score,
                             checked_label(static_cast<double>(one.label), contract_.class_count),
                             i});
    }
    keep_best(proposals, top_k_of(parameters_));
    std::vector<Object> objects;
    for (const auto& [box, score, label, index] : proposals) {
      Object& object = objects.emplace_back(
          Object{label, score, clipped(to_image(box, placement), placement.image)});
      add_parts(found[index], placement, object);
    }
    return objects;
  }

 private:
  bool has_masks() const { return contract_.mask_width > 0 && contract_.mask_height > 0; }

  void add_parts(const HeadroomObject& found, const Placement& placement, Object& object) const {
    if ((contract_.keypoint_count > 0 && found.keypoints == nullptr) ||
        (has_masks() && found.mask == nullptr))
      throw MachineError("the task's plug-in gave an object without its keypoints or its mask");
    for (size_t i = 0; std::cmp_less(i, contract_.keypoint_count); ++i) {
      const float* point = found.keypoints + 3 * i;
      object.keypoints.push_back(
          {placement.image_x(point[0]), placement.image_y(point[1]), point[2]});
    }
    if (has_masks()) object.mask = mask_in_picture(found.mask, placement);
  }

  Mask mask_in_picture(const uint8_t* cells, const Placement& placement) const {
    const Box input =
        to_image({0, 0, 1.0 * placement.input.width, 1.0 * placement.input.height}, placement);
    const auto cell = [](int pixel, double start, double length, int count) {
      return static_cast<int64_t>(std::floor((pixel + 0.5 - start) / length * count));
    };
    Image picture(placement.image.width, placement.image.height, 1);
    for (int y = 0; y < picture.height; ++y) {
      const int64_t row = cell(y, input.y, input.height, contract_.mask_height);
      for (int x = 0; x < picture.width && row >= 0 && row < contract_.mask_height; ++x) {
        const int64_t column = cell(x, input.x, input.width, contract_.mask_width);
        if (column >= 0 && column < contract_.mask_width)
          picture.row(y)[x] = cells[row * contract_.mask_width + column];
      }
    }
    return mask_of(picture);
  }

  const HeadroomTaskApi& api_;
  Parameters parameters_;
  HeadroomTaskContract contract_{};
  std::shared_ptr<void> task_;
};

}  // namespace

TaskType plugin_task(const PluginManifest& manifest) {
  const ParameterSpecs shared = {score_threshold_parameter(0), top_k_parameter(100)};
  const auto make = [plugin = manifest.plugin](const Parameters& parameters) {
    return std::make_unique<PluginDecoder>(plugin, parameters);
  };
  TaskType task = detection_task("plugin", shared + manifest.parameters, 0, make,
                                 always({ResultKind::boxes, ResultKind::masks, ResultKind::poses}));
  // A classifier's crop would lose the objects at the edges.
  spec_named(task.parameters, "resize_mode").default_value = "stretch";
  return task;
}

}  // namespace headroom
